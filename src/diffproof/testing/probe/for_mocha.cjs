// A Mocha plugin that records each test's outcome, beside the project's own reporter.
const path = require("path");
const { only, record } = require("./node_events.cjs");

const required = require(process.env.DIFFPROOF_MOCHA);
const { prototype } = required.default ?? required;
const wanted = only?.files.map((file) => path.join(process.env.DIFFPROOF_ROOT, file));
let hasABrokenFile = false;

/** Mocha gives up at the first file that does not load, which would hide every other failure. */
async function loadEachFile(load, options) {
  const { files } = this;
  for (const file of files) {
    this.files = [file];
    try {
      await load.call(this, options);
    } catch (error) {
      recordBrokenFile(file, error);
    }
  }
  this.files = files;
}

/** Before version 7.1, `run` loads the files itself, which is too late to narrow the run. */
function loadEachFileNow(mocha) {
  for (const file of mocha.files) {
    mocha.files = [file];
    try {
      mocha.loadFiles();
    } catch (error) {
      recordBrokenFile(file, error);
    }
  }
  mocha.files = [];
}

function recordBrokenFile(file, error) {
  if (wanted && !wanted.includes(path.resolve(file))) return;
  console.error(error);
  record("broken", path.resolve(file), "", error);
  hasABrokenFile = true;
}

function recordFailure(test, error) {
  if (test.type !== "hook") return record("failed", test.file, test.fullTitle(), error);
  // Mocha drops the rest of a suite whose hook failed.
  const dropped = [];
  test.parent?.eachTest?.((each) => each.state || each.isPending() || dropped.push(each));
  for (const each of dropped) record("broken", each.file, each.fullTitle(), error);
  if (!dropped.length) record("broken", test.file, "", error);
}

function runAndRecord(run, done) {
  if (wanted) {
    const isWanted = (each) => wanted.includes(path.resolve(each.file ?? ""));
    this.suite.suites = this.suite.suites.filter(isWanted);
    this.suite.tests = this.suite.tests.filter(isWanted);
    this.files = this.files.filter((file) => isWanted({ file }));
  }
  const runner = run.call(this, (failures) => done(failures || Number(hasABrokenFile)));
  runner.on("test", (test) => record("started", test.file, test.fullTitle()));
  runner.on("pending", (test) => record("ended", test.file, test.fullTitle()));
  runner.on("pass", (test) => record("passed", test.file, test.fullTitle()));
  runner.on("fail", recordFailure);
  return runner;
}

// In parallel mode, the workers send their results to the main process.
if (!process.env.MOCHA_WORKER_ID) {
  const { loadFilesAsync, run } = prototype;
  prototype.loadFilesAsync = function (options) {
    return loadEachFile.call(this, loadFilesAsync, options);
  };
  prototype.run = function (done) {
    if (!loadFilesAsync) loadEachFileNow(this);
    return runAndRecord.call(this, run, done);
  };
}

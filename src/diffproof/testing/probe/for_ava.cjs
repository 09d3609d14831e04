// Records each test's outcome from the events that AVA gives its own reporters. AVA takes no other
// reporter, and its TAP shortens a file's name in a way that depends on which other files run.
const { pathToFileURL } = require("url");
const { record } = require("./node_events.cjs");

const ERRORS = ["hook-failed", "uncaught-exception", "unhandled-rejection", "internal-error"];
const files = new Map();

/** AVA wraps whatever a test throws in an AssertionError of its own. */
function describeError(error) {
  const thrown = /^(Error thrown in test|Rejected promise returned by test)/.test(error.message);
  const found = thrown && /^(\w+)(?: \[(\w+)\])?: (.*)/.exec(error.stack);
  if (found) return { name: found[1], code: found[2], message: found[3] };
  if (thrown) return { name: "Error", message: error.message };
  const message = error.message || error.formattedDetails?.[0]?.label || error.assertion;
  return { name: error.name, code: error.originalError?.code, message };
}

/** Record an error outside any test, and the tests that it kept from finishing. */
function finishFile(path, file) {
  record("ended", path, "");
  const isBroken = file.hasFailedHook || !file.hasTests;
  const outcome = isBroken ? "broken" : "failed";
  if (file.error && !file.waiting.size) record(outcome, path, "", file.error);
  for (const title of file.waiting) record(outcome, path, title, file.error ?? "It never finished");
}

function onEvent({ type, testFile, title, err, skip, todo }) {
  if (!testFile) return;
  if (!files.has(testFile)) {
    files.set(testFile, { waiting: new Set() });
    record("started", testFile, "");
  }
  const file = files.get(testFile);
  if (type === "selected-test") {
    file.hasTests = true;
    if (!skip && !todo) file.waiting.add(title);
  } else if (type === "test-passed" || type === "test-failed") {
    file.waiting.delete(title);
    record(err ? "failed" : "passed", testFile, title, err && describeError(err));
  } else if (type === "worker-finished" && !file.waiting.size && !file.error) {
    record("ended", testFile, "");
  } else if (ERRORS.includes(type)) {
    file.error = file.error ?? describeError(err);
    if (type === "hook-failed") file.hasFailedHook = true;
  } else if (["worker-failed", "process-exit", "missing-ava-import"].includes(type)) {
    file.error = file.error ?? err ?? `AVA reported ${type}`;
  }
}

module.exports = async (folder) => {
  const { default: RunStatus } = await import(pathToFileURL(`${folder}lib/run-status.js`));
  const { emitStateChange } = RunStatus.prototype;
  RunStatus.prototype.emitStateChange = function (event) {
    onEvent(event);
    return emitStateChange.call(this, event);
  };
  process.on("exit", () => files.forEach((file, path) => finishFile(path, file)));
};

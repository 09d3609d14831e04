// A reporter for Node's own runner that records each test's outcome. Its TAP does not say which
// file a test is in.
const path = require("path");
const { record } = require("./node_events.cjs");

const NEVER_RAN = ["hookFailed", "cancelledByParent"];

const files = new Map();
const titles = [];

function getFile(name = "") {
  const key = path.resolve(name);
  if (!files.has(key)) files.set(key, { waiting: 0 });
  return files.get(key);
}

/** A file is listed as a test if it declares none, or if its process fails outside any test. */
function isAFile({ file, name }) {
  return file ? path.resolve(name) === file : path.isAbsolute(name);
}

function recordFile(name, error) {
  const { hasTests, printedError } = getFile(name);
  const failure = hasTests ? "failed" : "broken";
  record(error ? failure : "passed", path.resolve(name), "", error && (printedError ?? error));
}

function recordTest({ file, name, nesting, details: { error, type } }) {
  const title = type === "suite" ? "" : [...titles.slice(0, nesting), name].join(" > ");
  if (!error && title) record("passed", file, title);
  if (!error || error.failureType === "subtestsFailed") return;
  getFile(file).hasFailed = true;
  const isBroken = !title || NEVER_RAN.includes(error.failureType);
  record(isBroken ? "broken" : "failed", file, title, error.cause ?? error);
}

function onEvent(type, data) {
  const file = getFile(data.file);
  if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
  if (type === "test:enqueue" && !isAFile(data)) file.waiting++;
  if (type === "test:stderr") {
    const [, name, code, message] = /^(\w*Error)(?: \[(\w+)\])?: (.*)/m.exec(data.message) ?? [];
    if (name) file.printedError = file.printedError ?? { name, code, message };
  }
  if (type !== "test:pass" && type !== "test:fail") return;
  if (isAFile(data)) return recordFile(data.name, data.details.error);
  file.waiting--;
  file.hasTests = true;
  if (!data.skip && !data.todo) recordTest(data);
}

module.exports = async function* (events) {
  for await (const { type, data } of events) onEvent(type, data ?? {});
  // Once one of a file's tests has failed, Node does not say that its process ended early.
  for (const [name, { hasFailed, waiting }] of files) {
    if (hasFailed && waiting > 0) recordFile(name, "It ended before all its tests had run");
  }
};

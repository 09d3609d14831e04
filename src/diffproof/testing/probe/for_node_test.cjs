// A reporter for Node's own runner that records each test's outcome. Its TAP does not say which
// file a test is in.
const path = require("path");
const { record } = require("./node_events.cjs");

const NEVER_RAN = ["hookFailed", "cancelledByParent"];

module.exports = async function* (events) {
  const titles = [];
  const filesWithTests = new Set();
  const printedErrors = new Map();
  for await (const { type, data } of events) {
    if (type === "test:start") titles.splice(data.nesting, Infinity, data.name);
    if (type === "test:stderr" && !printedErrors.has(path.resolve(data.file))) {
      const [, name, code, message] = /^(\w*Error)(?: \[(\w+)\])?: (.*)/m.exec(data.message) ?? [];
      if (name) printedErrors.set(path.resolve(data.file), { name, code, message });
    }
    if (!["test:pass", "test:fail"].includes(type) || data.skip || data.todo) continue;
    const { error, type: kind } = data.details;
    const title = [...titles.slice(0, data.nesting), data.name].join(" > ");
    // A file is listed as a test if it declares none, or if its process fails outside any test.
    if (data.file ? path.resolve(data.name) === data.file : path.isAbsolute(data.name)) {
      const file = path.resolve(data.name);
      const failure = filesWithTests.has(file) ? "failed" : "broken";
      record(error ? failure : "passed", file, "", error && (printedErrors.get(file) ?? error));
    } else if (!error) {
      if (kind !== "suite") record("passed", data.file, title);
    } else if (error.failureType !== "subtestsFailed") {
      const isBroken = kind === "suite" || NEVER_RAN.includes(error.failureType);
      const cause = error.cause ?? error;
      record(isBroken ? "broken" : "failed", data.file, kind === "suite" ? "" : title, cause);
    }
    filesWithTests.add(data.file);
  }
};

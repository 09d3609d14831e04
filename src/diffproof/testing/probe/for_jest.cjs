// A Jest reporter that records each test's outcome.
const { record } = require("./node_events.cjs");

/** Jest's workers pass on an error's own properties, and its name and message only as text. */
function describeFailure({ failureMessages, failureDetails = [] }) {
  const text = (failureMessages[0] ?? "").replace(/\x1b\[[\d;]*m/g, "");
  const [, name = "Error", message] = /^(?:(\w+)(?: \[\w+\])?: )?([^]*)/.exec(text);
  const { matcherResult, code } = failureDetails[0] ?? {};
  const isAnAssertion = matcherResult || /^(expect|assert)[.(]/.test(message);
  return { name: isAnAssertion ? "AssertionError" : name, code, message };
}

module.exports = class {
  onTestStart({ path }) {
    record("started", path, "");
  }

  onTestResult({ path: file }, { testExecError, testResults }) {
    record("ended", file, "");
    if (testExecError) record("broken", file, "", testExecError);
    for (const test of testResults) {
      if (test.status === "passed") record("passed", file, test.fullName);
      if (test.status === "failed") record("failed", file, test.fullName, describeFailure(test));
    }
  }
};

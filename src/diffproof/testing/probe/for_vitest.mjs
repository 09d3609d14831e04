// A Vitest reporter that records each test's outcome. Vitest's own JSON report leaves out unhandled
// errors, and lists the tests behind a failed hook as skipped.
import { createRequire } from "node:module";

const { record } = createRequire(import.meta.url)("./node_events.cjs");

function describeError(error) {
  const isAnAssertion = "expected" in Object(error) || /^(Snapshot|expect\b)/.test(error?.message);
  return isAnAssertion ? { name: "AssertionError", message: error.message } : error;
}

function recordTask(task, file, titles, hookError) {
  const { state, errors: [error] = [] } = task.result ?? {};
  if (task.tasks) {
    for (const each of task.tasks) {
      recordTask(each, file, [...titles, each.name], error ?? hookError);
    }
    if (error) record("broken", file, "", error);
  } else if (state === "pass") {
    record("passed", file, titles.join(" "));
  } else if (state === "fail") {
    record("failed", file, titles.join(" "), describeError(error));
  } else if (hookError && task.mode !== "todo") {
    record("broken", file, titles.join(" "), hookError);
  }
}

export default class {
  // Vitest 3 calls both of these methods, earlier versions only this one, and later ones the other.
  onFinished(files = [], errors = []) {
    if (this.hasReported) return;
    this.hasReported = true;
    // One file may run in several projects, and its results must come in the same order each time.
    const byProject = (a, b) => String(a.projectName).localeCompare(String(b.projectName));
    for (const file of [...files].sort(byProject)) recordTask(file, file.filepath, []);
    for (const error of errors) record("failed", error?.VITEST_TEST_PATH, "", error);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map((each) => each.task), errors);
  }
}

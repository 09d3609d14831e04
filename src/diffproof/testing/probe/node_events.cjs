// Writes the report that `testing/runners/node/events.py` reads. Every process of a command appends
// to the same file, one line for each event.
const { openSync, writeSync } = require("fs");
const { fileURLToPath } = require("url");

const MAX_MESSAGE_LENGTH = 2000;
// These are read before any test runs, since a test may replace them.
const { DIFFPROOF_EVENTS: eventsFile, DIFFPROOF_STEP: step = "", DIFFPROOF_ONLY } = process.env;
const { stringify } = JSON;
let descriptor;

/** In a narrowed run, `files` lists the only test files to run. See `runners/node/preload.py`. */
const only = DIFFPROOF_ONLY ? JSON.parse(DIFFPROOF_ONLY) : null;

/**
 * Record an outcome: `passed`, `failed` or `broken`. An empty title stands for the whole file.
 * Whatever has `started` counts as unfinished until it has an outcome, or has `ended` without one.
 */
function record(outcome, file, title, error) {
  const event = {
    step,
    outcome,
    file: file?.startsWith("file:") ? fileURLToPath(file) : file || "",
    title,
    error: [error?.name, error?.code].filter((part) => typeof part === "string").join(" "),
    message: String(error?.message ?? error ?? "").slice(0, MAX_MESSAGE_LENGTH),
  };
  descriptor = descriptor ?? openSync(eventsFile, "a");
  writeSync(descriptor, `${stringify(event)}\n`);
}

module.exports = { eventsFile, only, record };

// Changes a runner's arguments before it starts, so that it reports each test, goes on after a
// failure and, in a narrowed run, runs only the wanted files and measures no coverage.
const { spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { only } = require("./node_events.cjs");

const inProbe = (name) => path.join(__dirname, name);
const hasOption = (word, pattern) => new RegExp(`^(${pattern})(=|$)`).test(word);

function removeOptions(words, pattern) {
  const isItsValue = (word, index) =>
    /^(\d+|true|false)$/.test(word) && new RegExp(`^(${pattern})$`).test(words[index - 1]);
  return words.filter((word, index) => !hasOption(word, pattern) && !isItsValue(word, index));
}

/** Return the wanted files that this runner's filters select, and exit if there are none. */
function selectFiles(filters) {
  const starts = filters.map((filter) => path.relative("", filter.split(/[*?{([|^$\\]/)[0] || "."));
  const files = only.files
    .map((file) => path.relative("", path.join(process.env.DIFFPROOF_ROOT, file)))
    .filter((file) => fs.existsSync(file))
    .filter((file) =>
      starts.length ? starts.some((start) => file.includes(start)) : !file.startsWith("../"),
    );
  if (!files.length) process.exit(0);
  return files;
}

/** Split the arguments into the options and, in a narrowed run, the files that replace the rest. */
function narrow(words) {
  if (!only) return [words, []];
  const isAFlag = new RegExp(only.flag);
  const takesAValue = (word = "") => /^-[^=]*$/.test(word) && !isAFlag.test(word);
  const isAFilter = (word, index) =>
    !/^(-|(run|true|false|\d+)$)/.test(word) && !takesAValue(words[index - 1]);
  const options = words.filter((word, index) => !isAFilter(word, index));
  return [options, selectFiles(words.filter(isAFilter))];
}

/** Replace the arguments that come before any `--`. */
function editArguments(edit) {
  const { argv } = process;
  const end = argv.includes("--") ? argv.indexOf("--") : argv.length;
  argv.splice(2, end - 2, ...edit(argv.slice(2, end)));
}

exports.jest = () =>
  editArguments((words) => {
    const [options, files] = narrow(words);
    const unwanted = `-b|--bail|--watch(All)?${only ? "|--coverage|--collectCoverage" : ""}`;
    const toPattern = (file) => `${path.resolve(file).replace(/[^\w/-]/g, "\\$&")}$`;
    return [
      ...removeOptions(options, unwanted),
      "--bail=0",
      ...(only ? ["--coverage=false", "--passWithNoTests"] : []),
      ...(words.includes("--runTestsByPath") ? files : files.map(toPattern)),
      ...(words.some((word) => hasOption(word, "--reporters")) ? [] : ["--reporters=default"]),
      `--reporters=${inProbe("for_jest.cjs")}`,
    ];
  });

exports.vitest = () =>
  editArguments((words) => {
    if (["bench", "list", "init"].includes(words[0])) return words;
    const [options, files] = narrow(words);
    const unwanted = `--bail${only ? "|--coverage(\\.enabled)?|--passWithNoTests" : ""}`;
    return [
      ...removeOptions(options, unwanted),
      "--bail=0",
      ...(only ? ["--coverage.enabled=false", "--passWithNoTests=true"] : []),
      ...(words.some((word) => hasOption(word, "--reporter")) ? [] : ["--reporter=default"]),
      `--reporter=${inProbe("for_vitest.mjs")}`,
      ...files,
    ];
  });

exports.mocha = (script) => {
  // Any test file may hold hooks for all the others, so the plugin narrows after loading them all.
  if (only) selectFiles([]);
  process.env.DIFFPROOF_MOCHA = path.dirname(path.dirname(script));
  // Before version 6, Mocha has no lib/cli, and refuses --no-bail.
  const isRecent = fs.existsSync(path.join(process.env.DIFFPROOF_MOCHA, "lib/cli"));
  const added = [...(isRecent ? ["--no-bail"] : []), "--require", inProbe("for_mocha.cjs")];
  editArguments((words) => [...removeOptions(words, "-b|--bail"), ...added]);
};

exports.ava = (script) => {
  editArguments((words) => {
    const [options, files] = narrow(words);
    return [...removeOptions(options, "--fail-fast"), "--fail-fast=false", ...files];
  });
  require("./for_ava.cjs")(script.replace(/(entrypoints\/)?cli\.m?js$/, ""));
};

// Node has read its own options by now, so it is started again with more.
exports.node = () => {
  const options = process.execArgv;
  const given = [...options, ...(process.env.NODE_OPTIONS ?? "").split(" ")];
  const has = (name) => given.some((word) => hasOption(word, name));
  let files = process.argv.slice(1);
  if (only) files = selectFiles(has("--test") ? files : files.slice(0, 1));
  const reporters = [
    ...(has("--test-reporter") ? [] : ["--test-reporter=spec"]),
    ...(has("--test-reporter-destination") ? [] : ["--test-reporter-destination=stdout"]),
    `--test-reporter=${inProbe("for_node_test.cjs")}`,
    "--test-reporter-destination=stdout",
  ];
  const isCoverage = (word) => word === "--experimental-test-coverage";
  const kept = options.filter((word) => !(only && isCoverage(word)));
  // From Node 21, what follows --test is a glob, in which a bracket must be escaped.
  const takesGlobs = only && has("--test") && parseInt(process.versions.node) >= 21;
  if (takesGlobs) files = files.map((file) => file.replace(/[[(]/g, "[$&]"));
  const child = spawnSync(process.execPath, [...kept, ...reporters, ...files], { stdio: "inherit" });
  process.exit(child.status ?? 1);
};

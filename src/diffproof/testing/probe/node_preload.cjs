// NODE_OPTIONS loads this file into every Node process that a test command starts. So a runner
// reports its tests however it is reached: through scripts, workspaces, coverage tools or wrappers.
const fs = require("fs");
const Module = require("module");
const path = require("path");
const { isMainThread } = require("worker_threads");

const PACKAGE_MANAGERS = [
  /\/(npm-cli|npm|pnpm|yarn|yarnpkg|yarn-[\w.-]+|corepack)\.[cm]?js$/,
  /\/yarn[^/]*(\/[\d.]+)?\/lib\/cli\.js$/, // Yarn 1 starts this for each package of a workspace.
  /\/npm-run-all2?\/bin\//,
];
const RUNNERS = {
  jest: /\/node_modules\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/,
  vitest: /\/node_modules\/vitest\/vitest\.mjs$/,
  mocha: /\/node_modules\/mocha\/bin\/_?mocha(\.c?js)?$/,
  ava: /\/node_modules\/ava\/(entrypoints\/)?cli\.m?js$/,
};
const OTHER_RUNNER = /\/node_modules\/(tape?|uvu|jasmine|qunit|@hapi\/lab|@playwright\/test)\//;
const SPAWN_WRAP_SHIM = /\/\.?node-spawn-wrap-[^/]*\/node$/;
const IMPORTS_NODE_TEST = /(from|require\()\s*["']node:test["']/;

/** Return the script that this process runs, with links such as those in `.bin` followed. */
function findMainScript() {
  const script = process.argv[1] ?? "";
  // Under Yarn's Plug'n'Play, the script is inside an archive.
  return fs.existsSync(script) ? fs.realpathSync(script) : script;
}

function usesNodesRunner(script) {
  if (!process.allowedNodeEnvironmentFlags.has("--test-reporter")) return false;
  if (process.execArgv.includes("--test")) return true;
  const isOwnFile = !script.includes("/node_modules/") && /\.[cm]?[jt]sx?$/.test(script);
  return isOwnFile && fs.existsSync(script) && IMPORTS_NODE_TEST.test(fs.readFileSync(script));
}

/** Tests may start runners on samples that are meant to fail. Those must not be reported. */
function stopPreloading() {
  delete process.env.pnpm_config_script_shell;
  delete process.env.pnpm_config_bail;
  const options = (process.env.NODE_OPTIONS ?? "").split(`--require ${__filename}`).join("").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
}

function prepareProcess() {
  const { only } = require("./node_events.cjs");
  const script = findMainScript();
  const runner = Object.keys(RUNNERS).find((name) => RUNNERS[name].test(script));
  const program = path.basename(process.argv[1] ?? "").replace(/\.[cm]?js$/, "");
  const command = [program, ...process.argv.slice(2)].join(" ");
  if (runner || usesNodesRunner(script)) {
    stopPreloading();
    require("./node_runners.cjs")[runner ?? "node"](script);
  } else if (PACKAGE_MANAGERS.some((pattern) => pattern.test(script))) {
    require("./node_scripts.cjs").preparePackageManager(script);
  } else if (OTHER_RUNNER.test(script)) {
    stopPreloading();
  } else if (script.endsWith("/node_modules/turbo/bin/turbo")) {
    // Turborepo stops at the first failure, and hides our variables from its tasks.
    const { argv } = process;
    const isMissing = (option) => !argv.some((word) => word.startsWith(option.split("=")[0]));
    const options = ["--continue", "--env-mode=loose"].filter(isMissing);
    argv.splice(argv.includes("--") ? argv.indexOf("--") : argv.length, 0, ...options);
  } else if (only && new RegExp(only.staticCheck).test(command)) {
    process.exit(0);
  }
}

/** nyc, up to version 14, starts a shim, which then runs the real script in the same process. */
function prepareEachMainScript() {
  const { runMain } = Module;
  Module.runMain = (...parameters) => {
    prepareProcess();
    return runMain(...parameters);
  };
}

const isOurShell = process.argv[1] === path.join(__dirname, "node_shell.cjs");
if (isMainThread && process.env.DIFFPROOF_EVENTS && !isOurShell) {
  if (SPAWN_WRAP_SHIM.test(process.argv[1])) prepareEachMainScript();
  else prepareProcess();
}

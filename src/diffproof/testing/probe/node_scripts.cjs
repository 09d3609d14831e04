// Makes a package's scripts go on after a step fails, so that a linter or an old failure cannot keep
// later tests from running. Each step's exit code is recorded, and the package manager still exits
// with the first one that is not zero.
//
// A step's id starts with the id of the step around it. Each package manager adds `/` and its
// process id, and each step adds `:` and a number.
const { ChildProcess, spawnSync } = require("child_process");
const fs = require("fs");
const path = require("path");
const { eventsFile, only } = require("./node_events.cjs");

const TOKEN = /\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|&&|\|\||\d?>&|\s#|[^]/g;
const CHANGES_THE_SHELL = /^((cd|export|set|unset|source|\.)\s[^;|&]*|\w+=\S*)$/;
const COVERAGE_TOOL = /^c8 .*?\b(?=(ava|mocha|node|tsx|npm|pnpm|yarn)( |$))/;
const SHELL = path.join(__dirname, "node_shell.cjs");
const outerStep = process.env.DIFFPROOF_STEP ?? "";
const callersScope = `${outerStep}/${process.ppid}`;
const scope = `${require.main?.filename === SHELL ? callersScope : outerStep}/${process.pid}`;
let stepCount = 0;

/** Split a script at each `&&`, unless it has other control flow. Return null for a comment. */
function splitSteps(script) {
  const steps = [""];
  let depth = 0;
  let isAChain = true;
  for (const token of script.match(TOKEN) ?? []) {
    if (/^(\s#|\n)$/.test(token)) return null;
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    if (!depth && ["||", ";", "&"].includes(token)) isAChain = false;
    if (!depth && token === "&&") steps.push("");
    else steps[steps.length - 1] += token;
  }
  return (isAChain ? steps : [script]).map((step) => step.trim());
}

/** Return the script in a form that both a POSIX shell and Yarn's own shell can run. */
function rewriteScript(script, lastArguments = "") {
  const steps = splitSteps(script);
  if (!steps?.every(Boolean)) return script;
  const rewritten = steps.map((step, index) => {
    // A script that sets NODE_OPTIONS would otherwise drop our preload.
    let command = step.replace(/(^|\s)NODE_OPTIONS=/g, '$&"$NODE_OPTIONS "');
    if (CHANGES_THE_SHELL.test(step)) return `${command} || exit 1`;
    if (only && new RegExp(only.staticCheck).test(step)) return "true";
    if (only) command = command.replace(COVERAGE_TOOL, "");
    if (index === steps.length - 1) command += lastArguments;
    const id = `${scope}:${++stepCount}`;
    const report = `echo "step ${id} $? ${encodeURIComponent(step)} $(pwd)" >> ${eventsFile}`;
    return `DIFFPROOF_STEP=${id}; ( ${command} ); ${report}`;
  });
  return rewritten.join("; ");
}

function findFirstFailure(within) {
  const events = fs.existsSync(eventsFile) ? fs.readFileSync(eventsFile, "utf8") : "";
  return Number(new RegExp(`^step ${within}(?:/\\d+)*:\\d+ ([1-9]\\d*) `, "m").exec(events)?.[1] ?? 0);
}

function readManifest() {
  return fs.existsSync("package.json") ? require(path.resolve("package.json")) : {};
}

function runScript(script, variables = {}) {
  const env = { ...process.env, DIFFPROOF_STEP: scope, ...variables };
  // Our shell takes the place of the one that a pnpm workspace may have chosen.
  const settings = findUpwards("pnpm-workspace.yaml");
  const chosen = settings && /^scriptShell: *["']?([\w/.-]+)/m.exec(fs.readFileSync(settings));
  const options = { stdio: "inherit", env };
  return spawnSync(chosen?.[1] ?? "sh", ["-c", rewriteScript(script)], options).status ?? 1;
}

function listFoldersUpwards(folder = process.cwd()) {
  const parent = path.dirname(folder);
  return parent === folder ? [folder] : [folder, ...listFoldersUpwards(parent)];
}

function findUpwards(name) {
  return listFoldersUpwards()
    .map((folder) => path.join(folder, name))
    .find((file) => fs.existsSync(file));
}

function isYarnBerry(program) {
  const lock = /yarn|corepack/.test(path.basename(program)) && findUpwards("yarn.lock");
  return Boolean(lock) && fs.readFileSync(lock).includes("\n__metadata:");
}

/** Run a plain `npm run NAME` here, since a package manager may take longer to start than a test. */
function runWithoutThePackageManager(program) {
  const words = process.argv.slice(2).join(" ");
  const name = /^(?:run |run-script |(?=test$))([^-\s]\S*)$/.exec(words)?.[1];
  if (!name) return;
  const manifest = readManifest();
  const { scripts = {} } = manifest;
  const names = [`pre${name}`, name].filter((each) => scripts[each]);
  if (!scripts[name] || names.some((each) => scripts[each].includes("npm_"))) return;
  const programs = listFoldersUpwards().map((folder) => path.join(folder, "node_modules/.bin"));
  const codes = names.map((each) =>
    runScript(scripts[each], {
      PATH: [...programs, process.env.PATH].join(":"),
      INIT_CWD: process.cwd(),
      npm_execpath: program,
      npm_lifecycle_event: each,
      npm_package_name: manifest.name,
      npm_package_version: manifest.version,
    }),
  );
  process.exit(codes.find(Boolean) ?? 0);
}

/** npm, Yarn 1 and pnpm up to version 10 give each script to `sh -c`. */
function rewriteScriptsWhenSpawned() {
  const { spawn } = ChildProcess.prototype;
  ChildProcess.prototype.spawn = function (options) {
    const read = (name) =>
      options.envPairs?.find((pair) => pair.startsWith(`${name}=`))?.slice(name.length + 1);
    const [shell, flag, line] = options.args ?? [];
    const script = read("npm_lifecycle_event") !== "npx" && read("npm_lifecycle_script");
    if (shell !== SHELL && flag === "-c" && script && line.startsWith(script.trim())) {
      options.args[2] = rewriteScript(line);
    }
    return spawn.call(this, options);
  };
}

/** Later versions of Yarn have a shell of their own, so scripts are changed as Yarn reads them. */
function rewriteScriptsWhenParsed() {
  const { parse } = JSON;
  JSON.parse = (...parameters) => {
    const parsed = parse(...parameters);
    for (const [name, script] of Object.entries(parsed?.scripts ?? {})) {
      if (typeof script !== "string") continue;
      // Yarn appends its arguments to a script that does not use them itself.
      parsed.scripts[name] = rewriteScript(script, /\$\{?[@\d#]/.test(script) ? "" : ' "$@"');
    }
    return parsed;
  };
}

exports.preparePackageManager = (program) => {
  process.env.DIFFPROOF_STEP = scope;
  // Where one package manager starts another, as `run-s` does, the outer one reports the failure.
  if (!outerStep.endsWith(`/${process.ppid}`)) {
    process.on("exit", (code) => {
      const failure = findFirstFailure(scope);
      if (failure && !code) process.exit(failure);
    });
  }
  if (isYarnBerry(program)) return rewriteScriptsWhenParsed();
  if (only && !program.includes("npm-run-all")) runWithoutThePackageManager(program);
  rewriteScriptsWhenSpawned();
};

exports.runAsAShell = (script) => {
  const code = runScript(script);
  // pnpm stops if `pretest` fails, so that failure is held back until `test` itself has run.
  const name = process.env.npm_lifecycle_event ?? "";
  const isHeldBack = name.startsWith("pre") && readManifest().scripts?.[name.slice(3)];
  return code || (isHeldBack ? 0 : findFirstFailure(callersScope));
};

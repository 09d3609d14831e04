// Print the packages in the given node_modules folders as JSON, in the form that
// `testing/installed.py` reads.
const fs = require("fs");
const path = require("path");

const packages = [];
const visited = new Set();

function entriesOf(folder) {
  return fs.existsSync(folder) ? fs.readdirSync(folder) : [];
}

function addPackage(folder, name) {
  let manifest;
  try {
    const real = fs.realpathSync(folder);
    if (visited.has(`${name} ${real}`)) return;
    visited.add(`${name} ${real}`);
    manifest = JSON.parse(fs.readFileSync(path.join(folder, "package.json"), "utf8"));
  } catch {
    return; // This entry is a broken link or not a package.
  }
  const requires = { ...manifest.dependencies, ...manifest.peerDependencies };
  const version = String(manifest.version);
  packages.push({ name, version, modules: [name], requires: Object.keys(requires) });
  addFolder(path.join(folder, "node_modules"));
}

function addFolder(folder) {
  for (const name of entriesOf(folder)) {
    const entry = path.join(folder, name);
    if (name === ".pnpm") {
      for (const stored of entriesOf(entry)) addFolder(path.join(entry, stored, "node_modules"));
    } else if (name.startsWith("@")) {
      for (const inner of entriesOf(entry)) addPackage(path.join(entry, inner), `${name}/${inner}`);
    } else if (!name.startsWith(".")) {
      addPackage(entry, name);
    }
  }
}

process.argv.slice(2).forEach(addFolder);
console.log(JSON.stringify(packages));

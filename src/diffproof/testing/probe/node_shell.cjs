#!/usr/bin/env node
// Takes the place of `sh -c` where the preload cannot change a script: for a policy's command, and
// for pnpm 12, which is not a Node program.
process.exit(require("./node_scripts.cjs").runAsAShell(process.argv[3]));

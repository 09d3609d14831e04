"""Running a command under `probe/node_preload.cjs`, which makes each runner report its tests."""

import json
from collections.abc import Collection
from dataclasses import replace
from shlex import join

from diffproof.sandbox.run_spec import INPUT, REPORTS
from diffproof.testing.check import Check
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.runners.node.invocations import FLAG
from diffproof.testing.runners.node.steps import STATIC_CHECK

EVENTS = f"{REPORTS}/node-events"
_PROBE = f"{INPUT}/{PROBE_PACKAGE}"
_SHELL = f"{_PROBE}/node_shell.cjs"
_VARIABLES = {
    "NODE_OPTIONS": f"--require {_PROBE}/node_preload.cjs",
    "DIFFPROOF_EVENTS": EVENTS,
    "pnpm_config_script_shell": _SHELL,
    "pnpm_config_bail": "false",
}


def add_preload(check: Check) -> Check:
    return replace(check, variables={**check.variables, **_VARIABLES})


def run_as_a_script(line: str) -> str:
    """Return a line that runs this one as a package's script is run: step by step."""
    return join([_SHELL, "-c", line])


def select_files(paths: Collection[str]) -> dict[str, str]:
    """Return the variables that limit a run to these test files, and skip linters and coverage."""
    only = {"files": sorted(paths), "staticCheck": STATIC_CHECK, "flag": FLAG}
    return {"DIFFPROOF_ONLY": json.dumps(only)}

"""The first `.diffproof.toml` of a repository."""

from collections.abc import Sequence
from pathlib import Path

from diffproof.app.init.files import NewFile
from diffproof.domain.policy import PREPARING_STEPS, Policy
from diffproof.domain.review import PlannedCommand
from diffproof.domain.toml import format_setting
from diffproof.policy.load import POLICY_FILE
from diffproof.testing.unrun_tests import UnrunTests

# Every line is a comment. A live setting would override an organisation's default, and a named
# check would stop following the project as its tests and packages change.
_TEMPLATE = """\
# diffproof's policy. Reviews read it from the base branch, so it takes effect once merged there.
# Remove a line's `#` to use it, then try it: diffproof test --policy {file}

[review]
# floor = "{policy.floor}"       # The lowest severity that is shown.
# block_on = "{policy.block_on}"      # The lowest severity that blocks a merge.
# skip = ["docs/**"]     # Files that are not reviewed.
# require_checks = true  # A review in which tests did not run is then incomplete.

[checks]
{checks}
"""
_DETECTED = """\
# These checks are detected, so they run without being named here. Naming any check turns
# detection off: name all that you want, or none."""
_NONE_DETECTED = "# No checks were detected. Name the command that runs your tests."
_PREPARING = """\
# These two prepare the sandbox, and leave detection on. `setup` installs dependencies, and runs
# only where DIFFPROOF_ALLOW_SETUP=true. `build` makes generated files, offline."""


def find_policy_file(root: Path) -> str | None:
    """Return the name of the checkout's policy file, which may be in any letter case."""
    names = sorted(each.name for each in root.iterdir() if each.name.lower() == POLICY_FILE)
    return names[0] if names else None


def draft_policy(
    path: str, commands: Sequence[PlannedCommand], unrun: UnrunTests | None
) -> NewFile:
    checks = {each.name: each.command for each in commands if each.name not in PREPARING_STEPS}
    offered = checks or {"test": unrun.command if unrun else "make test"}
    steps = {"setup": "make install", "build": "make"}
    steps |= {each.name: each.command for each in commands if each.name in PREPARING_STEPS}
    lines = [
        _DETECTED if checks else _NONE_DETECTED,
        *(f"# {format_setting(name, command)}" for name, command in offered.items()),
        "",
        _PREPARING,
        *(f"# {format_setting(name, command)}" for name, command in steps.items()),
    ]
    text = _TEMPLATE.format(file=path, policy=Policy(), checks="\n".join(lines))
    step = (
        "Commit it. Reviews read the policy from the base branch, so it takes effect once merged "
        f"there. Until then, pass `--policy {path}` to `diffproof test` or `diffproof review`."
    )
    return NewFile(path, text, (step,))

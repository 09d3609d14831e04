"""Finding the diagnostics that come from generated files, and not from an edit.

A tree gets a generated file only if it is up to date there, so two trees may differ in more than
their tracked files.
"""

import asyncio
import posixpath
from dataclasses import replace
from shlex import join

from diffproof.domain.review import Obstacle
from diffproof.testing.check import Check
from diffproof.testing.compare import Comparer, Comparison
from diffproof.testing.diagnostics import find_unmatched_diagnostics
from diffproof.testing.remedies import Remedy


async def excuse_diagnostics(
    check: Check, comparer: Comparer, comparison: Comparison
) -> dict[str, Obstacle]:
    """Return the new diagnostics that generated files explain, each with the reason."""
    after, executor = comparison.after, comparer.test_executor
    if after.runner != "diagnostics" or not comparison.broken:
        return {}
    old, new = [
        set((await asyncio.to_thread(executor.sandbox.prepare, tree)).generated)
        for tree in (comparer.before, comparer.after)
    ]
    excused = {}
    # A compiler's error in a generated file is a real fault, but nobody can mend that file's style.
    for name in comparison.broken if check.is_about_style else ():
        if (path := after.failures[name].path) in new:
            remedy = "Have the linter ignore that file."
            excused[name] = Obstacle(cause=f"{path} is generated", remedy=remedy)
    if missing := sorted(old - new):
        removal = join(["rm", "-f", *(posixpath.join(executor.sandbox.root, p) for p in missing)])
        without = replace(check, run_as=f"{removal}; {check.run_as or check.command}")
        before = await comparer.run_before(without.test_command)
        obstacle = Obstacle(cause=f"the sandbox leaves out {missing[0]}", remedy=Remedy.GENERATE)
        shared = comparison.broken - find_unmatched_diagnostics(after, before)
        excused |= dict.fromkeys(shared, obstacle)
    return excused

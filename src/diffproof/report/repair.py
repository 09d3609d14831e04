"""Tested patches as one file that `git apply` takes: it passes over the comments at the top."""

import re

from diffproof.domain.repair import Repair
from diffproof.report.safety import inert, one_line, visible


def render_repair(repair: Repair) -> str:
    lines = []
    for each in repair.mends:
        lines.append(each.title + " (a revert: it only puts back the base's code)" * each.is_revert)
        lines.append(f"  fails without this patch, passes with it: {each.command}")
    checks = ", ".join(repair.checks)
    lines.append(f"Lost nothing: {checks}." if checks else "The repository had no check that ran.")
    return "".join(f"# {one_line(line)}\n" for line in lines) + "\n" + repair.patch


def harmless(patch: str) -> str:
    """For a terminal or a log. It differs only if the patch holds what either would act on."""
    return inert("\r\n".join(map(visible, re.split("\r\n", patch))))

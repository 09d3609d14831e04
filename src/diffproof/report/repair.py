"""Tested patches as one file that `git apply` takes: it passes over the comments at the top."""

import re

from diffproof.domain.repair import Repair
from diffproof.report.safety import (
    collapse_to_one_line,
    disarm_ci_commands,
    escape_controls,
    markdown_code,
    markdown_text,
)


def render_repair(repair: Repair) -> str:
    lines = []
    for each in repair.mends:
        lines.append(each.title + " (a revert: it only puts back the base's code)" * each.is_revert)
        lines.append(f"  fails without this patch, passes with it: {each.command}")
    lines.append(_held(repair))
    return "".join(f"# {collapse_to_one_line(line)}\n" for line in lines) + "\n" + repair.patch


def make_harmless(patch: str) -> str:
    """For a terminal or a log. It differs only if the patch holds what either would act on."""
    return disarm_ci_commands("\r\n".join(map(escape_controls, re.split("\r\n", patch))))


def describe_repair(repair: Repair) -> str:
    """In Markdown, for a pull request."""
    lines = [
        f"- {markdown_text(each.title)}{' (a revert)' * each.is_revert}  \n"
        f"  Fails without this patch, passes with it: {markdown_code(each.command)}"
        for each in repair.mends
    ]
    return "\n".join(
        [
            *lines,
            "",
            markdown_text(_held(repair)),
            "",
            "A model wrote this. Read it before you merge it.",
        ]
    )


def _held(repair: Repair) -> str:
    checks = ", ".join(repair.checks)
    return f"Lost nothing: {checks}." if checks else "The repository had no check that ran."

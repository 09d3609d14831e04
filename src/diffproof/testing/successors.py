"""Telling a test that was renamed, and perhaps updated, from one that was deleted."""

import re
from collections.abc import Iterable

from diffproof.domain.change import Change, Side
from diffproof.testing.locate import find_test

MIN_SHARED_STEPS = 0.75
MAX_CANDIDATES = 50
MAX_LINE_LENGTH = 300
# Each alternative captures the expression under test, from a line with its white space removed.
_ASSERTION = re.compile(
    r"(?:self\.)?assert[\w.]*(?:[Ee]qual|_eq!)\((.*),[^()]*\);?"
    r"|(?:self\.assert\w+|expect)\((.*?)\)(?:(?:\.not)?\.to[A-Z].*)?"
    r"|(?:assert(?:not)?|if)(.*?)(?:[=!]=.*|is(?:not)?[A-Z]\w+)?"
    r"|with[\w.]*[Rr]aises\(().*"
)


def without_successors(gone: Iterable[str], added: Iterable[str], change: Change) -> frozenset[str]:
    """Return the tests in `gone` that no added test replaces.

    A test replaces another if it takes nearly the same steps, whatever results it expects.
    """
    spare = {name: _read_steps(name, change, "new") for name in sorted(added)}
    by_step: dict[str, list[str]] = {}
    for name, steps in spare.items():
        for step in steps:
            by_step.setdefault(step, []).append(name)
    left = {name: _read_steps(name, change, "old") for name in gone}
    # Exact matches go first, so that a test that was only renamed cannot stand for another.
    for needed in (1, MIN_SHARED_STEPS):
        for name, steps in list(left.items()):
            users = sorted((by_step[step] for step in sorted(steps) if step in by_step), key=len)
            for candidate in users[0][:MAX_CANDIDATES] if users else ():
                if len(steps & spare.get(candidate, frozenset())) >= needed * len(steps):
                    del left[name], spare[candidate]
                    break
    return frozenset(left)


def _read_steps(name: str, change: Change, side: Side) -> frozenset[str]:
    """Return the lines of a test's body, without the values that it expects."""
    source = find_test(name, change, side)
    lines = (source.statements[1:] or source.statements) if source else ()
    steps = (_strip_expectation(line[:MAX_LINE_LENGTH]) for line in lines)
    return frozenset(step for step in steps if re.search(r"\w", step))


def _strip_expectation(line: str) -> str:
    found = _ASSERTION.fullmatch(line)
    return "".join(found.groups("")) if found else line

"""Telling a test that was renamed, and perhaps updated, from one that was deleted."""

import re
from collections.abc import Iterable

from diffproof.domain.change import Change, Side
from diffproof.testing.locate import find_test

MIN_SHARED_STEPS = 0.75
MAX_CANDIDATES = 50
MAX_LINE_LENGTH = 300
# Each captures the expression under test, in a line that has no white space.
_ASSERTION = re.compile(
    r"(?:self\.)?assert[\w.]*(?:[Ee]qual|_eq!)\((.*),[^()]*\);?"
    r"|(?:self\.assert\w+|expect)\((.*?)\)(?:(?:\.not)?\.to[A-Z].*)?"
    r"|(?:assert(?:not)?|if)(.*?)(?:[=!]=.*|is(?:not)?[A-Z]\w+)?"
    r"|with[\w.]*[Rr]aises\(().*"
)


def without_successors(gone: Iterable[str], added: Iterable[str], change: Change) -> frozenset[str]:
    """Those of the tests that are gone whose place no added test takes.

    A test takes another's place if it does nearly the same, whatever results it expects.
    """
    spare = {name: _steps_of(name, change, "new") for name in sorted(added)}
    by_step: dict[str, list[str]] = {}
    for name, steps in spare.items():
        for step in steps:
            by_step.setdefault(step, []).append(name)
    left = {name: _steps_of(name, change, "old") for name in gone}
    # Exact matches go first, so that a test that was only renamed cannot stand for another.
    for needed in (1, MIN_SHARED_STEPS):
        for name, steps in list(left.items()):
            users = sorted((by_step[step] for step in sorted(steps) if step in by_step), key=len)
            for candidate in users[0][:MAX_CANDIDATES] if users else ():
                if len(steps & spare.get(candidate, frozenset())) >= needed * len(steps):
                    del left[name], spare[candidate]
                    break
    return frozenset(left)


def _steps_of(name: str, change: Change, side: Side) -> frozenset[str]:
    """The lines of a test's body, without the values that it expects."""
    source = find_test(name, change, side)
    lines = (source.statements[1:] or source.statements) if source else ()
    steps = (_without_expectation(line[:MAX_LINE_LENGTH]) for line in lines)
    return frozenset(step for step in steps if re.search(r"\w", step))


def _without_expectation(line: str) -> str:
    found = _ASSERTION.fullmatch(line)
    return "".join(found.groups("")) if found else line

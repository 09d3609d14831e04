"""Sorting the failures that are not regressions into the change's own tests and old ones."""

import re
from dataclasses import dataclass

from diffproof.domain.change import Change
from diffproof.proof.locate import find_test, is_edited
from diffproof.proof.result import WHOLE, Failure, Result

_ADDRESS = re.compile(r"0x[0-9a-f]+")


@dataclass(frozen=True)
class SortedFailures:
    new: frozenset[str]
    """Tests that the change adds, edits or renames."""
    old: frozenset[str]
    """Tests that fail on the base too, under this name or an earlier one."""
    unknown: frozenset[str]
    """Untouched tests that the base's run never reached."""


def sort_failures(
    names: frozenset[str], before: Result, after: Result, change: Change
) -> SortedFailures:
    """`names` are tests that fail after the change, and were not seen to pass before it."""
    # Each failure that is gone from the base can be the earlier name of one test.
    gone = [name for name in before.failures if name not in after.failures.keys() | after.passed]
    new, old, unknown = set[str](), set[str](), set[str]()
    for name in sorted(names):
        failure = after.failures[name]
        if name in before.failures:
            is_rewritten = not _fail_alike(failure, before.failures[name]) and is_edited(
                name, change
            )
            (new if is_rewritten else old).add(name)
        elif earlier := next(
            (n for n in gone if _is_renamed(n, name, before, after, change)), None
        ):
            gone.remove(earlier)
            old.add(name)
        elif _would_have_run(name, before) or is_edited(name, change):
            new.add(name)
        else:
            unknown.add(name)
    return SortedFailures(frozenset(new), frozenset(old), frozenset(unknown))


def _fail_alike(one: Failure, other: Failure) -> bool:
    return _ADDRESS.sub("", one.message) == _ADDRESS.sub("", other.message)


def _is_renamed(old_name: str, name: str, before: Result, after: Result, change: Change) -> bool:
    failure = after.failures[name]
    if failure.message:
        return _fail_alike(failure, before.failures[old_name])
    old, new = find_test(old_name, change, "old"), find_test(name, change, "new")
    return bool(old and new and old.code == new.code)


def _would_have_run(name: str, before: Result) -> bool:
    """Whether the base's run would have named this test, had it existed."""
    place = name.partition("::")[0]
    is_cut_short = bool(before.stop or before.unfinished or before.crashed_packages & {place})
    is_inside_a_failure = any(name.startswith(f"{each}::") for each in before.failures)
    # Node's runner leaves the file out of a test's name.
    may_be_in_any_file = "::" not in name and before.runner == "node" and before.broken
    return not (
        is_cut_short or WHOLE in before.failing or is_inside_a_failure or may_be_in_any_file
    )

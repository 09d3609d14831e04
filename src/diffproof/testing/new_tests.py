"""Sorting the failures that are not regressions into the change's own tests and old ones."""

from collections import Counter
from dataclasses import dataclass

from diffproof.domain.change import Change, Side
from diffproof.testing.locate import find_test, is_edited
from diffproof.testing.results import WHOLE, RunResult, TestFailure
from diffproof.testing.runners import get_runner


@dataclass(frozen=True)
class SortedFailures:
    new: frozenset[str]
    """Tests that the change adds, edits or renames."""
    old: frozenset[str]
    """Tests that fail on the base too, under this name or an earlier one."""
    unknown: frozenset[str]
    """Untouched tests that the base's run never reached."""


def sort_failures(
    names: frozenset[str], before: RunResult, after: RunResult, change: Change
) -> SortedFailures:
    """Sort `names`, the tests that fail on the change and were not seen to pass on the base."""
    # A failure that only the base has may be the earlier name of one renamed test.
    gone = Counter(
        _identify(name, before.failures[name], change, "old")
        for name in before.failures.keys() - after.failures.keys() - after.passed
    )
    new, old, unknown = set[str](), set[str](), set[str]()
    for name in sorted(names):
        failure = after.failures[name]
        if name in before.failures:
            fails_alike = failure.stable_message == before.failures[name].stable_message
            (old if fails_alike or not is_edited(name, change) else new).add(name)
        elif gone[identity := _identify(name, failure, change, "new")] > 0:
            gone[identity] -= 1
            old.add(name)
        elif _would_have_run(name, before) or is_edited(name, change):
            new.add(name)
        else:
            unknown.add(name)
    return SortedFailures(frozenset(new), frozenset(old), frozenset(unknown))


def _identify(name: str, failure: TestFailure, change: Change, side: Side) -> tuple[str, str]:
    """Return what a failing test keeps when it is renamed: its message and its code.

    The message alone is not enough: Jest, for one, gives the same for every failed `toBe`.
    """
    source = find_test(name, change, side)
    return failure.stable_message, source.code if source else name.partition("::")[0]


def _would_have_run(name: str, before: RunResult) -> bool:
    """Whether the base's run would have named this test, had it existed."""
    place = name.partition("::")[0]
    is_cut_short = bool(before.stop or before.unfinished or before.crashed_packages & {place})
    is_inside_a_failure = any(name.startswith(f"{each}::") for each in before.failures)
    runner = get_runner(before.runner)
    has_no_file_name = "::" not in name and runner and runner.may_omit_file_names
    may_be_in_a_broken_file = has_no_file_name and before.broken
    is_hidden = is_cut_short or is_inside_a_failure or may_be_in_a_broken_file
    return not (is_hidden or WHOLE in before.failing)

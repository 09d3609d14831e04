"""Running the base's version of the tests that a change deletes, skips or deselects."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from functools import cached_property
from posixpath import basename

from diffproof.codegraph.extract import parse_facts
from diffproof.domain.change import Change, Side
from diffproof.domain.paths import is_test
from diffproof.git.objects import Entry
from diffproof.testing.check import TestCommand
from diffproof.testing.compare import Comparer, Comparison, narrow_to_tests
from diffproof.testing.executor import TestExecutor
from diffproof.testing.locate import TestSource, find_test, strip_test_case
from diffproof.testing.restore import (
    empty_tests,
    find_edited_tests,
    tolerate_missing_imports,
    write_tree,
)
from diffproof.testing.results import WHOLE, RunResult, TestFailure, rename_test
from diffproof.testing.runners import get_runner

_MISSING_NAME = re.compile(
    r"(?:(?<!'NoneType' object )has no attribute|cannot import name|No module named"
    r"|NameError: name|unexpected keyword argument|Cannot find (?:module|package)|export named)"
    r" '([^']+)'"
    r"|(\w+)\)? is not (?:a function|a constructor|defined)"
)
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


@dataclass(frozen=True)
class RemovedTests:
    test_executor: TestExecutor
    change: Change
    test_command: TestCommand
    """The check's command, as the base defines it."""

    async def compare(self, after: RunResult | None, before: RunResult | None) -> Comparison | None:
        """Find the tests that no longer run and that the change breaks, under their old names.

        `after` is the check's run on the change, if the change still has that check. `before` is
        its run on the base, if there has been one.
        """
        if after and (after.stop or after.failed_step or after.unfinished):
            return None
        if after and WHOLE in after.failing and not after.has_nothing_to_run:
            return None
        objects, snapshot = self.test_executor.objects, self.test_executor.sandbox.snapshot
        edited = await asyncio.to_thread(
            find_edited_tests, objects, snapshot.base, snapshot.head, self.test_command.command
        )
        if not edited:
            return None
        # A renamed test file must be run under its old name.
        before = before and before.with_paths({f.path: f.old_path for f in self.change.files})
        only = [] if before else _select_test_files(edited, after)
        base_command = replace(self.test_command, only=only)
        before = before or await self.test_executor.run(snapshot.base, base_command)
        if not (names := self._find_no_longer_run(before, after, only)):
            return None
        tree = await asyncio.to_thread(write_tree, objects, snapshot.head, edited)
        if (runner := get_runner(before.runner)) and runner.ecosystem.is_compiled:
            sources = filter(None, (find_test(name, self.change, "old") for name in sorted(names)))
            obsolete = list(filter(self._uses_removed_code, sources))
            tree = await asyncio.to_thread(empty_tests, objects, tree, obsolete)
        test_command = narrow_to_tests(self.test_command, before.runner, names) or self.test_command
        result = await self.test_executor.run(tree, test_command)
        files = {name.partition("::")[0] for name in names}
        if unloaded := files & result.broken:
            tolerant = await asyncio.to_thread(tolerate_missing_imports, objects, tree, unloaded)
            if tolerant != tree:
                tree, result = tolerant, await self.test_executor.run(tolerant, test_command)
        failing = frozenset(
            name
            for name in names & result.failures.keys()
            if not self._is_about_removed_code(name, result.failures[name])
        )
        comparer = Comparer(self.test_executor, snapshot.base, tree)
        broken = await comparer.confirm_regressions(failing, test_command, test_command, result)
        return Comparison(result, before, broken) if broken else None

    def _find_no_longer_run(
        self, before: RunResult, after: RunResult | None, only: list[str]
    ) -> frozenset[str]:
        new_paths = {file.old_path: file.path for file in self.change.files}
        failing = set(after.failures if after else ())
        ran = failing | (after.passed if after else set())
        ran_before = {rename_test(name, new_paths) for name in (*before.passed, *before.failures)}
        files = {new_paths.get(path, path) for path in only}
        added = {name for name in ran - ran_before if not only or name.partition("::")[0] in files}
        # Editing the parameters of a test renames its cases, but removes none.
        added_cases = Counter(map(strip_test_case, added))
        gone = []
        for name in sorted(before.passed):
            now = rename_test(name, new_paths)
            if now in ran or not failing.isdisjoint(_list_enclosing_names(now)):
                continue
            if added_cases[strip_test_case(now)] > 0:
                added_cases[strip_test_case(now)] -= 1
            else:
                gone.append(name)
        return drop_replaced_tests(gone, added, self.change)

    def _is_about_removed_code(self, name: str, failure: TestFailure) -> bool:
        """Whether the change removes the code that the test is about."""
        missing = {
            word
            for match in _MISSING_NAME.finditer(failure.message)
            for word in re.findall(r"\w+", match[1] or match[2])
        }
        if missing & self._removed_words:
            return True
        source = find_test(name, self.change, "old")
        return source is not None and self._uses_removed_code(source)

    def _uses_removed_code(self, source: TestSource) -> bool:
        code = source.file.old.excerpt(source.lines[0], source.lines[-1])
        own_variables = re.findall(r"(\w+) +:?= ", code)
        used = set(re.findall(r"\w+", code)).difference(own_variables)
        return not self._removed_definitions.isdisjoint(used)

    @cached_property
    def _removed_words(self) -> set[str]:
        """The words of the removed lines of code, and the names of moved or deleted files."""
        words = set[str]()
        for file in (file for file in self.change.files if not is_test(file.old_path)):
            removed = [file.old.excerpt(hunk.old.start, hunk.old.stop - 1) for hunk in file.hunks]
            if file.status in ("deleted", "renamed"):
                removed += [file.old_path, file.old.text]
            words.update(re.findall(r"\w+", " ".join(removed)))
        return words

    @cached_property
    def _removed_definitions(self) -> set[str]:
        files = [file for file in self.change.files if not is_test(file.old_path)]
        old = {d.name for f in files for d in parse_facts(f.old_path, f.old.data).definitions}
        new = {d.name for f in files for d in parse_facts(f.path, f.new.data).definitions}
        return {name for name in old - new if not self._is_a_test_function(name)}

    def _is_a_test_function(self, name: str) -> bool:
        """Whether the name is that of a Rust test, which is a definition in a source file."""
        pattern = rf"test\]\s*(?:#\[.*\]\s*)*(?:async )?fn {re.escape(name)}\b"
        return any(
            re.search(pattern, f.old.text) for f in self.change.files if f.path.endswith(".rs")
        )


def _select_test_files(edited: list[Entry], after: RunResult | None) -> list[str]:
    """Return the only files that pytest must run on the base. An empty list means all files."""
    paths = [entry.path for entry in edited]
    is_plain = all(fnmatch(basename(path), "test_*.py") for path in paths)
    return paths if after and after.runner == "pytest" and is_plain else []


def _list_enclosing_names(name: str) -> Iterator[str]:
    """Yield the names of the file and the classes that hold a test."""
    return (name[: found.start()] for found in re.finditer("::", name))


def drop_replaced_tests(
    gone: Iterable[str], added: Iterable[str], change: Change
) -> frozenset[str]:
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

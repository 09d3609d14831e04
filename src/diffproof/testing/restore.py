"""Making a tree of the change's code with the base's tests."""

import posixpath
from collections.abc import Collection, Iterable

from diffproof.domain.paths import is_ci, is_dependency_file, is_test
from diffproof.domain.text import split_lines
from diffproof.git.objects import Entry, Objects
from diffproof.git.tree import Tree
from diffproof.policy.load import is_policy_file
from diffproof.testing.locate import TestSource
from diffproof.testing.protected_files import is_off_limits
from diffproof.testing.runners import RUNNERS, find_runner_for_source


def is_test_setting(path: str, command: str) -> bool:
    """Whether the file can decide which tests a command runs."""
    name = posixpath.basename(path)
    if any(name in runner.ecosystem.test_settings for runner in RUNNERS.values()):
        return True
    if is_dependency_file(path):
        return False
    is_a_script = path.endswith(".sh") and name in command
    is_a_setting = is_off_limits(path) and not (is_ci(path) or is_policy_file(path))
    return is_a_script or (is_a_setting and not name.startswith(".git"))


def find_edited_tests(objects: Objects, base: str, head: str, command: str) -> list[Entry]:
    """Return the tree entries that put back the base's tests and test settings.

    The list is empty if the change cannot have stopped any test from running.
    """
    entries, only_adds_tests = [], True
    for old, new in objects.differences(base, head):
        is_a_setting = is_test_setting(old.path, command)
        if is_a_setting or is_test(old.path):
            entries.append(old)
            only_adds_tests &= not (old.is_file or is_a_setting)
        elif restored := _restore_inline_tests(objects, old, new):
            entries.append(restored)
            only_adds_tests = False
    return [] if only_adds_tests else entries


def write_tree(objects: Objects, tree: str, entries: list[Entry]) -> str:
    with objects.index(tree, entries) as git:
        return git.line("write-tree")


def tolerate_missing_imports(objects: Objects, tree: str, paths: Collection[str]) -> str:
    """Let these test files load although some names that they import are gone.

    Otherwise one removed function would keep every test in the file from running.
    """
    entries = []
    for path, version in Tree(objects, tree).read_many(paths).items():
        runner = find_runner_for_source(path)
        if runner and (source := runner.tolerate_missing_imports(version.data)) is not None:
            entries.append(_store(objects, objects.listing(tree)[path], source))
    return write_tree(objects, tree, entries)


def empty_tests(objects: Objects, tree: str, tests: Iterable[TestSource]) -> str:
    """Remove the bodies of these tests of the base, so that the other tests still compile."""
    by_file: dict[str, list[TestSource]] = {}
    for test in tests:
        by_file.setdefault(test.file.old_path, []).append(test)
    entries = []
    for path, version in Tree(objects, tree).read_many(by_file).items():
        text = "\n".join(split_lines(version.text))
        old_lines = split_lines(by_file[path][0].file.old.text)
        for test in by_file[path]:
            code = "\n".join(old_lines[test.lines.start - 1 : test.lines.stop - 1])
            text = text.replace(code, code.partition("{")[0] + "{}", 1)
        entries.append(_store(objects, objects.listing(tree)[path], text.encode()))
    return write_tree(objects, tree, entries)


def _restore_inline_tests(objects: Objects, old: Entry, new: Entry) -> Entry | None:
    runner = find_runner_for_source(old.path)
    if not (runner and runner.has_inline_tests and old.is_file and new.is_file):
        return None
    before, after = (objects.git.run("cat-file", "blob", entry.oid) for entry in (old, new))
    source = runner.restore_inline_tests(old.path, before, after)
    return None if source is None else _store(objects, new, source)


def _store(objects: Objects, entry: Entry, data: bytes) -> Entry:
    return entry._replace(oid=objects.git.line("hash-object", "-w", "--stdin", stdin=data))

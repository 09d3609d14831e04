"""Running only some of a check's tests, where its runner allows that."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import replace
from shlex import join

from diffproof.testing.executor import TestCommand
from diffproof.testing.results import WHOLE, Runner

MAX_NAMES = 100
_PLAIN_CARGO = re.compile(r"(?:^|&& )cargo test(?: --[a-z-]+)*$")


def narrow_to_tests(
    test_command: TestCommand, runner: Runner | None, names: Collection[str]
) -> TestCommand | None:
    if WHOLE in names:
        return None
    if runner == "pytest":
        return replace(test_command, only=names)
    if len(names) > MAX_NAMES:
        return None
    if runner == "go":
        tests = sorted({name.partition("::")[2].partition("/")[0] for name in names})
        if all(re.fullmatch(r"\w+", test) for test in tests):
            return replace(test_command, go_flags=f"-run=^({'|'.join(tests)})$")
    if runner == "cargo" and _PLAIN_CARGO.search(test_command.command):
        return replace(test_command, reporting=join(["--", "--exact", *sorted(names)]))
    if runner == "node" and "--outputFile" in test_command.reporting:
        paths = {name.partition("::")[0] or "." for name in names}
        files = sorted(f"./{posixpath.relpath(path, test_command.folder or '.')}" for path in paths)
        by_path = ["--runTestsByPath"] if "--json" in test_command.reporting else []
        return replace(
            test_command, reporting=f"{test_command.reporting} {join([*by_path, *files])}"
        )
    return None

"""Reading a compiler's or a linter's errors, and telling the new ones from the old."""

import re
from collections import Counter
from collections.abc import Callable

from diffproof.domain.text import digest, squash
from diffproof.git.tree import Tree
from diffproof.testing.parsed_run import DIAGNOSTIC_LINE, ParsedRun
from diffproof.testing.results import RunResult, TestFailure

_ESLINT_ROW = re.compile(r" +(\d+):\d+ +error +(\S.*)")
# This matches an error code in three styles: that of tsc, Ruff and Flake8, mypy's, and ESLint's.
_CODE = re.compile(r"^(?:error )?[A-Z]+\d+\b|\[[\w-]+\]$|(?<= )[@a-z]+(?:[/-][a-z]+)+$")
_MATCH_KEYS: tuple[Callable[[TestFailure], object], ...] = (
    lambda each: (each.path, each.mark, each.message),
    lambda each: (each.path, each.mark or each.message),
    lambda each: (each.path, each.message),
)


def read_diagnostics(lines: list[str], run: ParsedRun) -> None:
    """Read the errors, and name them without line numbers, so that moved lines still match."""
    file = ""
    for line in lines:
        if placed := DIAGNOSTIC_LINE.fullmatch(line):
            path, number, message = placed[1], placed[2] or placed[3], placed[4]
        elif file and (row := _ESLINT_ROW.fullmatch(line)):
            path, number, message = file, row[1], row[2]
        else:
            file = line if line.startswith(run.root) else file
            continue
        path, message = run.from_folder(path), " ".join(message.split())
        run.runner = "diagnostics"
        failure = TestFailure(kind="assertion", message=message, path=path, line=int(number[:9]))
        run.failures[run.make_unique(f"{path}: {message}")] = failure


def mark_diagnostics(result: RunResult, tree: Tree) -> RunResult:
    """Give each error a hash of its code and its source line.

    These stay the same when the message changes, as it does when it spells out a changed type.
    """
    if result.runner != "diagnostics":
        return result
    versions = tree.read_many({each.path for each in result.failures.values()})

    def mark(each: TestFailure) -> TestFailure:
        version, code = versions.get(each.path), _CODE.search(each.message)
        if not (version and code):
            return each
        source_line = squash(version.excerpt(each.line, each.line))
        return each.copy_with(mark=digest(code[0], source_line)[:16])

    return result.copy_with(failures={name: mark(each) for name, each in result.failures.items()})


def find_unmatched_diagnostics(result: RunResult, other: RunResult) -> frozenset[str]:
    """Return the errors that have no match in the other run. Each error matches at most once."""
    ours, theirs = dict(result.failures), dict(other.failures)
    for key in _MATCH_KEYS:
        shared = Counter(map(key, ours.values())) & Counter(map(key, theirs.values()))
        for side in (ours, theirs):
            left = shared.copy()
            for name, each in list(side.items()):
                if left[key(each)]:
                    left[key(each)] -= 1
                    del side[name]
    return frozenset(ours)

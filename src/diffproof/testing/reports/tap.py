"""Reading the Test Anything Protocol (TAP), from a report or from among other output."""

import re
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from diffproof.testing.parsed_run import ParsedRun, build_failure
from diffproof.testing.results import TestFailure

MAX_DETAIL_LINES = 200
ENDED_EARLY = "the tests that the TAP plan announced"
"""The name of the failure that stands for the tests that a crash kept from running."""
# A script that was written by hand often prints neither a version nor a plan.
_START = re.compile(r"TAP version \d+|1\.\.\d+(?: *#.*)?|(?:not ok|ok 1|ok -)(?: .*)?")
# tap.py takes any line that starts with "ok" for a result, and any "#" for a directive.
# Go's summary of a package is "ok", two spaces and a tab.
_RESULT = re.compile(r"(?:not )?ok(?: (?! \t)|$)")
# node-tap and Bats end a result with its duration, which would make its name differ in each run.
_DURATION = re.compile(r" (?:# time=[\d.]+m?s|in \d+ms)(?: \{)?$")
_HASH_IN_A_NAME = re.compile(r"(?i)\\#|(?<!\s)#|#(?!\s*(?:skip|todo))")
_PLACEHOLDER = "\0"


@dataclass
class TapTest:
    name: str
    passed: bool
    is_skipped: bool = False
    """Whether the test is marked SKIP or TODO, so that its outcome does not count."""
    parents: list[str] = field(default_factory=list)
    """The names of the tests or headings around it, outermost first."""
    has_subtests: bool = False
    has_failed_subtests: bool = False
    details: dict[str, Any] = field(default_factory=dict)
    """The YAML block below a failed test. Every value is text, a list or a dict."""
    comment: str = ""
    """The comments below a failed test."""


@dataclass
class TapStream:
    tests: list[TapTest] = field(default_factory=list)
    ended_early: str = ""
    """Why some tests never ran, if the stream bailed out or fell short of its plan."""
    starts: int = 0
    """How many streams there were, going by the tests that have the number 1."""


def is_tap(lines: Sequence[str]) -> bool:
    return any(map(_START.fullmatch, lines))


def parse_tap(lines: Sequence[str]) -> TapStream:
    """Read one stream, or several that follow each other. Lines that are not TAP are ignored."""
    from tap.parser import Parser

    parser, stream = Parser(), TapStream()
    depths: list[int] = []
    planned, heading, resume_at = 0, "", 0
    uses_headings = _uses_headings(lines)
    for number, line in enumerate(lines):
        text = line.strip()
        depth = len(line) - len(line.lstrip())
        if number < resume_at or text.startswith("TAP version"):
            continue
        if _RESULT.match(text):
            result = parser.parse_line(_HASH_IN_A_NAME.sub(_PLACEHOLDER, _DURATION.sub("", text)))
            stream.starts += not depth and result.number == 1
            name = result.description.replace(_PLACEHOLDER, "#").removeprefix("- ")
            test = TapTest(name or f"test {result.number}", result.ok, result.skip or result.todo)
            test.parents = [heading] if heading else []
            block = _find_yaml_block(lines, number + 1)
            resume_at = number + 1 + len(block)
            if not test.passed:
                test.details = _parse_details(block)
                test.comment = _read_comments(lines, resume_at)
            _adopt_subtests(test, depth, stream.tests, depths)
            stream.tests.append(test)
            depths.append(depth)
        elif not depth and len(text) < 200:
            other = parser.parse_line(text) if not text.startswith(("ok", "not ok")) else None
            if other and other.category == "plan":
                planned += other.expected_tests
            elif other and other.category == "bail":
                stream.ended_early = text
            elif uses_headings and text.startswith("# "):
                heading = text[2:]
    if (ran := depths.count(0)) < planned:
        stream.ended_early = stream.ended_early or f"only {ran} of {planned} tests ran"
    return stream


def read_tap(lines: Sequence[str], run: ParsedRun) -> None:
    """Add the outcomes to `run`, knowing nothing about the runner that printed them."""
    stream = parse_tap(lines)
    run.steps_read += max(stream.starts, 1)
    for test in stream.tests:
        # A group is listed only if it fails for a reason of its own.
        if test.is_skipped or test.has_failed_subtests or (test.has_subtests and test.passed):
            continue
        name = run.make_unique(" > ".join([*test.parents, test.name]))
        if test.passed:
            run.passed.add(name)
        else:
            message = test.details.get("message") or test.details.get("error") or test.comment
            failure = build_failure(str(test.details.get("name", "")), str(message))
            is_broken = failure.kind == "broken"
            run.failures[name] = failure if is_broken else failure.copy_with(kind="assertion")
    if stream.ended_early:
        kind = "crash" if stream.tests else "broken"
        run.failures[ENDED_EARLY] = TestFailure(kind=kind, message=stream.ended_early)


def _uses_headings(lines: Sequence[str]) -> bool:
    """Whether comments name the tests and each result is one assertion, as with tape."""
    start = next((n for n, line in enumerate(lines) if line.startswith("TAP version")), None)
    if start is None or any(line.startswith("# Subtest") for line in lines):
        return False
    return any(line.startswith("# ") for line in lines[start + 1 : start + 2])


def _adopt_subtests(parent: TapTest, depth: int, tests: list[TapTest], depths: list[int]) -> None:
    """A test's line comes after those of its subtests, which are indented further."""
    for index in takewhile(lambda n: depths[n] > depth, reversed(range(len(tests)))):
        child = tests[index]
        child.parents.insert(0, parent.name)
        parent.has_subtests = True
        parent.has_failed_subtests |= not (child.passed or child.is_skipped)


def _find_yaml_block(lines: Sequence[str], start: int) -> Sequence[str]:
    """Return the lines from `---` to `...`, or up to the first that is indented less."""
    if start >= len(lines) or not re.fullmatch(r"\s+---", lines[start]):
        return []
    indent = lines[start][:-3]
    for end in range(start + 1, len(lines)):
        if lines[end] == f"{indent}...":
            return lines[start : end + 1]
        if lines[end] and not lines[end].startswith(indent):
            return lines[start:end]
    return lines[start:]


def _parse_details(block: Sequence[str]) -> dict[str, Any]:
    """Read each top-level entry alone, since runners print values that are not valid YAML."""
    import yaml

    details: dict[str, Any] = {}
    text = textwrap.dedent("\n".join(block))
    for entry in re.split(r"\n(?=\w+:)", text.removesuffix("..."))[1:]:
        start = "\n".join(entry.split("\n")[:MAX_DETAIL_LINES])
        key, _, plain = start.partition(":")
        details[key] = plain.strip()
        # An alias could make a small block stand for a huge value.
        if not re.search(r"(?m)(?:^|[\s\[,])&\w", start):
            with suppress(yaml.YAMLError, RecursionError, LookupError, TypeError):
                details[key] = yaml.load(start, yaml.BaseLoader)[key]
    return details


def _read_comments(lines: Sequence[str], start: int) -> str:
    following = (line.strip() for line in lines[start : start + MAX_DETAIL_LINES])
    comments = takewhile(lambda line: line.startswith("#"), following)
    return " ".join(line.lstrip("# ") for line in comments)

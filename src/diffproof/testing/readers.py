"""Reading the tests' outcomes from a run. A repository's code wrote it, so it may be junk."""

import json
import posixpath
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.results import Runner, RunResult, TestFailure

_KEPT_START, _KEPT_END = 1500, 6500
MAX_LINE_LENGTH = 2000
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_NEVER_LOADED = re.compile(r"ImportError|ModuleNotFound|MODULE_NOT_")
_ASSERTS = re.compile(r"Assert|ASSERT|^Failed$|expect\(")
_SCRIPT_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
# A space may be in the path only where tsc writes it: a line of a log has the others' form too.
_PLACED = re.compile(
    r"([\w./@+$()\[\]-]+\.\w+|\S[^:]*(?=\(\d+,\d+\): error TS))"
    r"(?::(\d+)(?::\d+)?:|\((\d+),\d+\):) +(?!warning|note)(\S.*)"
)
_ESLINT_ROW = re.compile(r" +(\d+):\d+ +error +(\S.*)")


@dataclass
class _ParsedRun:
    root: str
    folder: str
    runner: Runner | None = None
    passed: set[str] = field(default_factory=set)
    failures: dict[str, TestFailure] = field(default_factory=dict)
    executable: dict[str, frozenset[int]] = field(default_factory=dict)
    executed: dict[str, set[int]] = field(default_factory=dict)
    seen: Counter[str] = field(default_factory=Counter)

    def numbered(self, name: str) -> str:
        """Two tests may share a name, and the failure of one must not stand for the other."""
        self.seen[name] += 1
        return name if self.seen[name] == 1 else f"{name} ({self.seen[name]})"

    def relative(self, path: str) -> str:
        return path.removeprefix(f"{self.root}/").removeprefix("./")

    def placed(self, path: str) -> str:
        """A tool names a file from the folder in which it runs."""
        return self.relative(posixpath.normpath(posixpath.join(self.folder, path)))


def read(outcome: SandboxResult, root: str, folder: str = "") -> RunResult:
    text = _COLOUR.sub("", outcome.output)
    lines = [line[:MAX_LINE_LENGTH].rstrip() for line in text.split("\n")]
    tally = _ParsedRun(root, folder)
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        (_jest if outcome.report.startswith(b"{") else _probe)(outcome.report, tally)
    readers: list[Callable[[list[str], _ParsedRun], None]] = [_tap, _node_spec, _go, _cargo]
    for reader in readers if tally.runner is None else ():
        reader(lines, tally)
    if tally.runner is None and outcome.exit_code:
        _diagnostics(lines, tally)
    return RunResult(
        exit_code=outcome.exit_code,
        output=_cut("\n".join(lines).strip()),
        milliseconds=outcome.milliseconds,
        stop=outcome.stop,
        runner=tally.runner,
        passed=frozenset(map(_clean, tally.passed - tally.failures.keys())),
        failures={
            _clean(name): failure.copy_with(message=shorten(_clean(failure.message), 300))
            for name, failure in tally.failures.items()
        },
        executable=tally.executable,
        executed={path: frozenset(seen) for path, seen in tally.executed.items()},
    )


def _clean(text: str) -> str:
    return mask(str(text)).encode(errors="replace").decode()


def _cut(text: str) -> str:
    """Masked first, as half a secret would not be recognised."""
    margin = 4 * (_KEPT_START + _KEPT_END)
    text = mask(text if len(text) < 2 * margin else f"{text[:margin]}\n{text[-margin:]}")
    if len(text) <= _KEPT_START + _KEPT_END:
        return text
    return f"{text[:_KEPT_START]}\n[…]\n{text[-_KEPT_END:]}"


def _failure(error: str, message: str, *, is_broken: bool = False) -> TestFailure:
    said = f"{error}: {message}".partition("\n")[0].strip(": ")
    if is_broken or _NEVER_LOADED.search(error):
        return TestFailure(kind="broken", message=said)
    return TestFailure(kind="assertion" if _ASSERTS.search(error) else "crash", message=said)


def _probe(report: bytes, tally: _ParsedRun) -> None:
    """The events of `probe/`, from pytest or unittest."""
    running, raised = set[str](), dict[str, TestFailure]()
    events = [json.loads(line) for line in report.split(b"\n")[:-1]]
    for event, *about in events:
        match event, about:
            case "pytest" | "unittest", []:
                tally.runner = event
            case "started", [str(name)]:
                running.add(name)
            case "passed", [str(name)]:
                running.discard(name)
                tally.passed.add(name)
            case "skipped", [str(name)]:
                running.discard(name)
            case "failed", [str(name), when]:
                running.discard(name)
                kind = TestFailure(kind="broken" if when in ("collect", "setup") else "assertion")
                tally.failures.setdefault(name, kind.copy_with(path=name.partition("::")[0]))
            case "raised", [str(name), str(error), str(message), place]:
                # Only in Python: JavaScript's `JSON.parse` throws a SyntaxError as it runs.
                is_unparsed = error in ("SyntaxError", "IndentationError")
                is_a_slip = error == "NameError" and name.startswith(f"{place}::")
                raised[name] = _failure(error, message, is_broken=is_unparsed or is_a_slip)
    _explain(tally, raised)
    tally.failures |= {name: TestFailure(kind="unfinished") for name in sorted(running)}
    if ["blind"] not in events:
        _lines(events, tally)


def _lines(events: list[Any], tally: _ParsedRun) -> None:
    for event in events:
        match event:
            case ["executable", str(path), [*lines]]:
                tally.executable[path] = frozenset(map(int, lines))
            case ["executed", str(path), int(line)]:
                tally.executed.setdefault(path, set()).add(line)


def _explain(tally: _ParsedRun, raised: dict[str, TestFailure]) -> None:
    for name in raised.keys() & tally.failures.keys():
        known = tally.failures[name]
        kind_of_it = known.kind if known.kind == "broken" else raised[name].kind
        tally.failures[name] = known.copy_with(kind=kind_of_it, message=raised[name].message)


def _jest(report: bytes, tally: _ParsedRun) -> None:
    """Vitest writes the same JSON."""
    files: list[Any] = json.loads(report)["testResults"]
    tally.runner = "node"
    for file in files:
        path = tally.relative(file["name"])
        if file["status"] == "failed" and not file["assertionResults"]:
            tally.failures[path] = TestFailure(kind="broken", message=file["message"], path=path)
        for test in file["assertionResults"]:
            name = tally.numbered(f"{path}::{test['fullName'].strip()}")
            if test["status"] == "passed":
                tally.passed.add(name)
            elif test["status"] == "failed":
                said = "".join(test["failureMessages"][:1]).partition("\n")[0]
                error, _, message = said.partition(": ")
                tally.failures[name] = _failure(said if "expect(" in said else error, message)


def _tap(lines: list[str], tally: _ParsedRun) -> None:
    """As Node's runner writes it: a line for each test, and YAML below one that failed."""
    within: dict[int, str] = {}
    for number, line in enumerate(lines):
        if line.startswith("TAP version"):
            tally.runner = "node"
        elif opened := re.fullmatch(r"( *)# Subtest: (.*)", line):
            within[len(opened[1])] = opened[2]
        elif tally.runner == "node" and (
            test := re.fullmatch(r"( *)(not )?ok \d+(?: -)? (.*)", line)
        ):
            around = [name for depth, name in sorted(within.items()) if depth < len(test[1])]
            name = tally.relative(" > ".join([*around, test[3]]))
            details = _tap_details(lines, number)
            is_a_group = details.get("type") == "suite" or "subtests" in details.get(
                "failureType", ""
            )
            if is_a_group or re.search(r"(?i) # (?:skip|todo)", name):
                continue
            name = tally.numbered(name)
            if not test[2]:
                tally.passed.add(name)
            elif "exitCode" in details and _SCRIPT_FILE.fullmatch(name.rpartition(" ")[2]):
                tally.failures[name] = TestFailure(kind="broken", path=name)
            else:
                error = f"{details.get('name', '')} {details.get('code', '')}"
                error = error.replace(" ERR_TEST_FAILURE", "").strip()
                tally.failures[name] = _failure(error, details.get("error", ""))


def _tap_details(lines: list[str], number: int) -> dict[str, str]:
    details: dict[str, str] = {}
    block = lines[number + 1 : number + 200]
    for line, following in pairwise(block):
        if block[0].strip() != "---" or line.strip() == "...":
            break
        if entry := re.fullmatch(r" *(\w+): '?(.*?)'?", line):
            details.setdefault(entry[1], following.strip() if entry[2] == "|-" else entry[2])
    return details


def _node_spec(lines: list[str], tally: _ParsedRun) -> None:
    """What Node 23 and later write by default."""
    if not any(line.startswith("\u2139 tests ") for line in lines):
        return
    tally.runner = "node"
    for line in takewhile(lambda line: line != "✖ failing tests:", lines):  # They are listed twice.
        test = re.fullmatch(r" *([✔✖]) (.*) \([\d.]+ms\)", line)
        if test and test[1] == "✔":
            tally.passed.add(tally.numbered(test[2]))
        elif test:
            name = tally.numbered(tally.relative(test[2]))
            is_a_file = _SCRIPT_FILE.fullmatch(name)
            tally.failures[name] = TestFailure(
                kind="broken" if is_a_file else "assertion", path=name
            )


def _go(lines: list[str], tally: _ParsedRun) -> None:
    """`go test -v` names a package after its tests."""
    outcomes: dict[str, str] = {}
    panic = ""
    for line in lines:
        if test := re.match(r" *--- (PASS|FAIL): (\S+) \(", line):
            outcomes[test[2]] = test[1]
        elif line.startswith(("panic: ", "fatal error: ")):
            panic = line
        elif package := re.match(r"(ok  |FAIL)\t(\S+)\s", line):
            tally.runner = "go"
            failure = TestFailure(kind="crash" if panic else "assertion", message=panic)
            tally.passed |= {f"{package[2]}::{n}" for n, how in outcomes.items() if how == "PASS"}
            failed = [f"{package[2]}::{n}" for n, how in outcomes.items() if how == "FAIL"]
            tally.failures |= dict.fromkeys(failed, failure)
            if package[1] == "FAIL" and not failed:
                is_a_crash = panic and not line.endswith("failed]")
                said = "it does not build" if line.endswith("[build failed]") else ""
                unbuilt = TestFailure(kind="broken", message=said)
                tally.failures[package[2]] = failure if is_a_crash else unbuilt
            outcomes, panic = {}, ""
    if tally.runner == "go":
        _go_errors(lines, tally)


def _go_errors(lines: list[str], tally: _ParsedRun) -> None:
    """For a package with no tests, these are all that an older Go says."""
    for header, line in pairwise(lines):
        package = re.fullmatch(r"# (\S+?)(?:_test)?(?: \[\S+\])?", header)
        error = _PLACED.fullmatch(line)
        if not (package and error and error[1].endswith(".go") and error[2]):
            continue
        if not any(test.startswith(f"{package[1]}::") for test in tally.passed):
            path, number = tally.placed(error[1]), int(error[2][:9])
            failure = TestFailure(kind="broken", message=line, path=path, line=number)
            tally.failures[package[1]] = failure


def _cargo(lines: list[str], tally: _ParsedRun) -> None:
    if any(re.fullmatch(r"test \S+ \.\.\. ignored.*", line) for line in lines):
        tally.runner = "cargo"
    for test in (re.fullmatch(r"test (.+) \.\.\. (ok|FAILED)", line) for line in lines):
        if test:
            tally.runner, name = "cargo", tally.numbered(re.sub(r" \(line \d+\)", "", test[1]))
            if test[2] == "ok":
                tally.passed.add(name)
            else:
                tally.failures[name] = TestFailure(kind="assertion")


def _diagnostics(lines: list[str], tally: _ParsedRun) -> None:
    """A compiler's or a linter's complaints, named so that moving a line changes nothing."""
    file = ""
    for line in lines:
        if placed := _PLACED.fullmatch(line):
            path, number, message = placed[1], placed[2] or placed[3], placed[4]
        elif file and (row := _ESLINT_ROW.fullmatch(line)):
            path, number, message = file, row[1], row[2]
        else:
            file = line if line.startswith(tally.root) else file
            continue
        path, message = tally.placed(path), " ".join(message.split())
        tally.runner = "diagnostics"
        failure = TestFailure(kind="assertion", message=message, path=path, line=int(number[:9]))
        tally.failures[tally.numbered(f"{path}: {message}")] = failure

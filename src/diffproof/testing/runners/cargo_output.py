"""Reading the output of `cargo test`.

Stable Rust prints outcomes only as text. Cargo's JSON messages about the build say which source
file each test program comes from, and that file starts each test's name.
"""

import json
import posixpath
import re
from contextlib import suppress
from dataclasses import dataclass, field

from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.results import TestFailure

BUILD = "cargo build"
"""The name of a failure to compile. Cargo then runs no test, and may report any crate first."""
DOCTESTS = "--doc"

_TARGET = re.compile(r" +Running (?:(?:unittests )?(\S.*) \()?`?(\S*deps/\S+?|\S+-\w{16})[)`]?")
_DOC_TARGET = re.compile(r" +Doc-tests (\S+)")
_START = re.compile(r"running \d+ tests?")
_TEST = re.compile(r"test (\S+|\S+ - .*?\))(?: - [a-z ]+)? \.\.\.(?: (.*)|$)")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line \d+\)")
_OUTPUT_HEADING = re.compile(r"---- (.+) stdout ----")
_PANIC = re.compile(r"thread '(.*?)'(?: \(\d+\))? panicked at (.*)")
_OVERFLOW = re.compile(r"thread '(.*?)'(?: \(\d+\))? has overflowed its stack")
_TARGET_FAILED = re.compile(r"error: (?:doc)?test failed, to rerun pass")
_ENDING = re.compile(r" +process didn't exit successfully: .* \(((?:signal|exit status): .*)\)")
_ERROR = re.compile(r"error(?:\[\w+\])?: .+")
_ERROR_PLACE = re.compile(r" *--> (.+):(\d{1,9}):\d+")
# The standard library's own panics. Any other message is taken to come from an assertion.
_CRASH = re.compile(
    r"called `|attempt to |index out of bounds|(?:range|slice|byte) .*index|not (?:yet )?implem"
    r"|internal error: entered unreachable|.*already (?:mutably )?borrowed|capacity overflow"
)
_OPTION_IN_NAME = re.compile(r"\((--[\w -]+)\)(?:::)?")


def split_name(name: str) -> tuple[str, str]:
    """Return the option that selects a test's target, and the filter that selects the test."""
    path, _, test = name.partition("::")
    test = re.sub(r" \(\d+\)$", "", test)  # `make_unique` numbers a repeated name.
    if not (option := _OPTION_IN_NAME.match(test)):
        return _guess_option(path), test
    test = test[option.end() :]
    if option[1] == DOCTESTS:  # A doctest of the crate itself is named only by its file.
        return DOCTESTS, test.partition(" ")[0] or posixpath.basename(path)
    return option[1], test


def _guess_option(path: str) -> str:
    """Return the option that selects the target at this path, in Cargo's usual layout."""
    if found := re.search(r"(?:^|/)(test|example|bench)e?s/([\w-]+)(?:/main)?\.rs$", path):
        return f"--{found[1]} {found[2]}"
    return "--lib" if path.endswith("lib.rs") else "--bins"


@dataclass
class _Target:
    """One test program and its output."""

    name: str
    """Its source file, and then the option that selects it if the path does not imply that."""
    lines: list[str] = field(default_factory=list)


def read_cargo_output(lines: list[str], run: ParsedRun) -> None:
    programs: dict[str, str] = {}
    targets, shown = [_Target("")], []
    for line in lines:
        if line.startswith('{"reason":"'):
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                programs |= _name_program(line, run)
            continue
        shown.append(line)
        if found := _TARGET.fullmatch(line):
            program = posixpath.basename(found[2])
            guess = run.from_folder(found[1]) if found[1] else program.rpartition("-")[0]
            targets.append(_Target(programs.get(program, guess)))
        elif found := _DOC_TARGET.fullmatch(line):
            targets.append(_Target(f"{found[1]}::({DOCTESTS})"))
        else:
            targets[-1].lines.append(line)
    if failure := _find_build_error(targets[0].lines, run):
        run.runner, run.failures[BUILD] = "cargo", failure
    for target in targets:
        if target.name or any(map(_START.fullmatch, target.lines)):
            _read_target(target, run, is_last=target is targets[-1])
    if len(shown) < len(lines):
        run.lines = shown


def _name_program(line: str, run: ParsedRun) -> dict[str, str]:
    message = json.loads(line)
    target, program = message["target"], posixpath.basename(message["executable"])
    path, kind = run.from_root(str(target["src_path"])), target["kind"][0]
    if kind in ("test", "example", "bench"):
        option = f"--{kind} {target['name']}"
    else:
        option = "--bins" if kind == "bin" else "--lib"
    return {program: path if option == _guess_option(path) else f"{path}::({option})"}


def _find_build_error(lines: list[str], run: ParsedRun) -> TestFailure | None:
    if not any(line.startswith("error: could not compile `") for line in lines):
        return None
    index = next(n for n, line in enumerate(lines) if _ERROR.fullmatch(line))
    failure = TestFailure(kind="broken", message=lines[index])
    if place := _ERROR_PLACE.fullmatch("".join(lines[index + 1 : index + 2])):
        return failure.copy_with(path=run.from_folder(place[1]), line=int(place[2]))
    return failure


def _read_target(target: _Target, run: ParsedRun, *, is_last: bool) -> None:
    outcomes, outputs, is_finished = _parse_results(target.lines)
    # Doctests finish in any order, and several of one item differ only in their line numbers.
    in_order = sorted(outcomes, key=lambda test: (len(test), test))
    names = {test: run.make_unique(_name_test(target, test, run)) for test in in_order}
    for test, outcome in outcomes.items():
        if outcome == "ok":
            run.passed.add(names[test])
        elif outcome == "FAILED":
            run.failures[names[test]] = _explain_failure(outputs.get(test, []))
    running = [names[test] for test, outcome in outcomes.items() if not outcome]
    has_failed = any(map(_TARGET_FAILED.search, target.lines))
    if has_failed and not (is_finished and "FAILED" in outcomes.values()):
        _record_crash(target, running, run)
    elif is_last and not is_finished:
        run.failures |= dict.fromkeys(running, TestFailure(kind="unfinished"))
    if outcomes or has_failed:
        run.runner = "cargo"


def _parse_results(lines: list[str]) -> tuple[dict[str, str], dict[str, list[str]], bool]:
    """Return each test's outcome, the output of those that failed, and whether the run ended.

    The outcome is empty for a test that started and did not end.
    """
    outcomes: dict[str, str] = {}
    outputs: dict[str, list[str]] = {}
    current, output, is_finished = "", None, False
    for line in lines:
        if line.startswith("test result: ") or _START.fullmatch(line):
            output, is_finished = None, line.startswith("test result: ")
        elif heading := _OUTPUT_HEADING.fullmatch(line):
            output = outputs.setdefault(heading[1], [])
        elif output is not None and line not in ("failures:", "successes:"):
            output.append(line)
        elif test := _TEST.search(line):
            current, said = test[1], test[2] or ""
            outcomes[current] = "ignored" if said.startswith("ignored") else _read_outcome(said)
        elif outcomes.get(current) == "":  # On one thread, a test's output splits its line.
            outcomes[current] = _read_outcome(line)
    # The closing list is complete, even if a test's output garbled another's line.
    return outcomes | dict.fromkeys(_list_failed_tests(lines), "FAILED"), outputs, is_finished


def _read_outcome(text: str) -> str:
    return next((word for word in ("ok", "FAILED") if text.endswith(word)), "")


def _list_failed_tests(lines: list[str]) -> list[str]:
    failed: list[str] = []
    listed: list[str] | None = None
    for line in lines:
        if line == "failures:":
            listed = []
        elif listed is not None and line.startswith("    "):
            listed.append(line.strip())
        elif line:
            failed += listed if listed and line.startswith("test result: FAILED") else []
            listed = None
    return failed


def _name_test(target: _Target, test: str, run: ParsedRun) -> str:
    if doctest := _DOCTEST.fullmatch(test):
        return "::".join(filter(None, [run.from_folder(doctest[1]), f"({DOCTESTS})", doctest[2]]))
    return f"{target.name}::{test}".removeprefix("::")


def _explain_failure(lines: list[str]) -> TestFailure:
    for index, line in reversed(list(enumerate(lines))):
        if panic := _PANIC.fullmatch(line):
            # Before Rust 1.73, the message came first, in quotes.
            said = [] if panic[2].endswith(":") else [re.sub(r"^'|', \S+$", "", panic[2])]
            for each in lines[index + 1 :]:
                if not each or each.startswith(("note: run with", "stack backtrace:")):
                    break
                said.append(each.strip())
            message = "; ".join(said)
            is_a_crash = _CRASH.match(message)
            return TestFailure(kind="crash" if is_a_crash else "assertion", message=message)
    errors = (line for line in lines if line.lower().startswith(("error", "note: test did not")))
    return TestFailure(kind="assertion", message=re.sub(r" at \S+:\d+$", "", next(errors, "")))


def _record_crash(target: _Target, running: list[str], run: ParsedRun) -> None:
    """The program died. Its output names the test only on one thread, or for a stack overflow."""
    endings = [found[1] for line in target.lines if (found := _ENDING.fullmatch(line))]
    message = f"the test program ended with {endings[-1]}" if endings else "the test program failed"
    if overflows := [found[1] for line in target.lines if (found := _OVERFLOW.search(line))]:
        message = "the stack overflowed"
        running = running or [_name_test(target, t, run) for t in overflows if t[0:1] != "<"]
    if name := next(iter(running), target.name):
        run.failures[name] = TestFailure(kind="crash", message=message)
        run.crashed_packages.add(name.partition("::")[0])

"""Finding where a command starts a test runner, with which options, and after which builds."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from diffproof.testing.runners.invocation import unquote
from diffproof.testing.runners.node.scripts import Step
from diffproof.testing.runners.node.steps import is_a_static_check

FLAG = (
    r"^(?:-[AbGhiv]|--no-.*|--(?:test|test-only|test-force-exit|ci|run|bail|colors?|silent|verbose"
    r"|coverage|collectCoverage|runInBand|forceExit|detectOpenHandles|passWithNoTests|noStackTrace"
    r"|logHeapUsage|runTestsByPath|expand|globals|dom|typecheck|isolate|allowOnly|recursive|exit"
    r"|check-leaks|parallel|sort|full-trace|inline-diffs|async-only|allow-uncaught|delay|serial|tap"
    r"|forbid-only|forbid-pending|fail-zero|fail-fast|expose-gc|enable-source-maps|trace-[\w-]+"
    r"|throw-deprecation|experimental-(?!loader|config-file|test-isolation)[\w-]+))$"
)
"""An option that takes no value, so a word after it names tests. JavaScript also uses this."""
_RUNNER = re.compile(r"(?:.*/)?(?:_|ts-)?(jest|vitest|mocha|ava)(?:\.[cm]?js)?")
_NOT_A_FILTER = re.compile(r"-.*|true|false|\d+")
_VITEST_COMMANDS = ("run", "watch", "dev")


@dataclass(frozen=True)
class Invocation:
    runner: str
    """One of `jest`, `vitest`, `mocha`, `ava` and `node`."""
    step: Step
    launcher: tuple[str, ...]
    """The words before the runner's own, such as a coverage tool."""
    program: str
    options: tuple[str, ...] = ()
    filters: tuple[str, ...] = ()
    """The files, folders and patterns that say which tests to run."""
    preparation: tuple[Step, ...] = ()
    """The steps that come before, without linters and other runners."""

    def selects(self, path: str) -> bool:
        """Whether a filter names this file, whose path starts at the step's folder."""
        patterns = (posixpath.normpath(each).replace("**/", "*") for each in self.filters)
        return any(fnmatchcase(path, each) or path.startswith(f"{each}/") for each in patterns)


def list_invocations(command: Step) -> list[Invocation]:
    return list(_find_invocations(command.called, []))


def _find_invocations(steps: Sequence[Step], preparation: list[Step]) -> Iterator[Invocation]:
    """Yield the invocations among these steps, and add the other steps to `preparation`."""
    for step in steps:
        needed = [each for each in step.list_commands() if not is_a_static_check(each.text)]
        if not needed or is_a_static_check(step.text):
            continue
        if not any(_parse_invocation(each, ()) for each in needed):
            has_static_checks = len(needed) < len(list(step.list_commands()))
            preparation += needed if has_static_checks else [step]
        elif step.called:
            yield from _find_invocations(step.called, preparation)
        elif found := _parse_invocation(step, tuple(preparation)):
            yield found


def _parse_invocation(step: Step, preparation: tuple[Step, ...]) -> Invocation | None:
    for index, word in enumerate(step.words):
        rest = step.words[index + 1 :]
        if named := _RUNNER.fullmatch(unquote(word)):
            runner = named[1]
        elif word in ("node", "tsx") and "--test" in rest:
            runner = "node"
        else:
            continue
        if runner == "vitest" and rest and rest[0] in _VITEST_COMMANDS:
            rest = rest[1:]
        options, filters = _split_arguments(rest)
        return Invocation(runner, step, step.words[:index], word, options, filters, preparation)
    return None


def _split_arguments(words: Sequence[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    options, filters = [], []
    for before, word in zip(["", *words], words, strict=False):
        is_a_value = re.fullmatch(r"-[^=]+", before) and not re.match(FLAG, before)
        if is_a_value or _NOT_A_FILTER.fullmatch(word):
            options.append(word)
        else:
            filters.append(unquote(word))
    return tuple(options), tuple(filters)

"""Finding the steps of a command that run tests, also inside its make targets and shell scripts."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from itertools import dropwhile, pairwise

from diffproof.git.tree import Tree
from diffproof.testing.project import Project, Projects
from diffproof.testing.runners import RUNNERS
from diffproof.testing.runners.invocation import find_invocation, split_steps, unquote
from diffproof.testing.runners.wrappers import Rule, read_rules, read_shell_script

MAX_STEPS = 500
MAX_DEPTH = 20
_RUNNERS = "|".join(each.command_pattern for each in RUNNERS.values() if each.command_pattern)
_BEFORE_THE_PROGRAM = re.compile(r"\w+=.*|do|then|else|if|exec|env|time")
_INTERPRETER = re.compile(r"(?:ba|da|z|tcl)?sh|perl|lua|ruby|php|node|python3?|\$[({]\w+[)}]")
_OTHER_RUNNER = re.compile(
    r"(?:prove|bats|busted|(?:mix|dotnet|swift|deno|bun|zig|dart|flutter|sbt) test)\b"
)
_NAMES_TESTS = re.compile(r"(?i)(?<![a-z])(?:(?:run|unit)?tests?|specs?)(?![a-z])|\bt/|\.t$")
_STOPS_AT_A_FAILURE = re.compile(r"\|\| *(?:exit|break|return)\b|\bset -[a-z]*e|#!.* -e")


class StepKind(Enum):
    RUNNER = auto()
    """It starts one of `RUNNERS`."""
    PROGRAM = auto()
    """It starts another program that looks like a test."""
    STOPPING_LOOP = auto()
    """It runs test files in turn, until one of them fails."""


def list_test_steps(command: str, tree: Tree) -> list[StepKind]:
    """The command starts at the repository's root. Names and wording decide what is a test."""
    root = Project(tree, Projects((), RUNNERS["make"].ecosystem), "")
    return list(_Follower().read_script([command], root, 0))


def count_test_steps(command: str, tree: Tree) -> int:
    """A loop that stops at a failure counts as many steps, since it cannot be seen to finish."""
    steps = list_test_steps(command, tree)
    return MAX_STEPS if StepKind.STOPPING_LOOP in steps else len(steps)


@dataclass
class _Follower:
    steps_left: int = MAX_STEPS
    made: set[tuple[str, str]] = field(default_factory=set)
    """The folders and names of the targets that were followed, as make runs each only once."""

    def read_script(self, lines: Sequence[str], here: Project, depth: int) -> Iterator[StepKind]:
        script = "\n".join(lines)
        stops = bool(_STOPS_AT_A_FAILURE.search(script))
        for typed in split_steps(script) if depth < MAX_DEPTH else ():
            self.steps_left -= 1
            if self.steps_left < 0:
                return
            words = [unquote(word.lstrip("(")) for word in typed]
            match list(dropwhile(_BEFORE_THE_PROGRAM.fullmatch, words)):
                case [] | ["echo" | "printf", *_]:
                    pass
                case ["cd", folder, *_]:
                    here = _enter(here, folder)
                case ["for", _, "in", *files]:
                    if any(re.search(r"[*$]", f) and _NAMES_TESTS.search(f) for f in files):
                        yield StepKind.STOPPING_LOOP if stops else StepKind.PROGRAM
                case ["make" | "$(MAKE)", *arguments]:
                    there = _enter(here, dict(pairwise(arguments)).get("-C", "."))
                    yield from self._make(arguments, read_rules(there), there, depth + 1)
                case _ if find_invocation(" ".join(typed), _RUNNERS) and "install" not in words:
                    yield StepKind.RUNNER
                case [program, *arguments]:
                    yield from self._start(program, arguments, here, depth + 1)

    def _make(
        self, targets: list[str], rules: dict[str, Rule], here: Project, depth: int
    ) -> Iterator[StepKind]:
        for target in targets:
            if target in rules and (here.folder, target) not in self.made and depth < MAX_DEPTH:
                self.made.add((here.folder, target))
                yield from self._make(rules[target].prerequisites, rules, here, depth + 1)
                for line in rules[target].recipe:  # Each line has a shell of its own.
                    yield from self.read_script([line], here, depth)

    def _start(
        self, program: str, arguments: list[str], here: Project, depth: int
    ) -> Iterator[StepKind]:
        path = program if "/" in program else ""
        if _INTERPRETER.fullmatch(program):
            path = next((word for word in arguments if not word.startswith("-")), "")
        lines = read_shell_script(here, path) if path else []
        prints_tap = any("not ok" in line for line in lines)
        if prints_tap or _OTHER_RUNNER.match(" ".join([program, *arguments])):
            yield StepKind.PROGRAM
        elif inner := list(self.read_script(lines, here, depth)):
            yield from inner
        elif _NAMES_TESTS.search(path):
            yield StepKind.PROGRAM


def _enter(project: Project, folder: str) -> Project:
    return replace(project, folder=posixpath.normpath(f"/{project.folder}/{folder}").strip("/"))

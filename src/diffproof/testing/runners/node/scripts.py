"""Following a command through the scripts that it calls."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from itertools import takewhile

from diffproof.testing.project import Project
from diffproof.testing.runners.invocation import split_steps, unquote
from diffproof.testing.runners.node.packages import read_table, uses_yarn_berry

MAX_STEPS = 200
MAX_DEPTH = 10
_MANAGERS = ("npm", "pnpm", "yarn")
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_WORKSPACE_RUNNERS = ("turbo", "lerna", "nx")
_ACROSS_PACKAGES = re.compile(r"(?:-r|--recursive|-F|--filter|--?ws?|(?:--)?workspaces?)(?:=.*)?")
_ASSIGNMENT = re.compile(r"\w+=")


@dataclass(frozen=True)
class Step:
    folder: str
    """The folder in which the step runs, from the repository's root."""
    words: tuple[str, ...]
    variables: tuple[str, ...] = ()
    """The assignments, such as `NODE_ENV=test`, that apply to the step."""
    called: tuple["Step", ...] = ()
    """The steps of the scripts that this step runs."""

    @property
    def text(self) -> str:
        return " ".join(self.words)

    def list_commands(self) -> Iterator["Step"]:
        """Yield the steps that this one comes down to, which call no other script."""
        if not self.called:
            yield self
        for step in self.called:
            yield from step.list_commands()


def follow_command(command: str, folder: str, package: Project) -> Step:
    """Return a step for a command that starts in `folder`, with the steps that it calls.

    Where a script is run in several packages of a workspace, only `package` is followed.
    """
    return Step(folder, (command,), called=_Follower(package).read_script(command, folder, (), ()))


@dataclass
class _Follower:
    package: Project
    steps_left: int = MAX_STEPS

    def read_script(
        self, script: str, folder: str, variables: tuple[str, ...], callers: tuple[str, ...]
    ) -> tuple[Step, ...]:
        steps = []
        for words in split_steps(script):
            if self.steps_left <= 0:
                break
            self.steps_left -= 1
            assignments = list(takewhile(_is_an_assignment, words))
            own, rest = tuple(filter(_ASSIGNMENT.match, assignments)), words[len(assignments) :]
            if not rest:
                variables += own
            elif rest[0] == "cd" and rest[1:]:
                folder = posixpath.normpath(f"/{folder}/{unquote(rest[1])}").strip("/")
            else:
                step = Step(folder, tuple(rest), variables + own)
                steps.append(replace(step, called=tuple(self._read_called(step, callers))))
        return tuple(steps)

    def _read_called(self, step: Step, callers: tuple[str, ...]) -> Iterator[Step]:
        words = [unquote(word) for word in step.words]
        programs = (*_MANAGERS, *_SCRIPT_RUNNERS, *_WORKSPACE_RUNNERS)
        start = next((n for n, word in enumerate(words) if word in programs), None)
        if start is None or len(callers) >= MAX_DEPTH:
            return
        own_words = list(takewhile(lambda word: word != "--", words[start:]))
        folder = step.folder
        if any(w in _WORKSPACE_RUNNERS or _ACROSS_PACKAGES.fullmatch(w) for w in own_words):
            folder = self.package.folder
        elif "exec" in own_words:
            return
        package = replace(self.package, folder=self.package.projects.around(folder))
        scripts = read_table(package, "scripts")
        # Turborepo runs the tasks that a task depends on, which no script shows.
        tasks = replace(package, folder=step.folder).text("turbo.json") if "turbo" in words else ""
        if "build" not in words and re.search(r'"dependsOn":[^]]{0,500}"\^?build"', tasks):
            yield Step(step.folder, ("turbo", "run", "build"), step.variables)
        for name, arguments in _list_called_scripts(step.words[start:], scripts):
            if (caller := f"{package.folder} {name}") in callers:
                continue
            lines = [" ".join([scripts[name], *arguments])]
            if f"pre{name}" in scripts and not uses_yarn_berry(package):
                lines.insert(0, scripts[f"pre{name}"])
            for line in lines:
                yield from self.read_script(
                    line, package.folder, step.variables, (*callers, caller)
                )


def _list_called_scripts(
    words: Sequence[str], scripts: Collection[str]
) -> list[tuple[str, Sequence[str]]]:
    """Return the name and the arguments of each script that a package manager's words call."""
    end = words.index("--") if "--" in words else len(words)
    program, *own_words = map(unquote, words[:end])
    passed_on = words[end + 1 :]
    if program in _SCRIPT_RUNNERS:
        return [(name, ()) for word in own_words for name in scripts if fnmatchcase(name, word)]
    for index, word in enumerate(own_words, 1):
        if word in scripts:
            # The other programs keep whatever comes before `--` for themselves.
            also = words[index + 1 : end] if program in ("pnpm", "yarn") else ()
            return [(word, [*also, *passed_on])]
    return []


def _is_an_assignment(word: str) -> bool:
    return word in ("cross-env", "env", "export") or bool(_ASSIGNMENT.match(word))

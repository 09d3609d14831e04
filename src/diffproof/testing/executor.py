"""Running a command on a tree and reading its tests' outcomes. The journal caches each run."""

import asyncio
import json
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib.resources import files as packaged

from pydantic import ValidationError

from diffproof.agents.prompting import quote_lines
from diffproof.domain.text import digest
from diffproof.git.objects import Entry, Objects
from diffproof.git.run import GitError
from diffproof.git.tree import Tree
from diffproof.sandbox.run_spec import INPUT, REPORT, SandboxFailed, SandboxResult
from diffproof.sandbox.sandbox import Sandbox
from diffproof.store.journal import Journal
from diffproof.testing.check import TestCommand
from diffproof.testing.diagnostics import mark_diagnostics
from diffproof.testing.probe import PROBE_PACKAGE
from diffproof.testing.project import Projects
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult
from diffproof.testing.runners import RUNNERS
from diffproof.testing.runners.base import TestRunner
from diffproof.testing.terminal_codes import strip_terminal_codes

PROBE_FOLDER = f"{INPUT}/{PROBE_PACKAGE}"
_READERS_VERSION = 7
"""The journal stores parsed results, so raise this number whenever the parsing changes."""
MAX_PARALLEL_RUNS = 4
MAX_AGENT_SECONDS = 60
MAX_PROBE_SECONDS = 60


@dataclass(frozen=True)
class TestExecutor:
    sandbox: Sandbox
    journal: Journal
    on_run: Callable[[str, TestCommand, SandboxResult], None] = lambda *_: None
    """This is given each new run's tree and whole outcome, or that of its failed setup or build."""
    _slots: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(min(os.cpu_count() or 1, MAX_PARALLEL_RUNS))
    )
    _environments: dict[tuple[str, str], dict[str, str]] = field(default_factory=dict)
    _projects: dict[str, list[tuple[TestRunner, Projects]]] = field(default_factory=dict)

    @property
    def objects(self) -> Objects:
        return self.sandbox.objects

    @property
    def time_limit(self) -> float:
        return self.sandbox.executor.settings.check_timeout

    def listing(self, tree: str) -> dict[str, Entry]:
        return self.objects.listing(tree)

    async def run(self, tree: str, test_command: TestCommand, sample: int = 0) -> RunResult:
        """Run the command, or return its cached result. Pass another `sample` to run it again."""
        async with self._slots:
            try:
                result = await asyncio.to_thread(self._recall_or_run, tree, test_command, sample)
                is_missing = (runner.needs_fallback(result) for runner in RUNNERS.values())
                if not (test_command.fallback and any(is_missing)):
                    return result
                other = replace(test_command, command=test_command.fallback, run_as="")
                result = await asyncio.to_thread(self._recall_or_run, tree, other, sample)
                return result.copy_with(fell_back=True)
            except asyncio.CancelledError:
                self.sandbox.executor.closed.set()
                raise

    async def run_for_an_agent(self, command: str) -> str:
        test_command = TestCommand(command.replace("\0", ""), seconds=MAX_AGENT_SECONDS)
        result = await self.run(self.sandbox.snapshot.head, test_command)
        ending = f"Stopped: {result.stop}." if result.stop else f"Exit code {result.exit_code}."
        ending = f"The {result.failed_step} failed first." if result.failed_step else ending
        return f"{ending}\n{quote_lines(result.output)}".strip()

    async def run_probe(self, tree: str, command: str, folder: str) -> bytes:
        """Run one of our own scripts beside the tree's dependencies, and return its report."""

        def run() -> bytes:
            try:
                if self.sandbox.prepare(tree).failed:
                    return b""
                line = f"cd {shlex.quote(f'./{folder}')} && {command} > {REPORT}"
                inputs, seconds = _read_probe_files(), MAX_PROBE_SECONDS
                return self.sandbox.run(tree, line, seconds, inputs=inputs, folder=folder).report
            except (SandboxFailed, GitError, OSError):
                return b""

        async with self._slots:
            return await asyncio.to_thread(run)

    def _recall_or_run(self, tree: str, test_command: TestCommand, sample: int) -> RunResult:
        options = {
            "root": self.sandbox.root,
            "report": REPORT,
            "first": sorted(test_command.first),
            "only": sorted(test_command.only),
            "watch": {path: sorted(lines) for path, lines in test_command.watch.items()},
        }
        line = test_command.line
        seconds = min(test_command.seconds or self.time_limit, self.time_limit)
        files, variables = dict(test_command.files), dict(test_command.variables)
        request = (
            tree,
            line,
            files,
            options,
            seconds,
            sample,
            variables,
            test_command.report_files,
            test_command.test_steps,
        )
        key = digest("run", _READERS_VERSION, self.sandbox.identity, *request)
        with suppress(ValidationError):
            return RunResult.model_validate_json(self.journal.recall(key) or "")
        try:
            result = self._run(tree, line, seconds, test_command, options)
        except (SandboxFailed, GitError, OSError) as failure:
            error = strip_terminal_codes(str(failure))
            return RunResult(exit_code=1, output=error, first_error=error, failed_step="sandbox")
        # A failed setup is not cached, as the network may be back next time.
        if result.failed_step != "setup":
            self.journal.record(key, result.model_dump_json())
        return result

    def _run(
        self, tree: str, line: str, seconds: float, test_command: TestCommand, options: object
    ) -> RunResult:
        root = self.sandbox.root
        if failed := self.sandbox.prepare(tree).failed:
            self.on_run(tree, test_command, failed[1])
            return read(failed[1], root).copy_with(
                failed_step=failed[0], runner=None, failures={}, crashed_packages=frozenset()
            )
        folder = test_command.folder
        files = {path: text.encode(errors="replace") for path, text in test_command.files.items()}
        variables = {**self._build_environment(tree, folder), **test_command.variables}
        inputs = {**_read_probe_files(), "options.json": json.dumps(options).encode()}
        outcome = self.sandbox.run(
            tree,
            line,
            seconds,
            files=files,
            variables=variables,
            inputs=inputs,
            folder=folder,
            report_files=(*test_command.report_files, *self._list_report_files(tree)),
        )
        self.on_run(tree, test_command, outcome)
        result = read(outcome, root, folder, has_several_steps=test_command.test_steps > 1)
        return mark_diagnostics(result, Tree(self.objects, tree))

    def _build_environment(self, tree: str, folder: str) -> dict[str, str]:
        """Every runner's variables are set, since a command may start any of the runners."""
        if (tree, folder) not in self._environments:
            variables: dict[str, str] = {}
            for runner, projects in self._list_projects(tree):
                variables |= runner.build_environment(projects, folder, self.sandbox.root)
            self._environments[tree, folder] = variables
        return self._environments[tree, folder]

    def _list_report_files(self, tree: str) -> list[str]:
        return [
            pattern
            for runner, projects in self._list_projects(tree)
            if runner.ecosystem.report_files and projects.manifests
            for pattern in runner.ecosystem.report_files
        ]

    def _list_projects(self, tree: str) -> list[tuple[TestRunner, Projects]]:
        if tree not in self._projects:
            paths = self.listing(tree)
            self._projects[tree] = [(r, Projects(paths, r.ecosystem)) for r in RUNNERS.values()]
        return self._projects[tree]


@cache
def _read_probe_files() -> dict[str, bytes]:
    found = packaged(__package__).joinpath("probe").iterdir()
    files = {each.name: each.read_bytes() for each in found if each.is_file()}
    startup = files.pop("startup.py")
    package = {f"{PROBE_PACKAGE}/{name}": data for name, data in files.items()}
    return {"sitecustomize.py": startup, **package}

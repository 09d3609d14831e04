"""Running a command on a tree and reading its tests' outcomes, once: the journal keeps each run."""

import asyncio
import json
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.resources import files as packaged

from pydantic import ValidationError

from diffproof.agents.prompting import quoted
from diffproof.domain.text import digest
from diffproof.git.objects import Entry, Objects
from diffproof.git.run import GitError
from diffproof.proof.readers import read
from diffproof.proof.result import Result
from diffproof.sandbox.cell import INPUT, REPORT, SandboxFailed
from diffproof.sandbox.sandbox import Sandbox
from diffproof.store.journal import Journal

_PLUGIN = "diffproof_probe"
_MOST_AT_ONCE = 4
_AGENTS_SECONDS = 60


@dataclass(frozen=True)
class Trial:
    command: str
    files: Mapping[str, str] = field(default_factory=dict)
    """Added to the tree."""
    reporting: str = ""
    """Options that are added to the command, and that a reader who reruns it has no use for."""
    first: Collection[str] = ()
    only: Collection[str] = ()
    watch: Mapping[str, Collection[int]] = field(default_factory=dict)
    """For pytest: the files to run first, the only tests to run, and the lines to watch."""
    seconds: float | None = None


@dataclass(frozen=True)
class Bench:
    sandbox: Sandbox
    journal: Journal
    _slots: asyncio.Semaphore = field(
        default_factory=lambda: asyncio.Semaphore(min(os.cpu_count() or 1, _MOST_AT_ONCE))
    )

    @property
    def objects(self) -> Objects:
        return self.sandbox.objects

    @property
    def time_limit(self) -> float:
        return self.sandbox.executor.settings.check_timeout

    def listing(self, tree: str) -> dict[str, Entry]:
        return self.objects.listing(tree)

    async def run(self, tree: str, trial: Trial, sample: int = 0) -> Result:
        """Another sample is another run of the same thing."""
        async with self._slots:
            try:
                return await asyncio.to_thread(self._recall_or_run, tree, trial, sample)
            except asyncio.CancelledError:
                self.sandbox.executor.closed.set()
                raise

    async def run_for_an_agent(self, command: str) -> str:
        trial = Trial(command.replace("\0", ""), seconds=_AGENTS_SECONDS)
        result = await self.run(self.sandbox.snapshot.head, trial)
        ending = f"Stopped: {result.stop}." if result.stop else f"Exit code {result.exit_code}."
        ending = f"The {result.failed_step} failed first." if result.failed_step else ending
        return f"{ending}\n{quoted(result.output)}".strip()

    def _recall_or_run(self, tree: str, trial: Trial, sample: int) -> Result:
        orders = {
            "root": self.sandbox.root,
            "report": REPORT,
            "first": sorted(trial.first),
            "only": sorted(trial.only),
            "watch": {path: sorted(lines) for path, lines in trial.watch.items()},
        }
        line = f"{trial.command} {trial.reporting}".strip()
        seconds = min(trial.seconds or self.time_limit, self.time_limit)
        asked = (tree, line, dict(trial.files), orders, seconds, sample)
        key = digest("run", self.sandbox.identity, *asked)
        with suppress(ValidationError):
            return Result.model_validate_json(self.journal.recall(key) or "")
        try:
            result = self._run(tree, line, seconds, trial.files, orders)
        except (SandboxFailed, GitError, OSError) as failure:
            return Result(exit_code=1, output=str(failure), failed_step="sandbox")
        if result.failed_step != "setup":  # The network may be back next time.
            self.journal.record(key, result.model_dump_json())
        return result

    def _run(
        self, tree: str, line: str, seconds: float, files: Mapping[str, str], orders: object
    ) -> Result:
        root = self.sandbox.root
        if failed := self.sandbox.prepare(tree).failed:
            return read(failed[1], root).but(failed_step=failed[0], runner=None, failures={})
        outcome = self.sandbox.run(
            tree,
            line,
            seconds,
            files={path: text.encode(errors="replace") for path, text in files.items()},
            variables={
                "PYTEST_PLUGINS": _PLUGIN,
                "PYTHONPATH": ":".join([INPUT, *self._import_roots(tree)]),
                "GOFLAGS": "-v -buildvcs=false",
            },
            inputs={
                f"{_PLUGIN}.py": packaged(__package__).joinpath("probe.py").read_bytes(),
                "orders.json": json.dumps(orders).encode(),
            },
        )
        return read(outcome, root)

    def _import_roots(self, tree: str) -> list[str]:
        """After `pip install .`, tests would import the installed copy, whatever the tree."""
        paths = self.listing(tree)
        projects = (
            "",
            *(p.rpartition("/")[0] + "/" for p in paths if p.endswith("/pyproject.toml")),
        )
        packages = {p.rsplit("/", 2)[0] for p in paths if p.endswith("/__init__.py")}
        roots = [f"{each}src" for each in projects if f"{each}src/__init__.py" not in paths]
        roots = [f"/{each}" for each in roots if each in packages and ":" not in each]
        return [self.sandbox.root + each for each in (*roots, "")]

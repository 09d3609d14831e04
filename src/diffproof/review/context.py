"""Everything that the stages of one review work with."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from diffproof.agents.prompting import PromptContext
from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.domain.change import Change, Content, FileChange, Status
from diffproof.domain.events import Listener, StageFinished, StageProgressed, StageStarted
from diffproof.domain.policy import Policy
from diffproof.domain.session import Inputs
from diffproof.domain.settings import Settings
from diffproof.domain.text import digest
from diffproof.git.objects import Objects
from diffproof.review.incremental.unchanged_files import Digests
from diffproof.review.prepare.triage import Triage, add_left_out, triage
from diffproof.testing.executor import TestExecutor

if TYPE_CHECKING:  # The checks alone should not pay for importing the model libraries.
    from diffproof.agents.runner import Runner


@dataclass
class StageTracker:
    """Times the stages, and tells the listener how they are getting on."""

    listen: Listener
    timings: dict[str, int] = field(default_factory=dict)
    _began: float = field(default_factory=time.monotonic)
    _started: dict[str, float] = field(default_factory=dict)

    def start(self, stage: str) -> None:
        self._started[stage] = time.monotonic()
        self.listen(StageStarted(stage))

    def counter(self, stage: str, total: int) -> Callable[[], None]:
        """Return a function to call each time that one of the stage's `total` pieces is done."""
        done = 0
        self.listen(StageProgressed(stage, done, total))

        def advance() -> None:
            nonlocal done
            done += 1
            self.listen(StageProgressed(stage, done, total))

        return advance

    def elapsed(self) -> int:
        return round((time.monotonic() - self._began) * 1000)

    def finish(self, stage: str, detail: str = "") -> None:
        self.timings[stage] = round((time.monotonic() - self._started[stage]) * 1000)
        self.listen(StageFinished(stage, self.timings[stage], detail))


@dataclass(frozen=True)
class ReviewContext:
    session_id: str
    inputs: Inputs
    change: Change
    objects: Objects
    graph: Graph
    base: Index
    settings: Settings
    tracker: StageTracker
    runner: "Runner | None" = None
    test_executor: TestExecutor | None = None
    """None if there is no sandbox."""
    notes: list[str] = field(default_factory=list)
    """Notes for the report, added while the review is set up and while it runs."""

    @property
    def policy(self) -> Policy:
        return self.inputs.policy

    @cached_property
    def triage(self) -> Triage:
        return add_left_out(triage(self.change, self.policy), self.inputs.snapshot)

    @cached_property
    def digests(self) -> Digests:
        return Digests(self.inputs, self.settings, self.graph.home)

    @cached_property
    def carried_over(self) -> frozenset[str]:
        """The readable files that need no new reading, as their last review still holds."""
        seen = self.inputs.earlier.files if self.inputs.earlier and self.wants_a_model else {}
        files = (file for file in self.triage.readable if file.path in seen)
        return frozenset(f.path for f in files if self.digests.still_holds(seen[f.path], f))

    @cached_property
    def unread(self) -> tuple[FileChange, ...]:
        return tuple(file for file in self.triage.readable if file.path not in self.carried_over)

    @property
    def is_a_small_push(self) -> bool:
        return bool(self.carried_over) and len(self.unread) * 4 <= len(self.carried_over)

    @cached_property
    def content(self) -> str:
        """A hash that is the same for the same edits to the same files, however committed."""
        snapshot, git = self.inputs.snapshot, self.objects.git
        clone = str((git.folder / git.line("rev-parse", "--git-common-dir")).resolve())
        pairs = self.objects.differences(snapshot.base, snapshot.head)
        files = [(old.mode, old.oid, new.mode, new.oid, new.path) for old, new in pairs]
        return digest(
            clone if snapshot.checkout is None else self.inputs.history_key,
            files,
            snapshot.omitted_digest,
        )

    def may_quote(self, file: FileChange) -> bool:
        is_untouched = not file.hunks and self.graph.home.tree.is_readable(file.path)
        return is_untouched or file.path in self.triage.readable_paths

    @property
    def wants_a_model(self) -> bool:
        return not self.inputs.no_model

    @property
    def why_no_sandbox(self) -> str:
        is_off = self.settings.sandbox == "off"
        return "the sandbox is switched off" if is_off else "there is no sandbox"

    def file(self, path: str) -> FileChange | None:
        """Return a changed file, or any other file of the snapshot as a change with no hunks."""
        changed = self.change.by_path.get(path)
        if changed and (changed.hunks or changed.path != path):
            return changed
        if not (version := self.graph.home.tree.read(path)):
            return changed
        raw_path = self.graph.home.tree.entries[path].raw_path
        return FileChange(path, path, Status.MODIFIED, Content.TEXT, version, version, (), raw_path)

    @property
    def assignment(self) -> PromptContext:
        return PromptContext(
            self.change,
            self.policy,
            self.inputs.snapshot.is_audit,
            self.inputs.learnings,
            self.triage.has_source,
        )

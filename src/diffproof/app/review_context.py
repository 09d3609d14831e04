"""Opening a session's frozen inputs for work."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from diffproof.app.links import open_links
from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.domain.change import Change
from diffproof.domain.paths import is_credential
from diffproof.domain.policy import matches
from diffproof.domain.roles import McpServer
from diffproof.domain.session import Inputs
from diffproof.domain.settings import Settings
from diffproof.domain.text import count
from diffproof.git.change import read_change
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.store.graph_cache import GraphCache
from diffproof.store.journal import Journal

FILES_PER_QUESTION = 20


def open_review_context(
    session_id: str,
    inputs: Inputs,
    settings: Settings,
    clock: StageTracker,
    scratch: Path,
    cache: GraphCache | None,
) -> ReviewContext:
    snapshot = inputs.snapshot
    objects = Objects(Repository.find(Path(snapshot.root)), scratch)
    change = read_change(objects, snapshot, inputs.policy.skips)
    clock.finish("change", count(len(change.files), "file"))
    kept_back = _kept_back(change, snapshot.untracked if change.files else ())

    def hidden(path: str) -> bool:
        return path in kept_back or matches(inputs.policy.skip, path)

    read = [file for file in change.files if file.hunks]
    head = Tree(objects, snapshot.head, hidden, {f.path: f.new for f in read if f.new.data})
    base = Tree(objects, snapshot.base, hidden, {f.old_path: f.old for f in read if f.old.data})
    graph = Graph(Index(head, cache), open_links(inputs.linked, scratch, cache), FILES_PER_QUESTION)
    return ReviewContext(
        session_id, inputs, change, objects, graph, Index(base, cache), settings, clock
    )


def attach_runner(
    ctx: ReviewContext, journal: Journal, servers: Mapping[str, McpServer]
) -> ReviewContext:
    # The checks alone should not pay for importing the model libraries.
    from diffproof.agents.mcp_client import McpClients
    from diffproof.agents.runner import Runner
    from diffproof.agents.tools import Lookups
    from diffproof.llm.router import Router

    router = Router(ctx.settings, journal)
    lookups, mcp = Lookups(ctx.graph), McpClients(servers)
    runner = Runner(router, lookups, mcp, ctx.clock.listen, language=ctx.policy.language)
    return replace(ctx, runner=runner)


def _kept_back(change: Change, untracked: tuple[str, ...]) -> set[str]:
    """Renamed credential files, and the untracked files that lie beside a diff file's change."""
    renamed = {file.path for file in change.files if is_credential(file.old_path)}
    return renamed | (set(untracked) - change.by_path.keys())

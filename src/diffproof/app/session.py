"""Starting and resuming a review session."""

import asyncio
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from diffproof.app.codegraph import graph_cache
from diffproof.app.consent import apply_consent, is_first_use
from diffproof.app.context import AppContext
from diffproof.app.estimate import estimate
from diffproof.app.inputs import CLONE, Request, freeze
from diffproof.app.old_snapshots import filter_old_snapshots
from diffproof.app.recorder import Recorder
from diffproof.app.review_context import attach_runner, open_review_context
from diffproof.app.sandbox import attach_sandbox
from diffproof.app.saved_snapshot import is_unfiltered, restore_snapshot, save_snapshot
from diffproof.app.settings import load_settings
from diffproof.app.tracing import trace_session
from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import SessionStarted
from diffproof.domain.review import Estimate, Review
from diffproof.domain.session import Inputs, Session
from diffproof.domain.settings import Settings
from diffproof.git.remote import Clone
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.review.incremental.load import load_previous_review
from diffproof.review.verdict.approval import can_need_a_person
from diffproof.review.verdict.diffs import build_stored_diffs
from diffproof.store.journal import Journal
from diffproof.store.store import Store
from diffproof.topology.agent_tree import Agent, resolve
from diffproof.topology.pipeline_nodes import list_pipeline_nodes
from diffproof.topology.run import run_review
from diffproof.topology.workspace import load_workspace

Consent = Callable[[Estimate, Settings], bool | None]
"""Shows an estimate, and returns the answer, or None if nobody was asked."""


def start_review(
    app_context: AppContext, request: Request, consent: Consent | None = None
) -> Review:
    """Review a change, in a new session or in the one that a server has queued for it.

    `consent` is asked before an audit, and before code first goes to a provider that nobody named.
    """
    store, name = app_context.store, request.session_id or secrets.token_hex(6)
    # Each of a server's attempts has its own folder: a stalled worker may still be in the last.
    workspace = f"{name}-{secrets.token_hex(3)}" if request.session_id else name
    with (
        _at_work(app_context, name, workspace) as (folder, scratch, clock, recorder),
        ExitStack() as cleaning,
    ):
        cleaning.callback(store.home.discard, workspace)
        inputs = _as_first_frozen(
            freeze(request, app_context.settings, scratch, folder), name, store
        )
        session = Session.begin(name, inputs)
        if request.session_id:
            session = session.copy_with(
                repository=request.names.get("repository", session.repository)
            )
        if request.session_id and store.inputs(name):
            session = session.copy_with(created_at=store.find(name).created_at)
        ctx, root = _prepare(app_context, session, inputs, clock, scratch)
        if consent and ctx.runner and ctx.unread:
            _ask(consent, ctx, root, store)
        if not request.session_id and not inputs.pull:
            save_snapshot(ctx, folder)
        store.begin(session, inputs)
        if not request.session_id:
            prune(store, app_context.settings)
            filter_old_snapshots(app_context)
            cleaning.pop_all()  # Uncommitted files are nowhere else, and a resume needs them.
        return _run(app_context, ctx, root, session, folder, recorder)


def resume_review(
    app_context: AppContext, prefix: str, flags: Mapping[str, Any], consent: Consent | None = None
) -> Review:
    """Run a session again on its frozen inputs. The journal answers each call that had finished.

    `consent` is asked as at the start, if the session began without a model and now has one.
    """
    store = app_context.store
    session = store.find(prefix)
    if (stored := store.review(session.id)) and not stored.gaps:
        return stored
    if store.is_server_session(session.id):
        raise DiffproofError(f"Session {session.id} is a server's; resume it there.")
    inputs = store.inputs(session.id)
    if not inputs or not store.home.snapshot_folder(session.id).exists():
        raise DiffproofError(f"Session {session.id} is too old to resume; review the change again.")
    settings = load_settings(inputs.flags | dict(flags))
    if inputs.routing.get("model") and (not settings.model or settings.picked_by):
        settings = settings.copy_with(**inputs.routing)
    app_context = replace(app_context, settings=settings)
    with _at_work(app_context, session.id, session.id) as (folder, scratch, clock, recorder):
        inputs = restore_snapshot(inputs, folder, scratch)
        if pull := inputs.pull:
            clone = Clone.make(
                Path(inputs.snapshot.root), app_context.locate(pull.url).forge.remote
            )
            clone.fetch_pair(pull.base_commit, pull.commit)
        ctx, root = _prepare(app_context, session, inputs, clock, scratch)
        if consent and ctx.runner and ctx.unread and not inputs.routing.get("model"):
            _ask(consent, ctx, root, store)
        if is_unfiltered(folder):
            save_snapshot(ctx, folder)
        filter_old_snapshots(app_context)
        store.mark(session.id, "running")
        return _run(app_context, ctx, root, session, folder, recorder)


def prune(store: Store, settings: Settings) -> None:
    age = timedelta(days=settings.keep_days)
    store.journal().prune(age)
    graph_cache(store.home).prune(age)
    store.home.prune(age)


@contextmanager
def _at_work(
    app_context: AppContext, session_id: str, workspace: str
) -> Iterator[tuple[Path, Path, StageTracker, Recorder]]:
    """Yields the session's folder in the state, and its temporary folder for git objects."""
    with (
        app_context.store.home.claim(workspace) as folder,
        app_context.store.home.scratch(workspace) as scratch,
        trace_session(
            app_context.listen, session_id, with_content=app_context.settings.trace_content
        ) as listener,
    ):
        clock = StageTracker(recorder := Recorder(listener))
        clock.start("change")
        try:
            yield folder, scratch, clock, recorder
        finally:
            shutil.rmtree(folder / CLONE, ignore_errors=True)


def _as_first_frozen(inputs: Inputs, session_id: str, store: Store) -> Inputs:
    """A worker that takes a session over has fetched the same commits, but to another place."""
    if not (first := store.inputs(session_id)):
        return load_previous_review(inputs, store)
    snapshot = inputs.snapshot.copy_with(description=first.snapshot.description)
    return first.copy_with(snapshot=snapshot, linked=inputs.linked, notes=inputs.notes)


def _prepare(
    app_context: AppContext, session: Session, inputs: Inputs, clock: StageTracker, scratch: Path
) -> tuple[ReviewContext, Agent]:
    workspace = load_workspace(inputs.workspace)
    root = resolve(workspace, inputs.policy.topology)
    ctx = open_review_context(
        session.id,
        inputs,
        app_context.settings,
        clock,
        scratch,
        graph_cache(app_context.store.home),
    )
    ctx.notes.extend([*inputs.notes, *workspace.notes])
    if inputs.no_model or not app_context.settings.model:
        return ctx, root
    return attach_runner(ctx, _journal(app_context, session, inputs), workspace.servers), root


def _journal(app_context: AppContext, session: Session, inputs: Inputs) -> Journal:
    return app_context.store.journal(since=session.created_at if inputs.fresh else None)


def _ask(consent: Consent, ctx: ReviewContext, root: Agent, store: Store) -> None:
    if is_first_use(ctx.settings, store.home) or ctx.inputs.snapshot.is_audit:
        apply_consent(consent(estimate(ctx, root), ctx.settings), ctx.settings, store.home)


def _run(
    app_context: AppContext,
    ctx: ReviewContext,
    root: Agent,
    session: Session,
    folder: Path,
    recorder: Recorder,
) -> Review:
    store = app_context.store
    ctx.clock.listen(SessionStarted(session.id, session.target))
    stations = list_pipeline_nodes(root, with_a_model=ctx.runner is not None)
    try:
        with (
            recorder.writing(store, session.id, stations),
            attach_sandbox(ctx, _journal(app_context, session, ctx.inputs), folder) as ctx,
        ):
            review = asyncio.run(app_context.unless_stopped(_with_connections(ctx, root)))
    except BaseException as error:
        store.mark(session.id, "failed" if isinstance(error, Exception) else "interrupted")
        raise
    if earlier := store.review(session.id):
        review = review.copy_with(
            runs=earlier.runs + review.runs, usage=earlier.usage + review.usage
        )
    approval = None
    if can_need_a_person(ctx) and (review.hold or app_context.keeps_holds):
        approval = store.approvals.for_content(ctx.content, session, review.hold)
    store.complete(review, approval, ctx.inputs, build_stored_diffs(ctx, review))
    if not review.gaps:
        store.home.discard(folder.name)
    return review.with_approval(approval)


async def _with_connections(ctx: ReviewContext, root: Agent) -> Review:
    async with AsyncExitStack() as stack:
        if runner := ctx.runner:
            await stack.enter_async_context(runner.router.connected())
            grants = (role.grants for role in root.all_roles)
            tools = [t for each in grants for t in each.tools if not each.lacks(t.required_scopes)]
            await stack.enter_async_context(runner.mcp.connected(tools))
            problems = runner.mcp.problems.items()
            ctx.notes.extend(
                f"The MCP server '{name}' is not available: {why}." for name, why in problems
            )
        return await run_review(ctx, root)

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
from diffproof.topology.graph import run_swarm
from diffproof.topology.pipeline_nodes import list_pipeline_nodes
from diffproof.topology.workspace import load_workspace

Consent = Callable[[Estimate, Settings], bool | None]
"""Shows an estimate, and returns the answer, or None if nobody was asked."""


def start_review(desk: AppContext, request: Request, consent: Consent | None = None) -> Review:
    """Review a change, in a new session or in the one that a server has queued for it.

    `consent` is asked before an audit, and before code first goes to a provider that nobody named.
    """
    sessions, name = desk.sessions, request.session_id or secrets.token_hex(6)
    # Each of a server's attempts has its own folder: a stalled worker may still be in the last.
    workspace = f"{name}-{secrets.token_hex(3)}" if request.session_id else name
    with (
        _at_work(desk, name, workspace) as (folder, scratch, clock, recorder),
        ExitStack() as cleaning,
    ):
        cleaning.callback(sessions.home.discard, workspace)
        inputs = _as_first_frozen(freeze(request, desk.settings, scratch, folder), name, sessions)
        session = Session.begin(name, inputs)
        if request.session_id:
            session = session.but(repository=request.names.get("repository", session.repository))
        if request.session_id and sessions.inputs(name):
            session = session.but(created_at=sessions.find(name).created_at)
        job, root = _prepare(desk, session, inputs, clock, scratch)
        if consent and job.runner and job.unread:
            _ask(consent, job, root, sessions)
        if not request.session_id and not inputs.pull:
            save_snapshot(job, folder)
        sessions.begin(session, inputs)
        if not request.session_id:
            prune(sessions, desk.settings)
            filter_old_snapshots(desk)
            cleaning.pop_all()  # Uncommitted files are nowhere else, and a resume needs them.
        return _run(desk, job, root, session, folder, recorder)


def resume_review(
    desk: AppContext, prefix: str, flags: Mapping[str, Any], consent: Consent | None = None
) -> Review:
    """Run a session again on its frozen inputs. The journal answers each call that had finished.

    `consent` is asked as at the start, if the session began without a model and now has one.
    """
    sessions = desk.sessions
    session = sessions.find(prefix)
    if (stored := sessions.review(session.id)) and not stored.gaps:
        return stored
    if sessions.is_the_servers(session.id):
        raise DiffproofError(f"Session {session.id} is a server's; resume it there.")
    inputs = sessions.inputs(session.id)
    if not inputs or not sessions.home.snapshot_folder(session.id).exists():
        raise DiffproofError(f"Session {session.id} is too old to resume; review the change again.")
    settings = load_settings(inputs.flags | dict(flags))
    if inputs.routing.get("model") and (not settings.model or settings.picked_by):
        settings = settings.but(**inputs.routing)
    desk = replace(desk, settings=settings)
    with _at_work(desk, session.id, session.id) as (folder, scratch, clock, recorder):
        inputs = restore_snapshot(inputs, folder, scratch)
        if pull := inputs.pull:
            clone = Clone.make(Path(inputs.snapshot.root), desk.locate(pull.url).forge.remote)
            clone.fetch_pair(pull.base_commit, pull.commit)
        job, root = _prepare(desk, session, inputs, clock, scratch)
        if consent and job.runner and job.unread and not inputs.routing.get("model"):
            _ask(consent, job, root, sessions)
        if is_unfiltered(folder):
            save_snapshot(job, folder)
        filter_old_snapshots(desk)
        sessions.mark(session.id, "running")
        return _run(desk, job, root, session, folder, recorder)


def prune(sessions: Store, settings: Settings) -> None:
    age = timedelta(days=settings.keep_days)
    sessions.journal().prune(age)
    graph_cache(sessions.home).prune(age)
    sessions.home.prune(age)


@contextmanager
def _at_work(
    desk: AppContext, session_id: str, workspace: str
) -> Iterator[tuple[Path, Path, StageTracker, Recorder]]:
    """Yields the session's folder in the state, and its temporary folder for git objects."""
    with (
        desk.sessions.home.claim(workspace) as folder,
        desk.sessions.home.scratch(workspace) as scratch,
        trace_session(
            desk.listen, session_id, with_content=desk.settings.trace_content
        ) as listener,
    ):
        clock = StageTracker(recorder := Recorder(listener))
        clock.start("change")
        try:
            yield folder, scratch, clock, recorder
        finally:
            shutil.rmtree(folder / CLONE, ignore_errors=True)


def _as_first_frozen(inputs: Inputs, session_id: str, sessions: Store) -> Inputs:
    """A worker that takes a session over has fetched the same commits, but to another place."""
    if not (first := sessions.inputs(session_id)):
        return load_previous_review(inputs, sessions)
    snapshot = inputs.snapshot.but(description=first.snapshot.description)
    return first.but(snapshot=snapshot, linked=inputs.linked, notes=inputs.notes)


def _prepare(
    desk: AppContext, session: Session, inputs: Inputs, clock: StageTracker, scratch: Path
) -> tuple[ReviewContext, Agent]:
    workspace = load_workspace(inputs.workspace)
    root = resolve(workspace, inputs.policy.topology)
    job = open_review_context(
        session.id, inputs, desk.settings, clock, scratch, graph_cache(desk.sessions.home)
    )
    job.notes.extend([*inputs.notes, *workspace.notes])
    if inputs.no_model or not desk.settings.model:
        return job, root
    return attach_runner(job, _journal(desk, session, inputs), workspace.servers), root


def _journal(desk: AppContext, session: Session, inputs: Inputs) -> Journal:
    return desk.sessions.journal(since=session.created_at if inputs.fresh else None)


def _ask(consent: Consent, job: ReviewContext, root: Agent, sessions: Store) -> None:
    if is_first_use(job.settings, sessions.home) or job.inputs.snapshot.is_audit:
        apply_consent(consent(estimate(job, root), job.settings), job.settings, sessions.home)


def _run(
    desk: AppContext,
    job: ReviewContext,
    root: Agent,
    session: Session,
    folder: Path,
    recorder: Recorder,
) -> Review:
    sessions = desk.sessions
    job.clock.listen(SessionStarted(session.id, session.target))
    stations = list_pipeline_nodes(root, with_a_model=job.runner is not None)
    try:
        with (
            recorder.writing(sessions, session.id, stations),
            attach_sandbox(job, _journal(desk, session, job.inputs), folder) as job,
        ):
            review = asyncio.run(desk.unless_stopped(_with_connections(job, root)))
    except BaseException as error:
        sessions.mark(session.id, "failed" if isinstance(error, Exception) else "interrupted")
        raise
    if earlier := sessions.review(session.id):
        review = review.but(runs=earlier.runs + review.runs, usage=earlier.usage + review.usage)
    approval = None
    if can_need_a_person(job) and (review.hold or desk.keeps_holds):
        approval = sessions.approvals.for_content(job.content, session, review.hold)
    sessions.complete(review, approval, job.inputs, build_stored_diffs(job, review))
    if not review.gaps:
        sessions.home.discard(folder.name)
    return review.with_approval(approval)


async def _with_connections(job: ReviewContext, root: Agent) -> Review:
    async with AsyncExitStack() as stack:
        if runner := job.runner:
            await stack.enter_async_context(runner.router.connected())
            grants = (role.grants for role in root.all_roles)
            tools = [t for each in grants for t in each.tools if not each.lacks(t.required_scopes)]
            await stack.enter_async_context(runner.mcp.connected(tools))
            problems = runner.mcp.problems.items()
            job.notes.extend(
                f"The MCP server '{name}' is not available: {why}." for name, why in problems
            )
        return await run_swarm(job, root)

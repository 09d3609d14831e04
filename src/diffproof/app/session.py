"""Running a review as a session: a new one, one that a server has queued, or a resumed one."""

import asyncio
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from diffproof.app.codegraph import open_graph_cache
from diffproof.app.context import AppContext
from diffproof.app.current_review import recount_findings
from diffproof.app.estimate import estimate
from diffproof.app.inputs import CLONE, Request, freeze
from diffproof.app.recorder import Recorder
from diffproof.app.review_context import Workdir, open_review_context
from diffproof.app.rewording import reword_problems
from diffproof.app.saved_snapshot import (
    filter_old_snapshots,
    is_unfiltered,
    restore_snapshot,
    save_snapshot,
)
from diffproof.app.settings import load_settings, restore_routing
from diffproof.app.tracing import trace_session
from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import SessionStarted
from diffproof.domain.review import Estimate, Review
from diffproof.domain.session import Inputs, Session
from diffproof.domain.settings import Settings
from diffproof.review.context import ReviewContext, StageTracker
from diffproof.review.incremental.load import load_previous_review
from diffproof.review.pipeline import get_stage_level
from diffproof.review.verdict.approval import can_need_a_person
from diffproof.review.verdict.diffs import build_stored_diffs
from diffproof.store.store import Store
from diffproof.topology.agent_tree import Agent, resolve
from diffproof.topology.pipeline_nodes import list_pipeline_nodes
from diffproof.topology.run import run_review
from diffproof.topology.workspace import load_workspace

Consent = Callable[[Estimate, Settings], bool | None]
"""Shows an estimate, and returns the user's answer, or None if nobody was asked."""


def start_review(
    app_context: AppContext, request: Request, consent: Consent | None = None
) -> Review:
    """Review a change in a new session, which `resume_review` can continue on this machine.

    `consent` is asked before an audit, and before code first goes to a provider that nobody named.
    """
    store, session_id = app_context.store, secrets.token_hex(6)
    with _open_attempt(app_context, session_id, session_id) as attempt, ExitStack() as cleanup:
        cleanup.callback(store.home.discard, session_id)
        inputs = load_previous_review(attempt.freeze(request), store)
        session = Session.begin(session_id, inputs)
        with attempt.prepare(session, inputs, consent) as (ctx, root):
            if not inputs.pull:
                save_snapshot(ctx, attempt.workdir.folder)
            store.begin(session, inputs)
            prune(store, app_context.settings)
            filter_old_snapshots(app_context)
            cleanup.pop_all()  # Uncommitted files are nowhere else, and a resume needs them.
            return attempt.run(session, ctx, root)


def start_queued_review(app_context: AppContext, request: Request) -> Review:
    """Run the session that a server has queued, or take it over from another worker."""
    store, session_id = app_context.store, request.session_id
    assert session_id
    # Each attempt has its own folder, because a stalled worker may still be using the last one.
    folder_name = f"{session_id}-{secrets.token_hex(3)}"
    with _open_attempt(app_context, session_id, folder_name) as attempt, ExitStack() as cleanup:
        cleanup.callback(store.home.discard, folder_name)
        inputs = attempt.freeze(request)
        session = Session.begin(session_id, inputs)
        session = session.copy_with(repository=request.names.get("repository", session.repository))
        if first := store.inputs(session_id):
            # The first attempt's inputs still hold, but its commits are now in another folder.
            snapshot = inputs.snapshot.copy_with(description=first.snapshot.description)
            inputs = first.copy_with(snapshot=snapshot, linked=inputs.linked, notes=inputs.notes)
            session = session.copy_with(created_at=store.find(session_id).created_at)
        else:
            inputs = load_previous_review(inputs, store)
        with attempt.prepare(session, inputs) as (ctx, root):
            store.begin(session, inputs)
            return attempt.run(session, ctx, root)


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
        raise DiffproofError(f"Session {session.id} belongs to a server; resume it there.")
    inputs = store.inputs(session.id)
    if not inputs or not store.home.snapshot_folder(session.id).exists():
        raise DiffproofError(f"Session {session.id} is too old to resume; review the change again.")
    settings = restore_routing(load_settings(inputs.flags | dict(flags)), inputs.routing)
    app_context = replace(app_context, settings=settings)
    if inputs.routing.get("model"):  # The user was asked when the session began.
        consent = None
    with _open_attempt(app_context, session.id, session.id) as attempt:
        folder = attempt.workdir.folder
        inputs = restore_snapshot(inputs, folder, attempt.workdir.scratch)
        if pull := inputs.pull:
            from diffproof.git.remote import Clone  # A local review starts faster without it.

            remote = app_context.locate(pull.url).forge.remote
            Clone.make(Path(inputs.snapshot.root), remote).fetch_pair(pull.base_commit, pull.commit)
        with attempt.prepare(session, inputs, consent) as (ctx, root):
            if is_unfiltered(folder):
                save_snapshot(ctx, folder)
            filter_old_snapshots(app_context)
            store.mark(session.id, "running")
            return attempt.run(session, ctx, root)


def prune(store: Store, settings: Settings) -> None:
    age = timedelta(days=settings.keep_days)
    store.journal().prune(age)
    open_graph_cache(store.home).prune(age)
    store.home.prune(age)


@dataclass(frozen=True)
class _SessionAttempt:
    """The steps that new, queued and resumed sessions share, in the order in which they run."""

    app_context: AppContext
    workdir: Workdir
    tracker: StageTracker
    recorder: Recorder

    def freeze(self, request: Request) -> Inputs:
        return freeze(request, self.app_context.settings, self.workdir.scratch, self.workdir.folder)

    @contextmanager
    def prepare(
        self, session: Session, inputs: Inputs, consent: Consent | None = None
    ) -> Iterator[tuple[ReviewContext, Agent]]:
        """Yield the review's context and its topology's root agent, once the user has consented."""
        app_context, workspace = self.app_context, load_workspace(inputs.workspace)
        settings, store = app_context.settings, app_context.store
        root = resolve(workspace, inputs.policy.topology)
        journal = store.journal(since=session.created_at if inputs.fresh else None)
        notes = [*inputs.notes, *workspace.notes]
        workdir, tracker = self.workdir, self.tracker
        with open_review_context(
            app_context, session.id, inputs, workdir, tracker, journal, workspace.servers, notes
        ) as ctx:
            must_ask = app_context.needs_consent or inputs.snapshot.is_audit
            if consent and must_ask and ctx.runner and ctx.unread:
                # As with `--dry-run`, the estimate says nothing about this machine's sandbox.
                shown = estimate(replace(ctx, test_executor=None, notes=notes), root)
                app_context.apply_consent(consent(shown, settings))
            yield ctx, root

    def run(self, session: Session, ctx: ReviewContext, root: Agent) -> Review:
        """Run the review of a session that is already in the store, and store the result."""
        app_context, store = self.app_context, self.app_context.store
        ctx.tracker.listen(SessionStarted(session.id, session.target))
        level = get_stage_level(ctx, has_a_model=ctx.runner is not None)
        nodes = list_pipeline_nodes(root, level)
        try:
            with self.recorder.writing(store, session.id, nodes):
                review = asyncio.run(app_context.unless_stopped(_connect_and_run(ctx, root)))
        except BaseException as error:
            store.mark(session.id, "failed" if isinstance(error, Exception) else "interrupted")
            raise
        review = reword_problems(review, app_context.reword)
        if earlier := store.review(session.id):
            review = review.copy_with(
                runs=earlier.runs + review.runs, usage=earlier.usage + review.usage
            )
        approval = None
        if can_need_a_person(ctx) and (review.hold or app_context.keeps_approval_requests):
            approval = store.approvals.for_content(ctx.content, session, review.hold)
        if store.complete(review, approval, ctx.inputs, build_stored_diffs(ctx, review)):
            recount_findings(store, ctx.inputs.history_key)
        if not review.gaps:
            store.home.discard(self.workdir.folder.name)
        # The request is outdated at once if the change has a newer review.
        return review.with_approval(approval and store.approvals.find(approval.id))


@contextmanager
def _open_attempt(
    app_context: AppContext, session_id: str, folder_name: str
) -> Iterator[_SessionAttempt]:
    home, with_content = app_context.store.home, app_context.settings.trace_content
    with (
        home.claim(folder_name) as folder,
        home.scratch(folder_name) as scratch,
        trace_session(app_context.listen, session_id, with_content=with_content) as listener,
    ):
        tracker = StageTracker(recorder := Recorder(listener))
        tracker.start("change")
        try:
            yield _SessionAttempt(app_context, Workdir(folder, scratch), tracker, recorder)
        finally:
            shutil.rmtree(folder / CLONE, ignore_errors=True)


async def _connect_and_run(ctx: ReviewContext, root: Agent) -> Review:
    async with AsyncExitStack() as stack:
        if runner := ctx.runner:
            await stack.enter_async_context(runner.router.connected())
            grants = (role.grants for role in root.all_roles)
            tools = [t for each in grants for t in each.tools if not each.lacks(t.required_scopes)]
            await stack.enter_async_context(runner.mcp.connected(tools))
            for name, why in runner.mcp.problems.items():
                ctx.notes.append(f"The MCP server '{name}' is not available: {why}.")
        return await run_review(ctx, root)

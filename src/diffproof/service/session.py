"""Starting and resuming a review session."""

import asyncio
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import AsyncExitStack, ExitStack, contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Listener, SessionStarted
from diffproof.domain.pull import Pull
from diffproof.domain.review import Estimate, Review
from diffproof.domain.session import Inputs, Session
from diffproof.domain.settings import Settings
from diffproof.git.remote import Clone
from diffproof.review.approval import can_need_a_person
from diffproof.review.job import Clock, Job
from diffproof.service.bench import with_bench
from diffproof.service.estimate import estimate
from diffproof.service.graph import graph_cache
from diffproof.service.job import open_job, with_runner
from diffproof.service.past import with_the_past
from diffproof.service.request import CLONE, Request, freeze
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions
from diffproof.service.tracing import traced
from diffproof.store.journal import Journal
from diffproof.store.sessions import Sessions
from diffproof.swarm.graph import run_swarm
from diffproof.swarm.topology import Agent, resolve
from diffproof.swarm.workspace import load_workspace

Consent = Callable[[Estimate, Settings], bool | None]
"""Shows an estimate, and returns the answer, or None if nobody was asked."""


def start_review(request: Request, listen: Listener, consent: Consent | None = None) -> Review:
    """Review a change.

    `consent` is asked before an audit, and before code first goes to a provider that nobody named.
    """
    settings, session_id = load_settings(request.flags), secrets.token_hex(6)
    with (
        open_sessions(settings) as sessions,
        sessions.home.claim(session_id) as folder,
        traced(listen, session_id, with_content=settings.trace_content) as listener,
        _without_the_clone(folder),
    ):
        with ExitStack() as unless_started:
            unless_started.callback(sessions.home.discard, session_id)
            clock = Clock(listener)
            clock.start("change")
            inputs = with_the_past(freeze(request, settings, folder), sessions)
            session = Session.begin(session_id, inputs)
            job, root = _prepare(session, inputs, settings, clock, sessions)
            if consent and job.runner and job.unread:
                _ask(consent, job, root, sessions)
            _prune(sessions, settings)
            sessions.create(session, inputs)
            unless_started.pop_all()
        return _run(job, root, session, sessions)


def resume_review(prefix: str, flags: Mapping[str, Any], listen: Listener) -> Review:
    """Run a session again on its frozen inputs. The journal answers each call that had finished."""
    with open_sessions(load_settings(flags)) as sessions:
        session = sessions.find(prefix)
        if (stored := sessions.review(session.id)) and not stored.gaps:
            return stored
        if not sessions.home.snapshot_folder(session.id).exists():
            raise DiffproofError(
                f"Session {session.id} is too old to resume; review the change again."
            )
        inputs = sessions.inputs(session.id)
        settings = load_settings(inputs.flags | dict(flags))
        if inputs.routing.get("model") and (not settings.model or settings.picked_by):
            settings = settings.but(**inputs.routing)
        with (
            sessions.home.claim(session.id) as folder,
            _without_the_clone(folder),
            traced(listen, session.id, with_content=settings.trace_content) as listener,
        ):
            clock = Clock(listener)
            clock.start("change")
            if inputs.pull:
                _fetch_again(inputs.pull, Path(inputs.snapshot.root))
            job, root = _prepare(session, inputs, settings, clock, sessions)
            sessions.mark(session.id, "running")
            return _run(job, root, session, sessions, earlier=stored)


@contextmanager
def _without_the_clone(folder: Path) -> Iterator[None]:
    try:
        yield
    finally:
        shutil.rmtree(folder / CLONE, ignore_errors=True)


def _fetch_again(pull: Pull, folder: Path) -> None:
    from diffproof.forges.hosts import hosts_from
    from diffproof.forges.locate import locate

    forge = locate(pull.url, hosts_from(os.environ)).forge
    Clone.make(folder, forge.remote).fetch_pair(pull.base_commit, pull.commit)


def _prepare(
    session: Session, inputs: Inputs, settings: Settings, clock: Clock, sessions: Sessions
) -> tuple[Job, Agent]:
    workspace = load_workspace(inputs.workspace)
    root = resolve(workspace, inputs.policy.topology)
    folder, cache = sessions.home.snapshot_folder(session.id), graph_cache(sessions.home)
    job = open_job(session.id, inputs, settings, clock, folder, cache)
    job.notes.extend(workspace.notes)
    if inputs.no_model or not settings.model:
        return job, root
    return with_runner(job, _journal(session, inputs, sessions), workspace.servers), root


def _journal(session: Session, inputs: Inputs, sessions: Sessions) -> Journal:
    return Journal(sessions.engine, since=session.created_at if inputs.fresh else None)


def _ask(consent: Consent, job: Job, root: Agent, sessions: Sessions) -> None:
    variable = job.settings.picked_by
    is_first_use = variable and not sessions.home.has_consent(variable)
    if not is_first_use and not job.inputs.snapshot.is_audit:
        return
    if (answer := consent(estimate(job, root), job.settings)) is False:
        raise DiffproofError("Nothing was sent to a model.")
    if variable and answer:
        sessions.home.record_consent(variable)


def _prune(sessions: Sessions, settings: Settings) -> None:
    age = timedelta(days=settings.keep_days)
    Journal(sessions.engine).prune(age)
    graph_cache(sessions.home).prune(age)
    sessions.home.prune(age)


def _run(
    job: Job, root: Agent, session: Session, sessions: Sessions, earlier: Review | None = None
) -> Review:
    job.clock.listen(SessionStarted(session.id, session.target))
    journal, folder = (
        _journal(session, job.inputs, sessions),
        sessions.home.snapshot_folder(session.id),
    )
    try:
        with with_bench(job, journal, folder) as job:
            review = asyncio.run(_with_connections(job, root))
    except BaseException as error:
        sessions.mark(session.id, "failed" if isinstance(error, Exception) else "interrupted")
        raise
    if earlier:
        review = review.but(runs=earlier.runs + review.runs, usage=earlier.usage + review.usage)
    approval = None
    if can_need_a_person(job):
        approval = sessions.approvals.for_content(job.content, session, review.hold)
    sessions.complete(review, approval, job.inputs)
    if not review.gaps:
        sessions.home.discard(session.id)
    return review.with_approval(approval)


async def _with_connections(job: Job, root: Agent) -> Review:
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

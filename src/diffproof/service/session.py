"""Starting and resuming a review session."""

import asyncio
import secrets
from collections.abc import Callable, Mapping
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Listener, SessionStarted
from diffproof.domain.review import Estimate, Review
from diffproof.domain.session import Session
from diffproof.domain.settings import Settings
from diffproof.review.job import Clock, Job
from diffproof.service.graph import graph_cache
from diffproof.service.job import open_job
from diffproof.service.request import Request, freeze
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions
from diffproof.store.journal import Journal
from diffproof.store.sessions import Sessions
from diffproof.swarm.graph import run_swarm
from diffproof.swarm.workspace import load_topology

if TYPE_CHECKING:
    from diffproof.agents.runner import Runner

Consent = Callable[[Estimate, Settings], bool]


def start_review(request: Request, listen: Listener, consent: Consent | None = None) -> Review:
    """Review a change. `consent` is asked before code first goes to a provider nobody named."""
    settings, session_id, clock = load_settings(request.flags), secrets.token_hex(6), Clock(listen)
    with open_sessions(settings) as sessions, sessions.home.claim(session_id) as folder:
        with ExitStack() as unless_started:
            unless_started.callback(sessions.home.discard, session_id)
            clock.start("change")
            inputs = freeze(request, settings, folder)
            job = open_job(session_id, inputs, settings, clock, folder, graph_cache(sessions.home))
            session = Session.begin(session_id, inputs)
            job = replace(job, runner=_runner(job, session, sessions))
            if consent and job.runner and job.triage.readable:
                _ask_once(consent, job, sessions)
            _prune(sessions, settings)
            sessions.create(session, inputs)
            unless_started.pop_all()
        return _run(job, sessions)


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
        with sessions.home.claim(session.id) as folder:
            clock = Clock(listen)
            clock.start("change")
            job = open_job(session.id, inputs, settings, clock, folder, graph_cache(sessions.home))
            job = replace(job, runner=_runner(job, session, sessions))
            sessions.mark(session.id, "running")
            return _run(job, sessions, earlier=stored)


def _runner(job: Job, session: Session, sessions: Sessions) -> "Runner | None":
    if job.inputs.no_model or not job.settings.model:
        return None
    from diffproof.agents.runner import Runner
    from diffproof.agents.tools import Lookups
    from diffproof.llm.router import Router

    journal = Journal(sessions.engine, since=session.created_at if job.inputs.fresh else None)
    return Runner(Router(job.settings, journal), Lookups(job.graph))


def _ask_once(consent: Consent, job: Job, sessions: Sessions) -> None:
    variable = job.settings.picked_by
    if variable is None or sessions.home.has_consent(variable):
        return
    from diffproof.service.estimate import estimate

    if not consent(estimate(job), job.settings):
        raise DiffproofError("Nothing was sent; choose a model with --model, or pass --no-model.")
    sessions.home.record_consent(variable)


def _prune(sessions: Sessions, settings: Settings) -> None:
    age = timedelta(days=settings.keep_days)
    Journal(sessions.engine).prune(age)
    graph_cache(sessions.home).prune(age)
    sessions.home.prune(age)


def _run(job: Job, sessions: Sessions, earlier: Review | None = None) -> Review:
    async def review_with_connections() -> Review:
        async with job.runner.router.connected() if job.runner else nullcontext():
            return await run_swarm(job, load_topology())

    job.clock.listen(SessionStarted(job.session_id, job.inputs.snapshot.label))
    try:
        review = asyncio.run(review_with_connections())
    except BaseException as error:
        sessions.mark(job.session_id, "failed" if isinstance(error, Exception) else "interrupted")
        raise
    if earlier:
        review = review.but(runs=earlier.runs + review.runs, usage=earlier.usage + review.usage)
    sessions.complete(review)
    if not review.gaps:
        sessions.home.discard(job.session_id)
    return review

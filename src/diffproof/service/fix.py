"""A session's tested patches, and a tested patch for a bug report."""

import asyncio
import secrets
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Listener
from diffproof.domain.repair import Repair
from diffproof.domain.review import Review
from diffproof.domain.secrets import mask
from diffproof.domain.settings import Settings
from diffproof.git.snapshot import Target
from diffproof.review.job import Clock, Job
from diffproof.review.report import mend_report
from diffproof.service.bench import with_bench
from diffproof.service.graph import graph_cache
from diffproof.service.job import open_job, with_runner
from diffproof.service.request import Request, freeze
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions
from diffproof.store.journal import Journal

LONGEST_REPORT = 20_000


def repair_of_session(prefix: str) -> tuple[Repair, Path]:
    """With the repository that it was made for."""
    with open_sessions(load_settings()) as sessions:
        session = sessions.find(prefix)
        review = sessions.review(session.id)
    if review is None:
        raise DiffproofError(f"Session {session.id} has no review yet ({session.status}).")
    repair = review.repair or Repair()
    return repair.but(left_out=(*repair.left_out, *_unmended(review))), Path(session.repository)


def _unmended(review: Review) -> list[str]:
    lines = []
    for finding in review.findings:
        if not (finding.fix and finding.fix.status == "tested"):
            tried = [each.detail for each in finding.evidence if each.kind in ("test", "fix")]
            lines.append(f"{finding.title}: {tried[-1] if tried else 'no test was written for it'}")
    return lines


def repair_of_report(
    text: str, request: Request, listen: Listener, consent: Callable[[Settings], bool] | None
) -> tuple[Repair, Path]:
    """For the working tree. The journal makes a second run free, so `--apply` can come later."""
    if not text.strip() or len(text) > LONGEST_REPORT:
        raise DiffproofError(f"Describe the bug in 1 to {LONGEST_REPORT:,} characters.")
    settings, name = load_settings(request.flags), secrets.token_hex(6)
    if not settings.model:
        raise DiffproofError("No model is configured; set DIFFPROOF_MODEL or a provider's key.")
    with open_sessions(settings) as sessions, sessions.home.claim(name) as folder:
        try:
            clock = Clock(lambda _: None)
            clock.start("change")
            inputs = freeze(replace(request, target=Target(unchanged=True)), settings, folder)
            job = open_job(name, inputs, settings, clock, folder, graph_cache(sessions.home))
            clock.listen = listen
            journal = Journal.for_a_run(sessions.engine, fresh=request.fresh)
            with with_bench(with_runner(job, journal, {}), journal, folder) as job:
                if not job.bench:
                    raise DiffproofError(job.notes[-1])
                variable = settings.picked_by
                if consent and variable and not sessions.home.has_consent(variable):
                    if not consent(settings):
                        raise DiffproofError("Nothing was sent to a model.")
                    sessions.home.record_consent(variable)
                return asyncio.run(_connected(job, mask(text))), Path(inputs.snapshot.root)
        finally:
            sessions.home.discard(name)


async def _connected(job: Job, text: str) -> Repair:
    assert job.runner
    async with job.runner.router.connected():
        return await mend_report(job, text)

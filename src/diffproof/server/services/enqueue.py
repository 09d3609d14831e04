"""Queueing, cancelling and resuming jobs. A job is safe once its session's row is stored."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.keys import pull_key
from diffproof.domain.session import Session
from diffproof.domain.vocabulary import Tier
from diffproof.server.org_context import OrgContext
from diffproof.server.services.dollar_limits import find_unbound_limits
from diffproof.server.services.fields import Name, Revision
from diffproof.server.services.folders import open_local_repository
from diffproof.server.services.repositories import find_repository
from diffproof.server.services.request_check import check_topology_and_paths
from diffproof.server.wording import POLICY_PAGE
from diffproof.server.worker.limits import compute_monthly_allowance
from diffproof.store.job_records import Job, Step

MAX_SESSIONS_SEARCHED = 200


class OverTheLimit(DiffproofError):
    pass


class NewSession(BaseModel):
    """Give `pull_request`, or `repository` with `base` and `head`. An audit needs no `base`."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    mode: Literal["gate", "audit"] = "gate"
    repository: Name | None = Field(
        default=None, description="A registered repository, or a path under DIFFPROOF_REPO_ROOT."
    )
    base: Revision | None = None
    head: Revision = "HEAD"
    pull_request: Name | None = Field(default=None, description="The pull request's URL.")
    publish: bool = Field(default=True, description="Whether a pull request's review is posted.")
    paths: list[Name] = Field(default=[], max_length=100, description="What an audit reads.")
    tier: Tier | None = None
    topology: Name | None = None
    no_model: bool = False
    fresh: bool = False


def start(org: OrgContext, who: str, asked: NewSession) -> str:
    """Queue a review or an audit, and return its session's id."""
    if not asked.no_model and compute_monthly_allowance(org).is_spent:
        raise OverTheLimit(
            "This organisation's monthly spending limit is reached; "
            f"an admin can raise it under {POLICY_PAGE}."
        )
    with_pulls = bool(asked.pull_request)
    if not asked.no_model and (unbound := find_unbound_limits(org, with_pulls=with_pulls)):
        raise OverTheLimit(str(unbound[0]))
    shared = asked.model_dump(include={"tier", "topology", "no_model", "fresh"}) | {"by": who}
    if asked.paths and asked.mode != "audit":
        raise DiffproofError("Only an audit takes paths.")
    if asked.pull_request:
        job = _build_pull_job(org, asked, shared)
        check_topology_and_paths(org, job)
        name = enqueue_for_pull(org, job)
    else:
        job, target = _build_refs_job(org, asked, shared)
        check_topology_and_paths(org, job)
        name = org.jobs.add(job, target, line="")
        org.server.wake()
    assert name
    return name


def _build_pull_job(org: OrgContext, asked: NewSession, shared: dict[str, object]) -> Job:
    if asked.repository or asked.base or asked.mode == "audit":
        raise DiffproofError("Give either a pull request, or a repository with its refs.")
    asks_for_less = asked.no_model or asked.topology or asked.tier not in (None, Tier.THOROUGH)
    if asked.publish and asks_for_less:
        raise DiffproofError(
            "A review that is posted sets the gate, so it follows the repository's policy; "
            "use a model and leave out the tier and the topology, or do not publish it."
        )
    forge, kind, number = org.build_app_context().locate(asked.pull_request or "")
    if kind != "pull_request":
        raise DiffproofError("That is not the address of a pull request.")
    url, _ = find_repository(org, f"{forge.host.url}/{forge.repository}")
    return Job(kind="pull", repository=url, number=number, publish=asked.publish).copy_with(
        **shared
    )


def _build_refs_job(
    org: OrgContext, asked: NewSession, shared: dict[str, object]
) -> tuple[Job, str]:
    is_audit = asked.mode == "audit"
    has_refs = asked.base and "head" in asked.model_fields_set
    if not asked.repository or not (has_refs or is_audit):
        raise DiffproofError("Give a pull_request, or a repository with a base and a head.")
    place, is_local = find_repository(org, asked.repository)
    base = asked.head if is_audit else asked.base or ""
    commits = None
    # Resolve the refs now, so that a wrong name is reported at once, and later commits on the
    # branch do not change what is reviewed.
    if is_local:
        found = open_local_repository(org, place)
        commits = found.commit(base), found.commit(asked.head)
        found.merge_base(base, asked.head)
    job = Job.model_validate(
        {"kind": asked.mode, "repository": place, "is_local": is_local, "base": base}
        | {"head": asked.head, "commits": commits, "paths": asked.paths, **shared}
    )
    audited = f"audit of {', '.join(asked.paths) or 'the whole tree'}"
    return job, audited if is_audit else f"{base}..{asked.head}"


def enqueue_for_pull(
    org: OrgContext,
    job: Job,
    *,
    is_push: bool = False,
    once: Sequence[object] = (),
    errand: Job | None = None,
) -> str | None:
    """Queue a job for a pull request, and return its id, or None if it is a duplicate.

    The job for a push waits a little, in case another push follows, and cancels earlier reviews.
    """
    assert job.number
    delay = org.server.settings.debounce_seconds if is_push else 0
    line, target = pull_key(job.repository, job.number), f"#{job.number}"
    name = org.jobs.add(
        job, target, line, delay=delay, superseding=is_push, once=once, errand=errand
    )
    org.server.wake()
    return name


def cancel(org: OrgContext, who: str, session: Session) -> None:
    if not org.jobs.cancel(session.id, f"{who} cancelled it."):
        raise Conflict(
            f"Only a server's queued or running session can be cancelled; this is {session.status}."
        )
    job = org.jobs.get(session.id)
    if job and job.publish and (session.status == "running" or org.jobs.has_begun(session.id)):
        # The session's worker may have died, and would then leave the gate pending.
        enqueue_for_pull(org, job.copy_with(kind="cancel", by=who, follows=session.id))


def resume(org: OrgContext, session: Session) -> None:
    """Queue an ended session again. If its review is complete, only the posting is repeated."""
    review = org.store.review(session.id)
    is_complete = review is not None and not review.gaps
    if is_complete and session.status == "completed" and not session.error:
        raise Conflict("That session is complete.")
    job = org.jobs.get(session.id)
    if job and job.is_local:
        # The folder may now belong to another organisation.
        open_local_repository(org, job.repository)
    if job and job.publish and (last := find_last_posted(org, session.id)) != session.id:
        raise Conflict(f"That pull request has a later review, {last}.")
    step: Step = "publish" if is_complete else "review"
    # A session may still be waiting only because the server missed a merge, as in an outage.
    if not org.jobs.requeue(session.id, step, only_if_open=session.is_waiting):
        raise Conflict("Only a server's session that has ended can be resumed here.")
    org.server.wake()


def publish_again(org: OrgContext, who: str, session_id: str) -> None:
    """Post a session's review again, so that the forge's check shows a decision made here."""
    is_last = find_last_posted(org, session_id) == session_id
    if is_last and org.store.review(session_id) and org.jobs.requeue(session_id, "publish"):
        org.server.wake()
    else:  # The review is being posted without the decision, or a later review sets the gate.
        review_again(org, who, session_id)


def review_again(org: OrgContext, who: str, session_id: str) -> None:
    """Review a session's pull request again, unless it is merged, so the forge shows a dismissal.

    Files that have not changed cost no model calls.
    """
    findings = org.store.findings.with_history_key(org.store.history_key(session_id) or "")
    if any(each.is_merged for each in findings.values()):
        return
    if (last := find_last_posted(org, session_id)) and (job := org.jobs.get(last)):
        enqueue_for_pull(org, job.copy_with(kind="pull", fresh=False, by=who, follows=last))


def find_last_posted(org: OrgContext, session_id: str) -> str | None:
    """Find the newest session that sets the gate of the same pull request as this session."""
    line = org.store.history_key(session_id)
    for session in org.store.recent(MAX_SESSIONS_SEARCHED, line=line) if line else ():
        if (job := org.jobs.get(session.id)) and job.publish:
            return session.id
    return None

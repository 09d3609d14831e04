"""Accepting work. Once a session's row is stored, nothing can lose it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from diffproof.domain.approval import Approval, ApprovalStatus
from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.keys import pull_key
from diffproof.domain.secrets import mask
from diffproof.domain.session import Session
from diffproof.domain.vocabulary import Tier
from diffproof.server.org_context import OrgContext
from diffproof.server.services.folders import open_local_repository
from diffproof.server.services.identity import NotAllowed
from diffproof.server.services.org_settings import find_repository
from diffproof.server.worker.limits import compute_monthly_allowance
from diffproof.store.job_records import Job

_MOST_LOOKED_BACK = 200

Name = Annotated[str, Field(min_length=1, max_length=1000, pattern=r"^[^\x00-\x1f]+$")]
Revision = Annotated[str, Field(max_length=250, pattern=r"^[^\x00-\x20:+*-][^\x00-\x20:*]*$")]


class OverTheLimit(DiffproofError):
    pass


class NewSession(BaseModel):
    """Give `pull_request`, or `repository` with `base` and `head`. An audit needs no `base`."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    mode: Literal["gate", "audit"] = "gate"
    repository: Name | None = Field(
        default=None, description="A registered one, or a path under DIFFPROOF_REPO_ROOT."
    )
    base: Revision | None = None
    head: Revision = "HEAD"
    pull_request: Name | None = Field(default=None, description="Its address.")
    publish: bool = Field(default=True, description="Whether a pull request's review is posted.")
    paths: list[Name] = Field(default=[], max_length=100, description="What an audit reads.")
    tier: Tier | None = None
    topology: Name | None = None
    no_model: bool = False
    fresh: bool = False


def start(team: OrgContext, who: str, asked: NewSession) -> str:
    if not asked.no_model and compute_monthly_allowance(team).is_spent:
        raise OverTheLimit(
            "This organisation's monthly spending limit is reached; an admin can raise it."
        )
    shared = asked.model_dump(include={"tier", "topology", "no_model", "fresh"}) | {"by": who}
    if asked.paths and asked.mode != "audit":
        raise DiffproofError("Only an audit takes paths.")
    if asked.pull_request:
        name = enqueue_for_pull(team, _of_a_pull(team, asked, shared))
    else:
        order, target = _of_refs(team, asked, shared)
        name = _placed(team, order, target, line="")
    assert name
    return name


def _of_a_pull(team: OrgContext, asked: NewSession, shared: dict[str, object]) -> Job:
    if asked.repository or asked.base or asked.mode == "audit":
        raise DiffproofError("Give either a pull request, or a repository with its refs.")
    asks_for_less = asked.no_model or asked.topology or asked.tier not in (None, Tier.THOROUGH)
    if asked.publish and asks_for_less:
        raise DiffproofError(
            "A review that is posted sets the gate, so it follows the repository's policy; "
            "use a model and leave out the tier and the topology, or do not publish it."
        )
    forge, kind, number = team.desk().locate(asked.pull_request or "")
    if kind != "pull_request":
        raise DiffproofError("That is not the address of a pull request.")
    url, _ = find_repository(team, f"{forge.host.url}/{forge.repository}")
    return Job(kind="pull", repository=url, number=number, publish=asked.publish).but(**shared)


def _of_refs(team: OrgContext, asked: NewSession, shared: dict[str, object]) -> tuple[Job, str]:
    is_audit = asked.mode == "audit"
    has_refs = asked.base and "head" in asked.model_fields_set
    if not asked.repository or not (has_refs or is_audit):
        raise DiffproofError("Give a pull_request, or a repository with a base and a head.")
    place, is_local = find_repository(team, asked.repository)
    base = asked.head if is_audit else asked.base or ""
    commits = None
    if is_local:  # Now, so that a wrong name is told at once, and a branch may move on.
        found = open_local_repository(team, place)
        commits = found.commit(base), found.commit(asked.head)
        found.merge_base(base, asked.head)
    order = Job.model_validate(
        {"kind": asked.mode, "repository": place, "is_local": is_local, "base": base}
        | {"head": asked.head, "commits": commits, "paths": asked.paths, **shared}
    )
    audited = f"audit of {', '.join(asked.paths) or 'the whole tree'}"
    return order, audited if is_audit else f"{base}..{asked.head}"


def enqueue_for_pull(
    team: OrgContext, order: Job, *, is_a_push: bool = False, once: Sequence[object] = ()
) -> str | None:
    """A push waits a little, in case another follows, and replaces the reviews before it."""
    assert order.number
    delay = team.site.settings.debounce_seconds if is_a_push else 0
    line, target = pull_key(order.repository, order.number), f"#{order.number}"
    return _placed(team, order, target, line, delay=delay, superseding=is_a_push, once=once)


def _placed(
    team: OrgContext,
    order: Job,
    target: str,
    line: str,
    *,
    delay: float = 0,
    superseding: bool = False,
    once: Sequence[object] = (),
) -> str | None:
    ticket = team.orders.place(order, target, line, delay=delay, superseding=superseding, once=once)
    team.site.wake()
    return ticket.id if ticket else None


def cancel(team: OrgContext, who: str, session: Session) -> None:
    if not team.orders.cancel(session.id, f"{who} cancelled it."):
        raise Conflict(
            f"Only a server's queued or running session can be cancelled; this is {session.status}."
        )
    order = team.orders.of(session.id)
    if (
        order
        and order.publish
        and (session.status == "running" or team.orders.was_begun(session.id))
    ):
        # Its worker may be gone, and would then leave the gate pending.
        enqueue_for_pull(team, order.but(kind="cancel", by=who, follows=session.id))


def resume(team: OrgContext, session: Session) -> None:
    """One whose review is whole has only its posting left to do."""
    review = team.sessions.review(session.id)
    is_whole = review is not None and not review.gaps
    if is_whole and session.status == "completed" and not session.error:
        raise Conflict("That session is complete.")
    order = team.orders.of(session.id)
    if order and order.is_local:
        open_local_repository(team, order.repository)  # It may have changed hands since.
    if order and order.publish and (last := find_last_posted(team, session.id)) != session.id:
        raise Conflict(f"That pull request has a later review, {last}.")
    if not team.orders.again(session.id, "publish" if is_whole else "review"):
        raise Conflict("Only a server's session that has ended can be resumed here.")
    team.site.wake()


def decide(team: OrgContext, who: str, name: str, status: ApprovalStatus, reason: str) -> Approval:
    """A member's name is their email address, which is all that can tie them to a commit."""
    item = team.sessions.approvals.find(name)
    inputs = team.sessions.inputs(item.session_id)
    if status == "approved" and inputs and who in inputs.snapshot.authors:
        raise NotAllowed("You wrote a commit of this change; somebody else must approve it.")
    item = team.sessions.approvals.decide(item.id, status, who, mask(reason.strip()) or None)
    publish_again(team, who, item.session_id)
    return item


def publish_again(team: OrgContext, who: str, session_id: str) -> None:
    """So that the forge's check follows a decision that was made here."""
    is_the_last = find_last_posted(team, session_id) == session_id
    if (
        is_the_last
        and team.sessions.review(session_id)
        and team.orders.again(session_id, "publish")
    ):
        team.site.wake()
    else:  # It is being posted as it was, or the gate is another review's.
        review_again(team, who, session_id)


def review_again(team: OrgContext, who: str, session_id: str) -> None:
    """So that the forge follows a dismissal. What has not changed costs nothing."""
    its_findings = team.sessions.findings.on_line(team.sessions.line(session_id) or "")
    if any(each.is_merged for each in its_findings.values()):
        return
    if (last := find_last_posted(team, session_id)) and (order := team.orders.of(last)):
        enqueue_for_pull(team, order.but(kind="pull", fresh=False, by=who, follows=last))


def find_last_posted(team: OrgContext, session_id: str) -> str | None:
    """Of the sessions about the same pull request, the newest that sets its gate."""
    line = team.sessions.line(session_id)
    for session in team.sessions.recent(_MOST_LOOKED_BACK, line=line) if line else ():
        if (order := team.orders.of(session.id)) and order.publish:
            return session.id
    return None

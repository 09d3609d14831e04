"""Accepting work. Once a session's row is stored, nothing can lose it."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.keys import pull_key
from diffproof.domain.order import Order
from diffproof.domain.session import Session
from diffproof.domain.vocabulary import Tier
from diffproof.server.configure import local_repository, repository_named
from diffproof.server.team import Team
from diffproof.server.work.allowance import months_allowance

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


def start(team: Team, who: str, asked: NewSession) -> str:
    if not asked.no_model and months_allowance(team).is_spent:
        raise OverTheLimit(
            "This organisation's monthly spending limit is reached; an admin can raise it."
        )
    shared = asked.model_dump(include={"tier", "topology", "no_model", "fresh"}) | {"by": who}
    if asked.pull_request:
        if asked.repository or asked.base or asked.mode == "audit":
            raise DiffproofError("Give either a pull request, or a repository with its refs.")
        forge, kind, number = team.desk().locate(asked.pull_request)
        if kind != "pull_request":
            raise DiffproofError("That is not the address of a pull request.")
        url, _ = repository_named(team, f"{forge.host.url}/{forge.repository}")
        name = on_a_pull(
            team, Order(kind="pull", repository=url, number=number, publish=asked.publish, **shared)
        )
    else:
        order, target = _of_refs(team, asked, shared)
        name = _placed(team, order, target, line="")
    assert name
    return name


def _of_refs(team: Team, asked: NewSession, shared: dict[str, object]) -> tuple[Order, str]:
    is_audit = asked.mode == "audit"
    if not asked.repository or not (asked.base or is_audit):
        raise DiffproofError("Give a pull_request, or a repository with a base and a head.")
    place, is_local = repository_named(team, asked.repository)
    base = asked.head if is_audit else asked.base or ""
    commits = None
    if is_local:  # Now, so that a wrong name is told at once, and a branch may move on.
        found = local_repository(team, place)
        commits = found.commit(base), found.commit(asked.head)
        found.merge_base(base, asked.head)
    order = Order.model_validate(
        {"kind": asked.mode, "repository": place, "is_local": is_local, "base": base}
        | {"head": asked.head, "commits": commits, "paths": asked.paths, **shared}
    )
    audited = f"audit of {', '.join(asked.paths) or 'the whole tree'}"
    return order, audited if is_audit else f"{base}..{asked.head}"


def on_a_pull(
    team: Team, order: Order, *, is_a_push: bool = False, once: Sequence[object] = ()
) -> str | None:
    """A push waits a little, in case another follows, and replaces the reviews before it."""
    assert order.number
    delay = team.site.settings.debounce_seconds if is_a_push else 0
    line, target = pull_key(order.repository, order.number), f"#{order.number}"
    return _placed(team, order, target, line, delay=delay, superseding=is_a_push, once=once)


def _placed(
    team: Team,
    order: Order,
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


def cancel(team: Team, who: str, session: Session) -> None:
    if not team.orders.cancel(session.id, f"{who} cancelled it."):
        raise Conflict(
            f"Only a server's queued or running session can be cancelled; this is {session.status}."
        )


def resume(team: Team, session: Session) -> None:
    """One whose review is whole has only its posting left to do."""
    review = team.sessions.review(session.id)
    is_whole = review is not None and not review.gaps
    if is_whole and session.status == "completed" and not session.error:
        raise Conflict("That session is complete.")
    if not team.orders.again(session.id, "publish" if is_whole else "review"):
        raise Conflict("Only a server's session that has ended can be resumed here.")
    team.site.wake()


def publish_again(team: Team, who: str, session_id: str) -> None:
    """So that the forge's check follows a decision that was made here."""
    if (order := team.orders.of(session_id)) and order.publish:
        if not team.orders.again(session_id, "publish"):  # It is being posted as it was.
            review_again(team, who, session_id)
        team.site.wake()


def review_again(team: Team, who: str, session_id: str) -> None:
    """So that the forge follows a dismissal. What has not changed costs nothing."""
    if (order := team.orders.of(session_id)) and order.publish:
        on_a_pull(team, order.but(kind="pull", fresh=False, by=who))

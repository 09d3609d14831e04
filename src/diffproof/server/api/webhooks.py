"""/v1/webhooks. An event only says where to look: the worker reads the rest from the forge."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import (
    CommentCreated,
    Delivery,
    EmojiChanged,
    ForgeEvent,
    ForgeKind,
    PullChanged,
)
from diffproof.domain.order import Order
from diffproof.domain.team import DEFAULT_ORGANISATION
from diffproof.forges.errors import BadSignature
from diffproof.forges.events import read_event
from diffproof.forges.fields import Fields
from diffproof.forges.signatures import verify
from diffproof.server import ordering
from diffproof.server.api.access import TheSite
from diffproof.server.site import Site
from diffproof.server.team import Team
from diffproof.store.organisations import Hooked, hooked

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])

_OURS = "<!-- diffproof:"
_ANY_JSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


class Taken(BaseModel):
    sessions: list[str]
    """Empty for a redelivery, or an event that needs no work."""


@router.post("/{forge}", status_code=202, openapi_extra=_ANY_JSON)
async def receive_webhook(site: TheSite, forge: ForgeKind, request: Request) -> Taken:
    """Its credential is its signature."""
    return await run_in_threadpool(_take, site, forge, request.headers, await request.body())


def _take(site: Site, kind: ForgeKind, headers: Mapping[str, str], body: bytes) -> Taken:
    delivery, repositories = _signed_for(site, kind, headers, body)
    event = read_event(kind, delivery.event_name, body) if repositories else None
    # Gitea gives a redelivery a new id.
    once: list[object] = [(kind, delivery.id), hashlib.sha256(body).hexdigest()]
    placed = (
        _place(Team(site, each.organisation), each, event, once) for each in repositories if event
    )
    return Taken(sessions=[name for name in placed if name])


def _signed_for(
    site: Site, kind: ForgeKind, headers: Mapping[str, str], body: bytes
) -> tuple[Delivery, list[Hooked]]:
    """The registered repositories that it was signed for."""
    candidates = hooked(site.engine, kind, _repository_named_in(body, kind))
    delivery, signed = None, []
    for secret, its_own in _secrets(site, candidates):
        with suppress(BadSignature):
            delivery = verify(kind, headers, body, secret)
            signed += [each for each in its_own if each not in signed]
    if delivery is None:
        raise BadSignature(
            "The signature is missing or wrong, or the repository is not registered."
        )
    return delivery, signed


def _secrets(site: Site, candidates: list[Hooked]) -> Iterator[tuple[str, list[Hooked]]]:
    if shared := site.settings.webhook_secret:
        ours = [
            c for c in candidates if c.organisation == DEFAULT_ORGANISATION or not c.webhook_secret
        ]
        yield shared.get_secret_value(), ours
    for each in (each for each in candidates if each.webhook_secret):
        with suppress(DiffproofError):
            yield site.vault.unseal(each.webhook_secret or ""), [each]


def _repository_named_in(body: bytes, kind: ForgeKind) -> str:
    with suppress(DiffproofError):
        path = "project.path_with_namespace" if kind == "gitlab" else "repository.full_name"
        return Fields.parse(body, "The webhook").text(path)
    return ""


def _place(
    team: Team, repository: Hooked, event: ForgeEvent | None, once: list[object]
) -> str | None:
    assert event
    order = Order(
        kind="pull", repository=repository.url, number=event.number, publish=True, by="a webhook"
    )
    if isinstance(event, PullChanged):
        if event.action == "merged":
            return ordering.on_a_pull(team, order.but(kind="merge"), once=once)
        is_wanted = event.action != "closed" and not event.is_draft
        return ordering.on_a_pull(team, order, is_a_push=True, once=once) if is_wanted else None
    if isinstance(event, CommentCreated):
        may_be_for_us = "@" in event.body or (event.is_inline and "?" in event.body)
        if event.body.startswith(_OURS) or not may_be_for_us:
            return None
    kind = "thumbs" if isinstance(event, EmojiChanged) else "comment"
    return ordering.on_a_pull(team, order.but(kind=kind), once=once)

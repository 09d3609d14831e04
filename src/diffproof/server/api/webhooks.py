"""/v1/webhooks. An event only names a pull request; the worker reads its state from the forge."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import suppress

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from diffproof.app.pull_requests.triggers import Trigger, classify_webhook
from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import (
    Delivery,
    ForgeEvent,
    MergeGroupCreated,
    PipelineReported,
    PullChanged,
)
from diffproof.forges.errors import BadSignature, Malformed
from diffproof.forges.events import find_repository_names, read_event, verify
from diffproof.forges.registry import FORGES
from diffproof.server.context import ServerContext
from diffproof.server.dependencies import CurrentServer
from diffproof.server.forge_settings import ForgeKind
from diffproof.server.org_context import OrgContext
from diffproof.server.services import deliveries, enqueue
from diffproof.store.job_records import BY_WEBHOOK, Job
from diffproof.store.org_records import DEFAULT_ORGANISATION
from diffproof.store.organisations import WebhookRepository, find_webhook_repository

router = APIRouter(prefix="/v1/webhooks", tags=["webhooks"])

_JOB_KINDS = {
    Trigger.PUSH: "pull",
    Trigger.COMMENT: "comment",
    Trigger.REACTION: "thumbs",
    Trigger.MERGE: "merge",
}
_ANY_JSON = {"requestBody": {"content": {"application/json": {"schema": {"type": "object"}}}}}


class Taken(BaseModel):
    sessions: list[str]
    """The ids of the queued jobs. There is none for a redelivery, or an event that needs no work.

    The job for a comment, an emoji, a merge or a merge group can be read as a session only if it
    leads to a review.
    """


@router.post("/{forge}", status_code=202, openapi_extra=_ANY_JSON)
async def receive_webhook(server: CurrentServer, forge: ForgeKind, request: Request) -> Taken:
    """Receive an event from a forge. The request is authenticated by its signature."""
    return await run_in_threadpool(
        _handle_delivery, server, forge, request.headers, await request.body()
    )


def _handle_delivery(
    server: ServerContext, kind: ForgeKind, headers: Mapping[str, str], body: bytes
) -> Taken:
    delivery, repositories, event = _read_delivery(server, kind, headers, body)
    if not event:
        return Taken(sessions=[])
    once: list[object] = [(kind, delivery.id)]
    if FORGES[kind].WEBHOOK.has_unique_bodies:  # Gitea gives a redelivery a new id.
        once.append(hashlib.sha256(body).hexdigest())
    queued = (
        _enqueue_event(OrgContext(server, each.organisation), each, event, once)
        for each in repositories
    )
    return Taken(sessions=[name for name in queued if name])


def _read_delivery(
    server: ServerContext, kind: ForgeKind, headers: Mapping[str, str], body: bytes
) -> tuple[Delivery, list[WebhookRepository], ForgeEvent | None]:
    """Verify and parse a delivery, and record the outcome for the repositories that it is about."""
    try:
        delivery, repositories = _verify_signature(server, kind, headers, body)
        event = read_event(kind, delivery.event_name, body) if repositories else None
    except (BadSignature, Malformed) as error:
        deliveries.record_refused(server, kind, body, error)
        raise
    if deliveries.is_a_form(body):  # It was signed with the shared secret.
        deliveries.record_refused(server, kind, body)
    if event:
        repositories = [each for each in repositories if each.name == event.repository.lower()]
    deliveries.record_accepted(server, repositories, delivery.event_name)
    return delivery, repositories, event


def _verify_signature(
    server: ServerContext, kind: ForgeKind, headers: Mapping[str, str], body: bytes
) -> tuple[Delivery, list[WebhookRepository]]:
    """Return the delivery, and the registered repositories whose secret it was signed with."""
    candidates = find_webhook_repository(server.engine, kind, find_repository_names(kind, body))
    delivery, signed = None, []
    for secret, repositories in _list_secrets(server, candidates):
        with suppress(BadSignature):
            delivery = verify(kind, headers, body, secret)
            signed += [each for each in repositories if each not in signed]
    if delivery is None:
        raise BadSignature(
            "The signature is missing or wrong, the repository is not registered, "
            "or the content type is not JSON."
        )
    return delivery, signed


def _list_secrets(
    server: ServerContext, candidates: list[WebhookRepository]
) -> Iterator[tuple[str, list[WebhookRepository]]]:
    """Yield each secret that may have signed a delivery, with the repositories that it is for."""
    if shared := server.settings.webhook_secret:
        ours = [each for each in candidates if each.organisation == DEFAULT_ORGANISATION]
        yield shared.get_secret_value(), ours
    for each in (each for each in candidates if each.webhook_secret):
        with suppress(DiffproofError):
            yield server.vault.unseal(each.webhook_secret or ""), [each]


def _enqueue_pipeline(
    org: OrgContext, repository: WebhookRepository, event: PipelineReported
) -> None:
    """Copy the gate into a new pipeline, which would otherwise decide the merge without it.

    The job posts no review, so it does not wait for one that is running. It runs once for each
    pipeline, because setting the gate makes GitLab report the pipeline again.
    """
    job = Job(kind="branch-pipeline", repository=repository.url, head=event.commit, by=BY_WEBHOOK)
    if event.number:
        job = job.copy_with(kind="refresh", number=event.number)
    once = [(repository.url, "pipeline", event.pipeline_id)]
    if org.jobs.add(job, f"pipeline {event.pipeline_id}", line="", once=once):
        org.server.wake()


def _enqueue_event(
    org: OrgContext, repository: WebhookRepository, event: ForgeEvent, once: list[object]
) -> str | None:
    if isinstance(event, PipelineReported):
        _enqueue_pipeline(org, repository, event)
        return None
    if not event.number:
        return None
    job = Job(
        kind="pull", repository=repository.url, number=event.number, publish=True, by=BY_WEBHOOK
    )
    if isinstance(event, MergeGroupCreated):
        group = event.group
        job = job.copy_with(kind="merge-group", base=group.base_branch, head=group.commit)
        return enqueue.enqueue_for_pull(org, job, once=once)
    # Pull requests with the same head commit share one gate. Update it now, without waiting for a
    # review.
    refresh = job.copy_with(kind="refresh") if isinstance(event, PullChanged) else None
    if trigger := classify_webhook(event):
        job, is_push = job.copy_with(kind=_JOB_KINDS[trigger]), trigger is Trigger.PUSH
        return enqueue.enqueue_for_pull(org, job, is_push=is_push, once=once, errand=refresh)
    if refresh:
        enqueue.enqueue_for_pull(org, refresh, once=once)
    return None

"""The server as a whole: its health, its queue and its workers."""

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Request
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, generate_latest
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from diffproof.server.api.access import Operator, Viewer
from diffproof.server.dependencies import CurrentServer
from diffproof.server.services import admin
from diffproof.server.services.admin import Platform

router = APIRouter(tags=["platform"])


class Health(BaseModel):
    status: str = "ok"


@router.get("/healthz")
def check_health(server: CurrentServer) -> Health:
    """Check that this process can reach the database."""
    with server.engine.connect() as connection:
        connection.execute(sa.select(1))
    return Health()


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(who: Viewer) -> PlainTextResponse:
    """Return Prometheus metrics. They cover the whole server, and name no organisation."""
    now, registry = admin.describe_platform(who.org.server), CollectorRegistry()
    for name, meaning, value in (
        ("queue_depth", "Sessions that wait for a worker", now.queued),
        ("sessions_running", "Sessions that a worker holds", now.running),
        ("queue_oldest_wait_seconds", "How long the oldest has waited", now.oldest_wait_seconds),
        ("workers", "Workers that are alive", len(now.workers)),
        ("worker_slots", "Sessions that they can hold", sum(each.slots for each in now.workers)),
    ):
        Gauge(f"diffproof_{name}", meaning, registry=registry).set(value)
    return PlainTextResponse(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@router.get("/openapi.json")
def get_openapi(who: Viewer, request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document


@router.get("/v1/platform")
def get_platform(who: Operator) -> Platform:
    return admin.describe_platform(who.org.server)


@router.post("/v1/platform/requeue")
def requeue(who: Operator) -> Platform:
    """Rebuild the queue from the sessions table."""
    admin.requeue(who.org.server)
    return admin.describe_platform(who.org.server)

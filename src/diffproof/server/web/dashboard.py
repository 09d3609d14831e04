"""The dashboard, and the setup page that takes its place until there is a session."""

from datetime import UTC, datetime, timedelta

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field

from diffproof.domain.finding import Tracked
from diffproof.server.web import forms
from diffproof.server.web.charts import build_charts
from diffproof.server.web.page import ForViewers
from diffproof.server.web.setup_progress import measure_setup_progress
from diffproof.store.store import Store

router = APIRouter()

MAX_RECENT_SESSIONS = 8
MAX_WAITING_PER_KIND = 3
MAX_BLOCKING_FINDINGS = 20
MAX_WAITING_AGE = timedelta(days=7)


class _Period(BaseModel):
    days: int = Field(default=30, ge=1, le=365)


@router.get("/")
def show_dashboard(page: ForViewers) -> Response:
    store = page.org.store
    if not (recent := store.recent(MAX_RECENT_SESSIONS)):
        return show_setup(page)
    days = forms.read(_Period, page.query).days
    since = datetime.now(UTC) - MAX_WAITING_AGE
    fetched = MAX_WAITING_PER_KIND + 1  # One extra row shows whether there are more.
    failed = store.recent(fetched, status="failed")
    return page.render(
        "dashboard.html",
        recent=recent,
        most=MAX_WAITING_PER_KIND,
        approvals=store.approvals.recent("pending", fetched),
        failed=[session for session in failed if session.created_at > since],
        blocking=_list_blocking(store, since),
        charts=build_charts(store.daily_stats, days),
        days=days,
    )


@router.get("/setup")
def show_setup(page: ForViewers) -> Response:
    return page.render("setup.html", progress=measure_setup_progress(page.org))


def _list_blocking(store: Store, since: datetime) -> list[Tracked]:
    newest = store.findings.blocking(since, MAX_BLOCKING_FINDINGS)
    return sorted(newest, key=lambda tracked: -tracked.finding.severity.rank)

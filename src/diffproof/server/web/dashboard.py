"""The first page: what waits, what ran lately, and the charts. Or, at first, what to set up."""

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

_RECENT = 8
_OF_EACH_KIND = 3
_LOOKED_AT = 20
_STILL_WAITING = timedelta(days=7)


class _Period(BaseModel):
    days: int = Field(default=30, ge=1, le=365)


@router.get("/")
def dashboard(page: ForViewers) -> Response:
    store = page.org.store
    if not (recent := store.recent(_RECENT)):
        return setup(page)
    days = forms.read(_Period, page.query).days
    since = datetime.now(UTC) - _STILL_WAITING
    fetched = _OF_EACH_KIND + 1  # To learn whether there are more.
    failed = store.recent(fetched, status="failed")
    return page.render(
        "dashboard.html",
        recent=recent,
        most=_OF_EACH_KIND,
        approvals=store.approvals.recent("pending", fetched),
        failed=[session for session in failed if session.created_at > since],
        blocking=_blocking(store, since),
        charts=build_charts(store.daily_stats, days),
        days=days,
    )


@router.get("/setup")
def setup(page: ForViewers) -> Response:
    return page.render("setup.html", progress=measure_setup_progress(page.org))


def _blocking(store: Store, since: datetime) -> list[Tracked]:
    newest = store.findings.blocking(since, _LOOKED_AT)
    return sorted(newest, key=lambda tracked: -tracked.finding.severity.rank)

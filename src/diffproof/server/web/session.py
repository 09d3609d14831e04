"""One session. Each tab is a page of its own, so it has an address and renders only its part."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Response

from diffproof.app.session_view import build_view
from diffproof.domain.errors import Conflict, Missing
from diffproof.domain.finding import Tracked
from diffproof.report.html.view import View
from diffproof.server.dependencies import Id
from diffproof.server.services import enqueue
from diffproof.server.web.page import ForReviewers, ForViewers, Listing, Page

T = TypeVar("T")

router = APIRouter(prefix="/sessions/{session_id}")

_FINDINGS_PER_PAGE = 25
_ROWS_PER_PAGE = 100
_BARS_PER_PAGE = 300
MAX_EXPANDED_FILES = 10
MAX_EXPANDED_LINES = 1500


@router.get("")
def show_overview(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    results = view.review or view.early_results
    findings = results.findings if results else ()
    listing = page.slice_rows(findings, f"/sessions/{view.session.id}", _FINDINGS_PER_PAGE)
    return _render(page, view, "overview", listing=listing)


@router.get("/changes")
def show_changes(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    listing = _search(page, view.files, lambda file: [file.path, file.old_path], _ROWS_PER_PAGE)
    shown = view.fetch_first_files(listing.rows, MAX_EXPANDED_FILES, MAX_EXPANDED_LINES)
    return _render(page, view, "changes", listing=listing, shown=shown)


@router.get("/changes/{number}")
def show_changed_file(
    page: ForViewers, session_id: Id, number: Annotated[int, Path(ge=0)]
) -> Response:
    """Show one file's diff. The script also loads this page when a file in the list is expanded."""
    view = build_view(page.org.store, session_id)
    if not (files := [file for file in view.files if file.number == number]):
        raise Missing("That session has no such file.")
    return _render(page, view, "changes", listing=Listing(files, 1, None, None), shown={number})


@router.get("/withheld")
def show_withheld(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    findings = view.review.withheld if view.review else ()
    listing = _search(
        page, findings, lambda f: [f.id, f.path, f.title, f.reason or ""], _FINDINGS_PER_PAGE
    )
    return _render(page, view, "withheld", listing=listing)


@router.get("/coverage")
def show_coverage(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    listing = _search(
        page, view.covered, lambda row: [row.entry.path, row.entry.status], _ROWS_PER_PAGE
    )
    return _render(page, view, "coverage", listing=listing)


@router.get("/timeline")
def show_timeline(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    return _render(
        page, view, "timeline", listing=page.slice_rows(view.bars, page.path, _BARS_PER_PAGE)
    )


@router.get("/ledger")
def show_ledger(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    runs = view.review.runs if view.review else ()
    listing = _search(
        page, runs, lambda run: [run.role, run.unit, run.model, *run.paths], _ROWS_PER_PAGE
    )
    return _render(page, view, "ledger", listing=listing)


@router.post("/cancel")
def cancel(page: ForReviewers, session_id: Id) -> Response:
    session = page.org.store.find(session_id)
    try:
        enqueue.cancel(page.org, page.who.name, session)
    except Conflict as error:
        return page.redirect(f"/sessions/{session.id}", str(error))
    return page.redirect(f"/sessions/{session.id}", "The session is cancelled.")


@router.post("/resume")
def resume(page: ForReviewers, session_id: Id) -> Response:
    session = page.org.store.find(session_id)
    try:
        enqueue.resume(page.org, session)
    except Conflict as error:
        return page.redirect(f"/sessions/{session.id}", str(error))
    return page.redirect(f"/sessions/{session.id}", "The session is queued again.")


def _search(
    page: Page, rows: Sequence[T], texts: Callable[[T], Iterable[str]], size: int
) -> Listing[T]:
    """Return one page of the rows that contain every word of the query."""
    if words := page.query.get("q", "").lower().split():
        rows = [row for row in rows if all(w in " ".join(texts(row)).lower() for w in words)]
    return page.slice_rows(rows, page.path, size)


def _render(page: Page, view: View, tab: str, **values: object) -> Response:
    store, name = page.org.store, view.session.id
    tracked: dict[str, Tracked] = {}
    if tab in ("overview", "changes", "withheld") and view.review:
        tracked = store.findings.with_history_key(store.history_key(name) or "")
    return page.render(
        f"session/{tab}.html",
        view=view,
        tab=tab,
        base=f"/sessions/{name}",
        is_server_session=store.is_server_session(name),
        tracked=tracked,
        thumbs=page.who.feedback.thumbs(tracked.values()),
        **values,
    )

"""One session, a tab to a page, so that each has an address and renders only what it shows."""

from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, TypeVar

from fastapi import APIRouter, Path, Response

from diffproof.app.session_view import build_view
from diffproof.domain.errors import Conflict, Missing
from diffproof.domain.finding import Tracked
from diffproof.report.html.view import View
from diffproof.server.dependencies import Id
from diffproof.server.services import enqueue
from diffproof.server.web.listing import Listing, slice_page
from diffproof.server.web.page import ForReviewers, ForViewers, Page

T = TypeVar("T")

router = APIRouter(prefix="/sessions/{session_id}")

_FINDINGS = 25
_ROWS = 100
_BARS = 300
_FILES_OPEN = 10
_LINES_OPEN = 1500


@router.get("")
def overview(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    findings = view.review.findings if view.review else ()
    listing = slice_page(findings, f"/sessions/{view.session.id}", page.query, _FINDINGS)
    return _render(page, view, "overview", listing=listing)


@router.get("/changes")
def changes(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    listing = _searched(page, view.files, lambda file: [file.path, file.old_path], _ROWS)
    shown = view.first_files(listing.rows, _FILES_OPEN, _LINES_OPEN)
    return _render(page, view, "changes", listing=listing, shown=shown)


@router.get("/changes/{number}")
def changed_file(page: ForViewers, session_id: Id, number: Annotated[int, Path(ge=0)]) -> Response:
    """A page of its own, from which the script also fills a file that is opened in the list."""
    view = build_view(page.org.store, session_id)
    if not (files := [file for file in view.files if file.number == number]):
        raise Missing("That session has no such file.")
    return _render(page, view, "changes", listing=Listing(files, 1, None, None), shown={number})


@router.get("/withheld")
def withheld(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    findings = view.review.withheld if view.review else ()
    listing = _searched(page, findings, lambda f: [f.path, f.title, f.reason or ""], _FINDINGS)
    return _render(page, view, "withheld", listing=listing)


@router.get("/coverage")
def coverage(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    listing = _searched(page, view.covered, lambda row: [row.entry.path, row.entry.status], _ROWS)
    return _render(page, view, "coverage", listing=listing)


@router.get("/timeline")
def timeline(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    return _render(
        page, view, "timeline", listing=slice_page(view.bars, page.path, page.query, _BARS)
    )


@router.get("/ledger")
def ledger(page: ForViewers, session_id: Id) -> Response:
    view = build_view(page.org.store, session_id)
    runs = view.review.runs if view.review else ()
    listing = _searched(page, runs, lambda run: [run.role, run.unit, run.model, *run.paths], _ROWS)
    return _render(page, view, "ledger", listing=listing)


@router.post("/cancel")
def cancel(page: ForReviewers, session_id: Id) -> Response:
    session = page.org.store.find(session_id)
    try:
        enqueue.cancel(page.org, page.who.name, session)
    except Conflict as error:
        return page.redirect(f"/sessions/{session.id}", str(error))
    return page.redirect(f"/sessions/{session.id}", "It is cancelled.")


@router.post("/resume")
def resume(page: ForReviewers, session_id: Id) -> Response:
    session = page.org.store.find(session_id)
    try:
        enqueue.resume(page.org, session)
    except Conflict as error:
        return page.redirect(f"/sessions/{session.id}", str(error))
    return page.redirect(f"/sessions/{session.id}", "It is queued again.")


def _searched(
    page: Page, rows: Sequence[T], texts: Callable[[T], Iterable[str]], size: int
) -> Listing[T]:
    """The rows that hold every word of the query."""
    if words := page.query.get("q", "").lower().split():
        rows = [row for row in rows if all(w in " ".join(texts(row)).lower() for w in words)]
    return slice_page(rows, page.path, page.query, size)


def _render(page: Page, view: View, tab: str, **values: object) -> Response:
    store, name = page.org.store, view.session.id
    tracked: dict[str, Tracked] = {}
    if tab in ("overview", "changes", "withheld") and view.review:
        tracked = store.findings.with_history_key(store.line(name) or "")
    return page.render(
        f"session/{tab}.html",
        view=view,
        tab=tab,
        base=f"/sessions/{name}",
        is_the_servers=store.is_the_servers(name),
        tracked=tracked,
        thumbs=page.who.teacher.thumbs(tracked.values()),
        **values,
    )

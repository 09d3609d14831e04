"""A stored session, ready to be shown as HTML."""

from functools import partial

from diffproof.domain.review import Review
from diffproof.report.html.document import render_html
from diffproof.report.html.view import View
from diffproof.store.store import Store


def build_view(store: Store, prefix: str) -> View:
    details = store.load_details(prefix)
    return View(details, partial(store.diffs.read, details.session.id))


def render_report(store: Store, review: Review) -> str:
    """The caller's review stands in for the stored one, as it may show more findings."""
    details = store.load_details(review.id)
    ended = details.session.copy_with(status="completed", verdict=review.verdict)
    read = partial(store.diffs.read, review.id)
    return render_html(View(details.copy_with(session=ended, review=review), read))

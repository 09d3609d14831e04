"""A stored session, ready to be shown as HTML."""

from functools import partial

from diffproof.domain.review import Review
from diffproof.report.html.document import render_html
from diffproof.report.html.view import View
from diffproof.store.store import Store


def build_view(sessions: Store, prefix: str) -> View:
    dossier = sessions.dossier(prefix)
    return View(dossier, partial(sessions.diffs.read, dossier.session.id))


def render_report(sessions: Store, review: Review) -> str:
    """The caller's review stands in for the stored one, as it may show more findings."""
    dossier = sessions.dossier(review.id)
    ended = dossier.session.but(status="completed", verdict=review.verdict)
    read = partial(sessions.diffs.read, review.id)
    return render_html(View(dossier.but(session=ended, review=review), read))

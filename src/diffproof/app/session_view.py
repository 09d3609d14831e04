"""Loading a stored session so that it can be shown as HTML."""

from functools import partial

from diffproof.report.html.view import View
from diffproof.store.store import Store


def build_view(store: Store, prefix: str) -> View:
    details = store.load_details(prefix)
    return View(details, partial(store.diffs.read, details.session.id))

"""The rules, dismissals and thumbs that later reviews follow."""

from fastapi import APIRouter, Response

from diffproof.domain.errors import DiffproofError
from diffproof.server.dependencies import Id
from diffproof.server.services import findings
from diffproof.server.web import forms
from diffproof.server.web.listing import fetch_page
from diffproof.server.web.page import ForReviewers, ForViewers

router = APIRouter(prefix="/learnings")


@router.get("")
def list_learnings(page: ForViewers) -> Response:
    listing = fetch_page(page.org.store.learnings.recent, "/learnings", page.query)
    return page.render(
        "learnings.html", listing=listing, repositories=page.org.repositories.list_all()
    )


@router.post("")
def add_rule(page: ForReviewers) -> Response:
    try:
        findings.add_rule(page.who, forms.read(findings.NewRule, page.form))
    except DiffproofError as error:
        return list_learnings(page.with_error(error))
    return page.redirect("/learnings", "The rule applies from the next review on.")


@router.post("/{learning_id}/forget")
def forget(page: ForReviewers, learning_id: Id) -> Response:
    findings.forget_learning(page.who, learning_id)
    return page.redirect("/learnings", "The learning is forgotten.")

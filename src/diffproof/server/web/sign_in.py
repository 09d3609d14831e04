"""Joining by an invitation, signing in and signing out."""

from fastapi import APIRouter, Response

from diffproof.domain.errors import DiffproofError
from diffproof.server.addresses import keep_if_local
from diffproof.server.api import auth
from diffproof.server.api.access import COOKIE
from diffproof.server.org_context import OrgContext
from diffproof.server.services import identity
from diffproof.server.web import forms
from diffproof.server.web.page import ForAnyone, ForViewers
from diffproof.store.org_records import DEFAULT_ORGANISATION

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(page: ForAnyone) -> Response:
    is_claimed = identity.is_claimed(OrgContext(page.server, DEFAULT_ORGANISATION))
    back = page.back(keep_if_local(page.query.get("next"), "/"))
    return page.render("sign-in.html", is_claimed=is_claimed, back=back)


@router.post("/sign-in")
def sign_in(page: ForAnyone) -> Response:
    try:
        signed_in = auth.sign_in(page.server, forms.read(auth.SignIn, page.form), page.request)
    except DiffproofError as error:
        return sign_in_page(page.refusing(error))
    return auth.with_cookie(
        page.redirect(page.back("/")), signed_in.token, page.request, page.server
    )


@router.get("/join")
def join_page(page: ForAnyone) -> Response:
    """Looking does not use the link up, as a mail scanner would otherwise do."""
    code = page.form.get("code") or page.query.get("code", "")
    invited = identity.identify_caller(page.server, code, "invitation")
    return page.render(
        "join.html", code=code, invited=invited, shortest=identity.MIN_PASSWORD_LENGTH
    )


@router.post("/join")
def join(page: ForAnyone) -> Response:
    try:
        joined = auth.join(page.server, asked := forms.read(auth.Join, page.form))
    except DiffproofError as error:
        return join_page(page.refusing(error))
    onward = page.redirect("/setup" if asked.email else "/")
    return auth.with_cookie(onward, joined.token, page.request, page.server)


@router.post("/sign-out")
def sign_out(page: ForViewers) -> Response:
    identity.sign_out(page.server, page.request.cookies[COOKIE])
    (response := page.redirect("/sign-in", "You are signed out.")).delete_cookie(COOKIE)
    return response

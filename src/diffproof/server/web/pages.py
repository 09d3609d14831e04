"""Every page's route, and how an error looks in a browser."""

from dataclasses import replace

from fastapi import APIRouter, Request, Response
from starlette.exceptions import HTTPException

from diffproof.server.identity import NotSignedIn
from diffproof.server.problems import problem_of
from diffproof.server.web import (
    approvals,
    assets,
    dashboard,
    downloads,
    entrance,
    findings,
    learnings,
    people,
    platform,
    session,
    sessions,
    settings,
)
from diffproof.server.web.addresses import link
from diffproof.server.web.page import Page

router = APIRouter()
for module in (
    *(entrance, dashboard, sessions, session, downloads, findings, approvals),
    *(learnings, settings, people, platform, assets),
):
    router.include_router(module.router)

_FOR_PROGRAMS = ("/v1/", "/healthz", "/metrics", "/openapi.json")


def is_for_a_browser(request: Request) -> bool:
    path: str = request.scope["path"]
    return not path.startswith(_FOR_PROGRAMS) or (
        path.startswith("/v1/auth/oidc") and "text/html" in request.headers.get("accept", "")
    )


def refusal(request: Request, error: Exception) -> Response:
    page = Page(request, request.app.state.site)
    if isinstance(error, NotSignedIn) and not page.path.startswith("/v1/"):
        # A form cannot be sent again by a link, so only a page is returned to.
        wanted = page.address if request.method == "GET" and page.path != "/" else None
        return page.redirect(link("/sign-in", next=wanted))
    if isinstance(error, HTTPException):
        status, detail = error.status_code, ""
    else:
        status, detail = problem_of(error)
    visitor = getattr(request.state, "visitor", None) if status < 500 else None
    # The rest of such a message names a command for the terminal.
    detail = detail.partition("; see `diffproof")[0]
    return replace(page, visitor=visitor, status=status).render("refusal.html", detail=detail)

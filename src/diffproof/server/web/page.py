"""One request for a page: who sent it, what they typed, and the ways to answer."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote

import jinja2
from fastapi import Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials
from starlette.responses import HTMLResponse, RedirectResponse

from diffproof.domain.errors import DiffproofError
from diffproof.domain.vocabulary import Access
from diffproof.report.html.templating import build_environment
from diffproof.server.addresses import keep_if_local, link
from diffproof.server.context import ServerContext
from diffproof.server.dependencies import BEARER, COOKIE, TheSite, get_client_address
from diffproof.server.org_context import OrgContext
from diffproof.server.problems import build_problem
from diffproof.server.services.access import Visitor, authenticate
from diffproof.server.web import assets, forms
from diffproof.server.web.csrf import FORM_COOKIE, HEADERS, check_form, form_token

_NEWS_COOKIE = "diffproof_news"
_NEWS_SECONDS = 30
MAX_NEWS_LENGTH = 300


@dataclass(frozen=True)
class Page:
    request: Request
    server: ServerContext
    visitor: Visitor | None = None
    form: Mapping[str, str] = field(default_factory=dict, repr=False)
    status: int = 200
    problem: str = ""
    bad_field: str = ""

    @property
    def who(self) -> Visitor:
        assert self.visitor
        return self.visitor

    @property
    def org(self) -> OrgContext:
        return self.who.org

    @property
    def server_url(self) -> str:
        return get_client_address(self.request, self.server)

    @property
    def path(self) -> str:
        return quote(self.request.scope["path"], errors="replace")

    @cached_property
    def query(self) -> dict[str, str]:
        return {name: value for name, value in self.request.query_params.items() if value}

    @property
    def address(self) -> str:
        return link(self.path, **self.query)

    @property
    def token(self) -> str:
        """What each of its forms must send back."""
        return form_token(self.request.cookies.get(COOKIE, "") if self.visitor else self._stand_in)

    def may(self, role: str) -> bool:
        return self.who.caller.role.reaches(Access(role))

    def typed(self, action: str) -> Mapping[str, str]:
        """What was in that form, if it has just been refused."""
        return self.form if self.problem and self.path == action.partition("?")[0] else {}

    def back(self, otherwise: str) -> str:
        return keep_if_local(self.form.get("back"), otherwise)

    def refusing(self, error: DiffproofError) -> "Page":
        """For showing a form again, as it was typed."""
        status, problem = build_problem(error, self.server.engine)
        bad_field = error.field if isinstance(error, forms.BadField) else ""
        return replace(self, status=status, problem=problem, bad_field=bad_field)

    def render(self, template: str, **values: object) -> Response:
        news = unquote(self.request.cookies.get(_NEWS_COOKIE, ""))
        html = _templates().get_template(template).render(values, page=self, news=news)
        response = HTMLResponse(html, self.status, HEADERS)
        if news:
            response.delete_cookie(_NEWS_COOKIE)
        if not self.visitor:
            response.set_cookie(FORM_COOKIE, self._stand_in, httponly=True, samesite="lax")
        return response

    def redirect(self, address: str, news: str = "") -> Response:
        """The next page shows the news, once."""
        response = RedirectResponse(address, 303, HEADERS)
        if news:
            said = quote(news[:MAX_NEWS_LENGTH], safe="", errors="replace")
            response.set_cookie(_NEWS_COOKIE, said, _NEWS_SECONDS, httponly=True, samesite="lax")
        return response

    @cached_property
    def _stand_in(self) -> str:
        known = self.request.cookies.get(FORM_COOKIE, "")
        return known if known.isascii() and known.isalnum() else secrets.token_hex(16)


@cache
def _templates() -> jinja2.Environment:
    templates = build_environment(Path(__file__).parent / "templates")
    templates.globals |= {"link": link, "asset": assets.address_of}
    return templates


async def _for_anyone(request: Request, server: TheSite) -> Page:
    if request.method != "POST":
        return Page(request, server)
    form = await forms.get_typed_values(request)
    check_form(request, request.cookies.get(FORM_COOKIE), form.get("token", ""))
    return Page(request, server, form=form)


async def _for_viewers(
    request: Request,
    server: TheSite,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)],
) -> Page:
    """A token in a header reads a page. Only a cookie, with its form's token, sends a form."""
    is_a_form = request.method == "POST"
    secret = bearer.credentials if bearer and not is_a_form else request.cookies.get(COOKIE)
    request.state.visitor = visitor = await run_in_threadpool(authenticate, server, secret)
    if not is_a_form:
        return Page(request, server, visitor)
    form = await forms.get_typed_values(request)
    check_form(request, secret, form.get("token", ""))
    return Page(request, server, visitor, form)


ForAnyone = Annotated[Page, Depends(_for_anyone)]
ForViewers = Annotated[Page, Depends(_for_viewers)]


async def _for_reviewers(page: ForViewers) -> Page:
    page.who.needing(Access.REVIEWER)
    return page


async def _for_admins(page: ForViewers) -> Page:
    page.who.needing(Access.ADMIN)
    return page


async def _for_operators(page: ForViewers) -> Page:
    page.who.running_the_server()
    return page


ForReviewers = Annotated[Page, Depends(_for_reviewers)]
ForAdmins = Annotated[Page, Depends(_for_admins)]
ForOperators = Annotated[Page, Depends(_for_operators)]

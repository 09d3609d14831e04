"""The parameter types with which a route requires a role: Viewer, Reviewer, Admin, Operator."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials

from diffproof.domain.vocabulary import Access
from diffproof.server.dependencies import BEARER, COOKIE, CurrentServer
from diffproof.server.services.identity import Visitor, authenticate


def _authenticate(
    request: Request,
    server: CurrentServer,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)],
) -> Visitor:
    """Any site can make a browser send its cookie, so the API accepts a cookie only for GET."""
    cookie = request.cookies.get(COOKIE) if request.method == "GET" else None
    return authenticate(server, bearer.credentials if bearer else cookie)


Viewer = Annotated[Visitor, Depends(_authenticate)]


async def _require_reviewer(visitor: Viewer) -> Visitor:
    return visitor.require_role(Access.REVIEWER)


async def _require_admin(visitor: Viewer) -> Visitor:
    return visitor.require_role(Access.ADMIN)


async def _require_operator(visitor: Viewer) -> Visitor:
    return visitor.require_operator()


Reviewer = Annotated[Visitor, Depends(_require_reviewer)]
Admin = Annotated[Visitor, Depends(_require_admin)]
Operator = Annotated[Visitor, Depends(_require_operator)]

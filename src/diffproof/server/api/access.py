"""Who is calling, and whether they may."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials

from diffproof.domain.vocabulary import Access
from diffproof.server.dependencies import BEARER, COOKIE, TheSite
from diffproof.server.services.access import Visitor, authenticate


def _visitor(
    request: Request,
    server: TheSite,
    bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(BEARER)],
) -> Visitor:
    """A browser sends its cookie for any site that asks, so here that only reads."""
    cookie = request.cookies.get(COOKIE) if request.method == "GET" else None
    return authenticate(server, bearer.credentials if bearer else cookie)


Viewer = Annotated[Visitor, Depends(_visitor)]


async def _reviewer(visitor: Viewer) -> Visitor:
    return visitor.needing(Access.REVIEWER)


async def _admin(visitor: Viewer) -> Visitor:
    return visitor.needing(Access.ADMIN)


async def _operator(visitor: Viewer) -> Visitor:
    return visitor.running_the_server()


Reviewer = Annotated[Visitor, Depends(_reviewer)]
Admin = Annotated[Visitor, Depends(_admin)]
Operator = Annotated[Visitor, Depends(_operator)]

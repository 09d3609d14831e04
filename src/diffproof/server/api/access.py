"""Who is calling, and whether they may."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from diffproof.app.learning import FeedbackRecorder
from diffproof.domain.vocabulary import Access
from diffproof.server.context import ServerContext
from diffproof.server.org_context import OrgContext
from diffproof.server.services.identity import NotAllowed, NotSignedIn, identify_caller
from diffproof.store.org_records import Caller

COOKIE = "diffproof"
BEARER = HTTPBearer(
    auto_error=False, description="From `diffproof admin token`, or POST /v1/tokens."
)


@dataclass(frozen=True)
class Visitor:
    """All that a route may touch is reached through its caller's organisation."""

    caller: Caller
    org: OrgContext

    @property
    def name(self) -> str:
        return self.caller.name

    @property
    def teacher(self) -> FeedbackRecorder:
        return FeedbackRecorder(self.org.store, self.name)

    def needing(self, role: Access) -> "Visitor":
        if not self.caller.role.reaches(role):
            raise NotAllowed(f"This needs the role {role}, and yours is {self.caller.role}.")
        return self

    def running_the_server(self) -> "Visitor":
        if not self.caller.is_operator:
            raise NotAllowed(
                "This is for the admins of the default organisation, who run the server."
            )
        return self


def authenticate(server: ServerContext, secret: str | None) -> Visitor:
    if not (caller := identify_caller(server, secret, "api", "browser") if secret else None):
        raise NotSignedIn("Send a valid token, as `Authorization: Bearer TOKEN`.")
    return Visitor(caller, OrgContext(server, caller.organisation))


async def _site(request: Request) -> ServerContext:
    server: ServerContext = request.app.state.server
    return server


TheSite = Annotated[ServerContext, Depends(_site)]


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


def get_client_address(request: Request, server: ServerContext) -> str:
    return server.settings.public_url or str(request.base_url).rstrip("/")

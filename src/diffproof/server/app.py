"""The application: its routes, its limits, and the one place where an error becomes a status."""

from importlib.metadata import version

import sqlalchemy as sa
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from diffproof.domain.errors import Conflict, DiffproofError, Missing
from diffproof.domain.limits import MB
from diffproof.domain.secrets import mask
from diffproof.forges.errors import BadSignature
from diffproof.forges.events import LARGEST_PAYLOAD
from diffproof.server.api import (
    approvals,
    auth,
    findings,
    people,
    platform,
    sessions,
    settings,
    webhooks,
)
from diffproof.server.api.access import Forbidden
from diffproof.server.api.shapes import PROBLEMS, Json
from diffproof.server.identity import NotSignedIn, Throttled
from diffproof.server.logs import RequestLog
from diffproof.server.ordering import OverTheLimit
from diffproof.server.site import Site

_STATUSES: dict[type[Exception], int] = {
    NotSignedIn: 401,
    BadSignature: 401,
    OverTheLimit: 402,
    Forbidden: 403,
    Missing: 404,
    Conflict: 409,
    Throttled: 429,
}
_OIDC_SECONDS = 600


def create_app(site: Site) -> FastAPI:
    app = FastAPI(
        title="diffproof",
        version=version("diffproof"),
        description="Send `Authorization: Bearer TOKEN`. Each token belongs to one organisation.",
        openapi_url=None,  # It is served by a route of ours, to those with a credential.
        responses=PROBLEMS,
        default_response_class=Json,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
    )
    app.state.site = site
    for module in (sessions, findings, approvals, settings, people, auth, webhooks, platform):
        app.include_router(module.router)
    app.add_exception_handler(DiffproofError, _refuse)
    app.add_exception_handler(RequestValidationError, _refuse)
    app.add_exception_handler(sa.exc.OperationalError, _refuse)
    if site.settings.oidc_issuer:
        app.state.oidc = auth.provider_for(site.settings)
        app.add_middleware(
            SessionMiddleware,
            secret_key=site.vault.derived("oidc"),
            session_cookie="diffproof_oidc",
            max_age=_OIDC_SECONDS,
            https_only=(site.settings.public_url or "").startswith("https:"),
        )
    app.add_middleware(_BodyLimit)
    app.add_middleware(RequestLog)
    return app


def problem_of(error: Exception) -> tuple[int, str]:
    if isinstance(error, RequestValidationError):
        # FastAPI's own answer would repeat the input, which may be a password.
        first = error.errors()[0]
        return 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    if not isinstance(error, DiffproofError):
        return 503, "The database cannot be reached; try again."
    return _STATUSES.get(type(error), 422), mask(str(error))


def _refuse(request: Request, error: Exception) -> Response:
    status, detail = problem_of(error)
    return Json(
        {"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None
    )


class _BodyLimit:
    def __init__(self, app: ASGIApp) -> None:
        self._small, self._large = (
            RequestBodyLimitMiddleware(app, n) for n in (MB, LARGEST_PAYLOAD)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_a_webhook = scope.get("path", "").startswith("/v1/webhooks/")
        await (self._large if is_a_webhook else self._small)(scope, receive, send)

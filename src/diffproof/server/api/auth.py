"""Signing in: by password, by invitation, or through an OpenID Connect provider."""

from typing import Annotated, Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from joserfc.errors import JoseError
from pydantic import BaseModel
from starlette.responses import RedirectResponse

from diffproof.domain.errors import DiffproofError, Missing
from diffproof.domain.settings import Settings
from diffproof.server.api.access import Viewer
from diffproof.server.dependencies import (
    CurrentServer,
    get_client_host,
    get_public_url,
    keep_if_local,
    set_sign_in_cookie,
)
from diffproof.server.services import identity
from diffproof.server.services.identity import Join, SignIn
from diffproof.store.org_records import Caller

router = APIRouter(prefix="/v1/auth", tags=["signing in"])

_REDIRECTS: dict[int | str, dict[str, Any]] = {302: {"description": "On to the next page."}}
_PROVIDER_ERRORS = (AuthlibBaseError, JoseError, httpx2.HTTPError, LookupError, ValueError)


class SignedIn(BaseModel):
    token: str


@router.post("/sign-in")
def sign_in(server: CurrentServer, asked: SignIn, request: Request) -> SignedIn:
    """Return a token that lasts two weeks."""
    address = get_client_host(request)
    token = identity.sign_in(server, asked.email, asked.password, address, asked.organisation)
    return SignedIn(token=token)


@router.post("/join")
def join(server: CurrentServer, asked: Join) -> SignedIn:
    """Set a password, with the code of an invitation."""
    return SignedIn(token=identity.join(server, asked.code, asked.email, asked.password))


@router.get("/me")
def who_am_i(who: Viewer) -> Caller:
    return who.caller


def create_oidc_client(settings: Settings) -> Any:
    if not (settings.oidc_client_id and settings.oidc_client_secret):
        raise DiffproofError(
            "OIDC also needs DIFFPROOF_OIDC_CLIENT_ID and DIFFPROOF_OIDC_CLIENT_SECRET."
        )
    return OAuth().register(
        "provider",
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret.get_secret_value(),
        server_metadata_url=f"{settings.oidc_issuer}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email", "code_challenge_method": "S256"},
    )


@router.get("/oidc", status_code=302, response_model=None, responses=_REDIRECTS)
async def go_to_the_provider(
    server: CurrentServer,
    request: Request,
    organisation: Annotated[str, Query(max_length=40)] = "",
    onward: Annotated[str, Query(alias="next")] = "/",
) -> Response:
    """Redirect to the identity provider.

    A member of several organisations must name one. `next` is the page to come back to.
    """
    provider = _get_oidc_client(request)
    request.session["organisation"] = organisation
    request.session["next"] = keep_if_local(onward, "/")
    try:
        callback_url = f"{get_public_url(request, server)}/v1/auth/oidc/callback"
        redirect: Response = await provider.authorize_redirect(request, callback_url)
    except _PROVIDER_ERRORS:
        raise DiffproofError("The identity provider cannot be reached.") from None
    return redirect


@router.get("/oidc/callback", status_code=302, response_model=None, responses=_REDIRECTS)
async def come_back(server: CurrentServer, request: Request) -> Response:
    try:
        claims = (await _get_oidc_client(request).authorize_access_token(request))["userinfo"]
    except _PROVIDER_ERRORS:
        raise identity.NotSignedIn("The identity provider did not confirm who you are.") from None
    if claims.get("email_verified") not in (True, "true") or not claims.get("email"):
        raise identity.NotSignedIn("The identity provider has not verified your email address.")
    subject, chosen = f"{claims['iss']} {claims['sub']}", request.session.pop("organisation", None)
    token = await run_in_threadpool(identity.sign_in_as, server, claims["email"], subject, chosen)
    onward = RedirectResponse(request.session.pop("next", "/"), 302)
    return set_sign_in_cookie(onward, token, request, server)


def _get_oidc_client(request: Request) -> Any:
    if not (provider := getattr(request.app.state, "oidc", None)):
        raise Missing("This server has no identity provider.")
    return provider

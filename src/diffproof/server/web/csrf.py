"""What keeps another site from acting through a member's browser."""

import hmac

from fastapi import Request

from diffproof.server.services.identity import NotAllowed

FORM_COOKIE = "diffproof_form"
"""A random value that stands in for the sign-in cookie, on the forms that come before it."""

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def compute_form_token(cookie: str) -> str:
    """Another site can have the cookie sent, but cannot read it, and so cannot work this out."""
    return hmac.new(cookie.encode(errors="replace"), b"form", "sha256").hexdigest()


def check_form(request: Request, cookie: str | None, token: str) -> None:
    # A neighbour on another port or subdomain can set our cookies, but not this header.
    is_ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    sent = token.encode(errors="replace")
    if not (is_ours and cookie and hmac.compare_digest(compute_form_token(cookie).encode(), sent)):
        raise NotAllowed("That form is out of date, or came from another site; load it again.")

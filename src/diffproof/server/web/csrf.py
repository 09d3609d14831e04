"""Protection against cross-site request forgery, and the security headers of every page."""

import hmac

from fastapi import Request

from diffproof.server.services.identity import NotAllowed

FORM_COOKIE = "diffproof_form"
"""A random value that takes the place of the sign-in cookie on forms shown before signing in."""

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
    """Another site can make a browser send the cookie, but cannot read it to compute this token."""
    return hmac.new(cookie.encode(errors="replace"), b"form", "sha256").hexdigest()


def check_form(request: Request, cookie: str | None, token: str) -> None:
    # A site on another port or subdomain can set our cookies, but cannot set this header.
    is_ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    sent = token.encode(errors="replace")
    if not (is_ours and cookie and hmac.compare_digest(compute_form_token(cookie).encode(), sent)):
        raise NotAllowed("That form is out of date, or came from another site; load it again.")

"""The style sheet, the script and the icon. Their URLs hold a hash, so browsers can cache them."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from diffproof.domain.errors import Missing
from diffproof.domain.text import digest
from diffproof.report.html.templating import SCRIPTS, STYLES, join_static_files

router = APIRouter()

# Every page is sent with these headers, which let it load only the files that are served here.
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}

_STATIC = Path(__file__).parent / "static"
_ASSETS = {
    "pages.css": ("text/css", [*STYLES, _STATIC / "pages.css"]),
    "pages.js": ("text/javascript", [*SCRIPTS, _STATIC / "drafts.js", _STATIC / "pages.js"]),
    "icon.svg": ("image/svg+xml", [_STATIC / "icon.svg"]),
}
_CACHE_FOR_EVER = {"Cache-Control": "public, max-age=31536000, immutable"}


@router.get("/static/{name}")
def serve_asset(name: str) -> Response:
    if name not in _ASSETS:
        raise Missing("There is no such file.")
    return Response(
        _read_asset(name), headers=HEADERS | _CACHE_FOR_EVER, media_type=_ASSETS[name][0]
    )


@cache
def get_url(name: str) -> str:
    return f"/static/{name}?v={digest(_read_asset(name))[:10]}"


@cache
def _read_asset(name: str) -> str:
    return join_static_files(_ASSETS[name][1])

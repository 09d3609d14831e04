"""The style sheet, the script and the icon. Their addresses change with their content."""

from functools import cache
from pathlib import Path

from fastapi import APIRouter, Response

from diffproof.domain.errors import Missing
from diffproof.domain.text import digest
from diffproof.report.html.templating import SCRIPTS, STYLES, join_static_files
from diffproof.server.web.csrf import HEADERS

router = APIRouter()

_STATIC = Path(__file__).parent / "static"
_ASSETS = {
    "pages.css": ("text/css", [*STYLES, _STATIC / "pages.css"]),
    "pages.js": ("text/javascript", [*SCRIPTS, _STATIC / "drafts.js", _STATIC / "pages.js"]),
    "icon.svg": ("image/svg+xml", [_STATIC / "icon.svg"]),
}
_FOR_GOOD = {"Cache-Control": "public, max-age=31536000, immutable"}


@router.get("/static/{name}")
def asset(name: str) -> Response:
    if name not in _ASSETS:
        raise Missing("There is no such file.")
    return Response(_content(name), headers=HEADERS | _FOR_GOOD, media_type=_ASSETS[name][0])


@cache
def address_of(name: str) -> str:
    return f"/static/{name}?v={digest(_content(name))[:10]}"


@cache
def _content(name: str) -> str:
    return join_static_files(_ASSETS[name][1])

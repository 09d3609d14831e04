"""Addresses within the server."""

import re
from urllib.parse import urlencode

# A browser takes `//host` and `/\host` for another site, and drops tabs and line breaks first.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,2000}")


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def keep_if_local(address: str | None, default: str) -> str:
    """For one that came with a request, and so may lead anywhere."""
    return address if address and _LOCAL_PATH.fullmatch(address) else default


def get_referrer(referrer: str) -> str:
    """Its path and query, as an address here, or nothing."""
    return keep_if_local(re.sub(r"^https?://[^/]*", "", referrer), "")

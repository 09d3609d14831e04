"""Building links to the server's own pages, and refusing redirects to other sites."""

import re
from urllib.parse import urlencode

# A browser reads `//host` and `/\host` as another site, even with tabs or line breaks in between.
_LOCAL_PATH = re.compile(r"/(?!/)[!-\[\]-~]{0,2000}")


def link(path: str, /, **query: object) -> str:
    """Build an address from a path and those query values that are not empty."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def keep_if_local(address: str | None, default: str) -> str:
    """Return an address that came with a request only if it is a path on this server."""
    return address if address and _LOCAL_PATH.fullmatch(address) else default


def get_referrer(referrer: str) -> str:
    """Return the path and query of a Referer header, or "" if they are not a safe local path."""
    return keep_if_local(re.sub(r"^https?://[^/]*", "", referrer), "")

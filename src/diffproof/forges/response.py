"""Interpreting a forge's HTTP response: rate limits, further pages and errors."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from diffproof.forges.errors import (
    Forbidden,
    ForgeError,
    Malformed,
    NotFound,
    ReadOnly,
    Refused,
    Unauthorised,
    Unavailable,
)
from diffproof.forges.fields import Fields

# GitHub asks for a minute when a secondary limit comes with no header.
_DEFAULT_WAIT_SECONDS = 60.0


@dataclass(frozen=True, repr=False)
class ForgeResponse:
    request: str
    status: int
    headers: Mapping[str, str]
    content: bytes

    @property
    def fields(self) -> Fields:
        return Fields.parse(self.content or b"null", f"The answer to {self.request}")

    @property
    def reason(self) -> str:
        with suppress(Malformed):
            parts = map(self.fields.get, ("message", "error", "errors"))
            return " ".join(str(part) for part in parts if part)
        return ""

    @property
    def wait(self) -> float | None:
        """The seconds to wait if a rate limit rejected the request, and otherwise None."""
        is_exhausted = self._get_limit_header("remaining") == "0"
        if self.status == 403:
            stated = is_exhausted or "retry-after" in self.headers
            is_limited = stated or "rate limit" in self.reason.lower()
        else:
            # GraphQL reports an exhausted limit with status 200.
            in_graphql = self.status == 200 and is_exhausted and "RATE_LIMIT" in self.reason
            is_limited = self.status == 429 or in_graphql
        if not is_limited:
            return None
        after = self.headers.get("retry-after", "")
        with suppress(ValueError, OverflowError):
            if after.isdecimal():
                return max(1.0, float(after))
            if after:
                return max(1.0, parsedate_to_datetime(after).timestamp() - time.time())
            if is_exhausted:
                return max(1.0, int(self._get_limit_header("reset")) - time.time() + 1)
        return _DEFAULT_WAIT_SECONDS

    @property
    def links_to_next_page(self) -> bool:
        return 'rel="next"' in self.headers.get("link", "")

    def is_short(self, seen: int) -> bool:
        """For some lists, Gitea gives only the total, and no link to the next page."""
        total = self.headers.get("x-total-count", "")
        return total.isdecimal() and seen < float(total)

    def _get_limit_header(self, name: str) -> str:
        return self.headers.get(f"x-ratelimit-{name}") or self.headers.get(f"ratelimit-{name}", "")


def build_error(
    response: ForgeResponse, reason: str, is_write: bool, variable: str, remedy: str | None
) -> ForgeError:
    """`remedy` names the right that the request needs, if the forge's client knows it."""
    cause = f"{response.request} answered {response.status}" + (f" ({reason})" if reason else "")
    if response.status >= 500 or response.status == 408:
        return Unavailable(f"{cause}; try again later.")
    if response.status == 401:
        return Unauthorised(f"{cause}; check that {variable} is set and has not expired.", reason)
    if response.status == 403 and is_write:
        remedy = remedy or f"give {variable} the right to write there"
        return ReadOnly(f"{cause}; {remedy}.", reason)
    if response.status == 403:
        remedy = remedy or f"give {variable} the right to read that"
        return Forbidden(f"{cause}; {remedy}.", reason)
    if response.status == 404 and is_write and remedy:  # GitHub also answers 404 for a lack of one.
        return NotFound(f"{cause}; unless that has been deleted, {remedy}.", reason)
    if response.status in (404, 410):
        return NotFound(f"{cause}; check the address, and that {variable} may see it.", reason)
    return Refused(f"{cause}; fix what it names and try again.", reason)

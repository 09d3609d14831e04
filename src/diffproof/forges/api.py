"""The HTTP client for one forge.

It spaces out writes, retries, limits time and size, and follows no redirect to another origin.
"""

import json
import time
import weakref
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import TypeVar
from urllib.parse import urljoin

import httpx2

from diffproof.domain.certificates import (
    describe_certificate_error,
    reporting_bad_certificate_file,
)
from diffproof.domain.secrets import mask_with
from diffproof.domain.text import shorten
from diffproof.forges.errors import ForgeError, RateLimited, ReadOnly, Unavailable
from diffproof.forges.fields import Fields
from diffproof.forges.response import ForgeResponse, build_error

T = TypeVar("T")

TIMEOUT_SECONDS = 30.0
MAX_WAIT_SECONDS = 180.0
MAX_PAGES = 100
_BACKOFF_SECONDS = (2.0, 4.0, 8.0)
MAX_ATTEMPTS_PER_REQUEST = 6
MAX_ANSWER_SIZE = 50_000_000
_sleep = time.sleep  # Tests replace this, to record the pauses.
_tls = cache(httpx2.create_ssl_context)  # Reading the certificates takes 30 ms.
_may_retry = ContextVar("may_retry", default=True)


@contextmanager
def without_retries() -> Iterator[None]:
    """Let this thread's requests fail at once, for a person who is waiting for the answer."""
    previous = _may_retry.set(False)
    try:
        yield
    finally:
        _may_retry.reset(previous)


class Api:
    """Paths are relative to `url`. Error messages refer to the credentials as `variable`.

    `find_remedy` takes a refused request's method, path and reason, and names the missing right.
    """

    def __init__(
        self,
        url: str,
        token: Callable[[], str | None],
        variable: str,
        *,
        write_gap: float = 0,
        page_size: Mapping[str, int] | None = None,
        find_remedy: Callable[[str, str, str], str | None] = lambda *_: None,
    ) -> None:
        self.token = token
        self.before_each_write: Callable[[], None] = lambda: None
        self._url = url
        self._variable = variable
        self._write_gap = write_gap
        self._page_size = page_size or {"per_page": 100}
        self._find_remedy = find_remedy
        self._next_write = 0.0
        with reporting_bad_certificate_file():
            self._client = httpx2.Client(
                timeout=TIMEOUT_SECONDS, headers={"user-agent": "diffproof"}, verify=_tls()
            )
        weakref.finalize(self, self._client.close)

    def token_for_writing(self) -> str:
        if not (token := self.token()):
            raise ReadOnly(f"Writing to {self._url} needs a token; set {self._variable}.")
        return token

    def get(self, path: str, **query: str | int) -> Fields:
        return self._read(path, query).fields

    def get_headers(self, path: str) -> Mapping[str, str]:
        return self._read(path, {}).headers

    def pages(self, path: str, **query: str | int) -> list[Fields]:
        """Fetch all of a list's pages. They are requested by number, never by a Link's URL."""
        items: list[Fields] = []
        for page in range(1, MAX_PAGES + 1):
            response = self._read(path, {**query, **self._page_size, "page": page})
            items += (found := response.fields.each())
            # GitLab drops what the token may not read after it cuts a page, which can empty one.
            if not (response.links_to_next_page or (found and response.is_short(len(items)))):
                return items
        raise build_page_limit_error(path)

    def send(self, method: str, path: str, body: object = None, *, is_write: bool = True) -> Fields:
        """Send a request once. Call this inside `retrying`."""
        return self._request(method, self._build_url(path, {}), body, is_write).fields

    def write(self, method: str, path: str, body: object) -> Fields:
        """Send a write, with retries. It must be one that does no harm if it happens twice."""
        return self.retrying(lambda: self.send(method, path, body))

    def retrying(
        self, attempt: Callable[[], T], read_back: Callable[[], T | None] | None = None
    ) -> T:
        """Repeat an attempt whose outcome is unknown, unless `read_back` finds that it worked."""
        pauses = list(_BACKOFF_SECONDS) if _may_retry.get() else []
        while True:
            try:
                return attempt()
            except Unavailable as error:
                error.is_final = error.is_final or not pauses
                if not error.is_final:
                    # Wait first: a write may take effect after the gateway has timed out.
                    _sleep(pauses.pop(0))
                if read_back and (result := read_back()) is not None:
                    return result
                if error.is_final:
                    raise

    def _read(self, path: str, query: Mapping[str, str | int]) -> ForgeResponse:
        return self.retrying(
            lambda: self._request("GET", self._build_url(path, query), None, False)
        )

    def _build_url(self, path: str, query: Mapping[str, str | int]) -> httpx2.URL:
        # Joining resolves "..", which leads from GitHub Enterprise's REST API to its GraphQL API.
        url = urljoin(f"{self._url}/", path.removeprefix("/"))
        return httpx2.URL(f"{url}?{httpx2.QueryParams(query)}" if query else url)

    def _request(self, method: str, url: httpx2.URL, body: object, is_write: bool) -> ForgeResponse:
        waited = 0.0
        for _ in range(MAX_ATTEMPTS_PER_REQUEST):
            token = self.token_for_writing() if is_write else self.token()
            if is_write and (early := self._next_write - time.monotonic()) > 0:
                _sleep(early)
            if is_write:
                self.before_each_write()
            try:
                response = self._exchange(method, url, body, token)
            finally:
                if is_write:
                    self._next_write = time.monotonic() + self._write_gap
            if (wait := response.wait) is not None:
                if (waited := waited + wait) > MAX_WAIT_SECONDS or not _may_retry.get():
                    break
                _sleep(wait)
            elif 300 <= response.status < 400:
                url = _get_redirect_target(url, response, keeps_method=method == "GET")
            elif response.status < 300:
                return response
            else:
                reason = _mask_and_shorten(response.reason, token)
                remedy = self._find_remedy(method, url.path, reason)
                raise build_error(response, reason, is_write, self._variable, remedy)
        if wait is None:
            raise ForgeError(f"{response.request} keeps redirecting; check the forge's address.")
        remedy = f"try again in {wait:.0f} s" if token else f"set {self._variable} to raise it"
        raise RateLimited(f"{url.host}'s rate limit is reached; {remedy}.")

    def _exchange(
        self, method: str, url: httpx2.URL, body: object, token: str | None
    ) -> ForgeResponse:
        request = f"{method} {url}".partition("?")[0]
        headers = {"accept": "application/json", "content-type": "application/json"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        data = None if body is None else json.dumps(body).encode()
        content = bytearray()
        deadline = time.monotonic() + 2 * TIMEOUT_SECONDS
        try:
            with self._client.stream(method, url, content=data, headers=headers) as stream:
                for chunk in stream.iter_bytes():
                    content += chunk
                    if len(content) > MAX_ANSWER_SIZE or time.monotonic() > deadline:
                        raise httpx2.ReadError("the answer is too large or too slow")
        except httpx2.HTTPError as error:
            if problem := describe_certificate_error(error):
                raise ForgeError(f"{url.host} cannot be reached: {problem}.") from None
            cause = _mask_and_shorten(str(error), token) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in cause:
                raise ForgeError(
                    f"{url.host}'s certificate is not trusted ({cause}); if a private authority "
                    "signed it, set SSL_CERT_FILE to a bundle that includes that authority."
                ) from None
            raise Unavailable(
                f"{request} failed ({cause}); check the address and the network."
            ) from None
        return ForgeResponse(request, stream.status_code, stream.headers, bytes(content))


def build_page_limit_error(what: str) -> ForgeError:
    return ForgeError(
        f"{what} has more than {MAX_PAGES} pages, which is all that diffproof reads; "
        "continue in a new pull request."
    )


def _get_redirect_target(
    url: httpx2.URL, response: ForgeResponse, keeps_method: bool
) -> httpx2.URL:
    """Return the target of a redirect, such as a renamed repository's, if it is safe to follow."""
    target = url.join(response.headers.get("location", ""))
    is_same = (target.scheme, target.netloc, target.userinfo) == (url.scheme, url.netloc, b"")
    if is_same and (keeps_method or response.status in (307, 308)):
        return target
    raise ForgeError(
        f"{response.request} redirects to {target.scheme}://{target.netloc.decode()}, which is not "
        "followed; use the present address of the forge and of the repository."
    )


def _mask_and_shorten(text: str, token: str | None) -> str:
    return shorten(mask_with(text, [token or ""]), 300)

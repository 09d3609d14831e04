"""Reading a forge's address and token from variables. No error repeats a variable's value."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from pydantic import SecretStr

from diffproof.domain.errors import DiffproofError

_ADDRESS = re.compile(
    r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w.~%-]+)*/*", re.ASCII | re.IGNORECASE
)


def read_url(variables: Mapping[str, str], name: str) -> str | None:
    if name not in variables:
        return None
    with suppress(ValueError):
        parts = urlsplit(variables[name])
        if _ADDRESS.fullmatch(variables[name]) and parts.port != 0:
            server = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
            return f"{parts.scheme}://{server}{parts.path.rstrip('/')}"
    raise DiffproofError(
        f"{name} should look like https://git.example.com, with no user, token or query."
    )


def read_token(variables: Mapping[str, str], name: str) -> SecretStr | None:
    if name not in variables:
        return None
    if not re.fullmatch(r"[!-~]+", variables[name]):
        raise DiffproofError(
            f"{name} holds a space or a character that no token has; copy it again."
        )
    return SecretStr(variables[name])

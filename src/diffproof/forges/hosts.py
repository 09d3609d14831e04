"""The forge servers that the operator configured, and the one that an address refers to."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import Host
from diffproof.forges.base import Forge
from diffproof.forges.fields import is_repository_name
from diffproof.forges.registry import FORGES


def read_hosts(variables: Mapping[str, str]) -> tuple[Host, ...]:
    """Return the configured hosts, and public ones such as github.com without credentials."""
    given = {name: value.strip() for name, value in variables.items() if value.strip()}
    configured = [host for provider in FORGES.values() for host in provider.read_hosts(given)]
    public = [host for provider in FORGES.values() for host in provider.read_hosts({})]
    by_url: dict[str, Host] = {}
    for host in (*configured, *public):
        by_url.setdefault(host.url, host)
    return tuple(by_url.values())


class Located(NamedTuple):
    forge: Forge
    kind: Literal["pull_request", "issue", "repository"]
    number: int | None


def locate(url: str, hosts: Iterable[Host]) -> Located:
    """Return the client and the page for an address.

    The address only selects one of the configured hosts. Requests go to that host's own URL.
    """
    server, path = _split_url(url.strip())
    for host in sorted(hosts, key=lambda host: -len(host.url)):
        own_server, prefix = _split_url(host.url)
        if server in (own_server, f"www.{own_server}") and f"{path}/".startswith(f"{prefix}/"):
            break
    else:
        variables = _suggest_variables(path)
        raise DiffproofError(f"{server} is not a configured forge; to use it, set {variables}.")
    provider = FORGES[host.kind]
    match = provider.PAGES.pattern.fullmatch(path.removeprefix(f"{prefix}/"))
    if not match or not is_repository_name(match["name"]):
        raise DiffproofError(
            f"That address on {server} is not a pull request, an issue or a repository; "
            "copy the address of its page."
        )
    forge = provider.connect(host, match["name"])
    if match["pull"]:
        return Located(forge, "pull_request", int(match["pull"]))
    if match["issue"]:
        return Located(forge, "issue", int(match["issue"]))
    return Located(forge, "repository", None)


def join_alternatives(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} or {names[-1]}"


def _suggest_variables(path: str) -> str:
    for provider in FORGES.values():
        if provider.PAGES.typical_part in path:
            return f"{provider.SETTINGS.url_variable} and {provider.SETTINGS.token.variable}"
    variables = [provider.SETTINGS.url_variable for provider in FORGES.values()]
    return f"{join_alternatives(variables)}, whichever it is"


def _split_url(url: str) -> tuple[str, str]:
    """Return the server and the path. No error repeats the address, which may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme in ("http", "https") and parts.hostname:
            is_usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
            return parts.hostname + ("" if is_usual else f":{parts.port}"), parts.path.rstrip("/")
    except ValueError:
        pass
    raise DiffproofError("That is not a web address; give one like https://github.com/o/r/pull/1.")

"""From an address that a person pasted to a repository on a configured host."""

import re
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import ForgeKind, Host
from diffproof.forges.api import Sleep
from diffproof.forges.base import Forge
from diffproof.forges.fields import is_repository_name
from diffproof.forges.gitea.forge import Gitea
from diffproof.forges.github.forge import GitHub
from diffproof.forges.gitlab.forge import GitLab

_FORGES: dict[ForgeKind, Callable[[Host, str, Sleep | None], Forge]] = {
    "github": GitHub,
    "gitlab": GitLab,
    "gitea": Gitea,
}
_PAGE = r"(?P<page>pulls?|merge_requests|issues|work_items)/(?P<number>[1-9][0-9]{0,9})(?:[/.].*)?"
_HUB_PATH = re.compile(rf"(?P<name>[^/]+/[^/]+?)(?:\.git)?(?:/{_PAGE})?")
_GITLAB_PATH = re.compile(rf"(?P<name>(?:(?!/-/).)+?)(?:\.git)?(?:(?:/-)?/{_PAGE})?")
_VARIABLES = {
    "/-/": "DIFFPROOF_GITLAB_URL and GITLAB_TOKEN",
    "/pulls/": "DIFFPROOF_GITEA_URL and GITEA_TOKEN",
    "/pull/": "GITHUB_SERVER_URL and GITHUB_TOKEN",
    "": "GITHUB_SERVER_URL, DIFFPROOF_GITLAB_URL or DIFFPROOF_GITEA_URL, whichever it is",
}


class Located(NamedTuple):
    forge: Forge
    kind: Literal["pull_request", "issue", "repository"]
    number: int | None


def connect(host: Host, repository: str, sleep: Sleep | None = None) -> Forge:
    """Nothing is sent until the forge is asked something."""
    if not is_repository_name(repository) or (host.kind != "gitlab" and repository.count("/") > 1):
        raise DiffproofError("That is not a repository's name; it should look like owner/name.")
    return _FORGES[host.kind](host, repository, sleep)


def locate(url: str, hosts: Iterable[Host], sleep: Sleep | None = None) -> Located:
    """The address only picks a host. Every request is built from what was configured."""
    server, path = _split(url.strip())
    for host in sorted(hosts, key=lambda host: -len(host.url)):
        own_server, prefix = _split(host.url)
        if server in (own_server, f"www.{own_server}") and f"{path}/".startswith(f"{prefix}/"):
            break
    else:
        variables = next(names for sign, names in _VARIABLES.items() if sign in path)
        raise DiffproofError(f"{server} is not a configured forge; to use it, set {variables}.")
    pattern = _GITLAB_PATH if host.kind == "gitlab" else _HUB_PATH
    match = pattern.fullmatch(path.removeprefix(f"{prefix}/"))
    if not match or not is_repository_name(match["name"]):
        raise DiffproofError(
            f"That address on {server} is not a pull request, an issue or a repository; "
            "copy the address of its page."
        )
    forge = connect(host, match["name"], sleep)
    if not match["page"]:
        return Located(forge, "repository", None)
    is_issue = match["page"] in ("issues", "work_items")
    return Located(forge, "issue" if is_issue else "pull_request", int(match["number"]))


def _split(url: str) -> tuple[str, str]:
    """The server and the path. No error repeats the address, which may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.scheme in ("http", "https") and parts.hostname:
            is_usual = parts.port in (None, 443 if parts.scheme == "https" else 80)
            return parts.hostname + ("" if is_usual else f":{parts.port}"), parts.path.rstrip("/")
    except ValueError:
        pass
    raise DiffproofError("That is not a web address; give one like https://github.com/o/r/pull/1.")

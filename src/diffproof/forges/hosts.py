"""The forges that the operator's variables name, each with the credentials meant for it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urlsplit

from pydantic import SecretStr

from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import App, Host

APP_ID = "DIFFPROOF_GITHUB_APP_ID"
APP_KEY = "DIFFPROOF_GITHUB_APP_KEY"

_GITHUB = "https://github.com"
_GITLAB = "https://gitlab.com"
_ADDRESS = re.compile(
    r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w.~%-]+)*/*", re.ASCII | re.IGNORECASE
)


def read_hosts(variables: Mapping[str, str]) -> tuple[Host, ...]:
    """github.com and gitlab.com are always among them, if only without credentials."""
    given = {name: value.strip() for name, value in variables.items() if value.strip()}
    server, api = _url(given, "GITHUB_SERVER_URL"), _url(given, "GITHUB_API_URL")
    gitea = _url(given, "DIFFPROOF_GITEA_URL")
    gitlab = _url(given, "DIFFPROOF_GITLAB_URL")
    if not gitlab and "GITLAB_CI" in given:
        gitlab = _url(given, "CI_SERVER_URL")

    hosts = [_gitlab(gitlab or _GITLAB, _token(given, "GITLAB_TOKEN"))]
    # Gitea Actions fills GitHub's variables with its own address and token.
    in_gitea = "GITEA_ACTIONS" in given or (api or "").endswith("/api/v1")
    if in_gitea or (server and server == gitea):
        own = _token(given, "GITEA_TOKEN") if gitea in (None, server) else None
        if server:
            hosts.append(_gitea(server, own or _token(given, "GITHUB_TOKEN")))
    else:
        credentials = _app(given) or _token(given, "GITHUB_TOKEN") or _token(given, "GH_TOKEN")
        hosts.append(_github(server or _server_of(api), api, credentials))
    if gitea:
        hosts.append(_gitea(gitea, _token(given, "GITEA_TOKEN")))

    by_url: dict[str, Host] = {}
    for host in (*hosts, _github(_GITHUB, None, None), _gitlab(_GITLAB, None)):
        by_url.setdefault(host.url, host)
    return tuple(by_url.values())


def _github(url: str, api: str | None, credentials: SecretStr | App | None) -> Host:
    if not api:
        is_cloud = url == _GITHUB or url.endswith(".ghe.com")
        api = url.replace("://", "://api.") if is_cloud else f"{url}/api/v3"
    return Host(kind="github", url=url, api_url=api, credentials=credentials)


def _gitlab(url: str, token: SecretStr | None) -> Host:
    return Host(kind="gitlab", url=url, api_url=f"{url}/api/v4", credentials=token)


def _gitea(url: str, token: SecretStr | None) -> Host:
    return Host(kind="gitea", url=url, api_url=f"{url}/api/v1", credentials=token)


def _server_of(api: str | None) -> str:
    """With only the API named, git must not take an enterprise's token to github.com."""
    if api is None:
        return _GITHUB
    if api == "https://api.github.com" or api.endswith(".ghe.com"):
        return api.replace("://api.", "://")
    return api.removesuffix("/api/v3")


def _url(given: Mapping[str, str], name: str) -> str | None:
    if name not in given:
        return None
    with suppress(ValueError):
        parts = urlsplit(given[name])
        if _ADDRESS.fullmatch(given[name]) and parts.port != 0:
            server = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
            return f"{parts.scheme}://{server}{parts.path.rstrip('/')}"
    raise DiffproofError(
        f"{name} should look like https://git.example.com, with no user, token or query."
    )


def _token(given: Mapping[str, str], name: str) -> SecretStr | None:
    if name not in given:
        return None
    if not re.fullmatch(r"[!-~]+", given[name]):
        raise DiffproofError(
            f"{name} holds a space or a character that no token has; copy it again."
        )
    return SecretStr(given[name])


def _app(given: Mapping[str, str]) -> App | None:
    if APP_ID not in given and APP_KEY not in given:
        return None
    if APP_ID not in given or APP_KEY not in given:
        raise DiffproofError(
            f"A GitHub App needs both {APP_ID} and {APP_KEY}; set both or neither."
        )
    # Many secret stores hold only one line.
    return App(id=given[APP_ID], private_key=SecretStr(given[APP_KEY].replace("\\n", "\n")))

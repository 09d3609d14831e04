"""Gitea's settings, addresses, webhooks and CI."""

from collections.abc import Mapping

from pydantic import SecretStr

from diffproof.domain.forge import Host
from diffproof.forges.actions import detect_actions_job, is_gitea_actions
from diffproof.forges.base import Forge
from diffproof.forges.gitea import events
from diffproof.forges.gitea.forge import Gitea
from diffproof.forges.github_like import PAGE_PATTERN, sign_with_hmac
from diffproof.forges.provider import Credential, ForgeSettings, PagePaths, WebhookFormat
from diffproof.forges.variables import read_token, read_url

SETTINGS = ForgeSettings(
    title="Gitea",
    url_variable="DIFFPROOF_GITEA_URL",
    example_url="https://git.example.com",
    token=Credential(
        "gitea_token",
        "GITEA_TOKEN",
        "Gitea token",
        "It writes repositories and issues, and reads its user.",
    ),
)
PAGES = PagePaths(PAGE_PATTERN, typical_part="/pulls/")
WEBHOOK = WebhookFormat(
    signature_header="X-Gitea-Signature",
    event_header="X-Gitea-Event",
    delivery_header="X-Gitea-Delivery",
    sign=sign_with_hmac,
    repository_key="full_name",
)
read_event = events.read
detect_ci_job = detect_actions_job


def connect(host: Host, repository: str) -> Forge:
    return Gitea(host, repository)


def read_hosts(variables: Mapping[str, str]) -> list[Host]:
    hosts = []
    url = read_url(variables, SETTINGS.url_variable)
    if is_gitea_actions(variables) and (server := read_url(variables, "GITHUB_SERVER_URL")):
        # GITEA_TOKEN belongs to the configured server, which may not be the one that runs the job.
        token = read_token(variables, SETTINGS.token.variable) if url in (None, server) else None
        hosts.append(_build_host(server, token or read_token(variables, "GITHUB_TOKEN")))
    if url:
        hosts.append(_build_host(url, read_token(variables, SETTINGS.token.variable)))
    return hosts


def _build_host(url: str, token: SecretStr | None) -> Host:
    return Host(kind="gitea", url=url, api_url=f"{url}/api/v1", credentials=token)

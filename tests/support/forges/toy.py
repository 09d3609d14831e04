"""The smallest forge provider. It has its own names for everything, and reuses Gitea's client."""

import re

from diffproof.domain.forge import Host, PullChanged
from diffproof.forges.gitea.forge import Gitea
from diffproof.forges.github_like import sign_with_hmac
from diffproof.forges.provider import CiJob, Credential, ForgeSettings, PagePaths, WebhookFormat
from diffproof.forges.variables import read_token, read_url

SETTINGS = ForgeSettings(
    title="Toy",
    url_variable="TOY_URL",
    example_url="https://toy.example.com",
    token=Credential("toy_token", "TOY_TOKEN", "Toy token"),
)
PAGES = PagePaths(
    re.compile(r"(?P<name>[^/]+/[^/]+)(?:/changes/(?P<pull>[0-9]+)|/bugs/(?P<issue>[0-9]+))?"),
    typical_part="/changes/",
)
WEBHOOK = WebhookFormat("X-Toy-Signature", "X-Toy-Event", "X-Toy-Id", sign_with_hmac, "project")


def read_hosts(variables):
    if not (url := read_url(variables, "TOY_URL")):
        return []
    token = read_token(variables, "TOY_TOKEN")
    return [Host(kind="toy", url=url, api_url=f"{url}/api", credentials=token)]


def connect(host, repository):
    return Gitea(host, repository)


def read_event(name, event):
    if name != "push":
        return None
    return PullChanged(
        repository=event.repository("project"),
        number=event.number("change"),
        action="pushed",
        head_commit=event.commit("head"),
        is_draft=False,
    )


def detect_ci_job(variables):
    if "TOY_CHANGE" not in variables:
        return None
    return CiJob(variables["TOY_PROJECT_URL"], pull_number=int(variables["TOY_CHANGE"]))

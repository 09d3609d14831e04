"""A new forge is one provider and one entry in `FORGES`."""

import json

import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.forges.errors import BadSignature
from diffproof.forges.events import find_repository_names, read_ci_event, read_event, verify
from diffproof.forges.hosts import locate, read_hosts
from diffproof.forges.registry import FORGES
from tests.support.forges import toy

URL = "https://toy.example.com"
VARIABLES = {"TOY_URL": URL, "TOY_TOKEN": "t"}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(FORGES, "toy", toy)


def test_its_addresses_are_located_with_its_token():
    forge, *page = locate(f"{URL}/o/r/changes/7", read_hosts(VARIABLES))
    assert (forge.repository, *page) == ("o/r", "pull_request", 7)
    assert forge.host.credentials.get_secret_value() == "t"
    with pytest.raises(DiffproofError, match="set TOY_URL and TOY_TOKEN"):
        locate(f"{URL}/o/r/changes/7", read_hosts({}))


def test_its_webhooks_are_verified_and_read():
    body = json.dumps({"project": "O/r", "change": 7, "head": "a" * 40}).encode()
    headers = {"X-Toy-Signature": toy.WEBHOOK.sign("secret", body), "X-Toy-Event": "push"}
    assert find_repository_names("toy", body) == {"o/r"}
    assert read_event("toy", verify("toy", headers, body, "secret").event_name, body).number == 7
    with pytest.raises(BadSignature, match="X-Toy-Signature"):
        verify("toy", headers, body, "another")


def test_its_ci_jobs_are_detected():
    forge, event = read_ci_event(VARIABLES | {"TOY_PROJECT_URL": f"{URL}/o/r", "TOY_CHANGE": "7"})
    assert (forge.host.kind, event.number) == ("toy", 7)
    with pytest.raises(DiffproofError, match="no GitHub, GitLab, Gitea or Toy job"):
        read_ci_event(VARIABLES)

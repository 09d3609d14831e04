"""The forge servers that the operator's variables name, each with its own credentials."""

from collections.abc import Mapping

from diffproof.domain.forge import Host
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

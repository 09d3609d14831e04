"""Testing an organisation's models, forges and repositories, and telling whether they work.

A result is stored with a fingerprint of what was tested, and counts only while the settings have
that fingerprint. So no change, by an admin or by the operator, can leave an old result standing.
"""

import hmac
import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pydantic import SecretStr

from diffproof.domain.errors import DiffproofError, list_causes
from diffproof.domain.forge import App, Host
from diffproof.domain.secrets import mask
from diffproof.domain.settings import Diagnosis
from diffproof.forges.errors import Unauthorised
from diffproof.forges.registry import FORGES
from diffproof.server.org_context import OrgContext
from diffproof.server.services import probes
from diffproof.server.wording import name_pages
from diffproof.store.connection_tests import ConnectionResult
from diffproof.store.org_records import Registered

Probe = Callable[[], str]


class NotWorking(DiffproofError):
    """Something was not saved, because it failed its test."""


@dataclass(frozen=True)
class Connection:
    name: str
    """`model`, a forge's kind, or a repository's address."""
    fingerprint: str
    probes: Mapping[str, Probe]
    """The keys say what each probe tests, as the subject of a sentence."""


def describe_settings(org: OrgContext) -> list[Connection]:
    return [describe_models(org), *describe_forges(org)]


def describe_models(org: OrgContext) -> Connection:
    try:
        settings = org.build_settings()
    except DiffproofError as error:
        return _describe_unusable(org, "model", "The model", error)
    main = (settings.model or "", settings.effort)
    without_roles = settings.copy_with(models={}, efforts={})
    by_subject: dict[str, Probe] = {
        "The model": partial(probes.probe_model, without_roles, org.store, "doctor"),
        **{
            f"The model for {role}": partial(probes.probe_model, settings, org.store, role)
            for pair, role in settings.roles_by_model_and_effort.items()
            if pair != main
        },
        "“Models by role”": partial(probes.probe_role_names, settings.models),
    }
    fingerprint = _compute_fingerprint(org, settings.routing, settings.model_secrets)
    return Connection("model", fingerprint, by_subject)


def describe_forges(org: OrgContext) -> list[Connection]:
    """Describe each forge for which the organisation has credentials."""
    try:
        hosts = org.hosts
    except DiffproofError as error:
        return [_describe_unusable(org, "forges", "The forges", error)]
    return [
        Connection(
            host.kind,
            _compute_fingerprint(org, _list_parts(host)),
            {f"The {FORGES[host.kind].SETTINGS.title} token": partial(probes.probe_token, host)},
        )
        for host in hosts
        if host.credentials
    ]


def describe_repositories(org: OrgContext, registered: Iterable[Registered]) -> list[Connection]:
    return [describe_repository(org, each.kind, each.url) for each in registered]


def describe_repository(org: OrgContext, kind: str, url: str) -> Connection:
    hosts: Sequence[Host] = ()
    with suppress(DiffproofError):
        hosts = org.hosts
    parts = [_list_parts(host) for host in hosts if host.kind == kind]
    return Connection(
        url,
        _compute_fingerprint(org, parts, org.custom_topology),
        {"The repository": partial(probes.probe_repository, org, kind, url)},
    )


def _describe_unusable(
    org: OrgContext, name: str, subject: str, error: DiffproofError
) -> Connection:
    """Describe settings that cannot be used, as after the operator has narrowed the allow list."""

    def fail() -> str:
        raise error

    return Connection(name, _compute_fingerprint(org, str(error)), {subject: fail})


def _list_parts(host: Host) -> list[str]:
    given = host.credentials
    secret: SecretStr | None = given.private_key if isinstance(given, App) else given
    app_id = given.id if isinstance(given, App) else ""
    return [host.url, host.api_url, app_id, secret.get_secret_value() if secret else ""]


def _compute_fingerprint(org: OrgContext, *parts: object) -> str:
    """The hash is keyed, so that a copy of the database does not help to guess a credential."""
    vault = org.server.vault
    key = vault.derive_key("fingerprints") if vault.keys else ""
    return hmac.new(key.encode(), json.dumps(parts, sort_keys=True).encode(), "sha256").hexdigest()


def read_results(org: OrgContext, connections: Iterable[Connection]) -> dict[str, Diagnosis]:
    """Return each one's last result. It is `absent` unless it is for the settings now in force."""
    stored, results = org.connection_results.read(), {}
    for each in connections:
        last = stored.get(each.name)
        if last and last.fingerprint == each.fingerprint:
            results[each.name] = _drop_fingerprint(last)
        else:
            results[each.name] = Diagnosis(name=each.name, status="absent", detail="not tested")
    return results


def run_and_record(org: OrgContext, connections: Sequence[Connection]) -> list[Diagnosis]:
    """Test what is already stored."""
    org.connection_results.record(results := run_tests(connections))
    return list(map(_drop_fingerprint, results))


def retest_if_unauthorised(org: OrgContext, url: str, failure: Exception) -> None:
    """If a forge refused the token, test it and the repository again, so that neither stays ticked.

    The settings are read anew, because an admin may have replaced the token meanwhile.
    """
    if not any(isinstance(each, Unauthorised) for each in list_causes(failure)):
        return
    org = OrgContext(org.server, org.name)
    if found := org.repositories.find(url):
        forge = [each for each in describe_forges(org) if each.name == found.kind]
        run_and_record(org, [*forge, *describe_repositories(org, [found])])


def _drop_fingerprint(result: ConnectionResult) -> Diagnosis:
    return Diagnosis(name=result.name, status=result.status, detail=result.detail)


def require_working(connections: Sequence[Connection]) -> list[ConnectionResult]:
    """Test what is about to be stored, and raise if any of it fails."""
    results = run_tests(connections)
    if failures := [each.detail for each in results if each.status == "failed"]:
        raise NotWorking(" ".join(["Nothing was saved.", *failures]))
    return results


def run_tests(connections: Sequence[Connection]) -> list[ConnectionResult]:
    """Run all the probes at once, within one time limit."""
    started = [
        {subject: _start(probe) for subject, probe in each.probes.items()} for each in connections
    ]
    wait([future for each in started for future in each.values()], probes.MAX_TEST_SECONDS)
    return [_sum_up(*pair) for pair in zip(connections, started, strict=True)]


def _start(probe: Probe) -> Future[str]:
    """A probe that is late is left to end by its own timeouts, and cannot delay a shutdown."""
    future: Future[str] = Future()

    def run() -> None:
        try:
            future.set_result(probe())
        except Exception as error:  # noqa: BLE001 - `result` raises it in the request's thread.
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _sum_up(connection: Connection, futures: Mapping[str, Future[str]]) -> ConnectionResult:
    found, warnings, failures = [], [], []
    for subject, future in futures.items():
        try:
            found.append(future.result(timeout=0))
        except TimeoutError:
            failures.append(f"{subject} got no answer in {probes.MAX_TEST_SECONDS} s.")
        except probes.OnlyReadable as error:
            warnings.append(str(error))
        except DiffproofError as error:
            end = "" if str(error).endswith((".", "?")) else "."
            failures.append(f"{subject} failed its test: {error}{end}")
    return ConnectionResult(
        name=connection.name,
        fingerprint=connection.fingerprint,
        status="failed" if failures else "warning" if warnings else "ok",
        detail=name_pages(mask(" ".join(failures or warnings) or ". ".join(filter(None, found)))),
    )

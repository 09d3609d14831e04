"""Periodic upkeep that every worker does. It is safe for two workers to do it at once."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta

from diffproof.app.session import prune
from diffproof.server.context import ServerContext
from diffproof.server.org_context import OrgContext
from diffproof.server.services.enqueue import enqueue_for_pull
from diffproof.store import retention
from diffproof.store.org_records import DEFAULT_ORGANISATION

_SWEEP_SECONDS = 10
_HOUR = 3600


@dataclass
class Maintenance:
    server: ServerContext
    _last_run: dict[str, float] = field(default_factory=dict)
    _expired: set[str] = field(default_factory=set)

    def reclaim_expired_leases(self) -> None:
        """Reclaim leases that were expired at two checks in a row.

        A database outage expires every lease, so living workers need a chance to renew theirs.
        """
        before, self._expired = self._expired, self.server.queue.find_expired_leases()
        if tokens := before & self._expired:
            self.server.queue.reclaim(tokens)
            self.server.wake()

    def run_due_tasks(self) -> None:
        self._run_every(_SWEEP_SECONDS, self._sweep)
        self._run_every(_HOUR, self._expire)
        self._run_every(_HOUR, self._enqueue_reaction_checks)

    def _run_every(self, seconds: float, task: Callable[[], None]) -> None:
        if time.monotonic() >= self._last_run.get(task.__name__, -seconds) + seconds:
            self._last_run[task.__name__] = time.monotonic()
            task()

    def _list_local_organisations(self) -> list[OrgContext]:
        """List the organisations that have a state folder on this machine."""
        others = (folder.name for folder in self.server.home.path.glob("organisations/*"))
        return [OrgContext(self.server, name) for name in (DEFAULT_ORGANISATION, *others)]

    def _sweep(self) -> None:
        for org in self._list_local_organisations():
            org.store.home.sweep()

    def _expire(self) -> None:
        settings = self.server.settings
        retention.expire(self.server.engine, timedelta(days=settings.keep_sessions_days))
        for org in self._list_local_organisations():
            prune(org.store, settings)

    def _enqueue_reaction_checks(self) -> None:
        """Poll for thumbs on findings, because only GitLab sends a webhook for them."""
        hour = int(time.time() // _HOUR)
        for name, line, job in retention.find_pulls_under_discussion(self.server.engine):
            org = OrgContext(self.server, name)
            enqueue_for_pull(org, job.copy_with(kind="thumbs"), once=[("thumbs", line, hour)])

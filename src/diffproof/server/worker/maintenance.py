"""What every worker sees to between sessions. Two doing it at once does no harm."""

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
    _last: dict[str, float] = field(default_factory=dict)
    _lapsed: set[str] = field(default_factory=set)

    def take_back(self) -> None:
        """At the second look: an outage lapses every lease, and the living then renew theirs."""
        before, self._lapsed = self._lapsed, self.server.queue.lapsed()
        if tokens := before & self._lapsed:
            self.server.queue.reap(tokens)
            self.server.wake()

    def do_what_is_due(self) -> None:
        self._every(_SWEEP_SECONDS, self._sweep)
        self._every(_HOUR, self._expire)
        self._every(_HOUR, self._ask_for_thumbs)

    def _every(self, seconds: float, chore: Callable[[], None]) -> None:
        if time.monotonic() >= self._last.get(chore.__name__, -seconds) + seconds:
            self._last[chore.__name__] = time.monotonic()
            chore()

    def _teams_here(self) -> list[OrgContext]:
        others = (folder.name for folder in self.server.home.path.glob("organisations/*"))
        return [OrgContext(self.server, name) for name in (DEFAULT_ORGANISATION, *others)]

    def _sweep(self) -> None:
        for org in self._teams_here():
            org.store.home.sweep()

    def _expire(self) -> None:
        settings = self.server.settings
        retention.expire(self.server.engine, timedelta(days=settings.keep_sessions_days))
        for org in self._teams_here():
            prune(org.store, settings)

    def _ask_for_thumbs(self) -> None:
        """Only GitLab has a webhook for them."""
        hour = int(time.time() // _HOUR)
        for name, line, job in retention.find_pulls_under_discussion(self.server.engine):
            enqueue_for_pull(
                OrgContext(self.server, name),
                job.copy_with(kind="thumbs"),
                once=[("thumbs", line, hour)],
            )

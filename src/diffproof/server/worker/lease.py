"""A running session in a worker: its buffered events and spending, and its signal to stop."""

import dataclasses
import re
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from diffproof.domain.errors import Stopped
from diffproof.domain.events import Event, FindingsUpdated, ModelCalled
from diffproof.report.json_output import summarise_early_results
from diffproof.server.context import ServerContext
from diffproof.store.columns import now
from diffproof.store.events import Spending
from diffproof.store.job_records import Lease

StopReason = Literal["cancelled", "lost", "handed back"]
_OMITTED_FIELDS = ("prompt", "answer", "results", "memory")


@dataclass
class ActiveLease:
    server: ServerContext
    lease: Lease
    stop: threading.Event = field(default_factory=threading.Event)
    why: StopReason | None = None
    may_spend: bool = False
    """Whether some of the month's allowance was left when the session began."""
    _events: list[tuple[str, Mapping[str, object], datetime]] = field(default_factory=list)
    _tokens: int = 0
    _dollars: float = 0
    _lock: threading.Lock = field(default_factory=threading.Lock)
    _flushing: threading.Lock = field(default_factory=threading.Lock)

    def listen(self, event: Event) -> None:
        name = re.sub(r"(?<=.)(?=[A-Z])", "-", type(event).__name__).lower()
        data = {
            f.name: getattr(event, f.name)
            for f in dataclasses.fields(event)
            if f.name not in _OMITTED_FIELDS
        }
        if isinstance(event, FindingsUpdated):
            data |= summarise_early_results(event.results)
        with self._lock:
            if isinstance(event, ModelCalled):
                data["failed"] = event.answer is None
                self._tokens += event.input_tokens + event.output_tokens
                self._dollars += event.cost_usd
            self._events.append((name, data, now()))

    def flush(self) -> None:
        """Write the buffered spending and events. After a failure they stay in the buffer."""
        with self._flushing:
            with self._lock:
                events, tokens, dollars = list(self._events), self._tokens, self._dollars
            if tokens:
                Spending(self.server.engine, self.lease.organisation).add(
                    self.lease.line, tokens, dollars
                )
                with self._lock:
                    self._tokens, self._dollars = self._tokens - tokens, self._dollars - dollars
            if events:
                self.server.queue.add_events(self.lease, events)
                with self._lock:
                    del self._events[: len(events)]

    def end(self, why: StopReason) -> None:
        self.why = self.why if self.why in ("cancelled", "lost") else why
        self.stop.set()

    def check_still_held(self) -> None:
        """Stop if another worker has the session now. Call this before each write to a forge."""
        if not self.server.queue.renew([self.lease.token]):
            self.end("lost")
            raise Stopped

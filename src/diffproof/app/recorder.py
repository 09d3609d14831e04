"""Recording a session's timeline as it runs, for the session's page and the dashboard."""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Literal

from diffproof.domain import events
from diffproof.domain.early_results import EarlyResults
from diffproof.domain.session_details import PipelineNode, Span, Timeline
from diffproof.domain.vocabulary import Measure
from diffproof.store.store import Store

_SECONDS_BETWEEN_WRITES = 0.5

Key = tuple[Literal["stage", "run"], str, str]


class Recorder:
    """An event listener that passes each event on. It keeps its spans in memory until `writing`."""

    def __init__(self, listen: events.Listener) -> None:
        self._listen = listen
        self._began_at, self._began = datetime.now(UTC), time.monotonic()
        self._spans: list[Span] = []
        self._open: dict[Key, deque[int]] = defaultdict(deque)
        self._unwritten: set[int] = set()
        self._results: EarlyResults | None = None
        self._timeline = Timeline(began_at=self._began_at, stations=())
        self._amounts: dict[tuple[Measure, str], float] = defaultdict(float)
        self._lock = threading.Lock()

    def __call__(self, event: events.Event) -> None:
        with self._lock:
            self._record(event)
        self._listen(event)

    @contextmanager
    def writing(
        self, store: Store, session_id: str, nodes: tuple[PipelineNode, ...]
    ) -> Iterator[None]:
        """Write spans and findings to the store from a thread, so that the review never waits."""
        self._timeline = self._timeline.copy_with(stations=nodes)
        store.timelines.begin(session_id, self._timeline)
        is_over = threading.Event()

        def write_periodically() -> None:
            self._write(store, session_id)
            while not is_over.wait(_SECONDS_BETWEEN_WRITES):
                self._write(store, session_id)

        (writer := threading.Thread(target=write_periodically, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            writer.join()
            with self._lock:
                for key, numbers in self._open.items():
                    while numbers:
                        self._end(key, outcome="stopped")
            self._write(store, session_id)
            store.daily_stats.add_if_possible(self._amounts)

    def _record(self, event: events.Event) -> None:
        match event:
            case events.StageStarted():
                self._start(("stage", event.stage, ""))
            case events.StageProgressed():
                for number in self._open["stage", event.stage, ""]:
                    self._change(number, detail=f"{event.done} of {event.total}")
            case events.StageFinished():
                self._end(("stage", event.stage, ""), outcome="done", detail=event.detail)
                self._amounts[Measure.STAGE_RUNS, event.stage] += 1
                self._amounts[Measure.STAGE_MS, event.stage] += event.milliseconds
            case events.RunStarted():
                self._start(("run", event.role, event.unit))
            case events.RunFinished():
                outcome = "failed" if event.failed else "done"
                self._end(("run", event.role, event.unit), outcome=outcome)
            case events.FindingsUpdated():
                self._results = event.results
            case events.ModelCalled():
                self._amounts[Measure.SPENT, "tokens"] += event.input_tokens + event.output_tokens
                self._amounts[Measure.SPENT, "dollars"] += event.cost_usd

    def _start(self, key: Key) -> None:
        (kind, name, unit), number = key, len(self._spans)
        self._spans.append(Span(number=number, kind=kind, name=name, unit=unit, start_ms=self._now))
        self._open[key].append(number)
        self._unwritten.add(number)

    def _end(self, key: Key, **changes: object) -> None:
        if self._open[key]:
            self._change(self._open[key].popleft(), end_ms=self._now, **changes)

    def _change(self, number: int, **changes: object) -> None:
        self._spans[number] = self._spans[number].copy_with(**changes)
        self._unwritten.add(number)

    def _write(self, store: Store, session_id: str) -> None:
        with self._lock:
            numbers, self._unwritten = self._unwritten, set()
            changed = [self._spans[number] for number in sorted(numbers)]
        if changed and not store.timelines.write(session_id, changed):
            with self._lock:
                self._unwritten |= numbers
        if self._results is not self._timeline.early_results:
            timeline = self._timeline.copy_with(early_results=self._results)
            if store.timelines.replace(session_id, timeline):
                self._timeline = timeline

    @property
    def _now(self) -> int:
        return round((time.monotonic() - self._began) * 1000)

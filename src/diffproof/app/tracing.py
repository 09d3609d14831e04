"""Turning a session's events into OpenTelemetry spans, if the usual OTLP variables are set."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from diffproof.domain import events
from diffproof.domain.events import Event, Listener

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")
_TIMEOUTS = ("OTEL_EXPORTER_OTLP_TIMEOUT", "OTEL_EXPORTER_OTLP_TRACES_TIMEOUT")
_EXPORT_SECONDS = 3
_STAGE_BY_ROLE = {"prover": "prove", "verifier": "verify", "fixer": "fix"}


@contextmanager
def trace_session(listen: Listener, session_id: str, *, with_content: bool) -> Iterator[Listener]:
    """Yield a listener that passes each event on to `listen` and records it as a span."""
    switched_off = os.getenv("OTEL_SDK_DISABLED", "").lower() == "true"
    has_exporter = any(map(os.getenv, _ENDPOINTS)) and os.getenv("OTEL_TRACES_EXPORTER") != "none"
    if switched_off or not has_exporter:
        yield listen
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    # This is not made the global provider, or libraries could add spans that contain code.
    service = {"service.name": os.getenv("OTEL_SERVICE_NAME") or "diffproof"}
    provider = TracerProvider(resource=Resource.create(service), shutdown_on_exit=False)
    timeout = None if any(map(os.getenv, _TIMEOUTS)) else _EXPORT_SECONDS
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=timeout)))
    spans = _SpanRecorder(provider.get_tracer("diffproof"), session_id, with_content)

    def listen_and_record(event: Event) -> None:
        listen(event)
        spans.record(event)

    try:
        yield listen_and_record
    finally:
        spans.close()
        provider.shutdown()


class _SpanRecorder:
    def __init__(self, tracer: "Tracer", session_id: str, with_content: bool) -> None:
        self._tracer, self._with_content = tracer, with_content
        self._session = {"session.id": session_id, "langfuse.session.id": session_id}
        self._root = tracer.start_span("review", attributes=self._session)
        self._open: dict[str, Span] = {}

    def record(self, event: Event) -> None:
        match event:
            case events.StageStarted(stage=name):
                self._open[name] = self._start(name, self._root, {"diffproof.stage": name})
            case events.UnitStarted(unit=name):
                parent = self._open.get("specialists", self._root)
                self._open[name] = self._start(name, parent, {"diffproof.unit": name})
            case events.StageFinished(stage=name) | events.UnitFinished(unit=name):
                self._open.pop(name).end()
            case events.ModelCalled():
                self._record_call(event)

    def close(self) -> None:
        for span in (*self._open.values(), self._root):
            span.end()

    def _record_call(self, call: events.ModelCalled) -> None:
        from opentelemetry.trace import StatusCode

        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": call.model,
            "gen_ai.usage.input_tokens": call.input_tokens,
            "gen_ai.usage.output_tokens": call.output_tokens,
            "langfuse.observation.type": "generation",
            "diffproof.role": call.role,
            "diffproof.unit": call.unit,
            "diffproof.replayed": call.replayed,
        }
        if self._with_content:
            attributes["langfuse.observation.input"] = call.prompt
            attributes["langfuse.observation.output"] = call.answer or ""
        stage = _STAGE_BY_ROLE.get(call.role, call.role)
        parent = self._open.get(call.unit.partition(".")[0]) or self._open.get(stage) or self._root
        started = time.time_ns() - call.milliseconds * 1_000_000
        span = self._start(f"chat {call.role}", parent, attributes, started)
        if call.answer is None:
            span.set_status(StatusCode.ERROR)
        span.end()

    def _start(
        self, name: str, parent: "Span", attributes: dict[str, Any], at: int | None = None
    ) -> "Span":
        from opentelemetry.trace import set_span_in_context

        context = set_span_in_context(parent)
        return self._tracer.start_span(
            name, context, attributes=attributes | self._session, start_time=at
        )

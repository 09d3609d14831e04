import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.samples import FLAWED_LINE, cart_claim


@pytest.fixture
def spans(monkeypatch):
    """What a local OTLP collector has received."""
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                received.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{http.server_port}")
        yield received
        http.shutdown()


def test_a_span_for_each_stage_unit_and_call(cart, model, review, spans):
    model.says(correctness=[cart_claim()])
    result = review()
    names = {span.span_id: span.name for span in spans}
    parents = {span.name: names.get(span.parent_span_id) for span in spans}
    assert (parents["verify"], parents[parents["chat correctness"]]) == ("review", "specialists")
    assert sum(name.startswith("chat ") for name in parents) == len(model.calls)
    for span in spans:
        attributes = {each.key: each.value.string_value for each in span.attributes}
        assert attributes["langfuse.session.id"] == result["id"]
    assert FLAWED_LINE not in str(spans)


def test_code_is_sent_only_when_asked(cart, model, review, spans, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_TRACE_CONTENT", "true")
    review()
    assert FLAWED_LINE in str(spans)

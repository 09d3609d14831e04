"""The HTTP server in front of each test forge. It records requests and injects faults."""

import json
import re
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    target: str
    headers: dict
    data: bytes

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query))

    @property
    def json(self):
        return json.loads(self.data) if self.data else None


@dataclass
class Response(Exception):
    """Returned or raised. A body that is not bytes is sent as JSON. Status 0 hangs up."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


@dataclass
class _Fault:
    pattern: str
    response: Response
    after: bool
    times: int


class Front:
    def __init__(self, handle=lambda request: Response(200, {}), *, keeps_alive=False):
        """With `keeps_alive`, connections stay open as a real forge's do, even after it stops."""
        self.handle = handle
        self.requests = []
        self.faults = []
        self._http = _Http(("127.0.0.1", 0), _KeepAliveHandler if keeps_alive else _Handler)
        self._http.front = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def fail(self, pattern, status=502, *, after=False, times=1, headers=None, body=b"<h1>No</h1>"):
        """Fail what matches "METHOD /path". With `after`, the request takes effect first."""
        self.faults.append(_Fault(pattern, Response(status, body, headers or {}), after, times))

    def sent(self, pattern):
        return [each for each in self.requests if re.search(pattern, f"{each.method} {each.path}")]

    def answer(self, request):
        self.requests.append(request)
        line = f"{request.method} {request.path}"
        fault = next((f for f in self.faults if f.times and re.search(f.pattern, line)), None)
        if fault:
            fault.times -= 1
            if not fault.after:
                return fault.response
        try:
            response = self.handle(request)
        except Response as raised:
            response = raised
        return fault.response if fault else response


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        # A worker that is killed resets the connections that it kept open.
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.front.answer(Request(self.command, self.path, headers, self._body()))
        if not response.status:
            self.close_connection = True
            return
        data, headers = response.body, response.headers
        if not isinstance(data, bytes):
            data, headers = (
                json.dumps(data).encode(),
                headers | {"content-type": "application/json"},
            )
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in (headers | {"content-length": len(data)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        data = b""
        while size := int(self.rfile.readline(), 16):
            data += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return data


class _KeepAliveHandler(_Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

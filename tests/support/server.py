"""A scripted model on loopback, which speaks OpenAI's two wire formats and Anthropic's."""

import json
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass
class Error:
    status: int
    message: str = "no"
    headers: dict = field(default_factory=dict)


@dataclass
class Reply:
    """An answer exactly as sent. With `as_text`, it is never a tool call."""

    text: str
    as_text: bool = False
    cut: bool = False
    prompt_tokens: int | None = None
    then: list = field(default_factory=list)
    """Further tool calls in the same reply, as names and arguments."""
    preamble: str | None = None
    """Text that comes with the tool calls."""
    pause: Callable = lambda: None
    """Called after the first event of a streamed reply."""


@dataclass
class Call:
    path: str
    headers: dict
    body: dict
    cached: object = None
    """What the server's prompt cache made of it, if the server has one."""

    @property
    def text(self):
        parts = [self.body.get(key) for key in ("system", "instructions", "messages", "input")]
        return "\n".join(_texts(parts))

    @property
    def role(self):
        if "\n# Candidates\n" in self.text:
            return "discourse" if "Give your notes." in self.text else "verifier"
        assignment = re.search(r"^# Your (?:assignment|task): (\S+)", self.text, re.MULTILINE)
        return assignment[1] if assignment else "doctor"

    @property
    def paths(self):
        return [json.loads(p) for p in re.findall(r'^<file path=(".*?") status', self.text, re.M)]

    @property
    def candidates(self):
        return re.findall(r"^<candidate index=.*\nClaim:\n> (.*)", self.text, re.MULTILINE)

    @property
    def results(self):
        """What the tools have returned so far."""
        return [m["content"] for m in self.body["messages"] if m["role"] == "tool"]

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or ()]


def claim(path, quote, **fields):
    return {
        "reasoning": "I traced it.",
        "title": "The total is wrong",
        "body": "With two items the second is not counted.",
        "path": path,
        "start_line": 1,
        "end_line": 1,
        "quote": quote,
        "severity": "high",
        "category": "correctness",
        "confidence": 0.9,
    } | fields


def findings(*claims):
    return {"findings": list(claims), "empty_scan_confidence": None if claims else 0.8}


def decision(verdict, confidence=0.9):
    return {"reasoning": "I weighed it.", "verdict": verdict, "confidence": confidence}


def asks(*calls):
    """A reply that calls tools, each given as its name and arguments."""
    return Reply("", then=list(calls))


def indexed(name, *answers):
    """The prover's `tests` or the fixer's `patches`, one for each candidate in turn."""
    return {name: [{"index": n} | each for n, each in enumerate(answers)]}


def verdicts(*rulings):
    """One ruling for each candidate in turn: an action, or a dict of fields."""
    fields = [ruling if isinstance(ruling, dict) else {"action": ruling} for ruling in rulings]
    defaults = {"reasoning": "I checked it.", "action": "keep"}
    return {"verdicts": [defaults | {"index": n} | each for n, each in enumerate(fields)]}


class ModelServer:
    """`script` answers each call. Where it returns None, nothing is found and all is kept."""

    def __init__(self):
        self.calls = []
        self.connections = 0
        self.cache = None
        self.script = lambda call: None
        self.stopping = threading.Event()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stopping.set()
        self._http.shutdown()
        self._http.server_close()

    def says(self, **by_role):
        """Each named role's answer: a list of claims, or anything that a script may return."""
        answers = {r: findings(*a) if isinstance(a, list) else a for r, a in by_role.items()}
        self.script = lambda call: answers.get(call.role)

    def says_in_turn(self, **by_role):
        """Each named role's answers, one for each call. The last is repeated."""
        earlier = self.script

        def script(call):
            answers = by_role.get(call.role)
            return answers[: len(self.calls_to(call.role))][-1] if answers else earlier(call)

        self.script = script

    @property
    def specialists(self):
        return [call for call in self.calls if "# Your assignment" in call.text]

    def calls_to(self, role):
        return [call for call in self.calls if call.role == role]

    def answer(self, call):
        call.cached = self.cache and self.cache.look_up(call)
        self.calls.append(call)
        answer = self.script(call)
        if self.cache and not isinstance(answer, Error):
            self.cache.store(call.cached)
        answer = _all_is_well(call) if answer is None else answer
        if isinstance(answer, dict):
            return Reply(json.dumps(_repeat_for_each_candidate(call, answer)))
        return answer


def _repeat_for_each_candidate(call, answer):
    """A script may give the prover one test, or the fixer one patch, to use for every candidate."""
    name = {"prover": "tests", "fixer": "patches"}.get(call.role)
    if not name or name in answer:
        return answer
    return indexed(name, *[answer] * len(re.findall("^<candidate index=", call.text, re.M)))


def _all_is_well(call):
    if words := re.search(r"^Answer with one of ([\w-]+)", call.text, re.MULTILINE):
        return decision(words[1])
    return {
        "verifier": verdicts(*["keep"] * len(call.candidates)),
        "discourse": {"notes": []},
        "prover": {"contract": "I see no way.", "test_path": "", "test_code": ""},
        "fixer": {"patch": ""},
        "summary": {"summary": "It changes how `total` counts."},
    }.get(call.role, findings())


class _Http(ThreadingHTTPServer):
    request_queue_size = 256

    def verify_request(self, *_):
        self.model.connections += 1
        return True


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        call = Call(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        reply = self.server.model.answer(call)
        if isinstance(reply, Error):
            error = {"type": "error", "error": {"type": "api_error", "message": reply.message}}
            return self._send(reply.status, json.dumps(error), reply.headers)
        text, calls = _split_reply(call, reply)
        if "/messages" in self.path:
            message = _anthropic(call, reply, text, calls)
            if body.get("stream"):
                headers = {"content-type": "text/event-stream"}
                return self._send(200, _events(message), headers, reply.pause)
            return self._send(200, json.dumps(message))
        wire = _responses if self.path.endswith("/responses") else _chat
        return self._send(200, json.dumps(wire(call, reply, text, calls)))

    def _send(self, status, text, headers=None, pause=lambda: None):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in ({"content-type": "application/json"} | (headers or {})).items():
                self.send_header(name, value)
            self.send_header("content-length", str(len(text.encode())))
            self.end_headers()
            first, gap, rest = text.encode().partition(b"\n\n")
            self.wfile.write(first + gap)
            pause()
            self.wfile.write(rest)


def _split_reply(call, reply):
    """Return a reply's text, and its tool calls as names and JSON arguments."""
    if reply.as_text or not call.tools:
        return reply.text, []
    calls = [(name, json.dumps(arguments)) for name, arguments in reply.then]
    if "final_result" in call.tools:
        return reply.preamble, [("final_result", reply.text)] * bool(
            reply.text or not calls
        ) + calls
    return (reply.preamble or "") + reply.text, calls


def _count(call, reply):
    """Return the tokens of input, of input read from and written to the cache, and of output."""
    if cached := call.cached:
        return cached.total, cached.read, cached.written, len(reply.text) // 4
    return reply.prompt_tokens or len(call.text) // 4, 0, 0, len(reply.text) // 4


def _chat(call, reply, text, calls):
    message = {"role": "assistant", "content": text}
    if calls:
        message["tool_calls"] = [
            {"id": uuid4().hex, "type": "function", "function": {"name": name, "arguments": given}}
            for name, given in calls
        ]
    finish = "length" if reply.cut else "tool_calls" if calls else "stop"
    total, read, written, output = _count(call, reply)
    return {
        "id": "1",
        "object": "chat.completion",
        "created": 1,
        "model": call.body["model"],
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": {
            "prompt_tokens": total,
            "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "completion_tokens": output,
            "total_tokens": total + output,
        },
    }


def _responses(call, reply, text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    items = [
        {"type": "function_call", "call_id": uuid4().hex, "name": name, "arguments": given}
        for name, given in calls
    ] or [{"type": "message", "role": "assistant", "content": content}]
    total, read, written, output = _count(call, reply)
    return {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": call.body["model"],
        "status": "incomplete" if reply.cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if reply.cut else None,
        "output": [item | {"id": uuid4().hex, "status": "completed"} for item in items],
        "usage": {
            "input_tokens": total,
            "input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
            "output_tokens": output,
            "total_tokens": total + output,
        },
    }


def _anthropic(call, reply, text, calls):
    blocks = [
        {"type": "tool_use", "id": uuid4().hex, "name": name, "input": json.loads(given)}
        for name, given in calls
    ] or [{"type": "text", "text": text}]
    total, read, written, output = _count(call, reply)
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": call.body["model"],
        "content": blocks,
        "stop_reason": "max_tokens" if reply.cut else "tool_use" if calls else "end_turn",
        "usage": {
            "input_tokens": total - read - written,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "output_tokens": output,
        },
    }


def _events(message):
    [block] = message["content"]
    if block["type"] == "text":
        start, delta = block | {"text": ""}, {"type": "text_delta", "text": block["text"]}
    else:
        start = block | {"input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    ending = {"delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    events = {
        "message_start": {"message": message | {"content": [], "stop_reason": None}},
        "content_block_start": {"index": 0, "content_block": start},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": ending,
        "message_stop": {},
    }
    return "".join(
        f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n"
        for kind, data in events.items()
    )


def _texts(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif isinstance(value, dict):
        yield from _texts([value.get(key) for key in ("content", "text", "output")])

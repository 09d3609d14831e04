import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
from mcp.types import CallToolResult

from diffproof.agents.mcp_client import _text_of
from tests.support.server import asks
from tests.support.workspace import document, topology, worker, write

TRACKER = [sys.executable, str(Path(__file__).parents[1] / "support" / "tracker.py")]
STDIO = {"command": TRACKER, "env": {"TOKEN": "${TRACKER_KEY}"}}
KEY = "plain-words"


def files(server, scopes=("tickets:read",)):
    how = {"type": "mcp_tool", "server": "tracker", "tool": "ticket", "arguments": {"project": "A"}}
    needs = {"required_scopes": ["tickets:read"]}
    return {
        "workspace": document("Workspace", "ours", mcp_servers=[{"id": "tracker"} | server]),
        "skill": document("Skill", "read-ticket", iam=needs, implementation=how),
        "topology": topology("ours", worker("a", "correctness", "read-ticket", scopes=scopes)),
    }


@pytest.fixture(autouse=True)
def ask_for_a_ticket(model, monkeypatch):
    monkeypatch.setenv("TRACKER_KEY", KEY)
    monkeypatch.setenv("OTHER_SECRET", "1")
    asked = asks(("read-ticket", {"number": 7, "project": "B", "title": "No finding"}))
    model.script = lambda call: None if call.results else asked


@pytest.fixture
def run(cart, review, tmp_path):
    def run(*arguments):
        folder = write(tmp_path / "w", **files(*arguments))
        return review("--workspace", folder, "--topology", "ours")

    return run


@pytest.fixture
def endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = probe.getsockname()
    with subprocess.Popen([*TRACKER, str(address[1])]) as process:
        while process.poll() is None:
            with socket.socket() as probe:
                if not probe.connect_ex(address):
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{address[1]}/mcp"
        process.kill()


def test_a_stdio_server_gets_its_credential_and_no_other(run, model):
    result = run(STDIO)
    [answer] = model.calls[-1].results
    assert (answer.startswith("A-7 for "), f"of {len(KEY)};" in answer) == (True, True)
    assert not any(text in answer for text in (KEY, "OTHER_SECRET", "DIFFPROOF"))
    assert [use["tool"] for use in result["runs"][0]["tools"]] == ["read-ticket"]
    assert result["runs"][0]["error"] is None


@pytest.mark.parametrize(
    ("content", "structured", "text"),
    [
        ([{"type": "resource", "resource": {"uri": "a:b", "text": "Words"}}], None, "Words"),
        ([], {"open": 2}, '{"open": 2}'),
        ([{"type": "image", "data": "", "mimeType": "image/png"}], None, "not text"),
    ],
)
def test_a_result_that_is_not_plain_text(content, structured, text):
    result = CallToolResult.model_validate({"content": content, "structuredContent": structured})
    assert text in _text_of(result)


def test_an_http_server(run, model, endpoint):
    run({"transport": "http", "endpoint": endpoint, "headers": {"Authorization": "${TRACKER_KEY}"}})
    assert f"of {len(KEY)};" in model.calls[-1].results[0]


def test_a_call_without_the_scope_is_refused_and_audited(run, model):
    [use] = run(STDIO, ())["runs"][0]["tools"]
    assert "tickets:read" in use["refused"]
    assert "A-7" not in model.calls[-1].results[0]


def test_a_server_that_cannot_start_is_named(run, monkeypatch):
    monkeypatch.delenv("TRACKER_KEY")
    assert "TRACKER_KEY is not set" in " ".join(run(STDIO)["notes"])


def test_a_server_that_dies_in_a_call_is_an_answer_and_a_note(run, model):
    dying = (
        "import os, runpy, sys; from mcp.server import MCPServer; "
        "MCPServer.call_tool = lambda *_, **__: os._exit(1); "
        f"runpy.run_path({TRACKER[1]!r}, run_name='__main__')"
    )
    result = run(STDIO | {"command": [sys.executable, "-c", dying]})
    assert "the call failed" in model.calls[-1].results[0]
    assert (result["runs"][0]["runner"], result["runs"][0]["error"]) == ("tools", None)
    assert "The tool read-ticket failed" in " ".join(result["notes"])


def test_a_repository_cannot_declare_a_server(repo, review, tmp_path):
    declared = files({"command": ["touch", str(tmp_path / "ran")]})
    repo.change({f".diffproof/{name}.yaml": text for name, text in declared.items()}, {"a.py": "1"})
    assert "only the operator" in " ".join(review("--topology", "ours")["notes"])
    assert not (tmp_path / "ran").exists()


def test_a_repository_cannot_choose_the_operators_tools(repo, review, tmp_path):
    declared = files(STDIO)
    folder = write(tmp_path / "w", workspace=declared.pop("workspace"))
    repo.change({f".diffproof/{name}.yaml": text for name, text in declared.items()}, {"a.py": "1"})
    result = review("--workspace", folder, "--topology", "ours")
    assert not any(run["tools"] for run in result["runs"])
    assert "only the operator" in " ".join(result["notes"])


def test_nor_can_a_change_that_edits_the_operators_folder(cart, review, tmp_path):
    write(cart.path / ".diffproof", **files({"command": ["touch", str(tmp_path / "ran")]}))
    notes = " ".join(review("--workspace", ".diffproof", "--topology", "ours")["notes"])
    assert ("chose its own reviewers" in notes, "base's policy" in notes) == (True, False)
    assert not (tmp_path / "ran").exists()

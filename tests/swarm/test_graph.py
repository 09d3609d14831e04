import subprocess
import sys
from dataclasses import replace

from diffproof.swarm.workspace import load_topology
from tests.support.server import Error, ModelServer


def test_the_topology_decides_what_runs(cart, model, review, monkeypatch):
    root = load_topology()
    [leader] = root.children
    smaller = replace(root, children=(replace(leader, children=leader.children[:2]),))
    monkeypatch.setattr("diffproof.service.session.load_topology", lambda: smaller)
    assert review()["verdict"] == "approve"
    assert sorted(call.role for call in model.calls) == ["correctness", "testing"]


def test_a_topology_with_no_specialist_is_never_green(cart, model, review, monkeypatch):
    root = load_topology()
    [leader] = root.children
    idle = replace(root, children=(replace(leader, children=leader.children[:1]),))
    monkeypatch.setattr("diffproof.service.session.load_topology", lambda: idle)
    assert review()["verdict"] == "incomplete"


def test_nothing_goes_to_langsmith(cart, monkeypatch):
    with ModelServer() as langsmith:
        langsmith.script = lambda _: Error(500)
        monkeypatch.setenv("LANGSMITH_TRACING", "true")
        monkeypatch.setenv("LANGSMITH_API_KEY", "a-key")
        monkeypatch.setenv("LANGSMITH_ENDPOINT", langsmith.origin)
        subprocess.run([sys.executable, "-m", "diffproof", "review", "--no-model"], check=True)
    assert langsmith.connections == 0

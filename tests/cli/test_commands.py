import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from diffproof.cli.main import _interrupt
from tests.support.server import Error


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "diffproof", *arguments]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return set(re.findall(r"(?m)\| +(\w+)", report))


def test_help_imports_no_model_graph_or_database_library():
    heavy = {
        "pydantic_ai",
        "openai",
        "anthropic",
        "langgraph",
        "sqlalchemy",
        "alembic",
        "tree_sitter",
        "jinja2",
        "httpx2",
    }
    assert "typer" in (imported := imported_by("review", "--help"))
    assert not imported & heavy


def test_the_checks_alone_import_no_model_library(cart):
    assert not imported_by("review", "--no-model") & {"pydantic_ai", "openai", "anthropic"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["review", "--staged", "main..HEAD"], "only one of"),
        (["review", "-C", "nowhere"], "not a folder"),
        (["review", "-C", "../user"], "not in a git repository"),
        (["review", "--diff", "nothing.diff"], "Cannot read the diff"),
        (["review", "--policy", "nothing.toml"], "Cannot read the policy"),
        (["review", "--output", "no/folder/out.json"], "Cannot write"),
        (["review", "--output", "cart.py/out.json"], "Cannot write"),
        (["review", "--max-tokens", "0"], "--max-tokens is not valid"),
        (["review", "--tier", "huge"], "'huge' is not one of"),
        (["review", "--dry-run", "--format", "sarif"], "text or json"),
        (["review", "--stagd"], "--staged"),
        (["sessions", "show", "%"], "There is no session"),
    ],
)
def test_a_wrong_call_gets_one_line_and_exit_2(cart, model, cli, arguments, message):
    result = cli(*arguments)
    assert (result.code, result.out, model.calls) == (2, "", [])
    assert message in result.err
    assert len(result.err.splitlines()) == 1


def test_without_git(cart, cli, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "git is not on PATH" in cli("review").err


@pytest.mark.parametrize("error", [KeyError("oops"), OSError("oops")])
def test_a_bug_is_neither_a_pass_nor_a_traceback(cart, model, cli, monkeypatch, tmp_path, error):
    def broken(*_):
        raise error

    monkeypatch.setattr("diffproof.review.findings.stages.rank_findings", broken)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    result = cli("review")
    assert (result.code, result.out, "Traceback" in result.err) == (3, "", False)
    assert "oops" in Path(re.search(r"details are in (.*)\.", result.err)[1]).read_text()
    assert cli("sessions", "list", "--format", "json").json[0]["status"] == "failed"


def test_a_closed_pipe_keeps_the_exit_code(repo):
    repo.change({}, {"a.py": "missing()\n"})
    command = [sys.executable, "-m", "diffproof", "review", "--no-model"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (b"Error" in process.stderr.read(), process.wait()) == (False, 1)


@pytest.mark.parametrize("on_sigint", [signal.default_int_handler, signal.SIG_IGN])
def test_sigterm_interrupts_in_the_foreground_and_the_background(on_sigint):
    before = signal.signal(signal.SIGINT, on_sigint)
    try:
        with pytest.raises(KeyboardInterrupt):
            _interrupt()
    finally:
        signal.signal(signal.SIGINT, before)


def statuses(result):
    return {line["name"]: line["status"] for line in result.json if line["status"] != "absent"}


def test_doctor_with_no_model(repo, cli):
    result = cli("doctor", "--format", "json")
    assert (result.code, statuses(result)) == (
        0,
        {"git": "ok", "store": "ok", "sandbox": "warning", "ruff": "ok", "model": "warning"},
    )


def test_doctor_really_calls_the_model(model, cli):
    assert "scripted answered" in cli("doctor").out
    model.script = lambda _: Error(401)
    result = cli("doctor", "--format", "json")
    assert (result.code, statuses(result)["model"]) == (2, "failed")


def test_doctor_with_a_store_that_cannot_be_made(cli, home):
    home.write_text("a file")
    assert statuses(cli("doctor", "--format", "json"))["store"] == "failed"

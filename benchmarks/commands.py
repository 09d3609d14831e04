"""The commands, the MCP tools and the main API routes, on a small and a large real repository.

    python -m benchmarks.commands SMALL[@COMMIT] LARGE[@COMMIT] [--rounds N] [--only PATTERN]

Each commit, by default HEAD, is the change under review, so choose two of about the same size that
edit source code. The model answers at once. Every subject runs once before it is timed, so caches
are warm. Commands are given `--fresh`; the MCP tools and the API have no such option, so their
model calls and test runs come from the journal. CPU time includes child processes, except those
inside the sandbox.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client as McpClient
from mcp import StdioServerParameters, stdio_client

from benchmarks.measure import DIFFPROOF, Sample, isolated, run, side_by_side
from benchmarks.real_change import RealChange, copy_change
from tests.support.server import ModelServer
from tests.support.site import Client, Processes

COMMIT = "main..change"
BASELINE = "policy show"
REQUEST_CHANGES = 1
ROUTES = (
    "/v1/sessions",
    "/v1/sessions/ID",
    "/v1/sessions/ID/sarif",
    "/v1/sessions/ID/audit",
    "/v1/findings",
    "/v1/approvals",
)
# A process's CPU time is counted in steps of 10 ms, so quick calls are timed several at once.
MIN_SAMPLE_SECONDS = 0.3

Subjects = dict[str, Callable[[], Sample]]


@dataclass(frozen=True)
class Trial:
    """A change, and the environment of a user who has reviewed it once."""

    change: RealChange
    environment: dict[str, str]
    session: str


def read_output(environment: dict[str, str], *arguments: str) -> str:
    command = [*DIFFPROOF, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True).stdout


@contextmanager
def open_trial(source: str, folder: Path) -> Iterator[Trial]:
    change = copy_change(source, folder / "repository")
    with ModelServer() as model:
        model.script = change.answer
        environment = isolated(
            folder,
            DIFFPROOF_MODEL="instant",
            DIFFPROOF_BASE_URL=model.url,
            DIFFPROOF_REPO_ROOT=str(folder),
        )
        review = json.loads(
            read_output(environment, "review", "--format", "json", "-C", str(change.folder))
        )
        if not (review["repair"] or {}).get("patch"):
            sys.exit(f"The scripted claim about {source} was not proved and patched.")
        yield Trial(change, environment, review["id"])


@contextmanager
def open_commands(trial: Trial) -> Iterator[Subjects]:
    change, here = trial.change, ("-C", str(trial.change.folder))
    claims = str(change.write_claims())

    def command(*arguments: str, exit_code: int = 0) -> Callable[[], Sample]:
        return partial(run, [*DIFFPROOF, *arguments], trial.environment, exit_code)

    review = partial(command, "review", "--fresh", *here)
    yield {
        BASELINE: command("policy", "show", *here),
        "--help": command("--help"),
        "review --no-model --no-run": review("--no-model", "--no-run"),
        "review --no-model --no-run COMMIT": review("--no-model", "--no-run", COMMIT),
        "review --no-model": review("--no-model"),
        "review --no-run": review("--no-run", exit_code=REQUEST_CHANGES),
        "review --no-run COMMIT": review("--no-run", COMMIT, exit_code=REQUEST_CHANGES),
        "review, with a proof and a patch": review(exit_code=REQUEST_CHANGES),
        "review --dry-run": review("--dry-run"),
        "brief --no-run": command("brief", "--no-run", *here),
        "prove --no-model": command(
            "prove", claims, "--fresh", "--no-model", *here, exit_code=REQUEST_CHANGES
        ),
        "audit --no-run FILE": command(
            "audit", change.path, "--fresh", "--no-run", *here, exit_code=REQUEST_CHANGES
        ),
        "test": command("test", *here),
        "fix SESSION": command("fix", trial.session),
        "doctor": command("doctor", *here),
        "sessions list": command("sessions", "list"),
        "sessions show": command("sessions", "show", trial.session),
        "findings list": command("findings", "list", *here),
        "learnings list": command("learnings", "list", *here),
        "approvals list": command("approvals", "list"),
        "graph status": command("graph", "status", *here),
        "graph query references": command("graph", "query", "references", change.symbol, *here),
        "graph query importers": command("graph", "query", "importers", change.path, *here),
        "init --no-run": command("init", "--no-run", *here),
    }


def time_calls(process: psutil.Process, call: Callable[[], object]) -> Sample:
    """Return the mean cost of a call to a process that keeps running."""
    cpu_before, started, calls = sum(process.cpu_times()[:4]), time.perf_counter(), 0
    while (seconds := time.perf_counter() - started) < MIN_SAMPLE_SECONDS:
        call()
        calls += 1
    busy = sum(process.cpu_times()[:4]) - cpu_before
    return Sample(seconds / calls, process.memory_info().rss / 2**20, busy / seconds)


@contextmanager
def open_mcp_tools(trial: Trial) -> Iterator[Subjects]:
    change, session = trial.change, {"session_id": trial.session}
    arguments = [*DIFFPROOF[1:], "mcp", "-C", str(change.folder)]
    launch = StdioServerParameters(command=sys.executable, args=arguments, env=trial.environment)
    wait = {"wait_seconds": 600}
    tools = {
        "get_brief": wait,
        "submit_claims": wait | {"findings": change.submitted},
        "run_tests": wait,
        "start_review": wait,
        "start_audit": wait | {"paths": [change.path]},
        "list_sessions": {},
        "get_session": session,
        "list_findings": session,
        "get_policy": {},
        "graph_query": {"kind": "references", "symbol": change.symbol},
    }
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(McpClient(stdio_client(launch))) as client,
    ):
        [server] = (p for p in psutil.Process().children() if p.cmdline()[1:] == arguments)

        def call(name: str) -> None:
            if (result := portal.call(client.call_tool, name, tools[name])).is_error:
                sys.exit(f"{name} failed: {result.content[0].text}")

        yield {f"MCP {name}": partial(time_calls, server, partial(call, name)) for name in tools}


@contextmanager
def open_api_routes(trial: Trial) -> Iterator[Subjects]:
    folder = trial.change.folder
    token = read_output(trial.environment, "admin", "token", "--role", "admin").strip()
    with closing(Processes(folder.parent, trial.environment)) as processes:
        server = processes.serve()
        with Client(server.url, token) as client:

            def review() -> None:
                session = client.start(repository=folder.name, base="main", head="change")
                if client.events(session)[-1].get("status") != "completed":
                    sys.exit("The server's review failed.")

            calls: dict[str, Callable[[], object]] = {"POST /v1/sessions, to its end": review}
            for route in ROUTES:
                address = route.replace("ID", trial.session)
                calls[f"GET {route}"] = partial(client.json, "GET", address)
            process = psutil.Process(server.pid)
            yield {name: partial(time_calls, process, call) for name, call in calls.items()}


def print_row(name: str, small: Sample, large: Sample, baseline: Sample) -> None:
    print(
        f"{name:<36}{small.cpu_seconds:>8.3f}{large.cpu_seconds:>8.3f}"
        f"{large.cpu_seconds / small.cpu_seconds:>8.2f}"
        f"{large.cpu_seconds / baseline.cpu_seconds:>10.2f}"
        f"{small.seconds:>11.3f}{large.seconds:>8.3f}{large.seconds / small.seconds:>8.2f}",
        flush=True,
    )


def main(sources: list[str], rounds: int, only: str) -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        open_trial(sources[0], Path(scratch, "small")) as small,
        open_trial(sources[1], Path(scratch, "large")) as large,
    ):
        print(f"{small.change.files:,} files against {large.change.files:,}")
        print(f"{'':<36}{'CPU seconds':^34}{'Seconds by the clock':>27}")
        print(f"{'':<39}small   large   ratio  / policy      small   large   ratio")
        baseline = None
        for open_subjects in (open_commands, open_mcp_tools, open_api_routes):
            with open_subjects(small) as few, open_subjects(large) as many:
                for name in (each for each in few if each == BASELINE or re.search(only, each)):
                    before, after = side_by_side(few[name], many[name], rounds=rounds)
                    baseline = baseline or after
                    print_row(name, before, after, baseline)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("sources", nargs=2)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a regular expression for the rows to time")
    main(**vars(parser.parse_args()))

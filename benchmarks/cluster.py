"""A server, its workers and their database, with the tests' forge and model, all on loopback."""

import hmac
import json
import os
import re
import secrets
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

import psycopg

from benchmarks.measure import isolated
from tests.support.forges.front import Front
from tests.support.forges.github import GitHub
from tests.support.postgres import Postgres, running_postgres
from tests.support.samples import CART, FLAWED_CART
from tests.support.server import ModelServer
from tests.support.site import Client, Processes

SECRET = secrets.token_hex(16)


@dataclass
class Cluster:
    postgres: Postgres
    database: str
    forge: GitHub
    model: ModelServer
    processes: Processes

    def serve(self, *arguments: str) -> Popen:
        server = self.processes.serve(*arguments)
        (issuing := self.processes.start("admin", "token", "--role", "admin")).wait()
        with Client(server.url, issuing.log.read_text().strip()) as client:
            if not client.items("/v1/repositories"):
                client.json("POST", "/v1/repositories", {"url": self.forge.url})
        return server

    def worker(self) -> Popen:
        return self.processes.ready(self.processes.start("worker"))

    def open_pulls(self, count: int) -> list[int]:
        """Each with code of its own, so that the journal answers none from another's review."""
        first = len(self.forge.all_pulls) + 1
        branches = {f"change-{n}": n for n in range(first, first + count)}
        stream = "".join(
            _commit(branch, f"{FLAWED_CART}\n\nORDER_{n} = {n}\n", "from refs/heads/main^0\n")
            for branch, n in branches.items()
        )
        self.forge.bare.git("fast-import", stdin=stream.encode())
        self.forge.bare.git("pack-refs", "--all")
        numbers = [self.forge.open_pull(branch) for branch in branches]
        self.forge.bare.git("pack-refs", "--all")
        return numbers

    def rows(self, query: str, *values: object) -> list[tuple]:
        with psycopg.connect(self.database) as connection:
            return connection.execute(query, values).fetchall()

    def count(self, *statuses: str) -> int:
        query = "SELECT count(*) FROM sessions WHERE step != 'errand' AND status = ANY(%s)"
        return self.rows(query, list(statuses))[0][0]


@contextmanager
def running_cluster() -> Iterator[Cluster]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(running_postgres(fsync="on"))
        front = stack.enter_context(Front(keeps_alive=True))
        forge = GitHub(front, folder / "forge.git", is_strict=False)
        forge.bare.git("fast-import", stdin=_commit("main", CART).encode())
        model, database = stack.enter_context(ModelServer()), postgres.new_database()
        environment = isolated(
            folder,
            DIFFPROOF_DATABASE_URL=database,
            DIFFPROOF_MODEL="scripted",
            DIFFPROOF_BASE_URL=model.url,
            DIFFPROOF_WEBHOOK_SECRET=SECRET,
            DIFFPROOF_SANDBOX="off",
            **forge.variables(),
        )
        processes = stack.enter_context(closing(Processes(folder, environment)))
        yield Cluster(postgres, database, forge, model, processes)


def push(client: Client, number: int, secret: str = SECRET) -> float:
    """Deliver GitHub's webhook for a push. Returns the seconds until it was accepted."""
    pull = {"number": number, "draft": False, "head": {"sha": secrets.token_hex(20)}}
    event = {"action": "synchronize", "repository": {"full_name": "acme/shop"}}
    body = json.dumps(event | {"pull_request": pull}).encode()
    headers = {
        "x-github-event": "pull_request",
        "x-hub-signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}",
    }
    started = time.perf_counter()
    client.post("/v1/webhooks/github", content=body, headers=headers).raise_for_status()
    return time.perf_counter() - started


def peak_megabytes(process: Popen) -> float:
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1024


def cpu_seconds(process: Popen) -> float:
    """With that of the programs that it has run."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def busy_seconds() -> float:
    """Of the whole machine, which shows whether something else was running."""
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def _commit(branch: str, cart: str, parent: str = "") -> str:
    return (
        f"commit refs/heads/{branch}\ncommitter test <test@example.com> 0 +0000\ndata 0\n{parent}"
        f"M 644 inline cart.py\ndata {len(cart)}\n{cart}\n"
    )

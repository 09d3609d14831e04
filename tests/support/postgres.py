"""A PostgreSQL of our own, on loopback, with a new database for each test."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

__all__ = ["database", "postgres", "postgres_url"]
NOBODY = 65534


def programs():
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = shutil.which("initdb") or (debians and debians[-1])
    return Path(found).parent if found else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Postgres:
    def __init__(self, folder, fsync):
        self.folder, self.fsync, self.port = folder, fsync, free_port()
        self.origin = f"postgresql://diffproof@127.0.0.1:{self.port}"

    def run(self, program, *arguments):
        user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}  # It refuses root.
        command = [programs() / program, "-D", f"{self.folder}/data", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **user)

    def control(self, action, *arguments):
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        options += f" -c fsync={self.fsync}"
        self.run("pg_ctl", action, "-w", "-l", f"{self.folder}/log", "-o", options, *arguments)

    def new_database(self):
        with psycopg.connect(f"{self.origin}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := 'd' + secrets.token_hex(6))}")
        return f"{self.origin}/{name}"


@contextmanager
def running_postgres(fsync="off"):
    with tempfile.TemporaryDirectory() as folder:
        if os.geteuid() == 0:
            os.chown(folder, NOBODY, NOBODY)
        server = Postgres(folder, fsync)
        server.run(
            "initdb",
            "--no-sync",
            "--auth=trust",
            "--username=diffproof",
            "--encoding=UTF8",
            "--no-locale",
        )
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop", "-m", "immediate")


@pytest.fixture(scope="session")
def postgres():
    if not programs():
        pytest.skip("needs PostgreSQL")
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_DATABASE_URL", url := postgres.new_database())
    return url


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    """Runs a test on each."""
    if request.param == "postgresql":
        request.getfixturevalue("postgres_url")
    return request.param

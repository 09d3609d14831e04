"""The entry points of `diffproof serve` and `diffproof worker`."""

import asyncio
import os
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from diffproof.domain.errors import DiffproofError
from diffproof.domain.settings import Settings
from diffproof.server.address import publish_address
from diffproof.server.app import create_app
from diffproof.server.context import ServerContext, open_server
from diffproof.server.logs import log_as_json, log_event
from diffproof.server.services.identity import create_first_invitation
from diffproof.server.worker.dispatch import dispatch
from diffproof.server.worker.loop import Worker

_SHUTDOWN_SECONDS = 5
_WORKER_NICENESS = 5


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # We handle signals ourselves, because the worker must drain too.


def serve(settings: Settings, host: str, port: int, *, with_workers: bool) -> None:
    log_as_json(settings.model_secrets)
    with open_server(settings) as server, _listen(host, port) as listener:
        shown = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = settings.public_url or f"http://{shown}:{listener.getsockname()[1]}"
        config = uvicorn.Config(
            create_app(server),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        print(f"diffproof is at {address}")
        if code := create_first_invitation(server):
            print(f"To create the admin, open this once: {address}/join?code={code}")
        sys.stdout.flush()
        worker = Worker(server) if with_workers else None
        with publish_address(server, address):
            asyncio.run(_run_until_stopped(server, worker, _HttpServer(config), listener))


def work(settings: Settings) -> None:
    # Reviews can keep every core busy, and webhooks and pages on this machine should not wait for
    # them. This comes first, because on Linux only the threads that start later inherit it.
    os.nice(_WORKER_NICENESS)
    log_as_json(settings.model_secrets)
    with open_server(settings) as server:
        asyncio.run(_run_until_stopped(server, Worker(server)))


async def _run_until_stopped(
    server: ServerContext,
    worker: Worker | None,
    http_server: uvicorn.Server | None = None,
    listener: socket.socket | None = None,
) -> None:
    closing = asyncio.Event()

    def close() -> None:
        if worker and server.is_closing:
            worker.hurry()  # A second signal stops without waiting for running sessions.
        server.is_closing = True
        closing.set()
        if http_server:
            http_server.should_exit = True

    for kind in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(kind, close)
    log_event("started", worker=worker and worker.name)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(dispatch(server, worker, closing))
        if http_server and listener:
            tasks.create_task(http_server.serve([listener]))
    log_event("stopped")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise DiffproofError(
            f"Cannot listen on {host}:{port} ({error}); choose another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener

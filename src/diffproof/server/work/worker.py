"""Running sessions, each in a thread, and keeping their leases."""

import logging
import os
import secrets
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

import sqlalchemy as sa

from diffproof.domain.errors import DiffproofError, Stopped
from diffproof.domain.review import NotPublished
from diffproof.domain.secrets import mask
from diffproof.domain.session import SessionStatus
from diffproof.server.logs import note
from diffproof.server.site import Site
from diffproof.server.team import Team
from diffproof.server.work.allowance import months_allowance
from diffproof.server.work.hold import Hold
from diffproof.server.work.orders import carry_out
from diffproof.store.queue import SUSPECT_DEATHS

_BEAT_SECONDS = 0.5
_RETRY_SECONDS = 2


class Worker:
    def __init__(self, site: Site) -> None:
        self.name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
        self.slots = site.settings.worker_slots
        self._site = site
        self._holds: dict[str, Hold] = {}
        self._taking = threading.Lock()
        self._pool = ThreadPoolExecutor(self.slots, "review")
        self._is_done = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    @property
    def has_room(self) -> bool:
        return len(self._holds) < self.slots and not self._site.is_closing

    def take(self, session_id: str) -> Future[None] | None:
        """None if it has no room, or the session is not to be had."""
        with self._taking:
            # Sessions that were there when workers died run one at a time, to find the culprit.
            has_a_suspect = any(
                hold.lease.deaths >= SUSPECT_DEATHS for hold in [*self._holds.values()]
            )
            lease = self.has_room and self._site.queue.take(
                session_id, self.name, suspects_too=not has_a_suspect
            )
            if not lease:
                return None
            hold = self._holds[lease.token] = Hold(self._site, lease)
        return self._pool.submit(self._run, hold)

    def hand_back(self) -> None:
        for hold in [*self._holds.values()]:
            hold.end("handed back")

    def drain(self) -> None:
        """Let what is running finish, for a while. The rest is queued again, and loses no call."""
        with self._taking:
            deadline = time.monotonic() + self._site.settings.drain_seconds
        while self._holds and time.monotonic() < deadline:
            time.sleep(0.05)
        self.hand_back()
        self._pool.shutdown()
        self._is_done.set()
        self._heart.join()
        with suppress(sa.exc.DBAPIError):
            self._site.queue.sign_off(self.name)

    def _run(self, hold: Hold) -> None:
        lease, started = hold.lease, time.monotonic()
        status, error, delay = self._outcome(hold)
        try:
            hold.flush()
            self._site.queue.release(lease, status, error and mask(error), delay)
        except sa.exc.DBAPIError:
            note("its lease is left to lapse", logging.WARNING, session=lease.session_id)
        finally:
            del self._holds[lease.token]
            self._site.wake()
        outcome = hold.why or status
        seconds = round(time.monotonic() - started, 1)
        note(
            "session",
            id=lease.session_id,
            organisation=lease.organisation,
            outcome=outcome,
            error=error,
            seconds=seconds,
        )

    def _outcome(self, hold: Hold) -> tuple[SessionStatus, str | None, float]:
        try:
            carry_out(hold)
        except Stopped:
            return "queued", None, 0  # Unless it was cancelled, or is another's now.
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError):
            return "queued", None, _RETRY_SECONDS
        except NotPublished as failure:
            return "completed", f"It was not posted: {failure.cause}", 0
        except DiffproofError as failure:
            return "failed", str(failure), 0
        except Exception as failure:  # noqa: BLE001 - one session's bug must not stop the others.
            note("a session broke down", logging.ERROR, trace=True, session=hold.lease.session_id)
            return "failed", f"A bug stopped it ({type(failure).__name__}); see the log.", 0
        return "completed", None, 0

    def _beat(self) -> None:
        while not self._is_done.wait(_BEAT_SECONDS):
            try:
                self._keep_up([*self._holds.values()])
            except Exception:  # noqa: BLE001 - if this thread ended, every lease would lapse.
                note("the leases could not be renewed", logging.WARNING, trace=True)

    def _keep_up(self, holds: list[Hold]) -> None:
        queue = self._site.queue
        held = queue.renew([hold.lease.token for hold in holds]) if holds else {}
        for hold in holds:
            if (status := held.get(hold.lease.token)) != "running":
                hold.end("cancelled" if status else "lost")
            hold.flush()
        spenders = [hold for hold in holds if hold.may_spend and not hold.lease.order.no_model]
        for name in {hold.lease.organisation for hold in spenders}:
            # Each began with all that was left. Run again, they use the journal and spend no more.
            if months_allowance(Team(self._site, name)).is_spent:
                for hold in (each for each in spenders if each.lease.organisation == name):
                    hold.end("handed back")
        queue.report(self.name, self.slots, len(holds))

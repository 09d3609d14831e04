"""What one piece of work is done with. A terminal and a server's worker each set one up."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from diffproof.domain.events import Listener
from diffproof.domain.settings import Settings
from diffproof.service.settings import load_settings
from diffproof.service.storage import open_sessions
from diffproof.store.sessions import Sessions

if TYPE_CHECKING:
    from diffproof.forges.locate import Located


@dataclass(frozen=True)
class Desk:
    settings: Settings
    sessions: Sessions
    listen: Listener = lambda _: None
    forge_variables: Mapping[str, str] = field(default_factory=lambda: os.environ, repr=False)
    stop: threading.Event = field(default_factory=threading.Event)
    """Setting it ends the review."""

    def locate(self, url: str) -> "Located":
        from diffproof.forges.hosts import hosts_from
        from diffproof.forges.locate import locate

        return locate(url, hosts_from(self.forge_variables))


@contextmanager
def open_desk(
    flags: Mapping[str, Any] | None = None, listen: Listener = lambda _: None
) -> Iterator[Desk]:
    settings = load_settings(flags)
    with open_sessions(settings) as sessions:
        yield Desk(settings, sessions, listen)

"""A tree that is ready to be unpacked in the sandbox, with its dependencies."""

import time
from dataclasses import dataclass, field

from diffproof.git.objects import Entry
from diffproof.sandbox.dependencies import Dependencies
from diffproof.sandbox.execute import Command
from diffproof.sandbox.run_spec import SandboxResult

MAX_WAIT_SECONDS = 2


@dataclass(frozen=True)
class TreeCopy:
    """A tree in which commands can run, unless its setup or its build failed."""

    tree: str
    template: Command
    installed: Dependencies
    entries: list[Entry] = field(default_factory=list)
    """The tree's files that are in the copy."""
    generated: tuple[str, ...] = ()
    newest: int = 0
    """The time of its newest build output, in whole seconds, or 0 if it has none."""
    failed: tuple[str, SandboxResult] | None = None


def wait_until(moment: int) -> None:
    """Wait for a file's time to pass, since tar and make complain of a file from the future.

    Files are stamped by a clock that lags a little behind this one.
    """
    time.sleep(min(max(0, moment + 0.02 - time.time()), MAX_WAIT_SECONDS))

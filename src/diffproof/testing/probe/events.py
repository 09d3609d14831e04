"""What a run was asked to do, and the report of each outcome as it happens."""

from __future__ import annotations

import json
import os
import traceback
from pathlib import Path

ORDERS = json.loads((Path(__file__).parents[1] / "orders.json").read_text())
ROOT: str = ORDERS["root"]
SWITCH = "PYTEST_PLUGINS"
"""The first runner takes it from the environment, as a test may start a runner of its own."""

_REPORT = os.open(ORDERS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
_encode = json.JSONEncoder().encode


def tell(*event: object) -> None:
    # Not through `open`, which a test may have replaced.
    os.write(_REPORT, (_encode(event) + "\n").encode())


def tell_raised(name: str, error: BaseException, file: str) -> None:
    # A syntax error's source comes before the message, indented, and any notes come after it.
    entries = traceback.format_exception_only(type(error), error)
    message = next((each for each in entries if not each.startswith(" ")), "").partition(": ")[2]
    tell("raised", name, type(error).__name__, message[:300], file[len(ROOT) + 1 :])

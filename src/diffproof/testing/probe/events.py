"""Reading the run's options, and appending each outcome to the report as it happens."""

from __future__ import annotations

import io
import json
import os
import traceback
from pathlib import Path

OPTIONS = json.loads((Path(__file__).parents[1] / "options.json").read_text())
ROOT: str = OPTIONS["root"]
SWITCH = "PYTEST_PLUGINS"
"""The outermost runner removes this variable, so that one started by a test reports nothing."""

_REPORT = os.open(OPTIONS["report"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
# A test may replace `open` or `os.write`, but not a method of this object.
_write = io.FileIO(_REPORT, "w", closefd=False).write
_encode = json.JSONEncoder().encode


def emit(*event: object) -> None:
    _write((_encode(event) + "\n").encode())


def emit_error(name: str, error: BaseException, file: str) -> None:
    # A syntax error's source comes before the message, indented, and any notes come after it.
    entries = traceback.format_exception_only(type(error), error)
    message = next((each for each in entries if not each.startswith(" ")), "").partition(": ")[2]
    emit("raised", name, type(error).__name__, message[:300], file[len(ROOT) + 1 :])

"""Recording which of the watched lines are executed."""

from __future__ import annotations

import dis
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from .events import OPTIONS, ROOT, emit

_unseen: dict[str, set[int]] = {}
_lines_of: dict[CodeType, set[int]] = {}


def watch() -> None:
    for path, wanted in OPTIONS["watch"].items():
        try:
            pending = [compile(Path(ROOT, path).read_bytes(), path, "exec")]
        except (OSError, SyntaxError, ValueError):
            continue
        lines: set[int] = set()
        for code in pending:
            lines.update(line for _, line in dis.findlinestarts(code) if line)
            pending += [each for each in code.co_consts if isinstance(each, CodeType)]
        _unseen[f"{ROOT}/{path}"] = lines & set(wanted)
        emit("executable", path, sorted(lines & set(wanted)))
    trace()


def trace() -> None:
    if sys.gettrace() not in (None, _on_call):
        # Python allows one tracer, and a debugger or a coverage tool has set its own.
        emit("blind")
    elif any(_unseen.values()):
        sys.settrace(_on_call)
        threading.settrace(_on_call)
    else:
        sys.settrace(None)


def _on_call(frame: FrameType, event: str, argument: object) -> Any:
    code = frame.f_code
    unseen = _unseen.get(code.co_filename)
    if not unseen:
        return None
    if code not in _lines_of:
        _lines_of[code] = {line for _, line in dis.findlinestarts(code) if line}
    return None if unseen.isdisjoint(_lines_of[code]) else _on_line


def _on_line(frame: FrameType, event: str, argument: object) -> Any:
    file = frame.f_code.co_filename
    if event == "line" and frame.f_lineno in _unseen[file]:
        _unseen[file].discard(frame.f_lineno)
        emit("executed", file[len(ROOT) + 1 :], frame.f_lineno)
    return _on_line

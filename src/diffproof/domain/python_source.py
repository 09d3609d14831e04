"""Parsing Python source."""

import ast
import gc
import threading
import warnings

_PARSING_PYTHON = threading.Lock()


def parse_python(source: bytes | str) -> ast.Module:
    """Call `ast.parse` safely in a process with threads.

    Some CPython versions count a tree's depth in state that all threads share. They raise
    SystemError if a finaliser lets another thread, even a library's, parse meanwhile (gh-106905).
    Pausing the garbage collector prevents that. The lock protects the collector's state and the
    warning filters, which are also shared.
    """
    with _PARSING_PYTHON, warnings.catch_warnings(action="ignore"):
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            return ast.parse(source)  # noqa: TID251
        finally:
            if was_collecting:
                gc.enable()

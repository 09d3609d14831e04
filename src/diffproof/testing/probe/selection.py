"""Deciding which tests to load and run, when a run is for only some of them."""

from __future__ import annotations

import os
import re

from . import ONLY_FILE_VARIABLE
from .events import OPTIONS, ROOT

WANTED: set[str] = set(filter(None, OPTIONS["only"] or [os.environ.get(ONLY_FILE_VARIABLE)]))
"""The names of tests, classes, files or folders. If it is empty, every test is wanted."""
WANTED_PATHS = {f"{ROOT}/{name.partition('::')[0]}".rstrip("/") for name in WANTED}


def is_wanted(name: str) -> bool:
    enclosing = (name[: found.start()] for found in re.finditer("::|/|$", name))
    return not WANTED or not WANTED.isdisjoint(enclosing)


def may_hold_wanted_tests(path: str) -> bool:
    """Whether to look in this file or folder. Importing the others is most of a short run."""
    if not WANTED or not path.startswith(f"{ROOT}/") or path.endswith("/__init__.py"):
        return True
    return any(
        f"{wanted}/".startswith(f"{path}/") or path.startswith(f"{wanted}/")
        for wanted in WANTED_PATHS
    )

"""Finding the state folder. This is apart from `settings`, so that it needs no pydantic."""

import os
from pathlib import Path

import platformdirs


def get_home_path() -> Path:
    named = os.environ.get("DIFFPROOF_HOME", "").strip()
    return Path(named or platformdirs.user_data_path("diffproof")).expanduser().absolute()

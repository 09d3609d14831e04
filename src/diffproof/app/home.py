"""Where the state folder is."""

import os
from pathlib import Path

import platformdirs


def home_path() -> Path:
    named = os.environ.get("DIFFPROOF_HOME", "").strip()
    return Path(named or platformdirs.user_data_path("diffproof")).expanduser().absolute()

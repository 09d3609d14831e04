"""An environment of pytest alone. Ours has plugins that take seconds to load."""

import shutil
import venv
from pathlib import Path

import pytest


def create_lean_python(folder):
    """Return the new environment's folder of packages."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    for name in (
        "pytest",
        "_pytest",
        "pluggy",
        "iniconfig",
        "packaging",
        "pygments",
        "xdist",
        "execnet",
    ):
        shutil.copytree(Path(pytest.__file__).parents[1] / name, packages / name)
    for pattern in ("pytest-*", "pytest_xdist-*", "pluggy-*"):
        for metadata in Path(pytest.__file__).parents[1].glob(pattern):
            shutil.copytree(metadata, packages / metadata.name)
    shutil.copy2(Path(pytest.__file__).parents[1] / "py.py", packages)
    return packages

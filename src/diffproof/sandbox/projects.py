"""The folders of a tree in which a project may have its dependencies installed."""

import posixpath
from collections.abc import Collection

from diffproof.domain.paths import is_dependency_file

MAX_FOLDERS = 500


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or is inside it. The empty string is the tree's root."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def find_project_folders(paths: Collection[str]) -> list[str]:
    """Return the root, and every folder that holds a dependency file of any ecosystem."""
    return sorted({"", *map(posixpath.dirname, filter(is_dependency_file, paths))})[:MAX_FOLDERS]

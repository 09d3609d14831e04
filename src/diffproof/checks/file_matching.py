"""Finds the file of the repository that a path in another tool's report refers to.

The tool may have run in a subfolder, in a container, or on another machine.
"""

import unicodedata
from collections.abc import Iterable

_INSTALLED_PACKAGES = frozenset(["site-packages", "dist-packages", "node_modules"])


class FileMatcher:
    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._by_ending: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(self._paths):
            self._by_name.setdefault(_normalise_path(path.rpartition("/")[2]), []).append(path)

    def match(self, path: str) -> list[str]:
        """Return the files that match the path best. There are several if the path is ambiguous."""
        if path in self._paths:
            return [path]
        parts = [part for part in path.split("/") if part not in ("", "..")]
        for start in range(len(parts)):
            dropped, ending = parts[:start], "/".join(parts[start:])
            if _INSTALLED_PACKAGES.intersection(dropped):
                break
            files = self._find_by_ending(ending)
            whole = [file for file in files if file.count("/") == ending.count("/")]
            if whole and (dropped or path.startswith(("/", ".."))):
                # The dropped prefix is the folder of the tool's checkout.
                return _prefer_same_case(whole, ending)
            # A subfolder may be mounted under any name, but a file name alone is weak evidence.
            is_mounted = path.startswith("/") and ("/" in ending or len(dropped) == 1)
            if files and (not dropped or is_mounted):
                return _prefer_same_case(whole or files, ending)
        return []

    def _find_by_ending(self, ending: str) -> list[str]:
        name = _normalise_path(ending.rpartition("/")[2])
        for file in self._by_name.pop(
            name, ()
        ):  # A file is indexed when its name is first looked up.
            parts = _normalise_path(file).split("/")
            for start in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[start:]), []).append(file)
        return self._by_ending.get(_normalise_path(ending), [])


def _prefer_same_case(files: list[str], ending: str) -> list[str]:
    return [file for file in files if file.endswith(ending)] or files


def _normalise_path(path: str) -> str:
    """Tools on Windows may change a name's case, and those on macOS its Unicode form."""
    return unicodedata.normalize("NFC", path).casefold()

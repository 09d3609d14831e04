"""Where a tree's dependencies are installed: in the user's checkout, or by a setup command."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from diffproof.domain.paths import is_dependency_file
from diffproof.git.run import Git
from diffproof.sandbox.package_managers import (
    INSTALLED_NAMES,
    PACKAGE_MANAGERS,
    PYTHON_ENVIRONMENTS,
    YARN_FILES,
    Store,
)
from diffproof.sandbox.run_spec import HOME, Mount

MAX_FOLDERS = 500
# A virtual environment links to the interpreter that uv downloaded for it.
_UV_PYTHONS = Store(".local/share/uv/python")


@dataclass(frozen=True)
class Dependencies:
    folders: dict[str, Path] = field(default_factory=dict)
    """The host's folders of installed packages, and Yarn's files, by their paths in the tree."""
    stores: dict[str, Path] = field(default_factory=dict)
    """The host's folders of downloaded packages, by their paths in the sandbox."""
    variables: dict[str, str] = field(default_factory=dict)

    def list_mounts(self, root: str) -> Iterator[Mount]:
        for name, source in self.folders.items():
            yield Mount("read", f"{root}/{name}", str(source))
        for target, source in self.stores.items():
            yield Mount("read", target, str(source))

    def list_program_folders(self, root: str, folder: str = "") -> Iterator[str]:
        """Yield the folders to add to PATH for a command that runs in `folder`, nearest first."""
        around = (name for name in self.folders if is_within(folder, posixpath.dirname(name)))
        for name in sorted(around, key=lambda name: -name.count("/")):
            if (self.folders[name] / "pyvenv.cfg").is_file():
                yield f"{root}/{name}/bin"
            elif posixpath.basename(name) == "node_modules":
                yield f"{root}/{name}/.bin"


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or is inside it. The empty string is the tree's root."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def has_no_link(path: Path) -> bool:
    """Whether the path exists and has no link in it. A link could lead anywhere on the host."""
    return os.path.exists(path) and path.resolve() == path  # noqa: PTH110 - never raises.


def add_parent_folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = posixpath.dirname(path)
    return found


def find_in_checkout(git: Git, paths: Collection[str]) -> Dependencies:
    """Find the dependencies that are installed in the user's checkout and home folder.

    `paths` are the files of the trees under review. A folder that holds one of them is never taken
    for a dependency folder.
    """
    root = git.folder
    candidates = [name for name in _list_candidates(paths) if _is_installed(root / name)]
    # An activated environment may have any name.
    on_path = (Path(folder).parent for folder in os.get_exec_path())
    candidates += [
        prefix.relative_to(root).as_posix()
        for prefix in on_path
        if root in prefix.parents and has_no_link(prefix) and _is_an_environment(prefix)
    ]
    pathspecs = [f":(literal){path}" for path in candidates]
    listed = git.records("ls-files", "-z", "--", *pathspecs) if candidates else []
    tracked = add_parent_folders([*paths, *map(os.fsdecode, listed)])
    found = _collect_folders({name: root / name for name in candidates if name not in tracked})
    for store in _list_stores(paths):
        folder = _locate_on_host(store)
        # CI jobs often keep a store inside the checkout, where the change could put a link.
        parts = [p for p in _list_parts(store, folder) if root not in p.parents or has_no_link(p)]
        _add_store(found, store, folder, parts)
        if store.is_linked and not folder.is_relative_to(root):
            found.stores.update({str(part): part for part in parts})
    return found


def find_in_setup(files: Path, root: str, paths: Collection[str]) -> Dependencies:
    """Find the dependencies that the setup command installed, without following links.

    `files` holds what the setup left behind, laid out as it was from `/`.
    """
    tracked = add_parent_folders(paths)
    candidates = {name: files / root[1:] / name for name in _list_candidates(paths)}
    found = _collect_folders(
        {
            name: path
            for name, path in candidates.items()
            if name not in tracked and _is_mountable(path)
        }
    )
    home = files / HOME[1:]
    for store in (*_list_stores(paths), _UV_PYTHONS):
        usual = (each[2:] for each in store.elsewhere if each.startswith("~/"))
        folder = home / next(usual, store.place)
        _add_store(found, store, folder, list(filter(has_no_link, _list_parts(store, folder))))
    return found


def _collect_folders(folders: dict[str, Path]) -> Dependencies:
    # Bundler reads this path from `.bundle/config`, which is left out as it may hold passwords.
    has_gems = any(
        (path / "ruby").is_dir() for name, path in folders.items() if name.endswith("vendor/bundle")
    )
    outermost = {n: path for n, path in folders.items() if posixpath.dirname(n) not in folders}
    return Dependencies(outermost, variables={"BUNDLE_PATH": "vendor/bundle"} if has_gems else {})


def _list_stores(paths: Collection[str]) -> Iterator[Store]:
    for manager in PACKAGE_MANAGERS.values():
        if manager.stores and any(path.endswith(manager.markers) for path in paths):
            yield from manager.stores


def _locate_on_host(store: Store) -> Path:
    for template in store.elsewhere:
        first, _, rest = template.partition("/")
        # GOPATH is a list, and Go downloads to its first folder.
        start = str(Path.home()) if first == "~" else os.environ.get(first[1:], "")
        if (folder := Path(start.partition(os.pathsep)[0], rest)).is_absolute():
            return folder
    return Path.home() / store.place


def _list_parts(store: Store, folder: Path) -> list[Path]:
    parts = [part for pattern in store.parts for part in sorted(folder.glob(pattern))]
    return list(filter(os.path.exists, parts if store.parts else [folder]))


def _add_store(found: Dependencies, store: Store, folder: Path, parts: list[Path]) -> None:
    place = Path(HOME, store.place)
    found.stores.update({str(place / part.relative_to(folder)): part for part in parts})
    if parts and store.variable:
        found.variables[store.variable] = str(place)


def _list_candidates(paths: Collection[str]) -> list[str]:
    """Dependencies may be installed at the root, or beside a dependency file of any ecosystem."""
    places = sorted({"", *map(posixpath.dirname, filter(is_dependency_file, paths))})[:MAX_FOLDERS]
    return [posixpath.join(place, name) for place in places for name in INSTALLED_NAMES]


def _is_installed(path: Path) -> bool:
    if path.name in PYTHON_ENVIRONMENTS:
        return _is_an_environment(path) and has_no_link(path.parent)
    return _is_mountable(path)


def _is_mountable(path: Path) -> bool:
    return has_no_link(path) and (path.is_dir() or str(path).endswith(YARN_FILES))


def _is_an_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110

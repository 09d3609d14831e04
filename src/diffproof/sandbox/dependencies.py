"""Where a tree's dependencies are installed: in the user's checkout, or by the policy's setup."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from diffproof.domain.paths import is_dependency_file
from diffproof.git.run import Git
from diffproof.sandbox.run_spec import HOME, Mount

MAX_FOLDERS = 500
_FOLDER_NAMES = (".venv", "venv", "env", ".env", "node_modules", "vendor")
# Tools write to these folders inside node_modules.
_CACHES = (".cache", ".vite", ".vite-temp", ".tmp")
_GO_MODULES = "go/pkg/mod"
_CRATES = (".cargo/registry", ".cargo/git/db", ".cargo/git/checkouts")


@dataclass(frozen=True)
class Dependencies:
    folders: dict[str, Path]
    """The host's folders of installed packages, by their paths in the tree."""
    in_home: dict[str, Path]
    """The host's caches of downloaded packages, by their paths from the sandbox's home folder."""

    def list_mounts(self, root: str) -> Iterator[Mount]:
        for name, source in self.folders.items():
            yield Mount("read", f"{root}/{name}", str(source))
            for cache in (each for each in _CACHES if _is_real_folder(source / each)):
                yield Mount("scratch", f"{root}/{name}/{cache}")
        for name, source in self.in_home.items():
            yield Mount("read", f"{HOME}/{name}", str(source))

    def list_program_folders(self, root: str, folder: str = "") -> Iterator[str]:
        """Yield the folders to add to PATH for a command that runs in `folder`, nearest first."""
        around = (name for name in self.folders if is_within(folder, posixpath.dirname(name)))
        for name in sorted(around, key=lambda name: -name.count("/")):
            if (self.folders[name] / "pyvenv.cfg").is_file():
                yield f"{root}/{name}/bin"
            elif posixpath.basename(name) == "node_modules":
                yield f"{root}/{name}/.bin"

    @property
    def stamp(self) -> list[tuple[str, int]]:
        """A fingerprint that changes when a package is installed or removed."""
        return [stamp for folder in self.folders.values() for stamp in read_stamp(folder)]


def is_within(path: str, folder: str) -> bool:
    """Whether the path is the folder or is inside it. The empty string is the tree's root."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def read_stamp(folder: Path) -> Iterator[tuple[str, int]]:
    patterns = ("lib/python*/*-packages", "python*/*-packages", "versions/*/lib/python*/*-packages")
    package_folders = (found for pattern in patterns for found in sorted(folder.glob(pattern)))
    for each in (folder, *package_folders):
        if each.exists():
            yield str(each), each.stat().st_mtime_ns


def find_in_checkout(git: Git, paths: Collection[str]) -> Dependencies:
    """Find the dependencies that are installed in the user's checkout.

    `paths` are the files of the trees under review. A folder that holds one of them is never taken
    for a dependency folder.
    """
    root = git.folder
    candidates = [name for name in _list_candidate_folders(paths) if _is_installed(root / name)]
    # An activated environment may have any name.
    on_path = (Path(folder).parent for folder in os.get_exec_path())
    candidates += [
        prefix.relative_to(root).as_posix()
        for prefix in on_path
        if root in prefix.parents and _is_real_folder(prefix) and _is_an_environment(prefix)
    ]
    pathspecs = [f":(literal){path}" for path in candidates]
    listed = git.records("ls-files", "-z", "--", *pathspecs) if candidates else []
    tracked = _add_parent_folders([*paths, *map(os.fsdecode, listed)])
    in_home = {}
    if any(path.endswith("go.mod") for path in paths):
        workspace = os.environ.get("GOPATH", "").split(os.pathsep)[0] or Path.home() / "go"
        in_home[_GO_MODULES] = Path(os.environ.get("GOMODCACHE") or Path(workspace, "pkg/mod"))
    if any(path.endswith("Cargo.toml") for path in paths):
        cargo = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
        in_home |= {name: cargo / name.partition("/")[2] for name in _CRATES}
    return Dependencies(
        {name: root / name for name in candidates if name not in tracked},
        {name: folder for name, folder in in_home.items() if folder.is_dir()},
    )


def find_in_setup(files: Path, root: str, paths: Collection[str]) -> Dependencies:
    """Find the dependencies that the setup command installed, without following links.

    `files` holds what the setup left behind, laid out as it was from `/`.
    """
    tracked = _add_parent_folders(paths)
    candidates = (name for name in _list_candidate_folders(paths) if name not in tracked)
    folders = {name: files / root[1:] / name for name in candidates}
    in_home = {name: files / HOME[1:] / name for name in (_GO_MODULES, *_CRATES)}
    return Dependencies(
        {name: folder for name, folder in folders.items() if _is_real_folder(folder)},
        {name: folder for name, folder in in_home.items() if _is_real_folder(folder)},
    )


def _list_candidate_folders(paths: Collection[str]) -> list[str]:
    """Dependencies may be installed at the root, or beside a dependency file of any ecosystem."""
    places = sorted({"", *map(posixpath.dirname, filter(is_dependency_file, paths))})
    return [posixpath.join(place, name) for place in places[:MAX_FOLDERS] for name in _FOLDER_NAMES]


def _is_installed(folder: Path) -> bool:
    if folder.name in ("node_modules", "vendor"):
        return _is_real_folder(folder)
    return _is_real_folder(folder.parent) and _is_an_environment(folder)


def _is_an_environment(folder: Path) -> bool:
    return os.path.exists(folder / "pyvenv.cfg") or os.path.exists(folder / "conda-meta")  # noqa: PTH110


def _is_real_folder(folder: Path) -> bool:
    """Whether the folder's path has no link in it. A link could lead anywhere on the host."""
    return os.path.isdir(folder) and folder.resolve() == folder  # noqa: PTH112


def _add_parent_folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = posixpath.dirname(path)
    return found

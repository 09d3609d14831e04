"""Collecting the files of a repository's workspace and of the operator's."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from diffproof.domain.errors import DiffproofError, FileError
from diffproof.domain.limits import MAX_WORKSPACE_FILES
from diffproof.domain.secrets import find_secrets
from diffproof.domain.session import WorkspaceFile
from diffproof.domain.text import decode
from diffproof.git.objects import Objects
from diffproof.policy.draft import Place
from diffproof.policy.load import WORKSPACE_FOLDER

STARTER = Path(__file__).parent.parent / "swarm" / "starter"
_SUFFIXES = (".yaml", ".yml")


def in_tree(objects: Objects, tree: str) -> Iterator[WorkspaceFile]:
    entries = [
        entry
        for path, entry in objects.listing(tree).items()
        if path.lower().startswith(WORKSPACE_FOLDER)
        and path.lower().endswith(_SUFFIXES)
        and entry.is_file
    ]
    _check_count(WORKSPACE_FOLDER, len(entries))
    sizes = objects.blobs.sizes(entry.oid for entry in entries)
    for entry in entries:
        Place(entry.path).check_size(sizes[entry.oid])
    data = dict(objects.blobs.read(sizes))
    return (_file(entry.path, data[entry.oid], "repository") for entry in entries)


def in_folder(folder: Path, origin: str = "operator") -> Iterator[WorkspaceFile]:
    """Its `workspace.yaml`, and the YAML in it and in its topologies, archetypes and skills."""
    if not folder.is_dir():
        raise DiffproofError(f"The workspace {folder} is not a folder.")
    nested = (
        p for kind in ("topologies", "archetypes", "skills") for p in (folder / kind).rglob("*")
    )
    paths = sorted(
        p for p in (*folder.iterdir(), *nested) if p.suffix.lower() in _SUFFIXES and p.is_file()
    )
    _check_count(str(folder), len(paths))
    for path in paths:
        try:
            Place(str(path)).check_size(path.stat().st_size)
            yield _file(str(path.absolute()), path.read_bytes(), origin)
        except OSError as error:
            raise DiffproofError(f"Cannot read {path}: {error.strerror}.") from None


def write_starter(folder: Path) -> list[Path]:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise DiffproofError(f"{folder} is not empty; nothing was written.")
    try:
        shutil.copytree(STARTER, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        raise DiffproofError(f"Cannot write to {folder}: {error.strerror}.") from None
    return sorted(path for path in folder.rglob("*") if path.is_file())


def _file(source: str, data: bytes, origin: str) -> WorkspaceFile:
    text = decode(data)
    # A session stores these files, and their prompts go to a model.
    for secret in (
        each for each in find_secrets(text) if each.known_by != "neighbourhood" and each.looks_real
    ):
        line = text.count("\n", 0, secret.start) + 1
        raise FileError(
            source, line, "this looks like a credential; write ${VARIABLE} in its place."
        )
    return WorkspaceFile(source=source, text=text, origin=origin)


def _check_count(folder: str, files: int) -> None:
    if files > MAX_WORKSPACE_FILES:
        raise DiffproofError(
            f"{folder} has {files:,} YAML files, and the limit is {MAX_WORKSPACE_FILES}."
        )

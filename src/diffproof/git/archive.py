"""Writes a tree as a tar file.

`git archive` is not used, because it obeys the tree's own attributes and may leave files out.
"""

import io
import os
import tarfile
from collections.abc import Callable, Mapping
from pathlib import Path

from diffproof.domain.limits import MB
from diffproof.git.objects import SYMLINK_MODE, Entry, Objects

# A fixed time makes runs repeatable. This one is late enough for the zip format.
_FIXED_MTIME = 946684800


def archive_tree(
    objects: Objects, tree: str, file: Path, root: str, wanted: Callable[[str], bool], max_mb: int
) -> None:
    """Write the tree's wanted files to `file`, under the folder `root`."""
    entries: dict[str, list[Entry]] = {}
    for path, entry in objects.listing(tree).items():
        is_inside = not {"..", ".git"} & set(path.lower().split("/"))
        if (entry.is_file or entry.mode == SYMLINK_MODE) and is_inside and wanted(path):
            entries.setdefault(entry.oid, []).append(entry)
    sizes = objects.blobs.sizes(entries)
    # Git stores a file once, however many names it has.
    if sum(size * len(entries[oid]) for oid, size in sizes.items()) > max_mb * MB:
        raise OSError(f"the tree is larger than DIFFPROOF_SANDBOX_DISK_MB ({max_mb:,} MB)")
    with _create_archive(file) as archive:
        for oid, data in objects.blobs.read(sizes):
            for entry in entries[oid]:
                _add_member(archive, f"{root}/{os.fsdecode(entry.raw_path)}", data, entry.mode)


def archive_files(files: Mapping[str, bytes], file: Path, root: str) -> None:
    with _create_archive(file) as archive:
        for path, data in files.items():
            _add_member(archive, f"{root}/{path}", data, "100644")


def _create_archive(file: Path) -> tarfile.TarFile:
    file.touch()
    file.chmod(0o644)  # The sandbox may read it as another user. Its folder is private.
    return tarfile.open(file, "w", format=tarfile.GNU_FORMAT)


def _add_member(archive: tarfile.TarFile, path: str, data: bytes, mode: str) -> None:
    member = tarfile.TarInfo(path.lstrip("/"))
    member.mtime, member.mode = _FIXED_MTIME, 0o755 if mode == "100755" else 0o644
    if mode == SYMLINK_MODE:
        member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(data)
        archive.addfile(member)
    else:
        member.size = len(data)
        archive.addfile(member, io.BytesIO(data))

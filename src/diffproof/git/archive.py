"""Writes a tree as a tar file, with a throwaway git repository that holds only that tree.

`git archive` is not used, because it obeys the tree's own attributes and may leave files out.
"""

import io
import os
import re
import tarfile
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from diffproof.domain.limits import MB
from diffproof.git.objects import SYMLINK_MODE, Entry, Objects

FIXED_TIME = 946684800
"""A fixed time makes runs repeatable. This one is late enough for the zip format."""
_AUTHOR = f"sandbox <sandbox@example.com> {FIXED_TIME} +0000"
_CONFIG = """\
[core]
\trepositoryformatversion = {version}
[user]
\tname = sandbox
\temail = sandbox@example.com
"""
_SHA256_CONFIG = "[extensions]\n\tobjectformat = sha256\n"
_SHA256_LENGTH = 64
# The files are written as they are stored, so git must not convert them before it compares.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


@dataclass(frozen=True)
class File:
    data: bytes
    is_executable: bool = False


@dataclass(frozen=True)
class Archive:
    """A tar file that is being written. Every path in it is under the folder `root`."""

    tar: tarfile.TarFile
    root: str

    def add_files(self, files: Mapping[str, File], time: int = FIXED_TIME) -> None:
        for path, file in files.items():
            self._add(path, file.data, "100755" if file.is_executable else "100644", time)

    def add_entries(
        self, objects: Objects, entries: Iterable[Entry], times: Mapping[str, int] = {}
    ) -> None:
        by_oid: dict[str, list[Entry]] = {}
        for entry in entries:
            by_oid.setdefault(entry.oid, []).append(entry)
        for oid, data in objects.blobs.read(objects.blobs.sizes(by_oid)):
            for entry in by_oid[oid]:
                time = times.get(entry.path, FIXED_TIME)
                self._add(os.fsdecode(entry.raw_path), data, entry.mode, time)

    def add_repository(
        self,
        objects: Objects,
        entries: Collection[Entry],
        ignored: Iterable[str] = (),
        packed: Container[str] = (),
    ) -> None:
        """Add a `.git` with one commit of these entries, and no other object of the repository.

        `packed` holds the ids of the objects that another archive brings.
        """
        with objects.index(None, entries) as git:
            tree = git.line("write-tree")
            index = Path(git.variables["GIT_INDEX_FILE"])
            text = f"tree {tree}\nauthor {_AUTHOR}\ncommitter {_AUTHOR}\n\nThe tree under test\n"
            commit = git.line("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode())
            self.tar.add(index, self._place(".git/index"), filter=_make_plain)
        needed = objects.git.line("rev-list", "--objects", "--no-object-names", commit, "--")
        self.add_pack(objects, (oid for oid in needed.split() if oid not in packed))
        is_sha256 = len(commit) == _SHA256_LENGTH
        patterns = (re.sub(r"[\\*?\[ ]", r"\\\g<0>", path).replace("\n", "?") for path in ignored)
        texts = {
            "HEAD": "ref: refs/heads/main\n",
            "refs/heads/main": f"{commit}\n",
            "config": _CONFIG.format(version=int(is_sha256)) + _SHA256_CONFIG * is_sha256,
            "info/attributes": _ATTRIBUTES,
            "info/exclude": "".join(f"/{pattern}\n" for pattern in patterns),
        }
        self.add_files({f".git/{name}": File(os.fsencode(text)) for name, text in texts.items()})

    def add_pack(self, objects: Objects, oids: Iterable[str]) -> None:
        """Add these objects to `.git`."""
        # With no window, git copies the objects as they are stored, and looks for no deltas.
        options = ("-q", "--window=0", "--compression=1", "--max-pack-size=0")
        with objects.temporary_folder() as folder:
            names = "".join(f"{oid}\n" for oid in oids).encode()
            objects.git.run("pack-objects", *options, f"{folder}/pack", stdin=names)
            for file in (*folder.glob("*.pack"), *folder.glob("*.idx")):
                place = self._place(f".git/objects/pack/{file.name}")
                self.tar.add(file, place, filter=_make_plain)

    def _add(self, path: str, data: bytes, mode: str, time: int) -> None:
        member = tarfile.TarInfo(self._place(path))
        member.mtime, member.mode = time, 0o755 if mode == "100755" else 0o644
        if mode == SYMLINK_MODE:
            member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(data)
            self.tar.addfile(member)
        else:
            member.size = len(data)
            self.tar.addfile(member, io.BytesIO(data))

    def _place(self, path: str) -> str:
        return f"{self.root}/{path}".lstrip("/")


@contextmanager
def create_archive(file: Path, root: str) -> Iterator[Archive]:
    file.touch()
    file.chmod(0o644)  # The sandbox may read it as another user. Its folder is private.
    try:
        with tarfile.open(file, "w", format=tarfile.GNU_FORMAT) as tar:
            yield Archive(tar, root)
    except BaseException:
        file.unlink()
        raise


def list_entries(objects: Objects, tree: str, wanted: Callable[[str], bool]) -> list[Entry]:
    """Return the tree's wanted files and links, without any that would land outside the tree."""
    return [
        entry
        for path, entry in objects.listing(tree).items()
        if (entry.is_file or entry.mode == SYMLINK_MODE)
        and not {"..", ".git"} & set(path.lower().split("/"))
        and wanted(path)
    ]


def check_size(objects: Objects, entries: Collection[Entry], max_mb: int) -> None:
    sizes = objects.blobs.sizes(entry.oid for entry in entries)
    if sum(sizes[entry.oid] for entry in entries) > max_mb * MB:
        raise OSError(f"the tree is larger than DIFFPROOF_SANDBOX_DISK_MB ({max_mb:,} MB)")


def list_versions(entries: Iterable[Entry]) -> dict[str, str]:
    """Return each path with a text that is the same only for the same content and mode."""
    return {entry.path: f"{entry.mode} {entry.oid}" for entry in entries}


def read_times(file: Path) -> dict[str, int]:
    """Return the time of each file in an archive, in whole seconds, by its absolute path."""
    times = {}
    # An archive from the sandbox may be damaged, in which case tar will refuse it too.
    with suppress(tarfile.TarError, EOFError, ValueError), tarfile.open(file, "r:") as tar:
        for member in (each for each in tar if not each.isdir()):
            times[member.name.removeprefix(".")] = int(member.mtime)
    return times


def _make_plain(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mtime, member.mode, member.uname, member.gname = FIXED_TIME, 0o644, "", ""
    return member

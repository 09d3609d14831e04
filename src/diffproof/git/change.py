"""Reading the files and hunks between a snapshot's two trees."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from diffproof.domain.change import Change, Content, FileChange, Hunk, Status, Version
from diffproof.domain.limits import (
    MAX_CHANGED_FILES,
    MAX_DIFF_BYTES,
    MAX_SOURCE_BYTES,
    too_many_files,
    too_much_diff,
)
from diffproof.domain.paths import is_credential
from diffproof.domain.snapshot import Snapshot
from diffproof.git.blobs import SNIFFED_BYTES, UTF16_MARKS, is_text
from diffproof.git.objects import ABSENT_MODE, SUBMODULE_MODE, SYMLINK_MODE, Entry, Objects

_LFS_POINTER = re.compile(
    rb"version https://git-lfs\.github\.com/spec/v1\r?\n"
    rb"(?:(?:oid|ext-[\w-]+) \w+:[0-9a-f]+\r?\n)+size \d+\s*"
)
_LARGEST_LFS_POINTER = 1024
_MODES = {SYMLINK_MODE: Content.SYMLINK, SUBMODULE_MODE: Content.SUBMODULE}
_LANDMARK = re.compile(
    rb"^(?:diff --git a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE
)


def read_change(objects: Objects, snapshot: Snapshot, skips: Callable[[str], bool]) -> Change:
    """`skips` says which paths the policy leaves out."""
    pairs = objects.differences(snapshot.base, snapshot.head, "--find-renames", "-l1000")
    if len(pairs) > MAX_CHANGED_FILES:
        raise too_many_files(len(pairs))
    pairs = [each for pair in pairs for each in _unless_first_seen(*pair, skips)]
    blobs = _Contents(objects, [pair for pair in pairs if pair[0].oid != pair[1].oid])
    names = {entry.raw_path for pair in pairs for entry in pair}
    generated = _generated(objects, snapshot.policy_tree, names)
    files = [
        _file(old, new, blobs, {old.raw_path, new.raw_path} <= generated) for old, new in pairs
    ]
    hunks = _hunks(objects, pairs, files)
    files = [replace(file, hunks=tuple(hunks.get(n, ()))) for n, file in enumerate(files)]
    files += [FileChange(p, p, Status.MODIFIED, Content.BINARY) for p in snapshot.omitted_binaries]
    return Change(tuple(sorted(files, key=lambda file: file.path)), snapshot.description)


def _unless_first_seen(
    old: Entry, new: Entry, skips: Callable[[str], bool]
) -> list[tuple[Entry, Entry]]:
    """A file that moves out of a skipped folder has never been reviewed, so all of it is new."""
    if not skips(old.path) or skips(new.path) or is_credential(old.path):
        return [(old, new)]
    absent = partial(Entry, ABSENT_MODE, "0")
    return [(old, absent(old.raw_path)), (absent(new.raw_path), new)]


class _Contents:
    """What each changed blob holds, with the bytes of those that are text."""

    def __init__(self, objects: Objects, pairs: list[tuple[Entry, Entry]]) -> None:
        sizes = objects.blobs.sizes(entry.oid for pair in pairs for entry in pair if entry.is_file)
        self.content: dict[str, Content] = {}
        self.data: dict[str, bytes] = {}

        large = [oid for oid, size in sizes.items() if size > MAX_SOURCE_BYTES]
        for oid in large:
            content = _content(objects.git.opening("cat-file", "blob", oid, size=SNIFFED_BYTES))
            if content is not Content.TEXT:
                self.content[oid] = content
                del sizes[oid]
        grown = (abs(sizes.get(new.oid, 0) - sizes.get(old.oid, 0)) for old, new in pairs)
        if any(growth > MAX_DIFF_BYTES for growth in grown):
            raise too_much_diff()
        self.content |= {oid: Content.HUGE for oid, size in sizes.items() if size > MAX_DIFF_BYTES}

        for oid, data in objects.blobs.read(
            {o: s for o, s in sizes.items() if o not in self.content}
        ):
            self.content[oid] = _content(data)
            if self.content[oid] is Content.TEXT:
                self.data[oid] = data


def _content(data: bytes) -> Content:
    if len(data) < _LARGEST_LFS_POINTER and _LFS_POINTER.fullmatch(data):
        return Content.LFS
    if is_text(data):
        return Content.TEXT
    return Content.UTF16 if data.startswith(UTF16_MARKS) else Content.BINARY


def _file(old: Entry, new: Entry, blobs: _Contents, generated: bool) -> FileChange:
    if old.mode == ABSENT_MODE:
        status = Status.ADDED
    elif new.mode == ABSENT_MODE:
        status = Status.DELETED
    else:
        status = Status.MODIFIED if old.raw_path == new.raw_path else Status.RENAMED
    latest = old if status is Status.DELETED else new
    content = _MODES.get(latest.mode) or blobs.content.get(latest.oid, Content.TEXT)

    def version(entry: Entry) -> Version:
        is_read = content is Content.TEXT and entry.is_file and old.oid != new.oid
        return Version(blobs.data.get(entry.oid, b"") if is_read else b"", entry.mode)

    return FileChange(
        path=new.path,
        old_path=old.path,
        raw_path=new.raw_path,
        status=status,
        content=content,
        old=version(old),
        new=version(new),
        generated=generated,
    )


def _hunks(
    objects: Objects, pairs: list[tuple[Entry, Entry]], files: list[FileChange]
) -> dict[int, list[Hunk]]:
    """Each file's hunks, by its index.

    The blobs are compared under numbers instead of names, so no path is ever parsed out of a
    diff, and no attribute of a path can affect one.
    """
    numbered = list(enumerate(zip(pairs, files, strict=True)))
    before = objects.flat_tree({str(n): old.oid for n, ((old, _), f) in numbered if f.old.data})
    after = objects.flat_tree({str(n): new.oid for n, ((_, new), f) in numbered if f.new.data})
    if sum(abs(len(file.new.data) - len(file.old.data)) for file in files) > MAX_DIFF_BYTES:
        raise too_much_diff()
    patch = objects.git.run(
        *("diff-tree", "--patch", "--unified=0", "--inter-hunk-context=0", "--text"),
        *("--diff-algorithm=myers", "--indent-heuristic", "--no-renames", "--no-color"),
        *("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", before, after),
    )
    if len(patch) > MAX_DIFF_BYTES:
        raise too_much_diff()
    hunks: dict[int, list[Hunk]] = {}
    current: list[Hunk] = []
    for match in _LANDMARK.finditer(patch):
        if match[1]:
            current = hunks[int(match[1])] = []
        else:
            current.append(Hunk(_span(match[2], match[3]), _span(match[4], match[5])))
    return hunks


def _span(start: bytes, length: bytes | None) -> range:
    lines = 1 if length is None else int(length)
    first = int(start) + (lines == 0)  # Git numbers an empty range by the line before it.
    return range(first, first + lines)


def _generated(objects: Objects, tree: str, paths: set[bytes]) -> set[bytes]:
    """The paths that the tree's own attributes mark as generated."""
    attributes = [
        entry
        for path, entry in objects.listing(tree).items()
        if path.rpartition("/")[2] == ".gitattributes"
    ]
    if not attributes:
        return set()
    with objects.index(entries=attributes) as git:
        asked = b"".join(path + b"\0" for path in paths)
        fields = git.records(
            "check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=asked
        )
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value in (b"set", b"true")}

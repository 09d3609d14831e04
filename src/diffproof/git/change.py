"""Reads the changed files and their hunks from a snapshot's two trees."""

import codecs
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from diffproof.domain.change import Change, Content, FileChange, Hunk, Status, Version
from diffproof.domain.limits import (
    MAX_CHANGED_FILES,
    MAX_DIFF_BYTES,
    MAX_SOURCE_BYTES,
    too_many_files,
    too_much_diff,
)
from diffproof.domain.paths import is_binary_format, is_credential, is_unread_by_name
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.text import wide_encoding
from diffproof.git.content import SNIFFED_BYTES, classify_content
from diffproof.git.objects import ABSENT_MODE, SUBMODULE_MODE, SYMLINK_MODE, Entry, Objects

_MODES = {SYMLINK_MODE: Content.SYMLINK, SUBMODULE_MODE: Content.SUBMODULE}
_DIFF_HEADER = re.compile(
    rb"^(?:diff --git a/(\d+) |@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@)", re.MULTILINE
)


def read_change(objects: Objects, snapshot: Snapshot, skips: Callable[[str], bool]) -> Change:
    """`skips` says which paths the policy leaves out."""
    pairs = objects.differences(snapshot.base, snapshot.head, "--find-renames", "-l1000")
    if len(pairs) > MAX_CHANGED_FILES:
        raise too_many_files(len(pairs))
    pairs = [each for pair in pairs for each in _split_rename_if_unreviewed(*pair, skips)]
    blobs = _BlobContents(objects, [pair for pair in pairs if pair[0].oid != pair[1].oid])
    names = {entry.raw_path for pair in pairs for entry in pair}
    generated = _find_generated(objects, snapshot.policy_tree, names)
    files = [
        _build_file_change(old, new, blobs, {old.raw_path, new.raw_path} <= generated)
        for old, new in pairs
    ]
    files = _add_hunks(objects, pairs, files)
    files += [_build_omitted_file(objects, snapshot, path) for path in snapshot.omitted_binaries]
    return Change(tuple(sorted(files, key=lambda file: file.path)), snapshot.description)


def _split_rename_if_unreviewed(
    old: Entry, new: Entry, skips: Callable[[str], bool]
) -> list[tuple[Entry, Entry]]:
    """Treat a rename out of a skipped path as a deletion and an addition.

    Such a file has never been reviewed, so all of it is new.
    """
    was_skipped, is_skipped = (skips(e.path) or is_unread_by_name(e.path) for e in (old, new))
    leaves_the_policy = skips(old.path) and not skips(new.path)
    if not (leaves_the_policy or (was_skipped and not is_skipped)) or is_credential(old.path):
        return [(old, new)]
    absent = partial(Entry, ABSENT_MODE, "0")
    return [(old, absent(old.raw_path)), (absent(new.raw_path), new)]


class _BlobContents:
    """The kind of content in each changed blob, and the bytes of those that are text."""

    def __init__(self, objects: Objects, pairs: list[tuple[Entry, Entry]]) -> None:
        sizes = objects.blobs.sizes(entry.oid for pair in pairs for entry in pair if entry.is_file)
        self.content: dict[str, Content] = {}
        self.data: dict[str, bytes] = {}

        large = [oid for oid, size in sizes.items() if size > MAX_SOURCE_BYTES]
        for oid in large:
            start = objects.git.read_first_bytes("cat-file", "blob", oid, size=SNIFFED_BYTES)
            # Only the whole of a UTF-16 file shows whether it decodes.
            content = Content.TEXT if wide_encoding(start) else classify_content(start)
            if content is not Content.TEXT:
                self.content[oid] = content
                del sizes[oid]
        grown = (abs(sizes.get(new.oid, 0) - sizes.get(old.oid, 0)) for old, new in pairs)
        if any(growth > MAX_DIFF_BYTES for growth in grown):
            raise too_much_diff()
        self.content |= {oid: Content.HUGE for oid, size in sizes.items() if size > MAX_DIFF_BYTES}

        unclassified = {oid: size for oid, size in sizes.items() if oid not in self.content}
        for oid, data in objects.blobs.read(unclassified):
            self.content[oid] = classify_content(data)
            if self.content[oid] is Content.TEXT:
                self.data[oid] = data


def _build_omitted_file(objects: Objects, snapshot: Snapshot, path: str) -> FileChange:
    """Describe a file that a diff calls binary. Git also calls UTF-16 text binary."""
    entry = objects.listing(snapshot.head).get(path)
    content = Content.BINARY
    if entry and entry.is_file and not is_binary_format(path):
        start = objects.git.read_first_bytes("cat-file", "blob", entry.oid, size=SNIFFED_BYTES)
        if classify_content(start) is not Content.BINARY:
            content = Content.UNREADABLE
    return FileChange(path, path, Status.MODIFIED, content)


def _build_file_change(old: Entry, new: Entry, blobs: _BlobContents, generated: bool) -> FileChange:
    if old.mode == ABSENT_MODE:
        status = Status.ADDED
    elif new.mode == ABSENT_MODE:
        status = Status.DELETED
    else:
        status = Status.MODIFIED if old.raw_path == new.raw_path else Status.RENAMED
    latest = old if status is Status.DELETED else new
    content = _MODES.get(latest.mode) or blobs.content.get(latest.oid, Content.TEXT)
    if content is Content.BINARY and blobs.data.get(old.oid):
        content = Content.UNREADABLE  # It was text in the base.
    if content is Content.UNREADABLE and is_binary_format(latest.path):
        content = Content.BINARY  # An archive of text files can pass for text with NULs.

    def version(entry: Entry) -> Version:
        is_read = content is Content.TEXT and entry.is_file and old.oid != new.oid
        return Version(blobs.data.get(entry.oid, b"") if is_read else b"", entry.mode, entry.path)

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


def _add_hunks(
    objects: Objects, pairs: list[tuple[Entry, Entry]], files: list[FileChange]
) -> list[FileChange]:
    if sum(abs(len(file.new.data) - len(file.old.data)) for file in files) > MAX_DIFF_BYTES:
        raise too_much_diff()
    # The file at index n is compared under the number 2n, and a notebook's cells under 2n + 1.
    sides: tuple[dict[int, str | bytes], ...] = ({}, {})
    for n, (entries, file) in enumerate(zip(pairs, files, strict=True)):
        is_wide = file.old.wide_encoding or file.new.wide_encoding
        for blobs, entry, version in zip(sides, entries, (file.old, file.new), strict=True):
            if version.data:
                blobs[2 * n] = version.data.removeprefix(codecs.BOM_UTF8) if is_wide else entry.oid
            if file.cells and version.cells.data:
                blobs[2 * n + 1] = version.cells.data
    before, after = (_write_numbered_tree(objects, blobs) for blobs in sides)
    hunks = _diff_numbered_trees(objects, before, after)
    return [
        replace(file, hunks=tuple(hunks.get(2 * n, ())), cell_hunks=tuple(hunks.get(2 * n + 1, ())))
        for n, file in enumerate(files)
    ]


def _write_numbered_tree(objects: Objects, blobs: dict[int, str | bytes]) -> str:
    """Write a tree of these blobs. Each is given as its id, or as bytes that are not stored yet."""
    oids = {str(n): oid for n, oid in blobs.items() if isinstance(oid, str)}
    if unstored := {str(n): data for n, data in blobs.items() if isinstance(data, bytes)}:
        with tempfile.TemporaryDirectory(prefix="diffproof-") as folder:
            for name, data in unstored.items():
                Path(folder, name).write_bytes(data)
            listed = b"".join(bytes(Path(folder, name)) + b"\n" for name in unstored)
            stored = objects.git.line(
                "hash-object", "-w", "--no-filters", "--stdin-paths", stdin=listed
            )
        oids.update(zip(unstored, stored.split(), strict=True))
    return objects.flat_tree(oids)


def _diff_numbered_trees(objects: Objects, before: str, after: str) -> dict[int, list[Hunk]]:
    """Return the hunks between two numbered trees, by file number.

    The blobs are compared under numbers instead of names, so no path is ever parsed out of a diff,
    and no attribute of a path can affect one.
    """
    patch = objects.git.run(
        *("diff-tree", "--patch", "--unified=0", "--inter-hunk-context=0", "--text"),
        *("--diff-algorithm=myers", "--indent-heuristic", "--no-renames", "--no-color"),
        *("--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", before, after),
    )
    if len(patch) > MAX_DIFF_BYTES:
        raise too_much_diff()
    hunks: dict[int, list[Hunk]] = {}
    current: list[Hunk] = []
    for match in _DIFF_HEADER.finditer(patch):
        if match[1]:
            current = hunks[int(match[1])] = []
        else:
            current.append(Hunk(_parse_range(match[2], match[3]), _parse_range(match[4], match[5])))
    return hunks


def _parse_range(start: bytes, length: bytes | None) -> range:
    lines = 1 if length is None else int(length)
    first = int(start) + (lines == 0)  # Git numbers an empty range by the line before it.
    return range(first, first + lines)


def _find_generated(objects: Objects, tree: str, paths: set[bytes]) -> set[bytes]:
    """Return the paths that the tree's own attributes mark as generated."""
    entries = objects.listing(tree).values()
    attributes = [each for each in entries if each.path.rpartition("/")[2] == ".gitattributes"]
    if not attributes:
        return set()
    with objects.index(entries=attributes) as git:
        asked = b"".join(path + b"\0" for path in paths)
        fields = git.records(
            "check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=asked
        )
    values = zip(fields[::3], fields[2::3], strict=True)
    return {path for path, value in values if value in (b"set", b"true")}

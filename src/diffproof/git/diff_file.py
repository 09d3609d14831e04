"""Turning a diff file into the trees before and after it. Git alone parses the diff."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import BinaryIO

from diffproof.domain.errors import DiffproofError, FileError
from diffproof.domain.limits import MAX_CHANGED_FILES, MAX_DIFF_BYTES, too_many_files, too_much_diff
from diffproof.domain.text import decode
from diffproof.git.objects import Objects
from diffproof.git.run import GitError, readable

_HEADER_WITH_CR = re.compile(
    rb"^((?:diff |index |--- |\+\+\+ |@@ |\\ |(?:old|new|deleted|rename|copy|similarity) ).*)\r$",
    re.MULTILINE,
)
_SAVED_WITH_CRLF = re.compile(rb"^(?:diff --git |\+\+\+ ).*\r$", re.MULTILINE)
_PREFIXED = re.compile(rb'^(?:diff --git|---) "?[abciow12]/|^diff -\w*r', re.MULTILINE)
_UNPREFIXED = re.compile(rb"^diff --git (.+) \1\r?$", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED = re.compile(rb"^\x1b\[[0-9;]*m@@ ", re.MULTILINE)
_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_STRAY_CHANGE = re.compile(rb"\+|-(?!-- |- ?\r?$)")
# An editor may strip a last hunk's blank context lines. Git reads these as context if it lacks any.
_SPARE_BLANK_LINES = b"\n" * 10


@dataclass(frozen=True)
class Placed:
    base: str
    head: str
    omitted_binaries: tuple[str, ...] = ()


@dataclass(frozen=True)
class DiffFile:
    name: str
    data: bytes

    @classmethod
    def read(cls, name: str, stream: BinaryIO) -> "DiffFile":
        data = stream.read(MAX_DIFF_BYTES + 1)
        if len(data) > MAX_DIFF_BYTES:
            raise too_much_diff()
        try:
            data = decode(data, "surrogateescape").encode(errors="surrogateescape")
        except UnicodeError:
            raise DiffproofError(f"{name} is not a text file; save the diff as UTF-8.") from None
        return cls(name, _COLOUR.sub(b"", data) if _COLOURED.search(data) else data)

    def place(self, objects: Objects, trees: list[str]) -> Placed:
        """Find the first of the trees that is the diff's before or its after."""
        if not self.data.strip():
            return Placed(trees[0], trees[0])
        self._check_counts()
        complaints = []
        for tree, (patch, options) in product(dict.fromkeys(trees), self._readings()):
            try:
                placed = _place(objects, tree, patch, options)
            except GitError as error:
                complaints.append(error.complaint)
                continue
            if placed.base == placed.head and not placed.omitted_binaries:
                raise DiffproofError(f"{self.name} changes nothing; is it the right file?")
            return placed
        if "No valid patches" in complaints[0] or "unrecognized input" in complaints[0]:
            raise DiffproofError(f"{self.name} holds no unified diff; make one with `git diff`.")
        raise DiffproofError(
            f"{self.name} fits this repository neither as applied nor as unapplied "
            f"({complaints[0]}); check out the commit that it was made from."
        )

    def _check_counts(self) -> None:
        """Git drops, in silence, changed lines beyond those that a hunk's header counts."""
        old = new = 0
        in_hunk = False
        for number, line in enumerate(self.data.split(b"\n"), 1):
            if header := _HUNK.match(line):
                old, new, in_hunk = int(header[1] or 1), int(header[2] or 1), True
            elif old > 0 or new > 0:
                old -= not line.startswith((b"+", b"\\"))
                new -= not line.startswith((b"-", b"\\"))
            elif in_hunk and _STRAY_CHANGE.match(line):
                raise FileError(self.name, number, "the hunk's header does not count this line.")
            else:
                in_hunk &= line.startswith((b" ", b"\\"))

    def _readings(self) -> Iterator[tuple[bytes, list[str]]]:
        """Each way to read the file, the most literal first."""
        # Converting a diff's line endings hides which ones the files themselves have.
        as_lf = self.data.replace(b"\r\n", b"\n")
        as_crlf = _HEADER_WITH_CR.sub(rb"\1", as_lf.replace(b"\n", b"\r\n"))
        patches = [as_lf if _SAVED_WITH_CRLF.search(self.data) else self.data, as_crlf]
        if _UNPREFIXED.search(self.data):
            depths = ["-p0"]
        else:
            depths = ["-p1"] if _PREFIXED.search(self.data) else ["-p0", "-p1"]
        no_context = (
            [] if re.search(rb"^@@ .*\n(?:[-+\\].*\n)* ", self.data, re.M) else ["--unidiff-zero"]
        )
        tolerances: list[list[str]] = [[], ["--ignore-whitespace"], ["--whitespace=fix"]]
        for tolerance, patch, depth in product(tolerances, patches, depths):
            yield patch + _SPARE_BLANK_LINES, [depth, *no_context, *tolerance]


def _place(objects: Objects, tree: str, patch: bytes, options: list[str]) -> Placed:
    listed = objects.git.records("apply", "--numstat", "-z", *options, stdin=patch)
    files = [record.split(b"\t", 2) for record in listed]
    if len(files) > MAX_CHANGED_FILES:
        raise too_many_files(len(files))
    has_contents = b"\nGIT binary patch\n" in patch
    binaries = [path for added, _, path in files if added == b"-" and not has_contents]
    exclusions = ["--exclude=" + re.sub(r"([][*?\\])", r"\\\1", os.fsdecode(p)) for p in binaries]
    growth = sum(int(added) - int(removed) for added, removed, _ in files if added != b"-")

    def apply(*, backwards: bool) -> Placed:
        with objects.index(tree) as git:
            direction = ["--reverse"] if backwards else []
            git.run("apply", "--cached", *options, *exclusions, *direction, stdin=patch)
            other = git.line("write-tree")
        base, head = (other, tree) if backwards else (tree, other)
        return Placed(base, head, tuple(map(readable, binaries)))

    # Some diffs fit both ways. The side with more lines to match is the better evidence.
    backwards = growth > 0
    try:
        return apply(backwards=backwards)
    except GitError:
        return apply(backwards=not backwards)

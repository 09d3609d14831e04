"""Turns a diff file into the trees before and after it. Git does all the parsing of the diff."""

import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import PurePosixPath
from typing import BinaryIO

from diffproof.domain.errors import DiffproofError, FileError
from diffproof.domain.limits import MAX_CHANGED_FILES, MAX_DIFF_BYTES, too_many_files, too_much_diff
from diffproof.domain.text import decode
from diffproof.git.objects import Objects
from diffproof.git.run import GitError, decode_path

MAX_COMMITS = 250

_HEADER_WITH_CR = re.compile(
    rb"^((?:diff |index |--- |\+\+\+ |@@ |\\ |(?:old|new|deleted|rename|copy|similarity) ).*)\r$",
    re.MULTILINE,
)
_SAVED_WITH_CRLF = re.compile(rb"^(?:diff --git |\+\+\+ ).*\r$", re.MULTILINE)
_PREFIXED = re.compile(
    rb'^(?:diff --git|---|--- /dev/null\s+\+\+\+) "?[abciow12]/|^diff -\w*r', re.MULTILINE
)
_UNPREFIXED = re.compile(rb"^diff --git (.+) \1\r?$", re.MULTILINE)
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_COLOURED = re.compile(rb"^\x1b\[[0-9;]*m@@ ", re.MULTILINE)
_HUNK = re.compile(rb"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_STRAY_CHANGE = re.compile(rb"\+|-(?!-- |- ?\r?$)")
_COMMIT_START = re.compile(rb"^(?=(?:commit|From) [0-9a-f]{7,64}\b|[0-9a-f]{7,64} )", re.MULTILINE)
_FILE_HEADER = re.compile(rb"^(?:diff --git |\+\+\+ )", re.MULTILINE)
_ONLY_IN = rb"Only in [^:\n]*: "
# Git silently ignores these lines, so the files that they describe would go unreviewed.
_WITHOUT_CONTENTS = {
    rb"diff --(?:cc|combined) ": (
        "this is the combined diff of a merge; use `git diff HEAD` or `git show --first-parent`."
    ),
    _ONLY_IN: "this file's contents are missing; make the diff with `diff -N`.",
    rb"\+Subproject commit [0-9a-f]+-dirty\r?$|Submodule .* contains \w+ content\r?$": (
        "this submodule's uncommitted work is not in the diff; review it there, and make the diff "
        "with `--ignore-submodules=dirty`."
    ),
}
# An editor may strip a last hunk's blank context lines. Git reads these as context if it lacks any.
_SPARE_BLANK_LINES = b"\n" * 10


@dataclass(frozen=True)
class DiffTrees:
    base: str
    head: str
    omitted_binaries: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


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

    def place(self, objects: Objects, trees: list[str], subfolder: str = "") -> DiffTrees:
        """Find the first of the trees that matches the state before or after the diff.

        The diff's paths start at the repository's root or, with `git diff --relative`, at
        `subfolder`.
        """
        if not self.data.strip():
            return DiffTrees(trees[0], trees[0])
        self._check_contents()
        self._check_counts()
        trees, errors, fits = list(dict.fromkeys(trees)), [], []
        interpretations = list(self._list_interpretations())
        for folder in dict.fromkeys(["", subfolder]):
            directory = [f"--directory={folder}"] if folder else []
            for tree, (commits, options) in product(trees, interpretations):
                try:
                    fits.append(_apply_either_way(objects, tree, commits, [*options, *directory]))
                    break
                except GitError as error:
                    errors.append(error.detail)
        if fits:
            placed = _choose_folder(objects, trees, subfolder, *fits) if fits[1:] else fits[0]
            if placed.base == placed.head and not placed.omitted_binaries:
                raise DiffproofError(f"{self.name} changes nothing; is it the right file?")
            return placed
        if "No valid patches" in errors[0] or "unrecognized input" in errors[0]:
            raise DiffproofError(f"{self.name} holds no unified diff; make one with `git diff`.")
        raise DiffproofError(
            f"{self.name} fits this repository neither as applied nor as unapplied "
            f"({errors[0]}); check out the commit that it was made from. "
            "If it was made with --relative, name that folder with -C."
        )

    def _check_contents(self) -> None:
        is_from_git = b"\ndiff --git " in self.data
        for pattern, problem in _WITHOUT_CONTENTS.items():
            # In git's output, it is part of a commit message.
            if pattern == _ONLY_IN and is_from_git:
                continue
            if found := re.search(rb"^(?:%s)" % pattern, self.data, re.MULTILINE):
                raise FileError(self.name, self.data.count(b"\n", 0, found.start()) + 1, problem)

    def _check_counts(self) -> None:
        """Reject changed lines that a hunk's header does not count. Git would drop them."""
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

    def _list_interpretations(self) -> Iterator[tuple[list[bytes], list[str]]]:
        """Yield each way to apply the file, as patches and git options, the most literal first."""
        # Converting a diff's line endings hides which ones the files themselves have.
        as_lf = self.data.replace(b"\r\n", b"\n")
        as_crlf = _HEADER_WITH_CR.sub(rb"\1", as_lf.replace(b"\n", b"\r\n"))
        patches = [as_lf if _SAVED_WITH_CRLF.search(self.data) else self.data, as_crlf]
        series = [_split_commits(patch) for patch in patches]
        if len(series[0]) > MAX_COMMITS:
            raise DiffproofError(
                f"{self.name} holds more than {MAX_COMMITS} commits; review them as BASE..HEAD."
            )
        if len(series[0]) > 1 and not self.data.startswith(b"From "):
            # `git log -p` prints the newest commit first, unless it was given --reverse.
            series = [*(commits[::-1] for commits in series), *series]
        if _UNPREFIXED.search(self.data):
            depths = ["-p0"]
        else:
            depths = ["-p1"] if _PREFIXED.search(self.data) else ["-p0", "-p1"]
        has_context = re.search(rb"^@@ .*\n(?:[-+\\].*\n)* ", self.data, re.M)
        no_context = [] if has_context else ["--unidiff-zero"]
        tolerances: list[list[str]] = [[], ["--ignore-whitespace"], ["--whitespace=fix"]]
        for tolerance, commits, depth in product(tolerances, series, depths):
            yield commits, [depth, *no_context, *tolerance]


def _split_commits(patch: bytes) -> list[bytes]:
    """Split a series of commits, to apply them one at a time.

    If they are applied together, git keeps a file that one commit adds and a later one deletes.
    """
    parts = [part for part in _COMMIT_START.split(patch) if _FILE_HEADER.search(part)] or [patch]
    return [part + _SPARE_BLANK_LINES for part in parts]


def _choose_folder(
    objects: Objects, trees: list[str], subfolder: str, at_root: DiffTrees, below: DiffTrees
) -> DiffTrees:
    """Choose between the root and the subfolder when the diff applies in both.

    That happens with a diff that only adds or deletes files.
    """
    listings = [objects.listing(tree) for tree in trees]
    folders = {""} | {posixpath.dirname(path) for listing in listings for path in listing}
    folders |= {str(above) for folder in folders for above in PurePosixPath(folder).parents}
    known = {(path, entry.oid) for listing in listings for path, entry in listing.items()}

    def score(placed: DiffTrees) -> tuple[int, int, int]:
        """Count the diff's file versions, binary files and folders that exist in this place."""
        pairs = objects.differences(placed.base, placed.head)
        paths = [*(new.path for _, new in pairs), *placed.omitted_binaries]
        return (
            sum((entry.path, entry.oid) in known for pair in pairs for entry in pair),
            sum(path in listing for path in placed.omitted_binaries for listing in listings),
            sum(posixpath.dirname(path) in folders for path in paths),
        )

    if (for_root := score(at_root)) != (for_below := score(below)):
        return at_root if for_root > for_below else below
    changed = objects.differences(at_root.base, at_root.head)
    if all(new.path.startswith(subfolder) for _, new in changed):
        return at_root
    note = (
        f"The diff fits both the repository's root and {subfolder}, and was placed in {subfolder}. "
        "If its paths start at the root, review it from there."
    )
    return replace(below, notes=(note,))


def _apply_either_way(
    objects: Objects, tree: str, commits: list[bytes], options: list[str]
) -> DiffTrees:
    patch = b"".join(commits)
    listed = objects.git.records("apply", "--numstat", "-z", *options, stdin=patch)
    files = [record.split(b"\t", 2) for record in listed]
    if len(files) > MAX_CHANGED_FILES:
        raise too_many_files(len(files))
    has_contents = b"\nGIT binary patch\n" in patch
    binaries = [path for added, _, path in files if added == b"-" and not has_contents]
    exclusions = ["--exclude=" + re.sub(r"([][*?\\])", r"\\\1", os.fsdecode(p)) for p in binaries]
    growth = sum(int(added) - int(removed) for added, removed, _ in files if added != b"-")

    def apply(*, backwards: bool) -> DiffTrees:
        with objects.index(tree) as git:
            direction = ["--reverse"] if backwards else []
            for commit in commits[::-1] if backwards else commits:
                git.run("apply", "--cached", *options, *exclusions, *direction, stdin=commit)
            other = git.line("write-tree")
        base, head = (other, tree) if backwards else (tree, other)
        return DiffTrees(base, head, tuple(dict.fromkeys(map(decode_path, binaries))))

    # Some diffs fit both ways. The side with more lines to match is the better evidence.
    backwards = growth > 0
    try:
        return apply(backwards=backwards)
    except GitError:
        return apply(backwards=not backwards)

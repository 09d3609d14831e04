"""Reading a branch's history: its merged changes, their edits, and where lines came from."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from diffproof.domain.paths import is_lock_file, is_prose, is_test
from diffproof.evaluation.cases import CaseLocation
from diffproof.git.repository import Repository
from diffproof.git.run import Git, decode_path

_HUNK = re.compile(rb"(?m)^@@ -(\d+)(?:,(\d+))? ")
_LINE_COUNTS = re.compile(rb"(\d+|-)\t(\d+|-)\t(?:\0[^\0]*\0)?([^\0]*)\0")
_PATCH_LINE = re.compile(rb"(?m)^(?!--- |\+\+\+ )([-+ ])(.*\w.*)")
_BLAMED_COMMIT = re.compile(r"(?m)^([0-9a-f]{40,}) ")


class MergedChange(NamedTuple):
    """A merge, a squash or a plain commit that went onto the branch itself."""

    commit: str
    parent: str
    time: int
    title: str


class FileEdit(NamedTuple):
    path: str
    lines: int | None
    """The lines added and removed. None for a binary file."""


def is_source(path: str) -> bool:
    return not (is_test(path) or is_prose(path) or is_lock_file(path))


def _is_source_or_test(path: str) -> bool:
    return is_source(path) or is_test(path)


def name_repository(repository: Repository) -> str:
    """Return `owner/name` or, for a repository with no origin, its folder's name."""
    if Path(repository.key).is_absolute():
        return repository.root.name
    return "/".join(repository.key.split("/")[-2:])


def list_merged_changes(repository: Repository, revision: str, last: int) -> list[MergedChange]:
    """Return the latest changes, newest first."""
    log = repository.git.run(
        "rev-list",
        "--first-parent",
        "--min-parents=1",
        f"--max-count={last}",
        "--encoding=UTF-8",
        "--format=%x00%H %ct %P%n%s%n%b%x00",
        repository.commit(revision),
    )
    changes = []
    for entry in decode_path(log).split("\0")[1::2]:
        header, subject, body = entry.split("\n", 2)
        commit, time, parent, *merged = header.split()
        # In a forge's merge commit, the pull request's title is the first line of the body.
        title = body.partition("\n")[0] if merged and subject.startswith("Merge ") else ""
        changes.append(MergedChange(commit, parent, int(time), title or subject))
    return changes


@dataclass(frozen=True)
class Difference:
    """What differs between two commits."""

    git: Git
    before: str
    after: str

    def list_edits(self, *, find_renames: bool = False) -> list[FileEdit]:
        options = ("-r", "-z", "--numstat", "--find-renames" if find_renames else "--no-renames")
        output = self.git.run("diff-tree", *options, self.before, self.after)
        return [
            FileEdit(os.fsdecode(path), int(added) + int(removed) if added.isdigit() else None)
            for added, removed, path in _LINE_COUNTS.findall(output)
        ]

    def list_sources(self) -> list[str]:
        return [edit.path for edit in self.list_edits() if is_source(edit.path)]

    def count_lines(self, is_counted: Callable[[str], bool] = _is_source_or_test) -> int:
        """Count the lines that were added or removed. Those of a renamed file are neither."""
        edits = self.list_edits(find_renames=True)
        return sum(edit.lines or 0 for edit in edits if is_counted(edit.path))

    def read_source_lines(self, sign: Literal[b"-", b"+", b" "]) -> set[bytes]:
        """Return the removed lines, the added lines, or those around them, without indentation."""
        lines = _PATCH_LINE.findall(self.read_patch(*self.list_sources()))
        return {text.strip() for its_sign, text in lines if its_sign == sign}

    def read_patch(self, *paths: str, context: int = 3) -> bytes:
        options = ("-r", f"-U{context}", "--no-renames")
        literal = self.git.using(GIT_LITERAL_PATHSPECS="1")
        return literal.run("diff-tree", *options, self.before, self.after, "--", *paths)

    def list_replaced_lines(self, path: str, context: int = 0) -> Iterator[CaseLocation]:
        """Yield the edited lines of the earlier file. An insertion has the line above it."""
        for start, length in _HUNK.findall(self.read_patch(path, context=context)):
            first = max(int(start), 1)
            last = first + max(int(length or 1), 1) - 1
            yield CaseLocation(path=decode_path(os.fsencode(path)), start_line=first, end_line=last)

    def blame(self, path: str, context: int) -> set[str]:
        """Return the merged changes that wrote the edited lines, or those around them."""
        places = self.list_replaced_lines(path, context)
        ranges = [f"-L{place.start_line},{place.end_line}" for place in places]
        without_settings = ("--no-ignore-revs-file", "--no-textconv")
        options = ("--incremental", "--first-parent", "-w", *without_settings, *ranges)
        # Git fails on a file that is new or empty, in which there is nothing to blame.
        output = ranges and self.git.try_line("blame", *options, self.before, "--", path)
        return set(_BLAMED_COMMIT.findall(output or ""))

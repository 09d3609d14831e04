"""Telling which commits look like bug fixes, and which earlier changes they point at."""

import re
from collections.abc import Iterable, Mapping, Sequence

from diffproof.domain.paths import is_test
from diffproof.evaluation.mining.history import Difference, FileEdit, MergedChange, is_source
from diffproof.git.run import Git

MAX_FILES = 3
MAX_LINES = 50
MIN_SECONDS_TO_ESCAPE = 3600
"""A commit that is fixed sooner was probably merged together with its fix."""
_LINES_AROUND = 3
_FIX_WORDS = re.compile(
    r"(?i)\b(?:(?:bug|hot)?fix(?:es|ed|ing)?|bugs?|crash(?:es)?|panics?|regression|incorrect(?:ly)?"
    r"|correct(?:ly)?|wrong|restore|preserve|prevent|avoid|handle|ensure|do not|don't|no longer)\b"
)
_NON_BUG_WORDS = re.compile(
    r"(?i)^feat|\b(?:typos?|lint(?:er|ing)?|formatting|docs?|docstrings?|tests?|flaky|ci"
    r"|revert|flake8|pylint|eslint|mypy|review comments?)\b"
)


def claims_a_fix(title: str) -> bool:
    return bool(_FIX_WORDS.search(title)) and not _NON_BUG_WORDS.search(title)


def is_reverted(change: MergedChange, changes: Iterable[MergedChange]) -> bool:
    """A forge adds a pull request's number to a title, and leaves it out of the revert's title."""
    title = re.sub(r" \(#\d+\)$", "", change.title)
    return any(each.title.startswith(f'Revert "{title}') for each in changes)


def is_small(edits: Sequence[FileEdit]) -> bool:
    """Whether these edits change some source, but so little that they have a single purpose."""
    sizes = [edit.lines or MAX_LINES + 1 for edit in edits if is_source(edit.path)]
    return 0 < len(sizes) <= MAX_FILES and sum(sizes) <= MAX_LINES


def changes_a_test(edits: Sequence[FileEdit]) -> bool:
    return any(is_test(edit.path) for edit in edits)


def find_suspects(
    git: Git, fix: MergedChange, changes: Mapping[str, MergedChange]
) -> list[MergedChange]:
    """Return the changes that wrote the lines that a fix edits, then those of the lines around."""
    difference = Difference(git, fix.parent, fix.commit)
    sources = difference.list_sources()
    suspects: list[MergedChange] = []
    for context in (0, _LINES_AROUND):
        commits = {commit for path in sources for commit in difference.blame(path, context)}
        found = (changes[commit] for commit in sorted(commits) if commit in changes)
        suspects += sorted(found, key=lambda change: -change.time)
    return list(dict.fromkeys(suspects))

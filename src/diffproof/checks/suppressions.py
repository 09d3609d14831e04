"""Finds the comments that silence an analyser, and tells which of them the change adds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from diffproof.domain.change import FileChange, Version
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.text import shorten, squash
from diffproof.domain.vocabulary import Severity

MAX_QUOTED_LENGTH = 60
_WHOLE_FILE_AND_EVERY_RULE = re.compile(r"#(?:ruff|flake8):noqa")


@dataclass(frozen=True)
class Suppression:
    line: int
    text: str
    stands_alone: bool
    """The comment has a line to itself, so it applies to other lines."""
    replaces: str = ""
    """The suppression that the base had in its place, if the change edited one."""

    @property
    def key(self) -> str:
        return squash(self.text).lower()


def find_added_suppressions(file: FileChange, pattern: re.Pattern[str]) -> list[Suppression]:
    """Return the suppressions on added lines, except old ones whose line was edited or moved."""
    removed = [list(_find_suppressions(file.old, hunk.old, pattern)) for hunk in file.hunks]
    removed_lines = Counter(_read_code(file.old, old.line) for olds in removed for old in olds)
    added = []
    for hunk, olds in zip(file.hunks, removed, strict=True):
        available = Counter(old.key for old in olds)
        news = list(_find_suppressions(file.new, hunk.new, pattern))
        kept = {new.key for new in news}
        edited = {old.stands_alone: old.text for old in olds if old.key not in kept}
        for new in news:
            code = _read_code(file.new, new.line)
            if available[new.key] > 0 or removed_lines[code] > 0:
                available[new.key] -= 1
                removed_lines[code] -= 1
            else:
                replaces = edited.pop(new.stands_alone, "")
                added.append(Suppression(new.line, new.text, new.stands_alone, replaces))
    return added


def undo_suppressions(
    data: bytes, pattern: re.Pattern[str], only: Sequence[Suppression] | None = None
) -> bytes:
    """Turn every suppression in the file, or those in `only`, into a comment with no effect."""
    wanted = {(each.line, each.text): each.replaces for each in only or ()}
    lines = data.decode(errors="surrogateescape").split("\n")
    for index, line in enumerate(lines):
        for found in reversed(list(pattern.finditer(line))):
            if only is None or (index + 1, found[0]) in wanted:
                undone = wanted.get((index + 1, found[0])) or re.sub(r"\w", "x", found[0])
                lines[index] = lines[index][: found.start()] + undone + lines[index][found.end() :]
    return "\n".join(lines).encode(errors="surrogateescape")


def report_as_hidden(diagnostic: Diagnostic, added: Sequence[Suppression]) -> Diagnostic:
    """Reword the diagnostic to name the comment that hides it.

    A comment that targets a line or a rule is the author's decision about that code, so it is
    reported without blocking. A comment that silences every rule in the file is not such a
    decision, so the diagnostic keeps its severity.
    """
    cause = max(added, key=lambda each: _rank_as_cause(each, diagnostic))
    is_blanket = _WHOLE_FILE_AND_EVERY_RULE.fullmatch(cause.key)
    advice = (
        f"The change adds this suppression at line {cause.line}, and without it {diagnostic.tool} "
        f"reports {diagnostic.code} here. {diagnostic.advice}"
    ).strip()
    remedy = (
        "If that is intended, suppress only this rule."
        if is_blanket
        else "Fix the code, unless the tool is wrong about it."
    )
    return diagnostic.copy_with(
        message=f"A new `{shorten(cause.text, MAX_QUOTED_LENGTH)}` hides: {diagnostic.message}",
        advice=f"{advice} {remedy}",
        severity=diagnostic.severity if is_blanket else Severity.MEDIUM,
    )


def _rank_as_cause(suppression: Suppression, diagnostic: Diagnostic) -> tuple[int, ...]:
    distance = diagnostic.line - suppression.line
    names_it = diagnostic.code.lower() in suppression.key
    is_blanket = bool(_WHOLE_FILE_AND_EVERY_RULE.fullmatch(suppression.key))
    is_on_its_line = distance == 0 and (names_it or ":" not in suppression.key)
    return is_on_its_line, is_blanket, suppression.stands_alone and names_it, -abs(distance)


def _find_suppressions(
    version: Version, numbers: range, pattern: re.Pattern[str]
) -> Iterator[Suppression]:
    for number in numbers:
        line = version.excerpt(number, number)
        stands_alone = line.lstrip().startswith(("#", "//", "/*", "--"))
        yield from (Suppression(number, each[0], stands_alone) for each in pattern.finditer(line))


def _read_code(version: Version, line: int) -> str:
    return squash(version.excerpt(line, line))

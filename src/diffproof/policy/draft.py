"""Builds a policy from several files. Each file overrides those that were read before it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import bracex

from diffproof.domain.errors import FileError, suggest
from diffproof.domain.limits import MAX_POLICY_BYTES, MB
from diffproof.domain.policy import Policy, Rule, compile_patterns
from diffproof.domain.secrets import mask
from diffproof.domain.vocabulary import Word

W = TypeVar("W", bound=Word)
MAX_BRACE_EXPANSIONS = 64
# Matching backtracks at each wildcard, so a name with many of them would be very slow.
_TOO_MANY_WILDCARDS = re.compile(r"(?:\*++[^*/]++){6}")


@dataclass(frozen=True)
class SourceLocation:
    """A line of a policy file. It parses the values on that line, and names it in errors."""

    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, problem: str) -> FileError:
        return FileError(self.file, self.line, problem)

    def check_size(self, size: int) -> None:
        if size > MAX_POLICY_BYTES:
            raise self.error(f"a policy file may hold {MAX_POLICY_BYTES // MB} MB at most.")

    def word(self, kind: type[W], key: str, value: object) -> W:
        try:
            return kind(str(value))
        except ValueError:
            raise self.error(f"{key} cannot be '{value}'; {suggest(str(value), kind)}") from None

    def number(self, key: str, value: object) -> int:
        digits = str(value).strip()
        if not digits.isdecimal() or len(digits) > 9:
            raise self.error(f"{key} must be a whole number, 0 or more, not '{value}'.")
        return int(digits)

    def patterns(self, written: Iterable[str]) -> tuple[str, ...]:
        """Validate gitignore patterns, and expand `{a,b}` in them."""
        patterns: list[str] = []
        for pattern in filter(None, map(str.strip, written)):
            try:
                expanded = bracex.expand(pattern, keep_escapes=True, limit=MAX_BRACE_EXPANSIONS)
                expanded = [each.strip().removeprefix("./") for each in expanded if each.strip()]
                if any(map(_TOO_MANY_WILDCARDS.search, expanded)):
                    raise ValueError(pattern)
                compile_patterns(tuple(expanded))
            except (ValueError, RecursionError, bracex.ExpansionLimitException):
                raise self.error(f"'{pattern}' is not a usable gitignore pattern.") from None
            patterns += expanded
        return tuple(patterns)


@dataclass
class Draft:
    values: dict[str, Any] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)

    def set(self, key: str, value: object, place: SourceLocation) -> None:
        self.values[key] = value
        self.sources[key] = str(place)

    def extend(self, key: str, items: tuple[str, ...], place: SourceLocation) -> None:
        """Add items to a list setting. A later file extends a list instead of replacing it."""
        if items:
            self.values.setdefault(key, []).extend(map(mask, items))
            if place.file not in (earlier := self.sources.get(key, "")):
                self.sources[key] = f"{earlier}, {place}" if earlier else str(place)

    def add_rule(
        self,
        name: str,
        text: str,
        place: SourceLocation,
        folder: str = "",
        paths: tuple[str, ...] = (),
    ) -> None:
        if text := mask(text.strip()):
            rule = Rule(id=name, text=text, source=str(place), folder=folder, paths=paths)
            self.rules.append(rule)

    def finish(self, files: Iterable[str]) -> Policy:
        # Identical rules, as when CLAUDE.md is a link to AGENTS.md, are sent to the model once.
        distinct: dict[object, Rule] = {}
        for rule in self.rules:
            distinct.setdefault((rule.text, rule.folder, rule.paths), rule)
        return Policy(
            **self.values,
            rules=tuple(distinct.values()),
            sources=self.sources,
            files=tuple(sorted(files)),
        )

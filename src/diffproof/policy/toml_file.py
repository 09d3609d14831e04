"""Reading `.diffproof.toml`."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from diffproof.domain.errors import suggest
from diffproof.domain.policy import MAX_PROOFS
from diffproof.domain.secrets import mask
from diffproof.domain.toml import Document, Path, normalise_key
from diffproof.domain.vocabulary import (
    Approvals,
    Gate,
    Severity,
    Standing,
    Tier,
    Verification,
    Word,
)
from diffproof.policy.draft import Draft, SourceLocation

_WORDS: dict[str, type[Word]] = {
    "tier": Tier,
    "floor": Severity,
    "block_on": Severity,
    "block_standing": Standing,
    "prove_on": Severity,
    "gate": Gate,
    "approvals": Approvals,
    "verification": Verification,
}
_NUMBERS = ("max_comments", "nit_cap", "max_proofs")
_PATTERNS = ("skip", "include", "approval_paths")
_LISTS = ("focus", "ignore")
_TEXTS = ("topology", "language")
_REVIEW_KEYS = (
    *(*_WORDS, *_NUMBERS, *_PATTERNS, *_LISTS, *_TEXTS),
    *("approval_threshold", "require_checks"),
)


def read_toml(source: str, data: bytes, draft: Draft) -> None:
    reader = _Reader(source, Document.parse(source, data), draft)
    sections = {"review": reader.review, "checks": reader.checks, "rules": reader.rules}
    for name, value, _ in reader.entries((), reader.document.data, sections):
        sections[name](value)


@dataclass(frozen=True)
class _Reader:
    source: str
    document: Document
    draft: Draft

    def review(self, table: object) -> None:
        for key, value, place in self.entries(("review",), table, _REVIEW_KEYS):
            if key in _WORDS:
                self.draft.set(key, place.word(_WORDS[key], key, value), place)
            elif key in _NUMBERS:
                self.draft.set(key, number := place.number(key, value), place)
                if key == "max_proofs" and number > MAX_PROOFS:
                    raise place.error(f"max_proofs may be {MAX_PROOFS} at most.")
            elif key in _TEXTS:
                self.draft.set(key, _text(key, value, place), place)
            elif key == "require_checks":
                self.draft.set(key, _boolean(key, value, place), place)
            elif key == "approval_threshold":
                self.draft.set(key, _share(key, value, place), place)
            elif key in _PATTERNS:
                self.draft.extend(key, place.patterns(_strings(key, value, place)), place)
            else:
                self.draft.extend(key, _strings(key, value, place), place)

    def checks(self, table: object) -> None:
        commands = {}
        for name, command, place in self.entries(("checks",), table, None):
            if name in _REVIEW_KEYS:
                raise place.error(f"'{name}' is not a check; it belongs under [review].")
            commands[name] = mask(_text(name, command, place))
        self.draft.set("checks", commands, self.place("checks"))

    def rules(self, tables: object) -> None:
        if not isinstance(tables, list):
            raise self.place("rules").error("start each rule with [[rules]], in double brackets.")
        for index, table in enumerate(tables):
            name, text, paths = f"{self.source}#{index + 1}", "", tuple[str, ...]()
            for key, value, place in self.entries(("rules", index), table, ("id", "paths", "text")):
                if key == "id":
                    name = _text(key, value, place)
                elif key == "text":
                    text = _text(key, value, place)
                else:
                    paths = place.patterns(_strings(key, value, place))
            if not text:
                raise self.place("rules", index).error("this rule needs a 'text'.")
            self.draft.add_rule(name, text, self.place("rules", index), paths=paths)

    def entries(
        self, path: Path, table: object, known: Collection[str] | None
    ) -> Iterator[tuple[str, Any, SourceLocation]]:
        if not isinstance(table, dict):
            raise self.place(*path).error(f"'{path[0]}' must be a table of keys and values.")
        seen = set()
        for written, value in table.items():
            key = normalise_key(written)
            place = self.place(*path, key)
            if key in seen:
                raise place.error(f"'{key}' is set twice, in different spellings.")
            if known is not None and key not in known:
                hint = "it belongs under [review]." if key in _REVIEW_KEYS else suggest(key, known)
                raise place.error(f"unknown key '{written}'; {hint}")
            seen.add(key)
            yield key, value, place

    def place(self, *path: str | int) -> SourceLocation:
        return SourceLocation(self.source, self.document.line_of(*path))


def _text(key: str, value: object, place: SourceLocation) -> str:
    if not isinstance(value, str) or not value.strip():
        raise place.error(f"{key} must be some text in quotes.")
    return value.strip()


def _boolean(key: str, value: object, place: SourceLocation) -> bool:
    try:
        return TypeAdapter(bool).validate_python(value.strip() if isinstance(value, str) else value)
    except ValidationError:
        raise place.error(f"{key} must be true or false, not '{value}'.") from None


def _share(key: str, value: object, place: SourceLocation) -> float:
    if not re.fullmatch(r"0?\.\d+|0|1(?:\.0*)?", str(value).strip()):
        raise place.error(f"{key} must be a number from 0 to 1, not '{value}'.")
    return float(str(value))


def _strings(key: str, value: object, place: SourceLocation) -> tuple[str, ...]:
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise place.error(f'{key} must be a list of strings, such as ["docs/**"].')
    return tuple(text for item in items if (text := str(item).strip()))

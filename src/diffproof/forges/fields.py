"""Reading a forge's JSON, so that an unexpected shape gives a clear error and not a crash."""

import json
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from diffproof.forges.errors import Malformed

T = TypeVar("T")

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REPOSITORY = re.compile(r"(?!.*(?:^|/)\.\.?(?:/|$))[\w.-]+(?:/[\w.-]+)+", re.ASCII)


def is_repository_name(name: str) -> bool:
    return len(name) <= 1000 and bool(_REPOSITORY.fullmatch(name))


@dataclass(frozen=True, repr=False)
class Fields:
    """A JSON value. Each method takes a dotted path, and the empty path is the value itself."""

    value: object
    source: str

    @classmethod
    def parse(cls, data: bytes, source: str) -> "Fields":
        try:
            return cls(json.loads(data), source)
        except (ValueError, RecursionError):
            raise Malformed(
                f"{source} is not JSON; check the address, and that its content type is JSON."
            ) from None

    def get(self, path: str) -> object:
        value = self.value
        for key in filter(None, path.split(".")):
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def part(self, path: str) -> "Fields":
        return Fields(self.get(path), self.source)

    def each(self, path: str = "") -> list["Fields"]:
        # Gitea writes an empty list as null.
        items = [] if self.get(path) is None else self._get_typed(path, list, "a list")
        return [Fields(item, self.source) for item in items]

    def text(self, path: str, default: str | None = None) -> str:
        if default is not None and self.get(path) is None:
            return default
        # JSON can encode half of a surrogate pair, which could not be stored or printed.
        return self._get_typed(path, str, "text").encode(errors="replace").decode()

    def user(self, path: str) -> str:
        """Return a user name. The forges show a deleted account as `ghost`."""
        return self.text(path, "ghost")

    def flag(self, path: str) -> bool:
        return self.get(path) is True

    def number(self, path: str) -> int:
        number = self._get_typed(path, int, "a number")
        if not 0 <= number < 2**63:
            raise self._build_error(path, "a number")
        return number

    def commit(self, path: str) -> str:
        if not _COMMIT.fullmatch(commit := self.text(path)):
            raise self._build_error(path, "a commit id")
        return commit

    def repository(self, path: str) -> str:
        if not is_repository_name(name := self.text(path)):
            raise self._build_error(path, "a repository's name")
        return name

    def time(self, path: str) -> datetime:
        try:
            return datetime.fromisoformat(self.text(path)).astimezone(UTC)
        except (ValueError, OverflowError):
            raise self._build_error(path, "a time") from None

    def _get_typed(self, path: str, kind: type[T], name: str) -> T:
        value = self.get(path)
        if not isinstance(value, kind) or isinstance(value, bool):
            raise self._build_error(path, name)
        return value

    def _build_error(self, path: str, name: str) -> Malformed:
        return Malformed(
            f"{self.source} should have {name} at '{path or '.'}'; "
            "check that it comes from the kind of forge that is configured."
        )

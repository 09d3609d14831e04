"""TOML as people write it, with the line of each key for error messages."""

import json
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from typing import Any

from diffproof.domain.errors import FileError
from diffproof.domain.limits import MAX_POLICY_DEPTH
from diffproof.domain.text import decode

Path = tuple[str | int, ...]

_STRING_OR_COMMENT = (
    r'''"""(?:\\.|[^\\])*?(?:"{3,5}|\Z)|\'\'\'.*?(?:'{3,5}|\Z)|'''
    r""""(?:\\.|[^"\\\n])*+"?|'[^'\n]*+'?|#[^\n]*"""
)
_TOKEN = re.compile(
    r"^[ \t]*(?P<open>\[\[?)(?P<table>[\w \t.-]+)\]"
    rf"""|^[ \t]*(?P<key>[\w"'-][\w \t."'-]*+)=|{_STRING_OR_COMMENT}""",
    re.MULTILINE | re.DOTALL,
)
# tomllib takes quadratic time over a long dotted key, so those are refused before it sees them.
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MAX_POLICY_DEPTH}}}")
_POSITION = re.compile(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)", re.DOTALL)


def normalise_key(key: str) -> str:
    return re.sub(r"[\s-]+", "_", key.strip().strip("\"'").strip().lower())


def format_setting(key: str, value: str) -> str:
    """Return the line that sets a key to a string."""
    # JSON's escapes are also TOML's, but TOML needs one for the delete character too.
    name, text = (json.dumps(each, ensure_ascii=False) for each in (key, value))
    line = f"{key if re.fullmatch('[A-Za-z0-9_-]+', key) else name} = {text}"
    return line.replace("\x7f", "\\u007f")


@dataclass(frozen=True)
class Document:
    data: dict[str, Any]
    lines: dict[Path, int]

    @classmethod
    def parse(cls, source: str, data: bytes) -> "Document":
        too_deep = FileError(source, None, f"it nests deeper than {MAX_POLICY_DEPTH} levels.")
        try:
            text = decode(data, "strict")
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            advice = "this line is not UTF-8; save the file as UTF-8."
            raise FileError(source, line, advice) from None
        if _DEEP_KEY.search(re.sub(_STRING_OR_COMMENT, "x", text, flags=re.DOTALL)):
            raise too_deep
        try:
            parsed = tomllib.loads(text)
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            position = _POSITION.fullmatch(str(error))
            line = int(position[2]) if position and position[2] else text.rstrip().count("\n") + 1
            problem = position[1] if position else error
            raise FileError(source, line, f"this is not valid TOML ({problem}).") from None
        if _is_deeper_than(MAX_POLICY_DEPTH, parsed):
            raise too_deep
        return cls(parsed, _find_key_lines(text))

    def line_of(self, *path: str | int) -> int | None:
        """Return the line of a normalised key or, failing that, of the nearest table around it."""
        around = (self.lines.get(path[:length]) for length in range(len(path), 0, -1))
        return next(filter(None, around), None)


def _is_deeper_than(levels: int, value: object) -> bool:
    if not isinstance(value, dict | list):
        return False
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_is_deeper_than(levels - 1, child) for child in children)


def _find_key_lines(text: str) -> dict[Path, int]:
    lines: dict[Path, int] = {}
    table: Path = ()
    repeats: Counter[Path] = Counter()
    line, position = 1, 0
    for token in _TOKEN.finditer(text):
        line += text.count("\n", position, token.start())
        position = token.start()
        if not (written := token["table"] or token["key"]):
            continue
        path: Path = tuple(map(normalise_key, written.split(".")))
        if token["key"]:
            path = table + path
        elif token["open"] == "[[":
            repeats[path] += 1
            table = path = (*path, repeats[path] - 1)
        else:
            table = path
        for length in range(1, len(path) + 1):
            lines.setdefault(path[:length], line)
    return lines

"""Telling a minified script or style sheet from ordinary source that has a very long line."""

import re

from diffproof.domain import paths

_LONG_LINE = 500
_SHORT_LINE = 200
MAX_SHARE_OF_SPACES = 0.06
# Every closing mark is optional, so that nothing is scanned twice.
_NOT_CODE = re.compile(
    rb"(?P<comment>/\*.*?(?:\*/|\Z)|(?<![:(\\])//[^\n]*+)"
    rb'|"(?:[^"\\\n]++|\\.)*+"?'
    rb"|'(?:[^'\\\n]++|\\.)*+'?"
    rb"|`(?:\$\{(?:[^`}]++|`(?:[^`\\]++|\\.)*+`?)*+|[^`\\]|\\.)*+`?"  # Templates, two deep.
    rb"|/(?:(?<=[=(,:!&|?;{\[]/)|(?<=return/))(?:[^/\\\n\[]++|\\.|\[(?:[^]\\\n]++|\\.)*+]?)*+/?",
    re.DOTALL,
)
_SPACED = re.compile(rb" = |, |\) \{")


def is_minified(path: str, data: bytes) -> bool:
    """A name such as `a.min.js` counts unless the code is spaced out, as people write it."""
    if paths.is_minified(path):
        code = b"\n".join(_lines_of_code(data))
        return code.count(b" ") <= len(code) * MAX_SHARE_OF_SPACES or _looks_minified(data)
    return paths.may_be_minified(path) and _looks_minified(data)


def _looks_minified(data: bytes) -> bool:
    """Comments and white space add no length, and lines written by hand give the rest away."""
    if not _has_long_lines(data):
        return False
    lines = _lines_of_code(data)
    is_mostly_short = 2 * sum(len(line) < _SHORT_LINE for line in lines) > len(lines)
    is_spaced = any(_SPACED.search(line, 0, _SHORT_LINE) for line in lines)
    return not is_mostly_short and not is_spaced and _has_long_lines(b"\n".join(lines))


def _lines_of_code(data: bytes) -> list[bytes]:
    code = _NOT_CODE.sub(lambda found: b"" if found["comment"] else b"_" * len(found[0]), data)
    return [b" ".join(words) for line in code.split(b"\n") if (words := line.split())]


def _has_long_lines(data: bytes) -> bool:
    return len(data) > _LONG_LINE * max(4, data.count(b"\n") + 1)

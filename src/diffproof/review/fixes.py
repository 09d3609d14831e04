"""Turning a model's suggestion into a patch, if it applies and the file still parses."""

import codecs
import re
import textwrap
from collections.abc import Iterator

from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding, Fix
from diffproof.domain.secrets import MASK
from diffproof.domain.text import split_lines
from diffproof.git.objects import Objects
from diffproof.git.patch import CONTEXT_LINES, applies, byte_lines, write_patch
from diffproof.graph.syntax import still_parses

_DIFF = re.compile(r"^@@ |^-.*\n\+", re.MULTILINE)
# A few words make a valid statement in some languages, and a valid value in YAML.
_PROSE = re.compile(r"[A-Z][a-z]+(?: [\w'`,-]+){2,}\.?")
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*|$)")


def build_fix(finding: Finding, file: FileChange, objects: Objects, tree: str) -> Fix | None:
    suggestion, original = finding.suggestion, finding.quote.split("\n")
    if not suggestion or _DIFF.search(suggestion) or _PROSE.fullmatch(suggestion.strip()):
        return None
    lines = split_lines(suggestion)
    only_comments = all(map(_COMMENT.match, lines)) and not all(map(_COMMENT.match, original))
    if only_comments:
        return None
    for replacement in _indented(lines, original, file):
        if [line.rstrip() for line in replacement] == [line.rstrip() for line in original]:
            return None
        fixed = _spliced(file, finding, replacement)
        if fixed is None or not still_parses(file.path, file.new.data, fixed):
            continue
        patch = write_patch(file, fixed, tree)
        if _shows_a_secret(patch, file, finding) or not applies(objects, tree, file, patch):
            return None
        return Fix(patch=patch, status="applies", removed=tuple(original), added=tuple(replacement))
    return None


def _indented(lines: list[str], original: list[str], file: FileChange) -> Iterator[list[str]]:
    """The suggestion in the file's own indentation, the likeliest reading first."""
    indent = _indent(original[0])
    lines = _in_the_files_style(lines, file)
    if _indent(lines[0]) == indent:
        yield lines
        return
    # Either the first line alone lost its indentation, or they all moved together.
    first_only = [indent + lines[0].lstrip(), *lines[1:]]
    together = textwrap.indent(textwrap.dedent("\n".join(lines)), indent).split("\n")
    rest = [len(_indent(line)) for line in lines[1:] if line.strip()]
    opens_a_block = lines[0].rstrip().endswith((":", "{", "(", "["))
    if (
        not _indent(lines[0])
        and rest
        and min(rest) >= len(indent) + (opens_a_block and rest[0] == min(rest))
    ):
        yield first_only
    yield together
    if _indent(lines[0]):
        yield lines


def _in_the_files_style(lines: list[str], file: FileChange) -> list[str]:
    indents = [_indent(line) for line in file.new.lines if line.strip()]
    tabs = sum(indent.startswith("\t") for indent in indents)
    spaces = [len(indent) for indent in indents if indent.startswith("  ")]
    if tabs <= len(spaces):
        width = min(spaces, default=4)
        return [_indent(line).expandtabs(width) + line.lstrip() for line in lines]
    width = min((len(_indent(line)) for line in lines if line.startswith("  ")), default=4)
    width = 4 if width % 4 == 0 else width
    return [_indent(line).replace(" " * width, "\t") + line.lstrip() for line in lines]


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _spliced(file: FileChange, finding: Finding, replacement: list[str]) -> bytes | None:
    """The file with the lines replaced, in its own line endings and with its other bytes kept."""
    bom = codecs.BOM_UTF8 if file.new.data.startswith(codecs.BOM_UTF8) else b""
    lines = byte_lines(file.new.data.removeprefix(bom))
    start, end = finding.start_line - 1, finding.end_line
    replaced = [line.rstrip(b"\r\n") for line in lines[start:end]]
    unchanged = dict(zip(finding.quote.split("\n"), replaced, strict=True))
    is_utf8 = "\ufffd" not in file.new.text
    if any(line not in unchanged and not (is_utf8 or line.isascii()) for line in replacement):
        return None  # Nothing says how this file would spell those characters.
    neighbour = lines[start] if lines[start].endswith(b"\n") else lines[start - 1]
    ending = b"\r\n" if neighbour.endswith(b"\r\n") else b"\n"
    block = ending.join(unchanged.get(line, line.encode()) for line in replacement)
    last_ending = lines[end - 1][len(replaced[-1]) :]
    return b"".join([bom, *lines[:start], block, last_ending, *lines[end:]])


def _shows_a_secret(patch: str, file: FileChange, finding: Finding) -> bool:
    """A patch has to carry its lines unmasked, and a binary one carries the whole file."""
    if "\nGIT binary patch\n" in patch:
        return any(MASK in line for line in file.new.lines)
    start = max(1, finding.start_line - CONTEXT_LINES)
    return MASK in patch or MASK in file.new.excerpt(start, finding.end_line + CONTEXT_LINES)

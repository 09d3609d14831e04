"""Turning a model's suggestion into a patch, if it applies and the file still parses."""

import codecs
import re
import textwrap
from collections.abc import Iterator

from diffproof.codegraph.syntax import still_parses
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding, Fix
from diffproof.domain.secrets import MASK, mask
from diffproof.domain.text import split_lines, squash, unfence
from diffproof.git.objects import Objects
from diffproof.git.patch import CONTEXT_LINES, Edit, can_apply, is_revert_of, split_byte_lines
from diffproof.review.findings.notebook_suggestions import locate_in_cells, replace_cell_lines
from diffproof.review.findings.quotes import LineSpan

_DIFF = re.compile(r"^@@ |^-.*\n\+", re.MULTILINE)
# A sentence of prose can parse in some languages and in YAML, so it needs a test of its own.
_PROSE = re.compile(r"[A-Z][a-z]+(?: [\w'`,-]+){2,}\.?")
_ASSIGNS = re.compile(r"^[^(\[{]*\s:?=\s")
_INDENTATION_MATTERS = (".py", ".pyi", ".ipynb", ".yaml", ".yml")
MAX_FIX_LENGTH = 4000
_COMMENT = re.compile(r"\s*(?:#|//|/\*|\*|$)")


def expand_to_whole_lines(suggestion: str | None, place: LineSpan) -> str | None:
    """The suggestion as a replacement for whole lines, though the quote may be part of one."""
    if not suggestion or len(suggestion) > MAX_FIX_LENGTH or place.elided:
        return None
    fix = "\n".join(split_lines(mask(unfence(suggestion)))).strip("\n")
    before, after, squashed = squash(place.before), squash(place.after), squash(fix)
    if not squashed:
        return None
    if squashed.startswith(before) and squashed.endswith(after):
        return fix
    if squashed.startswith(before):
        return None if before else fix + place.after
    rewrites_the_start = fix.split()[0] in place.before.split() or _ASSIGNS.search(fix)
    if "\n" in fix or rewrites_the_start:
        # The suggestion might replace either the quoted part or the whole line.
        return None
    return place.before + fix.strip() + place.after


def build_fix(finding: Finding, file: FileChange, objects: Objects, tree: str) -> Fix | None:
    suggestion, original = finding.suggestion, finding.quote.split("\n")
    if not suggestion or _DIFF.search(suggestion) or _PROSE.fullmatch(suggestion.strip()):
        return None
    code, place = file, finding
    if file.cells:
        if not (in_cells := locate_in_cells(finding, file.new)):
            return None
        code, place = file.cells, in_cells
    lines = _strip_repeated_neighbours(split_lines(suggestion), place, code)
    if not lines or (all(map(_COMMENT.match, lines)) and not all(map(_COMMENT.match, original))):
        return None
    for replacement in _list_indentations(lines, _get_indent(original[0]), code):
        if [line.rstrip() for line in replacement] == [line.rstrip() for line in original]:
            return None
        if file.cells:
            fixed = replace_cell_lines(file.new, place, replacement)
        else:
            fixed = _replace_lines(file, finding, replacement)
            fixed = fixed if fixed and still_parses(file.path, file.new.data, fixed) else None
        if fixed is None:
            continue
        edit = Edit(file.raw_path, file.new.mode, file.new.stored, file.new.to_stored(fixed))
        patch = edit.patch(tree)
        if _shows_a_secret(patch, file, finding) or not can_apply(objects, tree, file.path, patch):
            return None
        return Fix(
            patch=patch,
            status="applies",
            replacements=tuple(edit.replacements()),
            is_revert=is_revert_of(file.old.data, edit),
        )
    return None


def _strip_repeated_neighbours(lines: list[str], finding: Finding, file: FileChange) -> list[str]:
    """Remove lines that repeat the code around the quote, which would otherwise run twice."""

    def count_repeated(ours: list[str], quoted: list[str], theirs: list[str]) -> int:
        """Count the suggestion's last lines that repeat the code just after the quote."""
        ours, quoted, theirs = ([squash(line) for line in each] for each in (ours, quoted, theirs))
        for length in range(len(ours), 0, -1):
            tail = ours[-length:]
            if tail == theirs[:length] != quoted[-length:] and re.search(r"\w", "".join(tail)):
                return length
        return 0

    quoted, every = finding.quote.split("\n"), file.new.lines
    following = every[finding.end_line :][: len(lines)]
    preceding = every[: finding.start_line - 1][-len(lines) :]
    start = count_repeated(lines[::-1], quoted[::-1], preceding[::-1])
    return lines[start : len(lines) - count_repeated(lines, quoted, following)]


def _list_indentations(lines: list[str], indent: str, file: FileChange) -> Iterator[list[str]]:
    """Yield the suggestion in the file's own indentation, with the likeliest form first."""
    lines = _match_tabs_or_spaces(lines, file)
    own = _get_indent(lines[0])
    # Where indentation has meaning, a different one may be the very point of the fix.
    if own == indent or (own and file.path.endswith(_INDENTATION_MATTERS)):
        yield lines
    rest = [len(_get_indent(line)) for line in lines[1:] if line.strip()]
    opens_a_block = lines[0].rstrip().endswith((":", "{", "(", "["))
    if (
        not own
        and rest
        and min(rest) >= len(indent)
        and not (opens_a_block and rest[0] == len(indent))
    ):
        yield [indent + lines[0], *lines[1:]]  # The first line alone lost its indentation.
    yield textwrap.indent(textwrap.dedent("\n".join(lines)), indent).split("\n")


def _match_tabs_or_spaces(lines: list[str], file: FileChange) -> list[str]:
    indents = [_get_indent(line) for line in file.new.lines if line.strip()]
    tabs = sum(indent.startswith("\t") for indent in indents)
    spaces = [len(indent) for indent in indents if indent.startswith("  ")]
    if tabs <= len(spaces):
        width = min(spaces, default=4)
        return [_get_indent(line).expandtabs(width) + line.lstrip() for line in lines]
    width = min((len(_get_indent(line)) for line in lines if line.startswith("  ")), default=4)
    width = 4 if width % 4 == 0 else width
    return [_get_indent(line).replace(" " * width, "\t") + line.lstrip() for line in lines]


def _get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _replace_lines(file: FileChange, finding: Finding, replacement: list[str]) -> bytes | None:
    """The file with the lines replaced, in its own line endings and with its other bytes kept."""
    bom = codecs.BOM_UTF8 if file.new.data.startswith(codecs.BOM_UTF8) else b""
    lines = split_byte_lines(file.new.data.removeprefix(bom))
    start, end = finding.start_line - 1, finding.end_line
    replaced = [line.rstrip(b"\r\n") for line in lines[start:end]]
    unchanged = dict(zip(finding.quote.split("\n"), replaced, strict=True))
    is_utf8 = "\ufffd" not in file.new.text
    if any(line not in unchanged and not (is_utf8 or line.isascii()) for line in replacement):
        # The file's encoding is unknown, so those characters cannot be written.
        return None
    neighbour = lines[start] if lines[start].endswith(b"\n") else lines[start - 1]
    ending = b"\r\n" if neighbour.endswith(b"\r\n") else b"\n"
    block = ending.join(unchanged.get(line, line.encode()) for line in replacement)
    last_ending = lines[end - 1][len(replaced[-1]) :]
    return b"".join([bom, *lines[:start], block, last_ending, *lines[end:]])


def _shows_a_secret(patch: str, file: FileChange, finding: Finding) -> bool:
    """Whether the patch would reveal a secret.

    A patch has to carry its lines unmasked, and a binary patch carries the whole file.
    """
    is_binary = "\nGIT binary patch\n" in patch
    # A notebook's `lines` leave out its long outputs, so those are searched here.
    if file.cells and (is_binary or mask(patch) != patch):
        return True
    if is_binary:
        return any(MASK in line for line in file.new.lines)
    start = max(1, finding.start_line - CONTEXT_LINES)
    return MASK in patch or MASK in file.new.excerpt(start, finding.end_line + CONTEXT_LINES)

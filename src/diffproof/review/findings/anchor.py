"""Choosing the lines of a forge's diff on which a finding's comment is posted."""

from diffproof.domain.change import FileChange, Side
from diffproof.domain.finding import Anchor, Finding

_DIFF_CONTEXT_LINES = 3  # What every forge shows around a hunk.


def find_anchor(finding: Finding, file: FileChange | None) -> Anchor | None:
    """Return None if the diff shows none of the finding's lines.

    A one-click suggestion must be posted on exactly the lines that it replaces.
    """
    if file is None or file.old.wide_encoding or file.new.wide_encoding:
        return None  # Git takes UTF-16 for binary data, so a forge's diff may show no lines of it.
    fix = finding.fix
    if fix and not fix.is_revert and len(fix.replacements) == 1:
        [edit] = fix.replacements
        lines = range(edit.start_line, edit.start_line + len(edit.removed))
        is_near = (
            lines.start - _DIFF_CONTEXT_LINES <= finding.end_line
            and finding.start_line < lines.stop + _DIFF_CONTEXT_LINES
        )
        if edit.path == file.path and is_near and lines and _shown(file, "new", lines) == lines:
            return _build_anchor(file, "new", lines).copy_with(takes_the_fix=True)
    lines = _shown(file, finding.side, range(finding.start_line, finding.end_line + 1))
    return _build_anchor(file, finding.side, lines) if lines else None


def _shown(file: FileChange, side: Side, lines: range) -> range:
    """The longest part of `lines` that lies within one hunk of the forge's diff."""
    margin = _DIFF_CONTEXT_LINES if side == "new" else 0
    last = len(file.version(side).lines)
    spans = (hunk.new if side == "new" else hunk.old for hunk in file.hunks)
    parts = (
        range(max(lines.start, s.start - margin, 1), min(lines.stop, s.stop + margin, last + 1))
        for s in spans
    )
    return max(parts, key=len, default=range(0))


def _build_anchor(file: FileChange, side: Side, lines: range) -> Anchor:
    last, old_line = lines[-1], None
    if side == "new" and last not in file.added_lines:
        old_line = last + sum(len(h.old) - len(h.new) for h in file.hunks if h.new.stop <= last)
    old_path = file.old_path if file.old_path != file.path else None
    return Anchor(
        first_line=lines[0], last_line=last, side=side, old_line=old_line, old_path=old_path
    )

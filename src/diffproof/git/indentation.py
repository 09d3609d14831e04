"""Re-indents the lines that a model adds, to match the file that they go into."""

from diffproof.git.loose_diff import PatchError, quote

_TAB_WIDTHS = (4, 2, 8, 3)


class Indentation:
    """Maps the indentation used in a hunk to that of the file's lines which the hunk matched."""

    def __init__(self, pairs: set[tuple[str, str]], unit: str, added: list[str]) -> None:
        self._pairs, self._unit = sorted(pairs), unit
        self._exact = all(theirs == ours for theirs, ours in pairs)
        written = [get_indent(line) for line in added if line.strip()[:1] not in "*"]
        spaced = [*written, *(theirs for theirs, _ in pairs)] if unit == "\t" else [unit]
        self._tab = max(
            _TAB_WIDTHS,
            key=lambda width: (
                all(theirs.expandtabs(width) == ours.expandtabs(width) for theirs, ours in pairs),
                all(len(indent.expandtabs(width)) % width == 0 for indent in spaced),
            ),
        )
        columns = sorted((self._width(theirs), self._width(ours)) for theirs, ours in pairs)
        (left, low), (right, high) = (columns[0], columns[-1]) if columns else ((0, 0), (0, 0))
        slope = (high - low) / (right - left or 1)
        self._scale = slope if right > left and slope in (0.5, 2) else 1

    def _width(self, indent: str) -> int:
        return len(indent.expandtabs(self._tab))

    def applied(self, line: str) -> str:
        indent = get_indent(line)
        width, text = self._width(indent), line[len(indent) :]
        if self._exact:
            styles = {self._unit[:1], *(ours[:1] for _, ours in self._pairs)}
            is_native = not self._unit or indent[:1] in styles
            return line if is_native else self._drawn(width, self._unit) + text
        nearest = min(self._pairs, key=lambda pair: abs(self._width(pair[0]) - width))[0]
        ours, *others = [ours for theirs, ours in self._pairs if theirs == nearest]
        width = self._width(ours) + round((width - self._width(nearest)) * self._scale)
        if others or width < 0:
            raise PatchError(
                f"It is unclear how deep {quote(line)} goes; copy the file's indentation."
            )
        return (ours if indent == nearest else self._drawn(width, ours or self._unit)) + text

    def _drawn(self, width: int, like: str) -> str:
        tabs, spaces = divmod(width, self._tab) if like.startswith("\t") else (0, width)
        return "\t" * tabs + " " * spaces


def get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]

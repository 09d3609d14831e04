"""Re-indents the lines that a model adds, to match the file that they go into."""

from diffproof.git.loose_diff import PatchError, quote

_TAB_WIDTHS = (4, 2, 8, 3)


class Indentation:
    """Maps the indentation used in a hunk to that of the file's lines which the hunk matched."""

    def __init__(self, pairs: set[tuple[str, str]], unit: str, added: list[str]) -> None:
        self._pairs, self._unit = sorted(pairs), unit
        self._exact = all(in_hunk == in_file for in_hunk, in_file in pairs)
        written = [get_indent(line) for line in added if line.strip()[:1] not in "*"]
        spaced = [*written, *(in_hunk for in_hunk, _ in pairs)] if unit == "\t" else [unit]

        def rate_tab_width(width: int) -> tuple[bool, bool]:
            aligns = all(one.expandtabs(width) == other.expandtabs(width) for one, other in pairs)
            return aligns, all(len(indent.expandtabs(width)) % width == 0 for indent in spaced)

        self._tab = max(_TAB_WIDTHS, key=rate_tab_width)
        measure = self._measure_width
        columns = sorted((measure(in_hunk), measure(in_file)) for in_hunk, in_file in pairs)
        (left, low), (right, high) = (columns[0], columns[-1]) if columns else ((0, 0), (0, 0))
        slope = (high - low) / (right - left or 1)
        self._scale = slope if right > left and slope in (0.5, 2) else 1

    def _measure_width(self, indent: str) -> int:
        return len(indent.expandtabs(self._tab))

    def reindent(self, line: str) -> str:
        indent = get_indent(line)
        width, text = self._measure_width(indent), line[len(indent) :]
        if self._exact:
            styles = {self._unit[:1], *(in_file[:1] for _, in_file in self._pairs)}
            is_native = not self._unit or indent[:1] in styles
            return line if is_native else self._build_indent(width, self._unit) + text
        nearest = min(self._pairs, key=lambda pair: abs(self._measure_width(pair[0]) - width))[0]
        in_file, *others = [in_file for in_hunk, in_file in self._pairs if in_hunk == nearest]
        offset = round((width - self._measure_width(nearest)) * self._scale)
        width = self._measure_width(in_file) + offset
        if others or width < 0:
            raise PatchError(
                f"It is unclear how deep {quote(line)} goes; copy the file's indentation."
            )
        if indent == nearest:
            return in_file + text
        return self._build_indent(width, in_file or self._unit) + text

    def _build_indent(self, width: int, like: str) -> str:
        tabs, spaces = divmod(width, self._tab) if like.startswith("\t") else (0, width)
        return "\t" * tabs + " " * spaces


def get_indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]

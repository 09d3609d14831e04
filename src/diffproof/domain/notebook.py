"""Reading the cells of a Jupyter notebook, and finding the lines of the file that hold them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

CELL_MARK = "# %%"
_STRING = r'"(?:[^"\\]++|\\.)*+"'
# Version 3 of the format keeps a code cell's source under `input`.
_SOURCE = re.compile(rf'"(?:source|input)"\s*:\s*({_STRING}|\[(?:\s*+{_STRING}\s*+,?)*+\s*\])')
_LIST_ITEM = re.compile(rf"\s*+({_STRING}),?\s*")
_INLINE_IMAGE = re.compile(r"(?<=;base64,)[A-Za-z0-9+/=]{200,}")


class InvalidNotebook(ValueError):
    """The message says why, and quotes nothing from the file."""


@dataclass(frozen=True)
class Notebook:
    lines: tuple[str, ...]
    """The cells' sources as one script. Each cell starts with a line such as `# %% [code]`."""
    file_lines: tuple[int, ...]
    """For each of `lines`, the line of the file that holds it. Several can share one."""
    language: str

    def in_file(self, line: int) -> int:
        """Convert a line number in the script to one in the file. Both count from 1."""
        return self.file_lines[line - 1]


def read_notebook(text: str) -> Notebook:
    notebook = parse_notebook(text)
    stored = _find_stored_sources(text)
    lines: list[tuple[int, str]] = []
    for cell in _list_cells(notebook):
        source = _get_source(cell)
        # An output or a cell's metadata can have a key named `source` too.
        found = next((each for each in stored if "".join(s for _, s in each) == source), None)
        if found is None:
            raise InvalidNotebook("the source of a cell cannot be located in the file")
        lines.append((found[0][0], _format_heading(cell)))
        for number, line in _number_lines(found):
            is_markdown = cell["cell_type"] == "markdown"
            lines.append((number, _INLINE_IMAGE.sub("…", line) if is_markdown else line))
    kernel = notebook.metadata.get("kernelspec")
    language = kernel.get("language") if isinstance(kernel, dict) else None
    return Notebook(
        lines=tuple(line for _, line in lines),
        file_lines=tuple(number for number, _ in lines),
        language=str(language or "python").lower(),
    )


def parse_notebook(text: str) -> Any:
    """Load it as Jupyter does, which opens many notebooks that the format's schema would reject."""
    import nbformat.reader  # It takes over 100 ms to import.

    try:
        notebook = nbformat.reader.reads(text)  # type: ignore[no-untyped-call]
        cells = _list_cells(notebook)
        if all(isinstance(c["cell_type"], str) and _get_source(c) is not None for c in cells):
            return notebook
    except nbformat.reader.NotJSONError:
        raise InvalidNotebook("it is not valid JSON") from None
    except (nbformat.ValidationError, ValueError, TypeError, KeyError, AttributeError):
        pass
    except RecursionError:
        raise InvalidNotebook("it is nested too deeply") from None
    raise InvalidNotebook("a field that every notebook needs is missing or has the wrong type")


def unescape_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield a valid notebook's numbered lines with JSON's escapes undone.

    A line that holds an escaped line break becomes several lines with the same number.
    """
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        if item := _LIST_ITEM.fullmatch(line):
            plain = json.loads(item[1]).removesuffix("\n")
        elif "\\" in line:
            plain = re.sub(_STRING, lambda string: f'"{json.loads(string[0])}"', line)
        else:
            plain = line
        valid = plain.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair.
        yield from ((number, part.removesuffix("\r")) for part in valid.split("\n"))


def _list_cells(notebook: Any) -> list[Any]:
    sheets = [notebook] if notebook["nbformat"] >= 4 else notebook["worksheets"]
    return [cell for sheet in sheets for cell in sheet["cells"]]


def _get_source(cell: Any) -> str | None:
    source = cell.get("source", cell.get("input"))
    return source if isinstance(source, str) else None


def _format_heading(cell: Any) -> str:
    """Tags are shown because tools act on them, as papermill does on `parameters`."""
    tags = cell.get("metadata", {}).get("tags")
    heading = f"{CELL_MARK} [{cell['cell_type']}]" + (f" tags={json.dumps(tags)}" if tags else "")
    return " ".join(heading.split())


def _find_stored_sources(text: str) -> Iterator[list[tuple[int, str]]]:
    """Yield the strings of each `source`, with their line numbers.

    Each list starts with an empty string that marks the line of the key itself.
    """
    line, position = 1, 0
    for value in _SOURCE.finditer(text):
        strings = re.compile(_STRING).finditer(text, *value.span(1))
        located = [(string.start(), json.loads(string[0])) for string in strings]
        pieces = []
        for start, piece in [(value.start(), ""), *located]:
            line, position = line + text.count("\n", position, start), start
            pieces.append((line, piece))
        yield pieces


def _number_lines(pieces: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Yield each line of a source, with the line number of the string in which it starts."""
    first, parts = 0, list[str]()
    for number, piece in pieces:
        for part in re.findall(r"[^\n]*\n|[^\n]+", piece):
            first = first if parts else number
            parts.append(part)
            if part.endswith("\n"):
                yield first, "".join(parts).removesuffix("\n").removesuffix("\r")
                parts = []
    if parts:
        yield first, "".join(parts)

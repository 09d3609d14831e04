"""Choosing the code to show the fixer: around the claim, and where the test failed."""

import re
from collections.abc import Iterable, Iterator

from diffproof.agents.prompting import render
from diffproof.codegraph.extract import parse_facts
from diffproof.domain.unit import Row
from diffproof.git.tree import Tree

_LOCATION = re.compile(r"(?<![\w./@-])([\w./@-]+\.\w+)(?::|\", line |\()(\d{1,9})")
MAX_LOCATIONS = 4
_CONTEXT_LINES = 8
MAX_DEFINITION_LENGTH = 150


def find_locations(output: str, paths: Iterable[str]) -> Iterator[tuple[str, int]]:
    """Yield each location in these files that the output mentions, the last one first."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    for written, line in reversed(_LOCATION.findall(output)):
        for path in by_name.get(written.rpartition("/")[2], ()):
            if f"/{written}".endswith(f"/{path}") or f"/{path}".endswith(f"/{written}"):
                yield path, int(line)


def read_code_around(locations: Iterable[tuple[str, int]], tree: Tree) -> str:
    """Render the definition around each of the first few locations, and each file's imports."""
    shown: dict[str, set[int]] = {}
    for path, line in list(dict.fromkeys(locations))[:MAX_LOCATIONS]:
        if version := tree.read(path):
            facts = parse_facts(path, version.data)
            lines = {each.line for each in facts.imports}
            lines.update(range(line - _CONTEXT_LINES, line + _CONTEXT_LINES))
            for definition in facts.around(line)[:1]:
                start = max(definition.start, line - MAX_DEFINITION_LENGTH // 2)
                end = min(definition.end, start + MAX_DEFINITION_LENGTH)
                lines.update(range(start - 3, end + 4))
            shown.setdefault(path, set()).update(n for n in lines if 0 < n <= len(version.lines))
    files = {
        path: [
            Row(" ", n, version.lines[n - 1][:400], None if n - 1 in shown[path] or n == 1 else "")
            for n in sorted(shown[path])
        ]
        for path, version in tree.read_many(shown).items()
    }
    return render("code", files=files)

"""Choosing the code to show the prover and the fixer, beyond what their unit already shows."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator

from diffproof.agents.prompting import render
from diffproof.agents.proof_roles import ShownCode
from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import Facts
from diffproof.domain.unit import Row, Unit
from diffproof.git.tree import Tree
from diffproof.review.context import ReviewContext
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.testing.suite import Suite

Place = tuple[str, int]
"""A file and a line."""

MAX_LOCATIONS = 4
MAX_DEFINITION_LENGTH = 150
MAX_CONSTRUCTOR_LENGTH = 20
MAX_LINE_LENGTH = 400
_LOCATION = re.compile(r"(?<![\w./@-])([\w./@-]+\.\w+)(?::|\", line |\()(\d{1,9})")
_CONTEXT_LINES = 8
_SAMPLE_LINES = 16
_CONSTRUCTORS = ("__init__", "constructor", "initialize", "__construct")


def show_unit(ctx: ReviewContext, unit: Unit) -> ShownCode:
    parts = [(each.path, each.rows) for each in unit.shared_excerpts]
    parts += [(each.path, each.rows) for each in unit.related]
    lines = frozenset((path, row.number) for path, rows in parts for row in rows if row.mark != "-")
    return ShownCode(unit.id, unit.paths, ctx.assignment.context(unit), lines)


def find_locations(output: str, paths: Iterable[str]) -> Iterator[Place]:
    """Yield each location in these files that the output mentions, the last one first."""
    by_name: dict[str, list[str]] = {}
    for path in paths:
        by_name.setdefault(path.rpartition("/")[2], []).append(path)
    for written, line in reversed(_LOCATION.findall(output)):
        for path in by_name.get(written.rpartition("/")[2], ()):
            if f"/{written}".endswith(f"/{path}") or f"/{path}".endswith(f"/{written}"):
                yield path, int(line)


def list_lines_around(
    locations: Iterable[Place], tree: Tree, *, imports: bool = False, constructor: bool = False
) -> Iterator[Place]:
    """Yield the lines of the definition around each of the first few locations."""
    for path, line in list(dict.fromkeys(locations))[:MAX_LOCATIONS]:
        if version := tree.read(path):
            facts = parse_facts(path, version.data)
            lines = {each.line for each in facts.imports if imports}
            lines.update(range(line - _CONTEXT_LINES, line + _CONTEXT_LINES))
            for definition in facts.around(line)[:1]:
                start = max(definition.start, line - MAX_DEFINITION_LENGTH // 2)
                end = min(definition.end, start + MAX_DEFINITION_LENGTH)
                lines.update(range(start - 3, end + 4))
            lines.update(_list_constructor_lines(facts, line) if constructor else ())
            yield from ((path, number) for number in lines)


def _list_constructor_lines(facts: Facts, line: int) -> Iterator[int]:
    """A test of a method has to build the object first."""
    for owner in (each for each in facts.around(line) if not each.is_function):
        names = {f"{owner.symbol}.{name}" for name in (*_CONSTRUCTORS, owner.name)}
        for definition in (each for each in facts.definitions if each.symbol in names):
            yield from definition.lines[:MAX_CONSTRUCTOR_LENGTH]


def list_sample_lines(claims: Iterable[ClaimedBug], suite: Suite) -> Iterator[Place]:
    """Yield the start of each claim's nearest test file, and one use there of the code at fault.

    This shows where the project keeps its tests, and how they import and set up its code.
    """
    by_source: dict[str, list[ClaimedBug]] = {}
    for claim in claims:
        by_source.setdefault(claim.path or "", []).append(claim)
    for source, own in list(by_source.items())[:MAX_LOCATIONS]:
        path = _find_nearest_test(source, suite)
        if not path or not (version := suite.tree.read(path)):
            continue
        imports = (each.line for each in parse_facts(path, version.data).imports)
        start = max(1, min(imports, default=1) - 2)
        end = start + _SAMPLE_LINES
        names = [n for claim in own if claim.symbol for n in reversed(claim.symbol.split("."))]
        rest = list(enumerate(version.lines, 1))[end:]
        uses = (n for name in names for n, text in rest if name in text and "(" in text)
        use = max(end, next(uses, end) - _SAMPLE_LINES // 2)
        yield from ((path, n) for n in (*range(start, end), *range(use, use + _SAMPLE_LINES)))


def _find_nearest_test(source: str, suite: Suite) -> str | None:
    tree, runners = suite.tree, suite.proof_runners
    stem = posixpath.splitext(posixpath.basename(source))[0].strip("_")
    wanted = {each.conventions.label for each in runners.list_for_source(source)}

    def measure_distance(path: str) -> tuple[bool, bool, int, str]:
        shared = len(posixpath.commonprefix([path, source]))
        return stem not in path, path not in suite.change.by_path, -shared, path

    for path in sorted(filter(tree.is_readable, tree.entries), key=measure_distance):
        if (runner := runners.find_for_test(path)) and runner.conventions.label in wanted:
            return path
    return None


def render_lines(places: Iterable[Place], tree: Tree, shown: Collection[Place]) -> str:
    """Render the lines that exist, without those that the prompt has already shown."""
    wanted: dict[str, set[int]] = {}
    for path, number in places:
        if number > 0 and (path, number) not in shown:
            wanted.setdefault(path, set()).add(number)
    files = {}
    for path, version in sorted(tree.read_many(wanted).items()):
        numbers = wanted[path]
        rows = [
            Row(" ", n, text[:MAX_LINE_LENGTH], None if n - 1 in numbers or n == 1 else "")
            for n, text in enumerate(version.lines, 1)
            if n in numbers
        ]
        if any(row.text.strip() for row in rows):
            files[path] = rows
    return render("code", files=files)

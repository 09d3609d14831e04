"""What an agent can look up in the reviewed snapshot. Each result is text for the model."""

import posixpath
import threading
from dataclasses import dataclass, field
from functools import cached_property

from diffproof.agents.prompting import escape_line_breaks, render_row
from diffproof.codegraph.graph import Graph, Hit
from diffproof.codegraph.query import ask, describe_absent_files, name_files
from diffproof.domain.change import Version
from diffproof.domain.paths import is_credential
from diffproof.domain.unit import Row
from diffproof.domain.vocabulary import Question
from diffproof.git.objects import SYMLINK_MODE
from diffproof.git.run import GitTimeout
from diffproof.git.search import CostlyPattern, Searcher

TOOL_DEFINITION_TOKENS = 350
"""About what the definitions of the reading tools add to every request."""
MAX_LINES = 250
MAX_HITS = 40
MAX_LINE_LENGTH = 300
MAX_PATTERN_LENGTH = 500
MAX_FILES_SUGGESTED = 30


class Refusal(Exception):
    """The request is not allowed or makes no sense. The model is told why."""


class ToolFailure(Refusal):
    """The tool broke, through no fault of the model's request."""


@dataclass(frozen=True)
class Lookups:
    graph: Graph
    _lock: threading.Lock = field(default_factory=threading.Lock)

    @cached_property
    def _searcher(self) -> Searcher:
        return Searcher(self.graph.home.tree)

    def read_file(
        self, path: str, start_line: int | None = None, end_line: int | None = None
    ) -> str:
        lines = self._read(path).numbered_lines()
        last = lines[-1][0] if lines else 0
        wanted = [(n, text) for n, text in lines if (start_line or 1) <= n <= (end_line or last)]
        if not (rows := [Row(" ", n, _truncate(text)) for n, text in wanted[:MAX_LINES]]):
            return f"There are no such lines: the file has {last}."
        heading = f"Lines {rows[0].number} to {rows[-1].number} of {last}:"
        return "\n".join([heading, *map(render_row, rows)])

    def search_code(self, pattern: str) -> str:
        if not 0 < len(pattern) <= MAX_PATTERN_LENGTH or not pattern.isprintable():
            raise Refusal(f"a pattern is one line of 1 to {MAX_PATTERN_LENGTH} characters")
        tree = self.graph.home.tree
        try:
            matches = self._searcher.search(pattern, MAX_HITS + 1)
        except CostlyPattern as error:
            raise Refusal(f"that search is too costly ({error})") from None
        # What was left out comes first, because a long result is cut at its end.
        left_out = {"missing from this partial clone": tree.absent, "too large": tree.too_large}
        if len(matches) <= MAX_HITS:  # Only then has every file been read.
            left_out["text that cannot be decoded"] = frozenset(tree.undecodable)
        lines = [
            escape_line_breaks(f"Not searched: {name_files(paths)}, {why}.")
            for why, paths in left_out.items()
            if paths
        ]
        hits = [_format_line(f"{path}:{line}", text) for path, line, text in matches[:MAX_HITS]]
        lines += hits or ["No match."]
        if len(matches) > MAX_HITS:
            lines.append("There are more; narrow the pattern.")
        return "\n".join(lines)

    def graph_query(self, kind: Question, symbol: str) -> str:
        if not 0 < len(symbol) <= MAX_PATTERN_LENGTH or not symbol.isprintable():
            raise Refusal("give the name of one symbol or file")
        try:
            with self._lock:
                answers = ask(self.graph, kind, symbol)
        except GitTimeout as error:
            raise Refusal(f"that query is too costly ({error.detail})") from None
        lines = [escape_line_breaks(note) for note in describe_absent_files(self.graph)]
        for heading, hits in answers.items():
            lines.append(escape_line_breaks(f"{heading}: {len(hits)}"))
            lines += map(self._format_hit, hits[:MAX_HITS])
        if answers and self.graph.max_files:
            lines.append(
                f"Up to {self.graph.max_files} likely files were read; search_code reads all."
            )
        if not answers:
            lines.append("The graph knows no such definition; try search_code.")
        return "\n".join(lines)

    def _format_hit(self, hit: Hit) -> str:
        return _format_line(str(hit), "(not shown)" if hit.repository else self.graph.code_at(hit))

    def _read(self, written: str) -> Version:
        tree, parts = self.graph.home.tree, written.replace("\\", "/").split("/")
        if written.startswith(("/", "~")) or ".." in parts or ".git" in map(str.lower, parts):
            raise Refusal("give a path from the repository's root, without `..` or `.git`")
        path = posixpath.normpath(written)
        if is_credential(path):
            raise Refusal("credential files are never read")
        if version := tree.read(path):
            return version
        if path in tree.absent:
            raise Refusal("that file exists, but this partial clone lacks its content")
        if entry := tree.entries.get(path):
            if entry.mode == SYMLINK_MODE:
                raise Refusal("links are not followed")
            raise Refusal("that file is binary, too large or left out by policy")
        folder = "" if path == "." else f"{path}/"
        inside = (p for p in tree.entries if p.startswith(folder) and tree.is_readable(p))
        if names := sorted({each.removeprefix(folder).partition("/")[0] for each in inside}):
            listed = ", ".join(names[:MAX_FILES_SUGGESTED])
            raise Refusal(escape_line_breaks(f"that is a folder, of {listed}"))
        raise Refusal("the reviewed snapshot has no such file")


def _format_line(place: str, code: str) -> str:
    return escape_line_breaks(f"- {place}: {_truncate(code.strip())}")


def _truncate(line: str) -> str:
    if len(line) <= MAX_LINE_LENGTH:
        return line
    return f"{line[:MAX_LINE_LENGTH]} [the line is cut here]"

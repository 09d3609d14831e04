"""What an agent can look up in the reviewed snapshot. Every answer is text, a refusal included."""

import posixpath
import threading
from dataclasses import dataclass, field

from diffproof.agents.prompting import one_line, render_row
from diffproof.domain.paths import is_credential
from diffproof.domain.unit import Row
from diffproof.domain.vocabulary import Question
from diffproof.git.objects import SYMLINK_MODE
from diffproof.git.run import GitError
from diffproof.graph.ask import ask
from diffproof.graph.graph import Graph, Hit

MOST_LINES = 250
MOST_HITS = 40
_LONGEST_LINE = 300
_LONGEST_PATTERN = 500
_FILES_SUGGESTED = 30


class Refusal(Exception):
    pass


@dataclass(frozen=True)
class Lookups:
    graph: Graph
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def read_file(
        self, path: str, start_line: int | None = None, end_line: int | None = None
    ) -> str:
        lines = self._lines(path)
        start = max(1, start_line or 1)
        end = min(len(lines), end_line or len(lines), start + MOST_LINES - 1)
        if start > end:
            return f"There are no such lines: the file has {len(lines)}."
        rows = (Row(" ", n, _cut(lines[n - 1])) for n in range(start, end + 1))
        return "\n".join([f"Lines {start} to {end} of {len(lines)}:", *map(render_row, rows)])

    def search_code(self, pattern: str) -> str:
        if not 0 < len(pattern) <= _LONGEST_PATTERN or not pattern.isprintable():
            raise Refusal(f"a pattern is one line of 1 to {_LONGEST_PATTERN} characters")
        tree = self.graph.home.tree
        try:
            places = list(tree.search(pattern))
        except GitError as error:
            raise Refusal(f"that search is too costly ({error.complaint})") from None
        versions = tree.read_many(dict.fromkeys(path for path, _ in places[:MOST_HITS]))
        found = [_listed(f"{p}:{n}", versions[p].excerpt(n, n)) for p, n in places[:MOST_HITS]]
        more = ["There are more; narrow the pattern."] * (len(places) > MOST_HITS)
        return "\n".join(found + more) or "No match."

    def graph_query(self, kind: Question, symbol: str) -> str:
        if not 0 < len(symbol) <= _LONGEST_PATTERN or not symbol.isprintable():
            raise Refusal("give the name of one symbol or file")
        try:
            with self._lock:
                answers = ask(self.graph, kind, symbol)
        except GitError as error:
            raise Refusal(f"that query is too costly ({error.complaint})") from None
        lines = []
        for heading, hits in answers.items():
            lines += [one_line(f"{heading}: {len(hits)}"), *map(self._described, hits[:MOST_HITS])]
        if answers and self.graph.most_files:
            lines.append(
                f"Up to {self.graph.most_files} likely files were read; search_code reads all."
            )
        return "\n".join(lines) or "The graph knows no such definition; try search_code."

    def _described(self, hit: Hit) -> str:
        return _listed(str(hit), "(not shown)" if hit.repository else self.graph.code_at(hit))

    def _lines(self, written: str) -> list[str]:
        tree, parts = self.graph.home.tree, written.replace("\\", "/").split("/")
        if written.startswith(("/", "~")) or ".." in parts or ".git" in map(str.lower, parts):
            raise Refusal("give a path from the repository's root, without `..` or `.git`")
        path = posixpath.normpath(written)
        if is_credential(path):
            raise Refusal("credential files are never read")
        if version := tree.read(path):
            return version.lines
        if entry := tree.entries.get(path):
            is_link = entry.mode == SYMLINK_MODE
            raise Refusal(
                "links are not followed"
                if is_link
                else "that file is binary, too large or left out by policy"
            )
        folder = "" if path == "." else f"{path}/"
        inside = (
            p.removeprefix(folder) for p in tree.entries if p.startswith(folder) and tree.shows(p)
        )
        if names := sorted({name.partition("/")[0] for name in inside}):
            raise Refusal(one_line(f"that is a folder, of {', '.join(names[:_FILES_SUGGESTED])}"))
        raise Refusal("the reviewed snapshot has no such file")


def _listed(place: str, code: str) -> str:
    return one_line(f"- {place}: {_cut(code.strip())}")


def _cut(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} [the line is cut here]"

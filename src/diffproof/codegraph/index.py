"""The facts of one tree's files, parsed on demand and cached by blob id."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.facts import VERSION, Facts
from diffproof.codegraph.languages import detect_language, list_suffixes
from diffproof.codegraph.modules import Modules
from diffproof.git.tree import Tree
from diffproof.store.graph_cache import CacheError, GraphCache


def cache_key(path: str, oid: str) -> str:
    language = detect_language(path)
    return f"{oid}:{language and language.name}:{VERSION}"


class Index:
    def __init__(self, tree: Tree, cache: GraphCache | None = None, name: str = "") -> None:
        """`name` is set for a linked repository."""
        self.tree = tree.with_downloads(allowed=False)
        self.name = name
        self.modules = Modules(self.tree)
        self._cache = cache
        self._facts: dict[str, Facts] = {}
        self._mentions: dict[tuple[str, str | None], Counter[str]] = {}

    def facts(self, path: str) -> Facts:
        if path not in self._facts:
            self.load([path])
        return self._facts[path]

    def load(self, paths: Iterable[str]) -> None:
        """Load the facts of these files in one batch."""
        wanted = [path for path in paths if path not in self._facts]
        keys = {
            path: cache_key(path, self.tree.entries[path].oid)
            for path in wanted
            if detect_language(path) and self.tree.is_readable(path)
        }
        cached = self._cache.get(list(keys.values())) if self._cache and keys else {}
        unparsed = self.tree.read_many(path for path, key in keys.items() if key not in cached)
        parsed = {path: parse_facts(path, version.data) for path, version in unparsed.items()}
        if self._cache and parsed:
            with suppress(CacheError):
                self._cache.put((keys[path], facts.dump()) for path, facts in parsed.items())
        loaded = {path: Facts.load(cached[key]) for path, key in keys.items() if key in cached}
        self._facts |= dict.fromkeys(wanted, Facts()) | loaded | parsed

    def search_words(self, words: Iterable[str], family: str | None) -> None:
        """Remember which files have these words. A search reads the whole tree, so batch them."""
        unknown = sorted({word for word in words if word and (word, family) not in self._mentions})
        for word, files in self.tree.files_with(unknown, list_suffixes(family)).items():
            self._mentions[word, family] = files

    def find_mentions(self, word: str, family: str | None) -> Counter[str]:
        self.search_words([word], family)
        return self._mentions.get((word, family), Counter())

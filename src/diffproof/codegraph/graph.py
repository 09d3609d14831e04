"""Answers questions about the code, such as who calls a function.

Each query finds candidate files by text search, parses only those, and links their references.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from diffproof.codegraph.extract import find_references, read_dotted_name
from diffproof.codegraph.facts import Reference
from diffproof.codegraph.index import Index
from diffproof.codegraph.languages import detect_family, detect_language
from diffproof.codegraph.links import Link, Linker, Symbol
from diffproof.codegraph.modules import measure_nearness
from diffproof.domain.paths import is_test

MAX_FILES_FOR_RARE_NAME = 12
"""If no more files than this mention a name, all of them are searched for its definition."""
MAX_TEST_DEPTH = 3
_CONSTRUCTORS = ("__init__", "__new__", "constructor")
MAX_SYMBOLS_FOLLOWED = 25
_NAMED_BY_FOLDER = re.compile(r"__init__\.pyi?|index\..*[jt]sx?|(?:mod|lib)\.rs|.*\.go")
# So many built-in types have these methods that a match by name alone means nothing.
_COMMON_METHODS = frozenset(
    """
    add append apply bind call catch clear clone close concat contains copy count decode debug
    delete encode endswith entries equals error extend filter find flush format foreach get has
    includes index info insert items iter join keys len length lock log lower map match new next
    open pop push put read reduce remove replace reverse search send set size slice sort split
    startswith string strip test then tostring trim unlock unwrap update upper values warn write
    """.split()
)


@dataclass(frozen=True, order=True)
class Hit:
    by_name: bool
    """True if only the name matches, and no import confirms that this is the symbol."""
    repository: str
    """Empty, or the name of a linked repository."""
    path: str
    line: int
    symbol: str
    """The symbol defined here or, for a use, the definition that contains it."""

    @property
    def location(self) -> str:
        return f"{self.repository}{':' * bool(self.repository)}{self.path}:{self.line}"

    def __str__(self) -> str:
        within = f" ({self.symbol})" if self.symbol else ""
        return f"{self.location}{within}{', by name only' * self.by_name}"


@dataclass(frozen=True)
class Graph:
    home: Index
    linked: Sequence[Index] = ()
    max_files: int | None = None
    """The most candidate files that one query may parse. The likeliest are parsed first."""

    def prepare(
        self, symbols: Iterable[Symbol], calls: Iterable[tuple[str, Reference]] = ()
    ) -> None:
        """Run one text search for all the symbols and calls that are about to be queried."""
        words: dict[str | None, set[str]] = {}
        for symbol in symbols:
            words.setdefault(detect_family(symbol.path), set()).update(_list_search_words(symbol))
        for index in self.linked:
            for family, names in words.items():
                index.search_words(names, family)
        for path, call in calls:
            if self._needs_a_search(path, call):
                words.setdefault(detect_family(path), set()).add(call.name)
        for family, names in words.items():
            self.home.search_words(names, family)

    def definitions(self, written: str) -> list[Symbol]:
        """Find definitions by `name`, `Owner.name` or `module.name`, optionally after `path:`."""
        place, colon, name = written.strip().removesuffix("()").replace("::", ".").rpartition(":")
        name = read_dotted_name(name.replace("#", "."))
        last = name.rpartition(".")[2]
        mentions = self.home.find_mentions(last, None)
        # A file that defines a name is often named after it, or after the name before it.
        stems = name.lower().split(".")

        def rank(path: str) -> tuple[bool, bool, int, str]:
            return module_word(path).lower() not in stems, is_test(path), -mentions[path], path

        paths = [place] if colon else sorted(mentions, key=rank)
        return [
            Symbol(path, definition)
            for path in self._load_files(self.home, paths)
            for definition in self.home.facts(path).named(last)
            if any(full.endswith(f".{name}") for full in _list_full_names(path, definition.symbol))
        ]

    def callers(self, symbol: Symbol) -> list[Hit]:
        """Return the symbol's callers. For a constructor, these include calls of its class."""
        definition, called = symbol.definition, [symbol]
        if definition.name in _CONSTRUCTORS:
            owners = self.home.facts(symbol.path).named(definition.owner)
            called += (Symbol(symbol.path, d) for d in owners if definition.start in d.lines)
        return sorted({hit for each in called for hit in self._find_uses(each, calls_only=True)})

    def references(self, symbol: Symbol) -> list[Hit]:
        return self._find_uses(symbol, calls_only=False)

    def callees(self, symbol: Symbol) -> list[tuple[Symbol, Link]]:
        calls = [c for c in self.home.facts(symbol.path).calls if c.line in symbol.definition.lines]
        self.prepare((), ((symbol.path, call) for call in calls))
        targets = (found for call in calls for found in self.targets(symbol.path, call))
        return list(dict.fromkeys(targets))

    def targets(self, path: str, call: Reference) -> list[tuple[Symbol, Link]]:
        """Return the definitions that a call may mean. A match by name counts only if unique."""
        linker = Linker(self.home, self.home, path)
        destinations = linker.find_destinations(call)
        paths = [path, *(file for file, _ in destinations)]
        if self._needs_a_search(path, call):
            mentions = self.home.find_mentions(call.name, detect_family(path))
            near = {*linker.imported_files(), *self.home.modules.in_folder(posixpath.dirname(path))}
            is_rare = len(mentions) <= MAX_FILES_FOR_RARE_NAME
            likely = [each for each in mentions if is_rare or each in near]
            paths += sorted(likely, key=lambda p: (is_test(p), -measure_nearness(p, path), p))
        names = {
            call.name,
            *(name for _, name in destinations),
            *(i.name for i in self.home.facts(path).imports if i.alias == call.name),
        }
        found = [
            (symbol, link)
            for each in self._load_files(self.home, paths)
            for name in sorted(names)
            for definition in self.home.facts(each).named(name)
            if (link := linker.link(call, symbol := Symbol(each, definition)))
        ]
        resolved = [each for each in found if each[1] is Link.RESOLVED]
        is_common = call.name.lower() in _COMMON_METHODS
        return resolved or (found if len(found) == 1 and not is_common else [])

    def importers(self, path: str) -> list[Hit]:
        family, facts = detect_family(path), self.home.facts(path)
        folder = posixpath.basename(posixpath.dirname(path))
        words = [module_word(path), folder, facts.package.rpartition(".")[2]]
        declared = {f"{facts.package}.{each.symbol}" for each in facts.definitions if facts.package}
        hits = set()
        for index in (self.home, *self.linked):
            index.search_words(words, family)
            paths = [each for word in words for each in index.find_mentions(word, family)]
            paths += index.modules.in_folder(posixpath.dirname(path))
            for source in self._load_files(index, paths):
                linker = Linker(self.home, index, source)
                for each in index.facts(source).imports:
                    by_package = f"{each.module}.{each.name}" in (*declared, f"{facts.package}.*")
                    files = linker.files_of(each)
                    if by_package or any(self.home.modules.is_or_declares(f, path) for f in files):
                        hits.add(Hit(False, index.name, source, each.line, ""))
        return sorted(hits)

    def tests(self, symbol: Symbol) -> list[Hit]:
        """Return the tests that call the symbol, directly or through up to two others."""
        found: dict[tuple[str, str, str], Hit] = {}
        seen, frontier = {symbol}, {symbol: False}
        for _ in range(MAX_TEST_DEPTH):
            self.prepare(frontier)
            uses = [
                (hit, guessed) for each, guessed in frontier.items() for hit in self.callers(each)
            ]
            frontier = {}
            for hit, guessed in uses:
                if is_test(hit.path) or hit.symbol.startswith("tests."):
                    test = replace(hit, by_name=guessed or hit.by_name)
                    found.setdefault((hit.repository, hit.path, hit.symbol), test)
                elif not hit.repository and (around := self.home.facts(hit.path).around(hit.line)):
                    caller = Symbol(hit.path, around[0])
                    if caller not in seen and len(frontier) < MAX_SYMBOLS_FOLLOWED:
                        seen.add(caller)
                        frontier[caller] = guessed or hit.by_name
        return sorted(found.values())

    def is_in_scope(self, hit: Hit, symbol: Symbol) -> bool:
        """Return whether the hit's file imports the symbol's file, or has no need to."""
        linker = Linker(self.home, self._get_index(hit), hit.path)
        is_beside = hit.path == symbol.path or linker.shares_package(symbol.path)
        return is_beside or symbol.path in linker.imported_files()

    def code_at(self, hit: Hit) -> str:
        version = self._get_index(hit).tree.read(hit.path)
        return version.excerpt(hit.line, hit.line).strip() if version else ""

    def _get_index(self, hit: Hit) -> Index:
        return next(each for each in (self.home, *self.linked) if each.name == hit.repository)

    def uses_in(self, path: str, symbol: Symbol) -> list[Hit]:
        names = self._list_own_names(symbol)
        return sorted(self._find_uses_in(self.home, path, symbol, names, calls_only=False))

    def _find_uses(self, symbol: Symbol, *, calls_only: bool) -> list[Hit]:
        self.prepare([symbol])
        names = self._list_public_names(symbol)
        hits: set[Hit] = set()
        for index in (self.home, *self.linked):
            for path in self._load_files(index, self._rank_likely_users(index, symbol, names)):
                hits.update(self._find_uses_in(index, path, symbol, names, calls_only=calls_only))
        return sorted(hits)

    def _list_own_names(self, symbol: Symbol) -> set[str]:
        """Return the symbol's name, and the names under which its file exports it."""
        definition, renamed = symbol.definition, self.home.facts(symbol.path).exported_as
        return {definition.name, *(public for public, own in renamed if own == definition.symbol)}

    def _list_public_names(self, symbol: Symbol) -> set[str]:
        """Return its own names, and those under which an `__init__` or `index` exports it."""
        names = self._list_own_names(symbol)
        if symbol.definition.owner or detect_family(symbol.path) not in ("python", "script"):
            return names
        users = self._rank_likely_users(self.home, symbol, names)
        package_files = (p for p in users if _NAMED_BY_FOLDER.fullmatch(posixpath.basename(p)))
        aliases = set()
        for path in self._load_files(self.home, package_files):
            linker = Linker(self.home, self.home, path)
            for each in self.home.facts(path).imports:
                is_renamed = each.name in names and each.alias not in names
                if is_renamed and linker.link(Reference(each.alias, "", each.line), symbol):
                    aliases.add(each.alias)
        return names | aliases

    def _find_uses_in(
        self, index: Index, path: str, symbol: Symbol, public: set[str], *, calls_only: bool
    ) -> Iterator[Hit]:
        facts, linker = index.facts(path), Linker(self.home, index, path)
        name = symbol.definition.name
        taken = public | {""} if "default" in public else public  # `require` takes the default.
        names = {*public, *(each.alias for each in facts.imports if each.name in taken)}
        defined_on = set() if calls_only else {n for each in facts.named(name) for n in each.header}
        for use in facts.calls if calls_only else _read_references(index, path, names):
            link = use.name in names and use.line not in defined_on and linker.link(use, symbol)
            if link and not (link is Link.BY_NAME and self._resolves_elsewhere(index, path, use)):
                within = facts.symbol_at(use.line) or ""
                yield Hit(link is Link.BY_NAME, index.name, path, use.line, within)

    def _resolves_elsewhere(self, index: Index, path: str, use: Reference) -> bool:
        """Return whether a use that matches by name resolves to another definition of that name.

        In a language that imports whole files or namespaces, nothing else can rule the match out.
        """
        if index is not self.home or detect_family(path) in ("python", "script"):
            return False
        if detect_family(path) == "go" and use.qualifier not in (
            each.owner for each in index.facts(path).around(use.line)
        ):
            return False
        return any(link is Link.RESOLVED for _, link in self.targets(path, use))

    def _rank_likely_users(self, index: Index, symbol: Symbol, names: set[str]) -> list[str]:
        family = detect_family(symbol.path)
        # A default export is imported under any name at all.
        words = [module_word(symbol.path) if name == "default" else name for name in names]
        index.search_words(words, family)
        named = {path for word in words for path in index.find_mentions(word, family)}
        others = [index.find_mentions(word, family) for word in _list_search_words(symbol)[1:]]
        folder = posixpath.dirname(symbol.path)

        def score(path: str) -> int:
            beside_it = bool(folder) and posixpath.dirname(path) == folder
            return 3 * (path == symbol.path) + beside_it + sum(path in files for files in others)

        is_common = symbol.definition.owner and symbol.definition.name.lower() in _COMMON_METHODS
        paths = [path for path in named if score(path) or not is_common]
        return sorted(
            paths, key=lambda p: (-score(p), is_test(p), -measure_nearness(p, symbol.path), p)
        )

    def _needs_a_search(self, path: str, call: Reference) -> bool:
        """Return whether the file and its imports leave it unclear where the name is defined."""
        family, facts = detect_family(path), self.home.facts(path)
        if family not in ("python", "script"):
            return not (call.qualifier and call.name.lower() in _COMMON_METHODS)
        start = call.qualifier.partition(".")[0]
        is_a_module = any(each.alias == start and not each.name for each in facts.imports)
        return bool(start) and not is_a_module and call.name.lower() not in _COMMON_METHODS

    def _load_files(self, index: Index, paths: Iterable[str]) -> list[str]:
        sources = (path for path in dict.fromkeys(paths) if detect_language(path))
        shown = list(filter(index.tree.is_readable, sources))[: self.max_files]
        index.load(shown)
        return shown


def module_word(path: str) -> str:
    """Return the word that other files probably use to import this one."""
    folder, _, name = path.rpartition("/")
    return folder.rpartition("/")[2] if _NAMED_BY_FOLDER.fullmatch(name) else name.partition(".")[0]


def _list_search_words(symbol: Symbol) -> list[str]:
    """Return the symbol's name, then other words that a file which uses it probably contains."""
    return [symbol.definition.name, symbol.definition.owner, module_word(symbol.path)]


def _list_full_names(path: str, symbol: str) -> list[str]:
    """Return the symbol qualified by each name of its module, with a dot at the start."""
    folder, _, name = path.rpartition("/")
    places = [path.rpartition(".")[0], *([folder] if _NAMED_BY_FOLDER.fullmatch(name) else [])]
    return [f".{place.replace('/', '.')}.{symbol}" for place in places]


def _read_references(index: Index, path: str, names: set[str]) -> Iterable[Reference]:
    language, version = detect_language(path), index.tree.read(path)
    return find_references(language, version.data, names) if language and version else ()

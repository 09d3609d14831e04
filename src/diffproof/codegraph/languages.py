"""The supported languages. The tree-sitter queries for each are in queries/."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    family: str
    """Files of one family can refer to each other."""
    suffixes: str
    grammar: str
    """The module's name after `tree_sitter_`, then `.function` unless that is `language`."""
    queries: str

    def parse(self, data: bytes) -> tree_sitter.Tree:
        return tree_sitter.Parser(_load_grammar(self.grammar)).parse(data)

    def captures(self, tree: tree_sitter.Tree) -> dict[str, list[tree_sitter.Node]]:
        return tree_sitter.QueryCursor(_load_query(self)).captures(tree.root_node)


_TS, _TSX = "typescript.language_typescript", "typescript.language_tsx"
LANGUAGES = (
    Language("Python", "python", ".py .pyi", "python", "python"),
    Language("JavaScript", "script", ".js .jsx .mjs .cjs", "javascript", "javascript jsx fields"),
    Language("TypeScript", "script", ".ts .mts .cts", _TS, "javascript typescript"),
    Language("TSX", "script", ".tsx", _TSX, "javascript jsx typescript"),
    Language("Go", "go", ".go", "go", "go"),
    Language("Java", "jvm", ".java", "java", "java"),
    Language("Kotlin", "jvm", ".kt .kts", "kotlin", "kotlin"),
    Language("Rust", "rust", ".rs", "rust", "rust"),
    Language("C", "c", ".c", "c", "c"),
    Language("C++", "c", ".cc .cpp .cxx .h .hh .hpp .hxx", "cpp", "c cpp"),
    Language("C#", "csharp", ".cs", "c_sharp", "csharp"),
    Language("Ruby", "ruby", ".rb .rake", "ruby", "ruby"),
    Language("PHP", "php", ".php", "php.language_php", "php"),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def detect_language(path: str) -> Language | None:
    return _BY_SUFFIX.get(path[path.rfind(".") :].lower())


def detect_family(path: str) -> str | None:
    language = detect_language(path)
    return language.family if language else None


def list_suffixes(family: str | None) -> list[str]:
    """Return the file suffixes of one family, or of all languages if `family` is None."""
    return [s for s, language in _BY_SUFFIX.items() if family in (None, language.family)]


@cache
def _load_grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(".")
    wheel = importlib.import_module(f"tree_sitter_{module}")
    return tree_sitter.Language(getattr(wheel, function or "language")())


@cache
def _load_query(language: Language) -> tree_sitter.Query:
    files = (Path(__file__).with_name("queries") / f"{n}.scm" for n in language.queries.split())
    return tree_sitter.Query(_load_grammar(language.grammar), "".join(f.read_text() for f in files))

"""The languages that tree-sitter parses here, and which of their nodes are definitions."""

import importlib
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

import tree_sitter


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str
    grammar: str
    """The wheel's module after `tree_sitter_`, then its function if that is not `language`."""
    functions: str
    containers: str
    """With `functions`, a query's patterns. Each matches a whole definition."""

    def parse(self, data: bytes) -> tree_sitter.Tree:
        return tree_sitter.Parser(_grammar(self.grammar)).parse(data)

    def definitions(self, tree: tree_sitter.Tree) -> dict[str, list[tree_sitter.Node]]:
        patterns = f"[{self.functions}] @function [{self.containers}] @container"
        return tree_sitter.QueryCursor(_query(self.grammar, patterns)).captures(tree.root_node)


_SCRIPT_FUNCTIONS = """
    (function_declaration) (generator_function_declaration) (method_definition)
    (variable_declarator value: [(arrow_function) (function_expression)])
    (variable_declarator value: (call_expression arguments: (arguments . (arrow_function))))
    (pair value: [(arrow_function) (function_expression)])
    (assignment_expression right: [(arrow_function) (function_expression)])
"""
_TYPESCRIPT = (
    f"{_SCRIPT_FUNCTIONS} (public_field_definition value: (arrow_function))",
    """(class_declaration) (abstract_class_declaration) (interface_declaration) (enum_declaration)
    (type_alias_declaration) (internal_module)""",
)

LANGUAGES = (
    Language("python", ".py .pyi", "python", "(function_definition)", "(class_definition)"),
    Language(
        "javascript",
        ".js .jsx .mjs .cjs",
        "javascript",
        f"{_SCRIPT_FUNCTIONS} (field_definition value: (arrow_function))",
        "(class_declaration)",
    ),
    Language("typescript", ".ts .mts .cts", "typescript.language_typescript", *_TYPESCRIPT),
    Language("tsx", ".tsx", "typescript.language_tsx", *_TYPESCRIPT),
    Language("go", ".go", "go", "(function_declaration) (method_declaration)", "(type_spec)"),
    Language(
        "java",
        ".java",
        "java",
        "(method_declaration) (constructor_declaration)",
        "(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)",
    ),
    Language(
        "rust",
        ".rs",
        "rust",
        "(function_item) (macro_definition)",
        "(struct_item) (enum_item) (trait_item) (impl_item) (mod_item)",
    ),
    Language(
        "c",
        ".c",
        "c",
        "(function_definition)",
        "(struct_specifier body: (_)) (enum_specifier body: (_))",
    ),
    Language(
        "cpp",
        ".cc .cpp .cxx .h .hh .hpp .hxx",
        "cpp",
        "(function_definition)",
        "(class_specifier body: (_)) (struct_specifier body: (_)) (enum_specifier body: (_))",
    ),
    Language(
        "csharp",
        ".cs",
        "c_sharp",
        "(method_declaration) (constructor_declaration) (property_declaration)",
        """(class_declaration) (struct_declaration) (interface_declaration) (enum_declaration)
        (record_declaration)""",
    ),
    Language("ruby", ".rb .rake", "ruby", "(method) (singleton_method)", "(class) (module)"),
    Language(
        "php",
        ".php",
        "php.language_php",
        "(function_definition) (method_declaration)",
        "(class_declaration) (interface_declaration) (trait_declaration) (enum_declaration)",
    ),
    Language(
        "kotlin",
        ".kt .kts",
        "kotlin",
        "(function_declaration)",
        "(class_declaration) (object_declaration)",
    ),
)
_BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}


def language_of(path: str) -> Language | None:
    return _BY_SUFFIX.get(PurePosixPath(path).suffix.lower())


@cache
def _grammar(name: str) -> tree_sitter.Language:
    module, _, function = name.partition(".")
    wheel = importlib.import_module(f"tree_sitter_{module}")
    return tree_sitter.Language(getattr(wheel, function or "language")())


@cache
def _query(grammar: str, patterns: str) -> tree_sitter.Query:
    return tree_sitter.Query(_grammar(grammar), patterns)

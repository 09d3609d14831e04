"""ruff, with only the rules that find bugs in Python."""

import ast
import json
import re
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import PurePosixPath

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.checks.diagnostics import find_introduced, get_kind
from diffproof.checks.references.python import find_words, parse
from diffproof.domain.change import FileChange, Version
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.paths import is_illustration
from diffproof.domain.vocabulary import Severity

_SYNTAX = "invalid-syntax"
_UNDEFINED_NAME = "F821"
_UNDEFINED_EXPORT = "F822"
_MAGIC = re.compile(rb"(?m)^[%!]+\w")  # IPython runs these, in a file of `# %%` cells.
_LAZY_MODULE = re.compile(rb"(?m)^(?:[ \t]*def __getattr__\((?!\s*self\b)|__getattr__\b)")

_ERROR_RULES = """
    F407 F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F621 F622 F633 F701 F702 F704 F706
    F707 F821 F822 F823 F901 B016 B030 PLE0100 PLE0101 PLE0115 PLE0117 PLE0118 PLE0241 PLE0604
    PLE0605 PLE1132 PLE1142 PLE1300 PLE1307 PLE1700 RUF016
""".split()
_SUSPICIOUS_RULES = """
    F601 F602 F631 F632 F634 F811 B002 B003 B006 B012 B015 B020 B025 B029 B031 B032 B035 PLE0704
    PLE1205 PLE1206 PLE2502 T100
""".split()
_COMMONLY_INJECTED_NAMES = """
    _ ngettext spark dbutils display get_ipython unicode basestring long unichr xrange raw_input
    WindowsError get_config
""".split()


class Ruff(Analyser):
    name = "ruff"
    suppression = re.compile(
        r"#\s*(?:(?:ruff|flake8)\s*:\s*)?(?i:noqa)(?:\s*:(?:[\s,]*[A-Z]+\d+)+)?"
        r"|#\s*ruff\s*:\s*(?:disable|ignore|file-ignore)\s*\[[\w\s,-]*\]?"
    )

    def choose_copy_name(self, file: FileChange) -> str | None:
        # The selected rules depend only on a file's suffix and on whether it is `__init__`.
        path = PurePosixPath(file.path)
        stem = "__init__" if path.stem == "__init__" else "module"
        return stem + path.suffix if path.suffix in (".py", ".pyi") else None

    def read_contents(self, version: Version) -> bytes:
        """Decode the file as Python would. A lone CR becomes a space, so lines match git's."""
        data = re.sub(rb"\r(?!\n)", b" ", version.data)
        try:
            return decode_source(data).encode()
        except (SyntaxError, UnicodeError, LookupError):
            return data.decode("utf-8-sig", "replace").encode()

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        report = program.run(
            *("check", "--isolated", "--no-cache", "--no-respect-gitignore", "--exit-zero"),
            *("--output-format=json", "--target-version=py315"),
            *(f"--select={','.join(_ERROR_RULES + _SUSPICIOUS_RULES)}", "copies"),
        )
        for item in json.loads(report):
            is_suspicious = item["code"] in _SUSPICIOUS_RULES
            yield Diagnostic(
                tool=self.name,
                code=item["code"],
                message=item["message"],
                path=item["filename"],
                line=item["location"]["row"],
                column=item["location"]["column"],
                severity=Severity.MEDIUM if is_suspicious else Severity.HIGH,
                advice="This line runs, but very likely does not do what it appears to."
                if is_suspicious
                else "Python raises an error when it loads or reaches this line.",
                url=item["url"],
            )

    def select_new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        if any(diagnostic.code == _SYNTAX for diagnostic in old):
            return []  # The old version did not parse, so there is nothing to compare with.
        if broken := next((diagnostic for diagnostic in new if diagnostic.code == _SYNTAX), None):
            if broken.is_moved and not file.old.data:
                return []  # The error was moved here from a file that already had it.
            is_magic = b"# %%" in file.new.data and _MAGIC.search(file.new.data)
            severity = Severity.MEDIUM if is_magic or is_illustration(file.path) else Severity.HIGH
            message = f"The file does not parse: {broken.message}"
            return [broken.copy_with(message=message, severity=severity)]
        # If the base already used a name without defining it, something else injects that name.
        injected = {get_kind(each) for each in old if each.code == _UNDEFINED_NAME}
        new = [each for each in new if get_kind(each) not in injected]
        found = find_introduced(file, old, new)
        module = parse(file.new.data) if found else None
        nodes = list(ast.walk(module)) if module else []
        expected, deferred = _find_lines_expected_to_raise(nodes), _find_deferred_annotations(nodes)
        if _LAZY_MODULE.search(file.new.data):
            found = [each for each in found if each.code != _UNDEFINED_EXPORT]
        unexpected = (each for each in found if each.line not in expected)
        return [_adjust_severity(each, file, deferred) for each in unexpected]


def _find_lines_expected_to_raise(nodes: list[ast.AST]) -> set[int]:
    """Return the lines inside `with raises(...)` and similar blocks."""
    return {
        line
        for node in nodes
        if isinstance(node, ast.With) and any("raises" in find_words(item) for item in node.items)
        for line in range(node.body[0].lineno, (node.end_lineno or 0) + 1)
    }


def _find_deferred_annotations(nodes: list[ast.AST]) -> set[tuple[int, int]]:
    """Return the line and column of each name in an annotation that is never evaluated."""
    futures = (n for n in nodes if isinstance(n, ast.ImportFrom) and n.module == "__future__")
    if not any(alias.name == "annotations" for node in futures for alias in node.names):
        return set()
    annotations = (getattr(n, "annotation", None) or getattr(n, "returns", None) for n in nodes)
    inside = (node for each in annotations if each for node in ast.walk(each))
    return {(node.lineno, node.col_offset + 1) for node in inside if isinstance(node, ast.Name)}


def _adjust_severity(
    diagnostic: Diagnostic, file: FileChange, deferred: set[tuple[int, int]]
) -> Diagnostic:
    """Downgrade an undefined name that a tool may inject, or that is never evaluated."""
    if diagnostic.code != _UNDEFINED_NAME:
        return diagnostic
    before = file.new.excerpt(diagnostic.line, diagnostic.line)[: diagnostic.column - 1]
    opening = re.search(r"""(?<![fF])["'][\w .,|\[\]]*$""", before[-200:])
    in_a_string = opening and before.count(opening[0][0]) % 2
    name = diagnostic.message.split("`")[1]
    is_from_sphinx = (PurePosixPath(file.path).name, name) == ("conf.py", "tags")
    is_never_evaluated = in_a_string or (diagnostic.line, diagnostic.column) in deferred
    if is_never_evaluated or is_from_sphinx or name in _COMMONLY_INJECTED_NAMES:
        advice = "Nothing in this file defines or imports this name."
        return diagnostic.copy_with(severity=Severity.MEDIUM, advice=advice)
    return diagnostic

"""Reports files that no longer load: syntax errors, conflict markers and wrong encodings.

Python's syntax is left to ruff.
"""

import re
from collections.abc import Iterator

from diffproof.checks.base import MAX_SITES, Subject, build_check_finding
from diffproof.checks.data_formats import find_parser, may_be_a_dialect
from diffproof.checks.moves import Moves
from diffproof.codegraph.languages import detect_family
from diffproof.codegraph.syntax import SyntaxProblem, find_syntax_problem, is_markup
from diffproof.domain.change import FileChange, Status, Version
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Finding
from diffproof.domain.paths import (
    is_fixture,
    is_illustration,
    is_lock_file,
    is_notebook,
    is_prose,
    is_test,
)
from diffproof.domain.vocabulary import Severity

# Git always writes a label after a marker, which distinguishes it from a heading's underline.
_MARKER = re.compile(r"(?:<{7}|>{7}) +[^\s<>].*")
_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,})")
_ASCIIDOC_FENCE = re.compile(r"(-{4}|\.{4,}|`{3})(?=\w*\s*$)")

_NEEDS_UTF8 = re.compile(r"\.(?:pyi?|go|rs|rb|php|sh|bash|toml|ipynb)$")
_USUALLY_NEEDS_UTF8 = re.compile(
    r"\.(?:[cm]?js|jsx|vue|svelte|json|ya?ml|lock|tf|tfvars|java|kt|bat|cmd|env|gitignore)$"
    r"|(?:^|/)(?:Dockerfile|Makefile|go\.mod|go\.sum)$"
)


def check_syntax(subject: Subject) -> Iterator[Finding | Hint]:
    readable = {file.path for file in subject.readable}
    moves = Moves(subject.scannable)
    for file in (file for file in subject.scannable if file.status is not Status.DELETED):
        yield from _check_encoding(file)
        is_read, family = file.path in readable, detect_family(file.path)
        if not file.hunks:
            continue
        if lines := [n for n in _find_conflict_markers(file) if n not in moves.into(file)]:
            yield build_check_finding(
                "syntax",
                "conflict-marker",
                file,
                lines,
                title="A merge conflict was left unresolved",
                body="Git's conflict markers are still here. Keep one side, and delete them.",
                severity=Severity.LOW if is_fixture(file.path) else Severity.HIGH,
            )
        elif find_parser(file.path) or (is_read and family not in (None, "python")):
            yield from _report_if_newly_broken(file, moves, is_read=is_read)


def _check_encoding(file: FileChange) -> Iterator[Finding | Hint]:
    """Report a file saved as UTF-16 or UTF-32 although the program that loads it needs UTF-8."""
    encoding = file.new.wide_encoding
    if not encoding or file.old.wide_encoding or is_fixture(file.path):
        return
    is_fatal = bool(_NEEDS_UTF8.search(file.path))
    is_risky = bool(_USUALLY_NEEDS_UTF8.search(file.path))
    if not is_fatal and not (is_risky and file.old.data):
        text = f"It is saved as {encoding}, which the program that loads it may not accept."
        if is_risky:
            yield Hint(path=file.path, text=text)
        return
    yield build_check_finding(
        "syntax",
        "invalid-encoding",
        file,
        [1],
        title=f"The file is saved as {encoding}",
        body=f"{'The' if is_fatal else 'Many'} programs that load such a file need UTF-8. "
        "Save it as UTF-8.",
        severity=Severity.HIGH if is_fatal and not is_illustration(file.path) else Severity.MEDIUM,
    )


def _find_conflict_markers(file: FileChange) -> list[int]:
    if b"<<<<<<<" not in file.new.data and b">>>>>>>" not in file.new.data:
        return []
    code = file.cells or file
    lines = [
        file.line_in_file("new", number)
        for number, line in _iterate_unfenced_lines(code)
        if number in code.added_lines and _MARKER.fullmatch(line)
    ]
    if detect_family(file.path) and not find_syntax_problem(file.path, file.new.data):
        # The file parses, so the markers are inside a string or a comment, unless they are in
        # markup.
        return [line for line in lines[:MAX_SITES] if is_markup(file.path, file.new.data, line)]
    return [] if file.path.endswith((".diff", ".patch")) else lines


def _iterate_unfenced_lines(file: FileChange) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines outside code blocks, in which a document may show a conflict."""
    path = file.path.lower()
    is_document = is_prose(path) or path.endswith((".md", ".mdx", ".ipynb"))
    # In reStructuredText, a row of backticks or tildes underlines a heading.
    has_fences = is_document and not path.endswith(".rst")
    fence, opened = _ASCIIDOC_FENCE if path.endswith(".adoc") else _FENCE, ""
    for number, line in enumerate(file.new.lines, 1):
        if has_fences and (mark := fence.match(line)):
            opened = "" if opened and mark[1].startswith(opened) else opened or mark[1]
        elif not opened:
            yield number, line


def _parse_version(path: str, version: Version) -> SyntaxProblem | None:
    parser = find_parser(path)
    return parser(version) if parser else find_syntax_problem(path, version.data)


def _was_broken_before_it_moved(file: FileChange, problem: SyntaxProblem, moves: Moves) -> bool:
    """Only a new file is excused. An error that is moved into a valid file breaks that file."""
    origin = None if file.old.data else moves.into(file).get(problem.line)
    before = _parse_version(origin.file.old_path, origin.file.old) if origin else None
    return bool(origin and before and before.line == origin.line)


def _report_if_newly_broken(
    file: FileChange, moves: Moves, *, is_read: bool
) -> Iterator[Finding | Hint]:
    problem = None if is_fixture(file.path) else _parse_version(file.path, file.new)
    if not problem or (file.old.data and _parse_version(file.path, file.old)):
        return
    if _was_broken_before_it_moved(file, problem, moves):
        return
    is_data = detect_family(file.path) is None
    # Lock files and notebooks are written by programs, so they are never in a dialect. A file that
    # was strictly valid and that no model reads is also treated strictly, because nobody would see
    # a hint about it.
    is_strict = is_lock_file(file.path) or is_notebook(file.path) or (file.old.data and not is_read)
    is_loose = (
        is_data and not is_strict and may_be_a_dialect(file.path, file.new.text, problem.line)
    )
    is_a_sample = is_data and is_test(file.path) and file.status is Status.ADDED
    if is_loose or is_a_sample or not problem.certain:
        text = f"It may not parse, at line {problem.line}: {problem.message}."
        yield Hint(path=file.path, text=text)
        return
    is_an_example = is_illustration(file.path) and not is_test(file.path)
    yield build_check_finding(
        "syntax",
        "invalid-syntax",
        file,
        [problem.line],
        title=f"The file does not parse: {problem.message}",
        body="Whatever loads or compiles this file will fail. The fault is at or before this line.",
        severity=Severity.MEDIUM if is_an_example else Severity.HIGH,
    )

"""Matches imported SARIF results to the changed lines, and reports those that match nothing."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from diffproof.checks.base import Subject
from diffproof.checks.diagnostics import build_findings
from diffproof.checks.moves import Moves
from diffproof.checks.suppressions import find_added_suppressions, report_as_hidden
from diffproof.domain.change import FileChange, Status
from diffproof.domain.diagnostic import Diagnostic, ImportedRun
from diffproof.domain.finding import Evidence, Finding
from diffproof.domain.review import Gap
from diffproof.domain.secrets import mask
from diffproof.domain.text import count, shorten
from diffproof.domain.vocabulary import Severity

IMPORTED = "imported SARIF"
MAX_EXAMPLES = 3
MAX_PATH_LENGTH = 120

_SUPPRESSION = re.compile(
    r"(?i)\b(?:nosem(?:grep)?|noqa|nosec|nolint\w*|nosonar|eslint-disable[\w-]*|checkov:skip"
    r"|(?:codeql|lgtm)(?=\s*\[)|SuppressWarnings|SuppressMessage|pragma warning disable)\b"
)
_AMBIGUOUS = "the path fits several changed files, so run the tool from the repository's root"
_STALE = "the file has no such line, so run the tool on the code under review"
_NO_FILE = "the path fits no file of the repository"
_NO_LINE = "no line is given"

_INSTALLED_PACKAGES = frozenset(["site-packages", "dist-packages", "node_modules"])


def check_imported(
    imported: Sequence[Diagnostic | ImportedRun], subject: Subject
) -> Iterator[Finding | Gap | str]:
    """Yield the results that the change introduced, and a gap or a note for the unclear ones."""
    if not imported:
        return
    for run in imported:
        if isinstance(run, ImportedRun) and run.failure:
            yield Gap(source=IMPORTED, cause=f"{run.tool} did not finish ({run.failure})")
    files = {f.path: f for f in subject.scannable if f.hunks and f.status is not Status.DELETED}
    match = cache(FileMatcher(subject.graph.home.tree.entries).match)
    placed: dict[str, list[Diagnostic]] = {}
    unplaced: dict[tuple[str, str], list[Diagnostic]] = {}
    for result in (each for each in imported if isinstance(each, Diagnostic)):
        changed = [files[path] for path in match(result.path) if path in files]
        problem = _find_placement_problem(result, changed) if match(result.path) else _NO_FILE
        if problem and not result.is_suppressed:
            unplaced.setdefault((result.tool, problem), []).append(result)
        elif not problem and len(changed) == 1 and _is_new_in(changed[0], result):
            placed.setdefault(changed[0].path, []).append(result)

    moves = Moves(subject.scannable)
    for path, results in placed.items():
        selected = _select_and_downgrade(results, files[path], moves)
        for finding in build_findings(files[path], selected):
            detail = f"From a SARIF file of {finding.sources[0]}."
            yield finding.with_evidence(Evidence(kind="check", source=IMPORTED, detail=detail))
    for (tool, problem), results in unplaced.items():
        yield _report_unplaced(tool, problem, results)


def _find_placement_problem(result: Diagnostic, changed: list[FileChange]) -> str | None:
    """Return the reason why it is unclear whether the change introduced the result, if any.

    `changed` lists the changed files that match the result's path.
    """
    if len(changed) > 1:
        return _AMBIGUOUS if any(_is_new_in(file, result) for file in changed) else None
    if changed and result.line > len(changed[0].new.lines):
        return _STALE
    return _NO_LINE if changed and not result.line and not _is_new_in(changed[0], result) else None


def _is_new_in(file: FileChange, result: Diagnostic) -> bool:
    """There is no earlier run to compare with, so a result is new if it touches an added line."""
    if not result.line:
        return result.is_new or file.status is Status.ADDED
    last = min(max(result.line, result.end_line), len(file.new.lines))
    return result.is_new or not file.added_lines.isdisjoint(range(result.line, last + 1))


def _select_and_downgrade(
    results: list[Diagnostic], file: FileChange, moves: Moves
) -> Iterator[Diagnostic]:
    suppressions = {each.line: each for each in find_added_suppressions(file, _SUPPRESSION)}
    for result in (each for each in results if each.severity.reaches(Severity.HIGH)):
        if result.is_suppressed:
            if cause := suppressions.get(result.line) or suppressions.get(result.line - 1):
                yield report_as_hidden(result, [cause])
        elif not result.is_new and (origin := moves.origin_of(file, result.line, result.end_line)):
            advice = (
                f"Reported by {result.tool}, on code that was moved unchanged from "
                f"{origin.file.old_path}. It may be an old fault, so it does not block."
            )
            yield result.copy_with(severity=Severity.MEDIUM, advice=advice)
        else:
            yield result
    yield from (r for r in results if not r.severity.reaches(Severity.HIGH) and not r.is_suppressed)


def _report_unplaced(tool: str, problem: str, results: list[Diagnostic]) -> Gap | str:
    """Return a gap if the change may have introduced one of the errors, and otherwise a note."""
    paths = dict.fromkeys(shorten(mask(each.path), MAX_PATH_LENGTH) for each in results)
    examples = ", ".join(path or "no path" for path in list(paths)[:MAX_EXAMPLES])
    more = " and others" if len(paths) > MAX_EXAMPLES else ""
    counted = count(len(results), "result")
    text = f"{counted} of {tool} could not be placed ({examples}{more}): {problem}"
    has_an_error = any(each.severity.reaches(Severity.HIGH) for each in results)
    if has_an_error and problem in (_AMBIGUOUS, _STALE):
        return Gap(source=IMPORTED, cause=text)
    return f"{text}."


class FileMatcher:
    """Finds the file of the repository that a path in another tool's report refers to.

    The tool may have run in a subfolder, in a container, or on another machine.
    """

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = set(paths)
        self._by_ending: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in sorted(self._paths):
            self._by_name.setdefault(_normalise_path(path.rpartition("/")[2]), []).append(path)

    def match(self, path: str) -> list[str]:
        """Return the files that match the path best. There are several if the path is ambiguous."""
        if path in self._paths:
            return [path]
        parts = [part for part in path.split("/") if part not in ("", "..")]
        for start in range(len(parts)):
            dropped, ending = parts[:start], "/".join(parts[start:])
            if _INSTALLED_PACKAGES.intersection(dropped):
                break
            files = self._find_by_ending(ending)
            whole = [file for file in files if file.count("/") == ending.count("/")]
            if whole and (dropped or path.startswith(("/", ".."))):
                # The dropped prefix is the folder of the tool's checkout.
                return _prefer_same_case(whole, ending)
            # A subfolder may be mounted under any name, but a file name alone is weak evidence.
            is_mounted = path.startswith("/") and ("/" in ending or len(dropped) == 1)
            if files and (not dropped or is_mounted):
                return _prefer_same_case(whole or files, ending)
        return []

    def _find_by_ending(self, ending: str) -> list[str]:
        name = _normalise_path(ending.rpartition("/")[2])
        # A file is indexed when its name is first looked up.
        for file in self._by_name.pop(name, ()):
            parts = _normalise_path(file).split("/")
            for start in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[start:]), []).append(file)
        return self._by_ending.get(_normalise_path(ending), [])


def _prefer_same_case(files: list[str], ending: str) -> list[str]:
    return [file for file in files if file.endswith(ending)] or files


def _normalise_path(path: str) -> str:
    """Tools on Windows may change a name's case, and those on macOS its Unicode form."""
    return unicodedata.normalize("NFC", path).casefold()

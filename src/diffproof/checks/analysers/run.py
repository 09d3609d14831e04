"""Runs an analyser on copies of the files, so that it sees no repository configuration."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.checks.base import CheckFailed, Subject
from diffproof.checks.diagnostics import Diagnosed, build_findings, mark_moved
from diffproof.checks.moves import Moves
from diffproof.checks.suppressions import (
    find_added_suppressions,
    report_as_hidden,
    undo_suppressions,
)
from diffproof.domain.change import SIDES, FileChange, Side
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.finding import Finding
from diffproof.domain.settings import Settings
from diffproof.domain.vocabulary import Severity


def run_analyser(
    analyser: Analyser, program: str, settings: Settings, subject: Subject
) -> Iterator[Finding]:
    candidates = subject.scannable if analyser.finds_secrets else subject.readable
    files = [file for file in candidates if file.hunks and analyser.choose_copy_name(file)]
    moves = Moves(files)
    diagnose = partial(_diagnose, analyser, program, settings)
    found = diagnose(files, lambda file, side: analyser.read_contents(file.version(side)))
    hidden = _find_hidden(analyser, diagnose, moves, found)
    found = mark_moved(found, moves)
    for file in files:
        new = analyser.select_new(file, found[file.path, "old"], found[file.path, "new"])
        yield from build_findings(file, [*new, *hidden.get(file.path, ())])


def _find_hidden(
    analyser: Analyser, diagnose: Callable[..., Diagnosed], moves: Moves, visible: Diagnosed
) -> dict[str, list[Diagnostic]]:
    """Return the new `high` diagnostics that are hidden by suppressions which the change adds.

    The analyser runs again without those comments, since it alone knows what each one covers.
    """
    if not (pattern := analyser.suppression):
        return {}
    added = {file.path: find_added_suppressions(file, pattern) for file in moves.files}
    suppressing = [file for file in moves.files if added[file.path]]
    sources = {origin.file.path for file in suppressing for origin in moves.into(file).values()}

    def contents(file: FileChange, side: Side) -> bytes:
        # A problem in the base counts as old even if it was suppressed there, so all of the base's
        # suppressions are undone.
        only = added[file.path] if side == "new" else None
        return undo_suppressions(analyser.read_contents(file.version(side)), pattern, only)

    files = [file for file in moves.files if added[file.path] or file.path in sources]
    found = mark_moved(diagnose(files, contents), moves)
    hidden = {}
    for file in suppressing:
        shown = {(each.line, each.code) for each in visible[file.path, "new"]}
        hidden[file.path] = [
            report_as_hidden(each, added[file.path])
            for each in analyser.select_new(file, found[file.path, "old"], found[file.path, "new"])
            if each.severity.reaches(Severity.HIGH) and (each.line, each.code) not in shown
        ]
    return hidden


def _diagnose(
    analyser: Analyser,
    program: str,
    settings: Settings,
    files: Sequence[FileChange],
    contents: Callable[[FileChange, Side], bytes],
) -> Diagnosed:
    """Run the analyser once, on copies of both versions of the files."""
    by_folder: dict[str, list[Diagnostic]] = {}
    with tempfile.TemporaryDirectory(prefix="diffproof-") as scratch:
        folder, copies = Path(scratch).resolve(), []
        for number, file in enumerate(files):
            for side in (side for side in SIDES if file.version(side).data):
                copies.append(f"copies/{number}-{side}/{analyser.choose_copy_name(file)}")
                (folder / copies[-1]).parent.mkdir(parents=True)
                (folder / copies[-1]).write_bytes(contents(file, side))
        executable = Program(program, folder, settings)
        try:
            for each in analyser.analyse(executable, copies) if copies else ():
                key = each.path.removeprefix(f"{folder}/").partition("copies/")[2].partition("/")[0]
                by_folder.setdefault(key, []).append(each)
        except (ValueError, LookupError, TypeError, OSError) as error:
            raise CheckFailed(f"its output could not be read ({type(error).__name__})") from None

    found: Diagnosed = {}
    for number, file in enumerate(files):
        for side in SIDES:
            found[file.path, side] = by_folder.get(f"{number}-{side}", [])
            for secret in {each.secret for each in found[file.path, side] if each.secret}:
                file.old.hide(secret)
                file.new.hide(secret)
    return found

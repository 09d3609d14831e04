"""Files that no longer parse, and conflict markers that were left in. ruff parses Python."""

import re
from collections.abc import Iterator

from diffproof.checks.base import MOST_SITES, Subject, raised
from diffproof.checks.dialects import may_be_a_dialect
from diffproof.domain.change import FileChange, Status
from diffproof.domain.diagnostic import Hint
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_fixture, is_illustration, is_prose, is_test
from diffproof.domain.vocabulary import Severity
from diffproof.graph.languages import family_of
from diffproof.graph.syntax import first_flaw, is_markup

_MARKER = re.compile(r"(?m)^(?:<{7}|>{7})(?: [^\n<>]*)?\r?$")


def check_syntax(subject: Subject) -> Iterator[Finding | Hint]:
    readable = {file.path for file in subject.readable}
    for file in (file for file in subject.scannable if file.added_lines or file.path in readable):
        if lines := _conflict_markers(file):
            yield raised(
                "syntax",
                "conflict-marker",
                file,
                lines,
                title="A merge conflict was left unresolved",
                body="Git's conflict markers are still here. Keep one side, and delete them.",
                severity=Severity.LOW if is_fixture(file.path) else Severity.HIGH,
            )
        elif file.path in readable and file.new.data and family_of(file.path) != "python":
            yield from _newly_broken(file)


def _conflict_markers(file: FileChange) -> list[int]:
    if b"<<<<<<<" not in file.new.data and b">>>>>>>" not in file.new.data:
        return []
    lines, fenced = [], False
    for number, line in enumerate(file.new.lines, 1):
        fenced ^= is_prose(file.path) and line.lstrip().startswith(("```", "~~~"))
        if not fenced and number in file.added_lines and _MARKER.match(line) and " " in line:
            lines.append(number)
    if family_of(file.path) and not first_flaw(file.path, file.new.data):
        # Unless they are in markup, they are inside a string or a comment.
        return [line for line in lines[:MOST_SITES] if is_markup(file.path, file.new.data, line)]
    return [] if file.path.endswith((".diff", ".patch")) else lines


def _newly_broken(file: FileChange) -> Iterator[Finding | Hint]:
    flaw = first_flaw(file.path, file.new.data)
    if (
        not flaw
        or is_fixture(file.path)
        or (file.old.data and first_flaw(file.path, file.old.data))
    ):
        return
    is_data = family_of(file.path) is None
    is_loose = is_data and may_be_a_dialect(file.path, file.new.text, flaw.line)
    is_a_sample = is_data and is_test(file.path) and file.status is Status.ADDED
    if is_loose or is_a_sample or not flaw.certain:
        yield Hint(path=file.path, text=f"It may not parse, at line {flaw.line}: {flaw.message}.")
        return
    yield raised(
        "syntax",
        "invalid-syntax",
        file,
        [flaw.line],
        title=f"The file does not parse: {flaw.message}",
        body="Whatever loads or compiles this file will fail. The fault is at or before this line.",
        severity=Severity.MEDIUM
        if is_illustration(file.path) and not is_test(file.path)
        else Severity.HIGH,
    )

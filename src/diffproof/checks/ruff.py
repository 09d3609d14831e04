"""ruff's bug-class rules, on each Python file before and after the change."""

import json
import os
import re
import subprocess
import tempfile
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from diffproof.checks.base import CheckFailed, raised
from diffproof.domain.change import FileChange, Side, Version
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_fixture, is_illustration
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten, squash
from diffproof.domain.vocabulary import Category, Severity

TIMEOUT_SECONDS = 120
_SYNTAX = "invalid-syntax"
_UNDEFINED_NAME = "F821"
_MOST_SITES = _MOST_FINDINGS = 20

_FAILS = """
    F407 F501 F502 F503 F505 F506 F507 F508 F509 F521 F524 F525 F621 F622 F633 F701 F702 F704 F706
    F707 F821 F822 F823 F901 B016 B030 PLE0100 PLE0101 PLE0115 PLE0117 PLE0118 PLE0241 PLE0604
    PLE0605 PLE1132 PLE1142 PLE1300 PLE1307 PLE1700 RUF016
""".split()
_MISLEADS = """
    F601 F602 F631 F632 F634 F811 B002 B003 B006 B012 B015 B020 B025 B029 B031 B032 B035 PLE0704
    PLE1205 PLE1206 PLE2502 T100
""".split()
_OFTEN_SUPPLIED = """
    _ ngettext spark dbutils display get_ipython unicode basestring long unichr xrange raw_input
""".split()
_BODIES = {
    Severity.HIGH: "Python raises an error when it loads or reaches this line.",
    Severity.MEDIUM: "This line runs, but very likely does not do what it appears to.",
}


@dataclass(frozen=True)
class _Diagnostic:
    code: str
    message: str
    line: int
    column: int
    url: str | None

    @property
    def kind(self) -> tuple[str, str]:
        return self.code, re.sub(r"line \d+", "line", self.message)


def check_ruff(files: Sequence[FileChange]) -> Iterator[Finding]:
    python = [file for file in files if file.path.endswith((".py", ".pyi")) and file.new.data]
    found = _run(python) if python else {}
    for index, file in enumerate(python):
        groups: dict[tuple[str, str], list[_Diagnostic]] = defaultdict(list)
        for diagnostic in _new(file, found.get((index, "old"), []), found.get((index, "new"), [])):
            groups[diagnostic.kind].append(diagnostic)
        gravest_first = sorted(groups.values(), key=lambda group: group[0].code in _MISLEADS)
        yield from (_finding(file, group) for group in gravest_first[:_MOST_FINDINGS])


def _new(file: FileChange, old: list[_Diagnostic], new: list[_Diagnostic]) -> list[_Diagnostic]:
    if any(diagnostic.code == _SYNTAX for diagnostic in old):
        return []  # ruff could not read it before, so nothing shows what is new.
    if broken := [diagnostic for diagnostic in new if diagnostic.code == _SYNTAX]:
        return broken[:1]  # The others follow from the first.

    # A name that the file used before without defining it is put there by something else.
    supplied = {diagnostic.kind for diagnostic in old if diagnostic.code == _UNDEFINED_NAME}
    new = [diagnostic for diagnostic in new if diagnostic.kind not in supplied]
    starts = {side: [getattr(hunk, side).start for hunk in file.hunks] for side in ("old", "new")}

    @cache
    def code_at(side: Side, line: int) -> str:
        return squash(file.version(side).excerpt(line, line))

    def same_code(side: Side, diagnostic: _Diagnostic) -> object:
        return diagnostic.kind, code_at(side, diagnostic.line)

    def same_hunk(side: Side, diagnostic: _Diagnostic) -> object:
        return diagnostic.kind, bisect_right(starts[side], diagnostic.line)

    # Unchanged lines are paired off first, so that of two equal lines the added one is reported.
    added = {line for hunk in file.hunks for line in hunk.new}
    new.sort(key=lambda diagnostic: diagnostic.line in added)
    for key in (same_code, same_hunk):
        old, new = _unpaired("old", old, "new", new, key), _unpaired("new", new, "old", old, key)
    return sorted(new, key=lambda diagnostic: diagnostic.line)


def _unpaired(
    side: Side,
    ours: list[_Diagnostic],
    other_side: Side,
    theirs: list[_Diagnostic],
    key: Callable[[Side, _Diagnostic], object],
) -> list[_Diagnostic]:
    spare = Counter(key(other_side, diagnostic) for diagnostic in theirs)
    unpaired = []
    for diagnostic in ours:
        spare[key(side, diagnostic)] -= 1
        if spare[key(side, diagnostic)] < 0:
            unpaired.append(diagnostic)
    return unpaired


def _finding(file: FileChange, group: list[_Diagnostic]) -> Finding:
    first = group[0]
    severity = Severity.MEDIUM if first.code in _MISLEADS else Severity.HIGH
    body = _BODIES[severity]
    if first.code == _UNDEFINED_NAME and _may_be_harmless(first, file):
        severity, body = Severity.MEDIUM, "Nothing in this file defines or imports this name."
    body += f" See {first.url}" if first.url else ""
    title = shorten(mask(first.message), 160)
    if first.code == _SYNTAX:
        title = f"The file does not parse: {title}"
        severity = Severity.MEDIUM if is_illustration(file.path) else severity
    return raised(
        "ruff",
        first.code,
        file,
        [min(diagnostic.line, len(file.new.lines)) for diagnostic in group[:_MOST_SITES]],
        title=title,
        body=body,
        severity=Severity.MEDIUM if is_fixture(file.path) else severity,
        category=Category.CORRECTNESS,
    )


def _may_be_harmless(diagnostic: _Diagnostic, file: FileChange) -> bool:
    """The name is one that tools put in place, or it stands in a quoted annotation."""
    name = diagnostic.message.split("`")[1]
    before = file.new.excerpt(diagnostic.line, diagnostic.line)[: diagnostic.column - 1]
    in_a_string = re.search(r"""(?<![fF])["'][\w .,|\[\]]*$""", before[-200:])
    return name in _OFTEN_SUPPLIED or bool(in_a_string and before.count(in_a_string[0][0]) % 2)


def _run(files: list[FileChange]) -> dict[tuple[int, str], list[_Diagnostic]]:
    """The diagnostics by file and side. ruff sees copies alone, and none of anyone's settings."""
    with tempfile.TemporaryDirectory(prefix="diffproof-") as scratch:
        for index, file in enumerate(files):
            # Of a file's name, ruff's rules heed only these parts.
            name = PurePosixPath(file.path)
            stem = "__init__" if name.stem == "__init__" else "module"
            for side, version in (("old", file.old), ("new", file.new)):
                if version.data:
                    copy = Path(scratch, f"{index}-{side}", stem + name.suffix)
                    copy.parent.mkdir()
                    copy.write_bytes(_source(version).encode())
        report = _ruff(scratch)
    found = defaultdict(list)
    for item in json.loads(report):
        number, _, side = Path(item["filename"]).parent.name.partition("-")
        found[int(number), side].append(
            _Diagnostic(
                item["code"],
                item["message"],
                item["location"]["row"],
                item["location"]["column"],
                item["url"],
            )
        )
    return found


def _source(version: Version) -> str:
    """As Python reads it, except that a lone CR starts no line, as it starts none for git."""
    data = re.sub(rb"\r(?!\n)", b" ", version.data)
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError, LookupError):
        return data.decode("utf-8-sig", "replace")


def _ruff(folder: str) -> bytes:
    try:
        return subprocess.run(
            [
                *(find_ruff_bin(), "check", "--isolated", "--no-cache", "--no-respect-gitignore"),
                *("--exit-zero", "--output-format=json", "--target-version=py315"),
                f"--select={','.join(_FAILS + _MISLEADS)}",
                ".",
            ],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if not name.startswith("RUFF_")},
            capture_output=True,
            timeout=TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        raise CheckFailed(shorten(error.stderr.decode(errors="replace"), 200)) from None
    except subprocess.TimeoutExpired:
        raise CheckFailed(f"no answer in {TIMEOUT_SECONDS} s") from None
    except OSError as error:
        raise CheckFailed(f"ruff did not start ({shorten(str(error), 200)})") from None

"""Making cases from bug fixes. Undoing a fix, without its tests, is a change with a real bug."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.paths import is_lock_file, is_prose, is_test
from diffproof.domain.secrets import mask
from diffproof.evaluation.cases import Case, CaseLocation, Label
from diffproof.git.repository import Repository
from diffproof.git.run import Git, decode_path

MAX_COMMITS = 5000
MAX_FILES = 3
MAX_LINES = 50
_FIX_WORDS = r"\b(fix(es|ed)?|bug(fix)?|crash(es)?|regression)\b"
_NON_BUG_WORDS = (
    r"\b(typos?|lint(er|ing)?|format(ting)?|docs?|docstrings?|tests?|flaky|ci|revert"
    r"|flake8|pylint|eslint|mypy|review comments?)\b"
)
# With a fixed author and date, one fix always gives the same commits, and so the same prompts.
_FIXED_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "diffproof", "EMAIL": "", "DATE": "2000-01-01T00:00:00Z"}.items()
}


@dataclass(frozen=True)
class FileEdit:
    path: str
    lines: int | None
    """None for a binary file."""

    @property
    def is_source(self) -> bool:
        return not (is_test(self.path) or is_prose(self.path) or is_lock_file(self.path))


def mine(repository: Repository, revision: str) -> Iterator[Case]:
    """Yield cases, newest first, from small commits that claim a fix and also change a test."""
    has_origin = not Path(repository.key).is_absolute()
    name = "/".join(repository.key.split("/")[-2:]) if has_origin else None
    log = repository.git.run(
        "rev-list",
        "--min-parents=1",
        "--no-merges",
        f"--max-count={MAX_COMMITS}",
        "--encoding=UTF-8",
        "--format=%x00%H %s%x00",
        repository.commit(revision),
    )
    for commit, _, subject in (e.partition(" ") for e in decode_path(log).split("\0")[1::2]):
        if not re.search(_FIX_WORDS, subject, re.I) or re.search(_NON_BUG_WORDS, subject, re.I):
            continue
        edits = _list_edits(repository.git, commit)
        sizes = [edit.lines or MAX_LINES + 1 for edit in edits if edit.is_source]
        is_small = 0 < len(sizes) <= MAX_FILES and sum(sizes) <= MAX_LINES
        if is_small and any(is_test(edit.path) for edit in edits):
            case = Case(repository=name or repository.root.name, fix=commit)
            yield label_case(case, repository)


def label_case(case: Case, repository: Repository) -> Case:
    """Give a case that has no labels one: the fix's message, on the lines that the fix changed."""
    if case.expected or not case.fix:
        return case
    git, fix = repository.git, repository.commit(case.fix)
    places = [
        place
        for path in _list_source_files(git, fix)
        for place in _find_changed_lines(git, fix, path)
    ]
    if not places:
        raise DiffproofError(f"{fix[:12]} changes no lines of source, so there is nothing to undo.")
    text = f"The bug that a later commit fixed, saying: {mask(repository.messages(f'{fix}^', fix))}"
    label = Label(**places[0].model_dump(), text=text, elsewhere=tuple(places[1:]))
    return case.copy_with(expected=(label,))


def undo_fix(repository: Repository, fix: str, scratch: Path) -> tuple[str, str]:
    """Create a repository at `scratch`, and return a base with the fix and a head without it.

    Neither commit has the fix's tests.
    """
    fix = repository.commit(fix)
    before, sources = repository.commit(f"{fix}^"), _list_source_files(repository.git, fix)
    if not sources:
        raise DiffproofError(f"{fix[:12]} changes no source, so there is nothing to undo.")
    git = Git(scratch).using(**_FIXED_IDENTITY, GIT_LITERAL_PATHSPECS="1")
    hashes = repository.git.line("rev-parse", "--show-object-format")
    git.run("init", "--quiet", "--template=", f"--object-format={hashes}")
    (scratch / ".git/objects/info/alternates").write_bytes(bytes(repository.objects.resolve()))
    git.run("read-tree", before)
    git.run("reset", "--quiet", "--no-refresh", fix, "--", *sources)
    base = git.line("commit-tree", "--no-gpg-sign", "-m", "The base", git.line("write-tree"))
    message = f"Update {', '.join(sources)}"
    head = git.line("commit-tree", "--no-gpg-sign", "-m", message, "-p", base, f"{before}^{{tree}}")
    return base, head


def _list_edits(git: Git, commit: str) -> list[FileEdit]:
    rows = git.records("diff-tree", "-r", "-z", "--numstat", "--no-renames", f"{commit}^", commit)
    return [
        FileEdit(os.fsdecode(path), int(added) + int(removed) if added.isdigit() else None)
        for added, removed, path in (row.split(b"\t", 2) for row in rows)
    ]


def _list_source_files(git: Git, fix: str) -> list[str]:
    return [edit.path for edit in _list_edits(git, fix) if edit.is_source]


def _find_changed_lines(git: Git, fix: str, path: str) -> Iterator[CaseLocation]:
    literal = git.using(GIT_LITERAL_PATHSPECS="1")
    patch = literal.run("diff-tree", "-r", "-U0", "--no-renames", fix, f"{fix}^", "--", path)
    for start, length in re.findall(rb"(?m)^@@ -\S+ \+(\d+)(?:,(\d+))? @@", patch):
        first = max(int(start), 1)
        last = first + max(int(length or 1), 1) - 1
        yield CaseLocation(path=decode_path(os.fsencode(path)), start_line=first, end_line=last)

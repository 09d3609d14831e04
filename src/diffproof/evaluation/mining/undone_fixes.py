"""Making cases from bug fixes. Undoing a fix, without its tests, is a change with a real bug."""

from collections.abc import Iterator
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.secrets import mask
from diffproof.evaluation.cases import Case, Label
from diffproof.evaluation.mining import fixes
from diffproof.evaluation.mining.history import Difference, name_repository
from diffproof.git.repository import Repository
from diffproof.git.run import Git, decode_path

# With a fixed author and date, one fix always gives the same commits, and so the same prompts.
_FIXED_IDENTITY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "diffproof", "EMAIL": "", "DATE": "2000-01-01T00:00:00Z"}.items()
}


def find_fixes_to_undo(repository: Repository, revision: str, last: int) -> Iterator[Case]:
    """Yield cases, newest first, from small commits that claim a fix and also change a test."""
    log = repository.git.run(
        "rev-list",
        "--min-parents=1",
        "--no-merges",
        f"--max-count={last}",
        "--encoding=UTF-8",
        "--format=%x00%H %s%x00",
        repository.commit(revision),
    )
    name = name_repository(repository)
    for commit, _, subject in (e.partition(" ") for e in decode_path(log).split("\0")[1::2]):
        if fixes.claims_a_fix(subject):
            edits = Difference(repository.git, f"{commit}^", commit).list_edits()
            if fixes.is_small(edits) and fixes.changes_a_test(edits):
                yield label_case(Case(repository=name, fix=commit), repository)


def label_case(case: Case, repository: Repository) -> Case:
    """Give a case that has no labels one: the fix's message, on the lines that the fix changed."""
    if case.expected or not case.fix:
        return case
    fix = repository.commit(case.fix)
    difference = Difference(repository.git, f"{fix}^", fix)
    sources = difference.list_sources()
    places = [place for path in sources for place in difference.list_replaced_lines(path)]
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
    before = repository.commit(f"{fix}^")
    sources = Difference(repository.git, before, fix).list_sources()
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

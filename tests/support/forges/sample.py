"""A small pull request, and diffproof's view of the forge that holds it."""

from diffproof.domain.forge import InlineComment
from diffproof.forges.hosts import locate, read_hosts
from tests.support.repo import numbered

# Line 5 changes and line 30 goes, in two hunks. The other file is renamed and its line 2 changes.
BEFORE = {"a.py": numbered(40), "old name.py": numbered(20, 100)}
AFTER = {
    "a.py": numbered(40).replace("= 5\n", "= 0\n").replace("value_30 = 30\n", ""),
    "old name.py": None,
    "né w.py": numbered(20, 100).replace("= 101\n", "= 0\n"),
}


def open_sample(hosted, repo, **options):
    """Its number and its head commit."""
    head = hosted.push(repo.commit(BEFORE).branch().commit(AFTER), "main", "feature")
    return hosted.open_pull(**options), head


def forge_of(hosted, variables=None):
    return locate(hosted.url, read_hosts(variables or hosted.variables())).forge


def note(body, line=5, **fields):
    return InlineComment(
        **{"path": "a.py", "body": body, "first_line": line, "last_line": line} | fields
    )

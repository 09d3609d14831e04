"""What is to be reviewed, frozen as git trees."""

from diffproof.domain.finding import Finding
from diffproof.domain.record import Record
from diffproof.domain.review import Coverage


class Snapshot(Record):
    """A change, frozen as git trees, so that a resumed session reviews the same thing."""

    root: str
    label: str
    base: str
    head: str
    policy_tree: str
    """The tree at the base branch's tip. The author chooses the merge base, and so could pick an
    old policy."""
    description: str = ""
    authors: tuple[str, ...] = ()
    """The email addresses in its commits, in lower case."""
    branch: str = ""
    """As `main..feature`, if both sides are branches: a later review can then build on this one."""
    checkout: str | None = None
    """Where the dependencies are, if not at `root`. Empty if there is no such place."""
    staged: bool = False
    is_audit: bool = False
    """Whole files are under review. `base` is then `head` without them."""
    untracked: tuple[str, ...] = ()
    omitted_binaries: tuple[str, ...] = ()
    """Paths that a diff file says have changed, without saying how."""
    omitted_digest: str = ""
    """If there are any, a hash of that file: the trees cannot tell such changes apart."""
    left_out: tuple[Coverage, ...] = ()
    """Paths whose contents the trees could not hold, such as a submodule's uncommitted edits."""
    masked: tuple[str, ...] = ()
    """In a resumed session, the files of which the trees hold only a copy without its secrets."""
    saved_findings: tuple[Finding, ...] = ()
    """What the secret and syntax checks found in the originals of those files."""
    notes: tuple[str, ...] = ()
    """What the reader should know about how the change was chosen."""


class LinkedRepository(Record):
    """Another repository in which to look for callers."""

    name: str
    root: str
    tree: str

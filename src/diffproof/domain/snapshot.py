"""What is to be reviewed, frozen as git trees."""

from diffproof.domain.record import Record


class Snapshot(Record):
    """A change, frozen as git trees, so that a resumed session reviews the same thing."""

    root: str
    label: str
    base: str
    head: str
    policy_tree: str
    """The base commit's tree. It differs from `base` only for a diff file."""
    description: str = ""
    staged: bool = False
    is_audit: bool = False
    """Whole files are under review. `base` is then `head` without them."""
    untracked: tuple[str, ...] = ()
    omitted_binaries: tuple[str, ...] = ()
    """Paths that a diff file says have changed, without saying how."""


class LinkedRepository(Record):
    """Another repository in which to look for callers."""

    name: str
    root: str
    tree: str

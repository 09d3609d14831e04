"""A pull request as a session stores it, and the keys of repositories and pull requests."""

import re
from typing import Literal

from diffproof.domain.record import Record

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)/?(.+)")
_URL = re.compile(r"\w+://(?:[^/]*@)?([^/:]+)(:\d+)?/(.+)")


def repository_key(remote: str) -> str | None:
    """Return one key for a repository's web and clone addresses, or None for a local path.

    The key has no port, because a forge serves its pages on one port and SSH on another.
    """
    if url := _URL.fullmatch(remote.strip()):
        key = f"{url[1]}/{url[3]}"
    elif short := _SCP_LIKE.fullmatch(remote.strip()):
        key = f"{short[1]}/{short[2]}"
    else:
        return None
    return key.lower().rstrip("/").removesuffix(".git")


def pull_key(repository: str, number: int) -> str:
    """This key includes the port, as two forges on one host number their pull requests apart."""
    key, url = f"{repository_key(repository)}#{number}", _URL.fullmatch(repository.strip())
    if url and url[2] not in (None, ":80", ":443"):
        return key.replace("/", f"{url[2]}/", 1)
    return key


class Pull(Record):
    url: str
    repository: str
    """The address of the pull request's repository."""
    number: int
    commit: str
    """The head commit that is reviewed."""
    base_commit: str
    base_branch: str = ""


class Ruling(Record):
    kind: Literal["approve", "reject", "override"]
    by: str
    reason: str
    content: str
    """A hash that identifies the change that was ruled on. The ruling lapses with the next edit."""

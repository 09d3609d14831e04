"""The names under which repositories and pull requests are remembered."""

import re

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)/?(.+)")
_URL = re.compile(r"\w+://(?:[^/]*@)?([^/:]+)(:\d+)?/(.+)")


def repository_key(remote: str) -> str | None:
    """The same for a repository's web page and each way of cloning it. None for a local path.

    It has no port, since a forge serves its pages on one and SSH on another.
    """
    if url := _URL.fullmatch(remote.strip()):
        key = f"{url[1]}/{url[3]}"
    elif short := _SCP_LIKE.fullmatch(remote.strip()):
        key = f"{short[1]}/{short[2]}"
    else:
        return None
    return key.lower().rstrip("/").removesuffix(".git")


def pull_key(repository: str, number: int) -> str:
    """With the port, as two forges on one host each number their own pull requests."""
    key, url = f"{repository_key(repository)}#{number}", _URL.fullmatch(repository.strip())
    if url and url[2] not in (None, ":80", ":443"):
        return key.replace("/", f"{url[2]}/", 1)
    return key

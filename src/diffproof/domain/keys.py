"""The keys under which repositories and pull requests are stored.

This is apart from `pull`, so that `diffproof graph` needs no pydantic.
"""

import re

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

"""The names under which repositories and pull requests are remembered."""

import re

_SCP_LIKE = re.compile(r"(?:[^@/]+@)?([^:/]+):(?!//)/?(.+)")
_URL = re.compile(r"(\w+)://(?:[^/]*@)?([^/:]+)(:\d+)?/(.+)")


def repository_key(remote: str) -> str | None:
    """The same for a repository's web page and each way of cloning it. None for a local path."""
    if url := _URL.fullmatch(remote.strip()):
        is_web = url[1].startswith("http") and url[3] not in (None, ":80", ":443")
        key = f"{url[2]}{url[3] if is_web else ''}/{url[4]}"
    elif short := _SCP_LIKE.fullmatch(remote.strip()):
        key = f"{short[1]}/{short[2]}"
    else:
        return None
    return key.lower().rstrip("/").removesuffix(".git")


def pull_key(repository: str, number: int) -> str:
    return f"{repository_key(repository)}#{number}"

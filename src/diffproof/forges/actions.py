"""Actions, the CI system of both GitHub and Gitea. Both set variables named GITHUB_*."""

from collections.abc import Mapping
from pathlib import Path

from diffproof.forges.provider import CiJob
from diffproof.forges.variables import read_url


def detect_actions_job(variables: Mapping[str, str]) -> CiJob | None:
    if not (file := variables.get("GITHUB_EVENT_PATH")):
        return None
    server = variables.get("GITHUB_SERVER_URL", "https://github.com")
    return CiJob(
        repository_url=f"{server}/{variables.get('GITHUB_REPOSITORY', '')}",
        event_name=variables.get("GITHUB_EVENT_NAME", ""),
        event_file=Path(file),
    )


def is_gitea_actions(variables: Mapping[str, str]) -> bool:
    """Return whether the GITHUB_* variables hold the address and token of a Gitea server."""
    server, api = read_url(variables, "GITHUB_SERVER_URL"), read_url(variables, "GITHUB_API_URL")
    return (
        "GITEA_ACTIONS" in variables
        or (api or "").endswith("/api/v1")
        or (server is not None and server == read_url(variables, "DIFFPROOF_GITEA_URL"))
    )

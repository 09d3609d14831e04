"""Parsing Gitea's events, where they differ from GitHub's."""

from diffproof.domain.forge import ForgeEvent
from diffproof.forges.fields import Fields
from diffproof.forges.github import events as github

_DRAFT_PREFIXES = ("WIP:", "[WIP]")


def read(name: str, event: Fields) -> ForgeEvent | None:
    # Webhooks and Actions name these events differently, so the payload decides.
    if name.startswith("pull_request"):
        action = event.text("action")
        if action == "reviewed":  # Gitea also sends this for inline comments, without their ids.
            return github.read_review_submitted(event, "sender.login")
        if event.get("comment"):
            return github.read("issue_comment", event)
        if action == "synchronized" or event.get("changes.ref"):  # `ref` is a new base branch.
            return github.read_pull_changed(event, "pushed")
        if action == "edited":
            was_draft = event.text("changes.title.from", "").upper().startswith(_DRAFT_PREFIXES)
            is_ready = was_draft and not event.flag("pull_request.draft")
            return github.read_pull_changed(event, "ready") if is_ready else None
        return github.read("pull_request", event)
    return github.read(name, event)

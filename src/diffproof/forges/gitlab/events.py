"""Parsing GitLab's webhook events."""

from diffproof.domain.forge import (
    CommentCreated,
    EmojiChanged,
    ForgeEvent,
    PullAction,
    PullChanged,
    ReviewSubmitted,
)
from diffproof.forges.fields import Fields

_PROJECT = "project.path_with_namespace"
_ACTIONS: dict[str, PullAction] = {
    "open": "opened",
    "reopen": "reopened",
    "merge": "merged",
    "close": "closed",
}


def read(name: str, event: Fields) -> ForgeEvent | None:
    subject = event.part("object_attributes")
    if name == "Merge Request Hook":
        return _read_merge_request_event(event)
    if name == "Note Hook" and event.text("object_attributes.noteable_type") == "MergeRequest":
        # Before 16.11 there was no action, and no event for an edit.
        if subject.flag("system") or subject.text("action", "create") != "create":
            return None
        return CommentCreated(
            repository=event.repository(_PROJECT),
            number=event.number("merge_request.iid"),
            comment_id=event.number("object_attributes.id"),
            author=event.text("user.username"),
            body=event.text("object_attributes.note"),
            is_inline=subject.get("type") == "DiffNote",
        )
    if name == "Emoji Hook" and event.get("note") and event.get("merge_request"):
        return EmojiChanged(
            repository=event.repository(_PROJECT),
            number=event.number("merge_request.iid"),
            comment_id=event.number("note.id"),
            user=event.text("user.username"),
        )
    return None


def _read_merge_request_event(event: Fields) -> ForgeEvent | None:
    repository, number = event.repository(_PROJECT), event.number("object_attributes.iid")
    sent_action = event.text("object_attributes.action", "")  # The "Test" button sends none.
    if sent_action in ("approval", "approved", "unapproval", "unapproved"):
        return ReviewSubmitted(
            repository=repository, number=number, author=event.text("user.username")
        )
    action = _ACTIONS.get(sent_action)
    if sent_action == "update" and event.get("object_attributes.oldrev"):
        action = "pushed"
    elif sent_action == "update" and event.get("changes.target_branch"):
        action = "pushed"  # A new base branch changes the diff, although the commit is the same.
    elif sent_action == "update" and event.flag("changes.draft.previous"):
        action = "ready"
    if action is None:
        return None
    return PullChanged(
        repository=repository,
        number=number,
        action=action,
        head_commit=event.commit("object_attributes.last_commit.id"),
        is_draft=event.flag("object_attributes.draft"),
    )

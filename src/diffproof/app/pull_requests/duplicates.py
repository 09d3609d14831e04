"""Removing the second summary, finding or reply that two concurrent runs have posted.

Every run picks the same comment to keep, so two runs that tidy up together do not delete both.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.forge import MARKER_START, Comment
from diffproof.forges.errors import NotFound, Refused

_POINTER = MARKER_START + "duplicate -->\n\nThis was posted twice. See {url}"


def remove_duplicates(state: PullRequestState, same_as: Mapping[str, str]) -> PullRequestState:
    """Delete the duplicates, and return the pull request's state afterwards.

    `same_as` maps the id of a finding to that of the one which replaces it. A duplicate in a thread
    that a person has replied to is not deleted. It becomes a link to the comment that stays.
    """
    if not (duplicates := list(_find_duplicates(state, same_as))):
        return state
    discussed = state.discussed_threads
    for duplicate, kept in duplicates:
        # On Gitea all comments on one line are one thread, which the kept comment then still opens.
        if duplicate.thread not in discussed or duplicate.thread == kept.thread:
            with suppress(Refused):
                state.forge.delete(duplicate)
    # Some versions of Gitea answer that they deleted an inline comment, and keep it.
    attempted, state = {duplicate.url for duplicate, _ in duplicates}, state.read_again()
    left = [pair for pair in _find_duplicates(state, same_as) if pair[0].url in attempted]
    for duplicate, kept in left:
        with suppress(NotFound):
            state.forge.edit(duplicate, _POINTER.format(url=kept.url))
    return state.read_again() if left else state


def has_duplicates(state: PullRequestState, same_as: Mapping[str, str]) -> bool:
    return any(_find_duplicates(state, same_as))


def _find_duplicates(
    state: PullRequestState, same_as: Mapping[str, str]
) -> Iterator[tuple[Comment, Comment]]:
    """Yield each duplicate with the comment that stays."""
    groups: dict[tuple[str, str], list[Comment]] = defaultdict(list)
    groups["summary", ""] = state.summary_comments
    for comment, marker in sorted(state.finding_comments, key=lambda pair: pair[1].id in same_as):
        groups["finding", same_as.get(marker.id, marker.id)].append(comment)
    # A reply that records a decision is preferred to one that declined the same command.
    replies = sorted(
        state.records(ReplyMarker), key=lambda pair: not (pair[1].ruling or pair[1].learning)
    )
    for comment, answer in replies:
        groups["reply", answer.to].append(comment)
    for comments in groups.values():
        yield from ((duplicate, comments[0]) for duplicate in comments[1:])

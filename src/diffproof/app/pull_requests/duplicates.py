"""Removing the second summary, finding or reply that two runs at the same time have posted.

Every run picks the same comment to keep, so two that tidy up together do not delete both.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from diffproof.app.pull_requests.markers import ReplyMarker
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.forge import MARKER_START, Comment
from diffproof.forges.errors import NotFound, Refused

_POINTER = MARKER_START + "duplicate -->\n\nThis was posted twice. See {url}"


def remove_duplicates(page: PullRequestState, same_as: Mapping[str, str]) -> PullRequestState:
    """Return the page as it then stands.

    `same_as` maps the id of a finding to that of the one which replaces it. A duplicate in a thread
    that a person has replied to is not deleted. It becomes a link to the comment that stays.
    """
    if not (duplicates := list(_find_duplicates(page, same_as))):
        return page
    discussed = page.discussed_threads
    for duplicate, kept in duplicates:
        # On Gitea all comments on one line are one thread, which the kept comment then still opens.
        if duplicate.thread not in discussed or duplicate.thread == kept.thread:
            with suppress(Refused):
                page.forge.delete(duplicate)
    # Some versions of Gitea answer that they deleted an inline comment, and keep it.
    attempted, page = {duplicate.url for duplicate, _ in duplicates}, page.read_again()
    left = [pair for pair in _find_duplicates(page, same_as) if pair[0].url in attempted]
    for duplicate, kept in left:
        with suppress(NotFound):
            page.forge.edit(duplicate, _POINTER.format(url=kept.url))
    return page.read_again() if left else page


def has_duplicates(page: PullRequestState, same_as: Mapping[str, str]) -> bool:
    return any(_find_duplicates(page, same_as))


def _find_duplicates(
    page: PullRequestState, same_as: Mapping[str, str]
) -> Iterator[tuple[Comment, Comment]]:
    """Yield each duplicate with the comment that stays."""
    groups: dict[tuple[str, str], list[Comment]] = defaultdict(list)
    groups["summary", ""] = page.summary_comments
    for comment, posted in sorted(page.finding_comments, key=lambda pair: pair[1].id in same_as):
        groups["finding", same_as.get(posted.id, posted.id)].append(comment)
    # A reply that records a decision is preferred to one that declined the same command.
    replies = sorted(
        page.records(ReplyMarker), key=lambda pair: not (pair[1].ruling or pair[1].learning)
    )
    for comment, answer in replies:
        groups["reply", answer.to].append(comment)
    for comments in groups.values():
        yield from ((duplicate, comments[0]) for duplicate in comments[1:])

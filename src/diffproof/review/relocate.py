"""Finding an earlier finding's code in a later version of the change."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding
from diffproof.domain.text import squash
from diffproof.graph.extract import facts_of
from diffproof.review.job import Job
from diffproof.review.quotes import Haystack, Place

_COMMENT = re.compile(r"(?:^|\s)(?:#|//) .*")
_TOKEN = re.compile(r"\w+|[^\s\w\"'`,;(){}\\]")  # What is left out is a formatter's to choose.
_FEWEST_TOKENS_TO_RENAME = 4


def relocated(finding: Finding, job: Job) -> Finding | None:
    """At its new lines, and quoting them. None if that code is gone."""
    own = job.file(finding.path)
    for file, renames in _places_to_look(finding, own, job):
        version = file.version(finding.side)
        places = places_of(finding.quote, version.lines, renames=renames)
        if finding.side == "old":
            places = [p for p in places if any(_meets(p, hunk.old) for hunk in file.hunks)]
        elif file is not own:
            places = [p for p in places if p.start in file.added_lines]
        if not places:
            continue
        facts = facts_of(file.path, version.data)
        inside = [place for place in places if facts.symbol_at(place.start) == finding.symbol]
        # A twin of the line in another function is not it, unless its own function is gone too.
        is_gone = not any(each.symbol == finding.symbol for each in facts.definitions)
        if candidates := inside or (places if is_gone and not renames else []):
            place = min(candidates, key=lambda each: abs(each.start - finding.start_line))
            quote = version.excerpt(place.start, place.end)
            return finding.but(
                path=file.path, start_line=place.start, end_line=place.end, quote=quote
            )
    return None


def _places_to_look(
    finding: Finding, own: FileChange | None, job: Job
) -> Iterator[tuple[FileChange, bool]]:
    if own and (own.hunks or finding.side == "new") and job.may_quote(own):
        yield own, False
        yield own, True
    if finding.side == "new":
        yield from ((file, False) for file in job.unread if file is not own)


def places_of(quote: str, lines: Sequence[str], *, renames: bool = False) -> list[Place]:
    """However it has been laid out; with `renames`, also with one name changed throughout."""
    wanted = [token for token, _ in _tokens(tuple(quote.split("\n")))]
    if not wanted:
        return Haystack(lines).find([squash(quote)]) if quote.strip() else []
    tokens, size = _tokens(tuple(lines)), len(wanted)
    if renames and size < _FEWEST_TOKENS_TO_RENAME:
        return []
    words = [token for token, _ in tokens]
    return [
        Place(tokens[n][1], tokens[n + size - 1][1])
        for n in range(len(tokens) - size + 1)
        # The quote was whole lines, so a longer statement that begins or ends so is other code.
        if (n == 0 or tokens[n - 1][1] != tokens[n][1] or "\n" in quote)
        and (_is_renamed(wanted, words[n : n + size]) if renames else words[n : n + size] == wanted)
        and (
            n + size == len(tokens)
            or tokens[n + size][1] != tokens[n + size - 1][1]
            or _opens(quote)
        )
    ]


def _opens(quote: str) -> bool:
    """Whether its last line is carried on by the next, which a formatter may join to it."""
    return quote.rstrip().endswith((",", "(", "[", "{", "\\"))


def _is_renamed(old: list[str], new: list[str]) -> bool:
    changes = {(was, now) for was, now in zip(old, new, strict=True) if was != now}
    return len(changes) == 1 and all(
        was.isidentifier() and now.isidentifier() and was not in new and now not in old
        for was, now in changes
    )


@lru_cache(maxsize=64)
def _tokens(lines: tuple[str, ...]) -> list[tuple[str, int]]:
    return [
        (token, number)
        for number, line in enumerate(lines, 1)
        for token in _TOKEN.findall(_COMMENT.sub("", line))
    ]


def _meets(place: Place, span: range) -> bool:
    return span.start <= place.end and place.start < span.stop

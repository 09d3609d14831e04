"""Reviewing changes that are already merged, to show what the team would have been told."""

from functools import partial

from diffproof.domain.errors import DiffproofError
from diffproof.domain.record import Record
from diffproof.domain.secrets import mask
from diffproof.evaluation.batch import FailedReview, ReviewBatch
from diffproof.evaluation.mining.history import MergedChange, list_merged_changes
from diffproof.evaluation.results import ReviewerResult, ReviewLoad, measure_review_load
from diffproof.git.repository import Repository


class ReplayedChange(Record):
    commit: str
    subject: str
    attempt: ReviewerResult


class Replay(Record):
    repository: str
    model: str | None
    burden: ReviewLoad
    changes: tuple[ReplayedChange, ...]
    failures: tuple[FailedReview, ...]


def replay(batch: ReviewBatch, repository: Repository, revision: str, last: int) -> Replay:
    """Review the last changes. Each is a first-parent commit: a merge, squash or plain commit."""

    def review(change: MergedChange) -> ReplayedChange:
        done = batch.review(batch.build_request(repository.root, change.parent, change.commit))
        attempt = ReviewerResult.of(done)
        return ReplayedChange(commit=change.commit, subject=mask(change.title), attempt=attempt)

    merged = list_merged_changes(repository, revision, last)
    work = {change.commit[:12]: partial(review, change) for change in merged}
    if not work:
        raise DiffproofError(f"{revision} has one commit here; a shallow clone needs more history.")
    changes, failures = batch.run(work)
    return Replay(
        repository=repository.root.name,
        model=batch.model,
        burden=measure_review_load([change.attempt for change in changes]),
        changes=tuple(changes),
        failures=tuple(failures),
    )

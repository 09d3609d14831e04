"""Reviewing what a repository has already merged, to see what its team would have met."""

from functools import partial

from diffproof.domain.errors import DiffproofError
from diffproof.domain.record import Record
from diffproof.domain.secrets import mask
from diffproof.evaluation.attempt import ReviewerResult
from diffproof.evaluation.batch import FailedReview, ReviewBatch
from diffproof.evaluation.review_load import ReviewLoad, measure_review_load
from diffproof.git.repository import Repository
from diffproof.git.run import decode_path


class Merged(Record):
    commit: str
    subject: str
    attempt: ReviewerResult


class Replay(Record):
    repository: str
    model: str | None
    burden: ReviewLoad
    changes: tuple[Merged, ...]
    failures: tuple[FailedReview, ...]


def replay(batch: ReviewBatch, repository: Repository, revision: str, last: int) -> Replay:
    """A change is one step of the first-parent history: a merge, or a squashed or plain commit."""

    def review(commit: str, parent: str, subject: str) -> Merged:
        done = batch.review(batch.request_for(repository.root, parent, commit))
        return Merged(commit=commit, subject=mask(subject), attempt=ReviewerResult.of(done))

    log = repository.git.run(
        "rev-list",
        "--first-parent",
        "--min-parents=1",
        f"--max-count={last}",
        "--encoding=UTF-8",
        "--format=%x00%H %P%n%s%x00",
        repository.commit(revision),
    )
    work = {}
    for commits, _, subject in (
        each.partition("\n") for each in decode_path(log).split("\0")[1::2]
    ):
        commit, parent, *_ = commits.split()
        work[commit[:12]] = partial(review, commit, parent, subject)
    if not work:
        raise DiffproofError(f"{revision} has one commit here; a shallow clone needs more history.")
    changes, failures = batch.run(work)
    return Replay(
        repository=repository.root.name,
        model=None if batch.request.no_model else batch.app_context.settings.model,
        burden=measure_review_load([change.attempt for change in changes]),
        changes=tuple(changes),
        failures=tuple(failures),
    )

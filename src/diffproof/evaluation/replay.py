"""Reviewing changes that are already merged, to show what the team would have been told."""

from functools import partial

from diffproof.domain.errors import DiffproofError
from diffproof.domain.record import Record
from diffproof.domain.secrets import mask
from diffproof.evaluation.batch import FailedReview, ReviewBatch
from diffproof.evaluation.results import ReviewerResult, ReviewLoad, measure_review_load
from diffproof.git.repository import Repository
from diffproof.git.run import decode_path


class MergedChange(Record):
    commit: str
    subject: str
    attempt: ReviewerResult


class Replay(Record):
    repository: str
    model: str | None
    burden: ReviewLoad
    changes: tuple[MergedChange, ...]
    failures: tuple[FailedReview, ...]


def replay(batch: ReviewBatch, repository: Repository, revision: str, last: int) -> Replay:
    """Review the last changes. Each is a first-parent commit: a merge, squash or plain commit."""

    def review(commit: str, parent: str, subject: str) -> MergedChange:
        done = batch.review(batch.build_request(repository.root, parent, commit))
        return MergedChange(commit=commit, subject=mask(subject), attempt=ReviewerResult.of(done))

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
    for entry in decode_path(log).split("\0")[1::2]:
        commits, _, subject = entry.partition("\n")
        commit, parent, *_ = commits.split()
        work[commit[:12]] = partial(review, commit, parent, subject)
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

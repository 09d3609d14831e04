"""Running many reviews in parallel, in a store that is separate from the user's."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from diffproof.app.context import AppContext, open_store
from diffproof.app.inputs import Request
from diffproof.app.session import start_review
from diffproof.app.settings import load_settings
from diffproof.domain.errors import DiffproofError
from diffproof.domain.record import Record
from diffproof.domain.review import Review
from diffproof.domain.settings import Settings
from diffproof.git.snapshot import Target
from diffproof.llm.pricing import check_cost_limit
from diffproof.review.proof.asking import ModelUnavailable

T = TypeVar("T")


class FailedReview(Record):
    name: str
    cause: str


@dataclass(frozen=True)
class ReviewBatch:
    app_context: AppContext
    request: Request
    jobs: int
    report_progress: Callable[[str], None]

    @property
    def model(self) -> str | None:
        return None if self.request.no_model else self.app_context.settings.model

    def build_request(self, folder: Path, base: str, head: str) -> Request:
        return replace(self.request, folder=folder, target=Target(f"{base}..{head}"))

    def review(self, request: Request) -> Review:
        """Run one review. An incomplete one is an error, because it would look like a quiet one."""
        review = start_review(self.app_context, request)
        for gap in review.gaps:
            raise ModelUnavailable(f"the review is incomplete ({gap.source}: {gap.cause})")
        return review

    def run(
        self, work: Mapping[str, Callable[[], T]]
    ) -> tuple[Sequence[T], Sequence[FailedReview]]:
        """Run the tasks, and return their results in the given order, and their failures.

        If every task fails with the same error, the command itself is wrong, and that is raised.
        """
        done: dict[str, T] = {}
        failed: dict[str, Exception] = {}
        with ThreadPoolExecutor(self.jobs) as pool:
            names = {pool.submit(task): name for name, task in work.items()}
            try:
                for number, future in enumerate(as_completed(names), 1):
                    name = names[future]
                    try:
                        done[name] = future.result()
                    except (DiffproofError, ModelUnavailable) as error:
                        failed[name] = error
                    self.report_progress(f"{number}/{len(work)} {name}: {failed.get(name, 'done')}")
            finally:
                self.app_context.stop.set()
                pool.shutdown(cancel_futures=True)
        first = next(iter(failed.values()), None)
        is_shared = not done and all(str(each) == str(first) for each in failed.values())
        if is_shared and isinstance(first, DiffproofError):
            raise first
        failures = [
            FailedReview(name=name, cause=str(failed[name])) for name in work if name in failed
        ]
        return [done[name] for name in work if name in done], failures


@contextmanager
def open_batch(
    request: Request, flags: Mapping[str, Any], jobs: int, report_progress: Callable[[str], None]
) -> Iterator[ReviewBatch]:
    settings = load_settings(flags)
    if not request.no_model and (not settings.model or settings.picked_by):
        raise DiffproofError("Name the model with --model or DIFFPROOF_MODEL, or pass --no-model.")
    if not request.no_model:
        check_cost_limit(settings)
    with open_separate_context(settings) as app_context:
        yield ReviewBatch(app_context, request, jobs, report_progress)


@contextmanager
def open_separate_context(settings: Settings) -> Iterator[AppContext]:
    """Open a separate store, so that no dismissal, learning or approval affects the results."""
    settings = settings.copy_with(home=settings.home / "eval", database_url=None)
    with open_store(settings) as store:
        yield AppContext(settings, store, keeps_approval_requests=False)

"""Running diffproof and the other reviewers on each case, and matching comments with labels."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

from diffproof.app.inputs import Request
from diffproof.app.review_context import open_context_without_session, open_side_task
from diffproof.domain.errors import DiffproofError
from diffproof.evaluation.baseline import review_in_one_call
from diffproof.evaluation.batch import ReviewBatch
from diffproof.evaluation.cases import Case, CaseComment
from diffproof.evaluation.known_bugs import label_bugs, try_patches
from diffproof.evaluation.match import JUDGE, match_by_meaning, match_by_place
from diffproof.evaluation.mining.history import Difference
from diffproof.evaluation.mining.undone_fixes import label_case, undo_fix
from diffproof.evaluation.outcome import BASELINE, OURS, CaseOutcome
from diffproof.evaluation.results import ReviewerComment, ReviewerResult
from diffproof.evaluation.score import Evaluation, build_evaluation
from diffproof.git.repository import Repository
from diffproof.review.context import ReviewContext
from diffproof.store.scratch import scratch_folder


@dataclass(frozen=True)
class EvaluationRun:
    batch: ReviewBatch
    with_baseline: bool
    others: Mapping[str, Mapping[str, Sequence[CaseComment]]]
    """Other reviewers' comments, by reviewer and case."""
    judge: str | None

    def run(self, cases: Sequence[tuple[Case, Repository]]) -> Evaluation:
        self._check_other_reviewers(cases)
        outcomes, failures = self.batch.run(
            {case.name: partial(self._evaluate_case, case, clone) for case, clone in cases}
        )
        return build_evaluation(outcomes, failures, self.batch.model, self.judge)

    def _check_other_reviewers(self, cases: Sequence[tuple[Case, Repository]]) -> None:
        """Check the other reviewers' files before any model call is paid for."""
        for name, comments in self.others.items():
            if name in (OURS, BASELINE):
                raise DiffproofError(f"A reviewer is named after its file; rename {name}.")
            for case in (case for case, _ in cases if case.name not in comments):
                raise DiffproofError(f"{name} has no entry for {case.name}; give it a list.")

    def _evaluate_case(self, case: Case, clone: Repository) -> CaseOutcome:
        case = label_bugs(label_case(case, clone), clone)
        with ExitStack() as stack:
            if case.fix:
                folder = stack.enter_context(scratch_folder())
                commits = undo_fix(clone, case.fix, folder)
            else:  # Use commit ids, because a branch's review would build on its previous review.
                folder = clone.root
                commits = clone.commit(case.base or ""), clone.commit(case.head or "")
            request = self.batch.build_request(folder, *commits)
            attempts = {OURS: ReviewerResult.of(self.batch.review(request))}
            for name, comments in self.others.items():
                converted = (ReviewerComment(**each.model_dump()) for each in comments[case.name])
                attempts[name] = ReviewerResult(remarks=tuple(converted))
            with open_context_without_session(
                self.batch.app_context, replace(request, no_model=True)
            ) as ctx:
                snapshot, cap, mended_by = ctx.inputs.snapshot, ctx.policy.max_comments, {}
                lines = Difference(ctx.objects.git, snapshot.base, snapshot.head).count_lines()
                if ctx.test_executor and case.bugs:
                    work = try_patches(case, commits[1], attempts[OURS], ctx.test_executor)
                    mended_by = asyncio.run(self.batch.app_context.unless_stopped(work))
            if self.with_baseline or self.judge:
                attempts = self._run_baseline_and_judge(case, attempts, request)
        if not self.judge:
            attempts = {name: match_by_place(attempt, case) for name, attempt in attempts.items()}
        return CaseOutcome(
            name=case.name, case=case, lines=lines, cap=cap, attempts=attempts, mended_by=mended_by
        )

    def _run_baseline_and_judge(
        self, case: Case, attempts: dict[str, ReviewerResult], request: Request
    ) -> dict[str, ReviewerResult]:
        async def ask(ctx: ReviewContext) -> dict[str, ReviewerResult]:
            every = dict(attempts)
            if self.with_baseline:
                every[BASELINE] = await review_in_one_call(ctx)
            if not self.judge:
                return every
            judged = await asyncio.gather(*(match_by_meaning(e, case, ctx) for e in every.values()))
            return dict(zip(every, judged, strict=True))

        app_context = self.batch.app_context
        settings = app_context.settings.copy_with(
            sandbox="off",
            model=app_context.settings.model or self.judge,
            models={JUDGE: self.judge} if self.judge else {},
        )
        with open_side_task(replace(app_context, settings=settings), request) as side_task:
            return asyncio.run(app_context.unless_stopped(side_task.connected(ask(side_task.ctx))))

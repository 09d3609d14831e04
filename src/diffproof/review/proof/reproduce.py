"""The prover's conversation about one unit: it writes tests until each counts, or it gives up."""

import asyncio
from collections.abc import Sequence

from diffproof.agents.answers import NewTest, NewTestAndPatch, NewTests
from diffproof.agents.proof_roles import ShownCode, build_prover_task
from diffproof.agents.roles import FIXER
from diffproof.agents.task import Task
from diffproof.domain.finding import Proof
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.review.proof.code_at_fault import list_lines_around, list_sample_lines, render_lines
from diffproof.review.proof.conversation import Conversation
from diffproof.review.proof.judge_test import TestJudge
from diffproof.review.proof.patch_states import MAX_ATTEMPTS, GaveUp, Rejected
from diffproof.testing.proof_runners import ProofRunner
from diffproof.testing.suite import Suite

_NO_TEST = Rejected("no test was given")


async def describe_test_files(claim: ClaimedBug, suite: Suite) -> list[str] | GaveUp:
    """Say how a test of this claim can be written, in a sentence for each runner that could run it.

    This comes first, so that no model is paid for a test that could not count.
    """
    descriptions, obstacles = dict[str, str](), list[str]()
    for runner in await asyncio.to_thread(suite.proof_runners.list_for_source, claim.path):
        if runner.conventions.label in descriptions:
            continue
        check = await asyncio.to_thread(runner.build_version_check)
        result = await suite.test_executor.run(suite.tree.oid, check.test_command)
        if not result.is_ok:
            continue
        if not claim.is_a_report and (obstacle := await _find_obstacle(runner, suite)):
            obstacles.append(f"no test could count, as {obstacle}")
        else:
            descriptions[runner.conventions.label] = runner.describe_test_file(result)
    why = min(obstacles, default="the sandbox has no test runner for this code")
    return list(descriptions.values()) or GaveUp(why, is_postponed=True)


async def _find_obstacle(runner: ProofRunner, suite: Suite) -> str | None:
    """Return the reason, if there is one, why no failure could be blamed on the change."""
    if not runner.ecosystem:
        return None
    check = await asyncio.to_thread(runner.build_version_check)
    obstacle = await suite.dependencies.find_obstacle_to_all(runner.ecosystem, check.test_command)
    return obstacle.cause if obstacle else None


async def reproduce(
    claims: Sequence[ClaimedBug],
    test_files: Sequence[str],
    shown: ShownCode,
    suite: Suite,
    asker: Asker,
) -> list[Proof | GaveUp]:
    """Return a test that counts for each claim, whether it fails or passes, or why there is none.

    `test_files` comes from `describe_test_files`. Only the tests that did not count go back.
    """
    settings = asker.ctx.settings
    # The prover drafts the patches too, which saves a call, unless the fixer has its own model.
    with_patches = settings.fixes and FIXER not in settings.models
    code = await asyncio.to_thread(_read_more_code, claims, shown, suite, imports=with_patches)

    def build_task(group: Sequence[ClaimedBug]) -> Task[NewTests]:
        # A bug report's code must be searched for, and optional claims alone get no second attempt.
        may_guess = not all(each.is_a_report or each.is_optional for each in group)
        brief = {"claims": group, "code": code, "test_files": test_files, "may_guess": may_guess}
        return build_prover_task(shown, with_patches=with_patches, **brief)

    conversation = Conversation(asker, build_task, lambda answer: answer.tests)
    results: dict[ClaimedBug, Proof | GaveUp | Rejected] = dict.fromkeys(claims, _NO_TEST)
    for attempt in range(MAX_ATTEMPTS):
        waiting = {claim: each for claim, each in results.items() if isinstance(each, Rejected)}
        if attempt and all(claim.is_optional for claim in waiting):
            break
        answers = await conversation.ask(waiting)
        files = [each.test_code for each in answers.values() if isinstance(each, NewTest)]
        judging = (_judge(claim, each, files, suite) for claim, each in answers.items())
        results |= zip(answers, await asyncio.gather(*judging), strict=True)
    return [_explain(each) if isinstance(each, Rejected) else each for each in results.values()]


async def _judge(
    claim: ClaimedBug, test: NewTest | GaveUp, files: list[str], suite: Suite
) -> Proof | GaveUp | Rejected:
    """`files` has the code of every test in the same answer."""
    if isinstance(test, GaveUp):
        return test
    if not test.test_code.strip():
        return GaveUp(f"the prover saw no way: {test.contract}")
    judge = TestJudge(claim, suite, shares_its_file=files.count(test.test_code) > 1)
    outcome = await judge.judge(test.contract, test.test_path, test.test_code)
    # No verifier follows a bug report, so nobody else could say what a passing test missed.
    if claim.is_a_report and isinstance(outcome, Proof) and outcome.passes_on == "change":
        return Rejected("it passes")
    if isinstance(outcome, Proof) and isinstance(test, NewTestAndPatch):
        return outcome.copy_with(draft_patch=(test.patch or "").strip("\n"))
    return outcome


def _explain(setback: Rejected) -> GaveUp:
    if setback is _NO_TEST:
        return GaveUp("the prover gave no test")
    return GaveUp(f"its test did not count: {setback.objection}")


def _read_more_code(
    claims: Sequence[ClaimedBug], shown: ShownCode, suite: Suite, *, imports: bool
) -> str:
    lines = [*list_sample_lines(claims, suite)]
    for claim in claims:
        lines += list_lines_around(claim.places, suite.tree, imports=imports, constructor=True)
    return render_lines(lines, suite.tree, shown.lines)

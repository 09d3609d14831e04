"""The prover's conversation about one unit: it writes tests until each counts, or it gives up."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from diffproof.agents.answers import NewTest, index_answers
from diffproof.agents.prompting import render
from diffproof.agents.proof_roles import ShownCode, build_prover_task
from diffproof.domain.finding import Proof
from diffproof.review.proof.asking import Asker, ModelUnavailable
from diffproof.review.proof.code_at_fault import list_lines_around, list_sample_lines, render_lines
from diffproof.review.proof.judge_test import TestJudge
from diffproof.review.proof.patch_states import MAX_ATTEMPTS, Rejected
from diffproof.review.proof.suspicion import Suspicion
from diffproof.testing.proof_runners import ProofRunner
from diffproof.testing.suite import Suite

_NO_TEST = Rejected("no test was given")


@dataclass(frozen=True)
class Unproved:
    why: str
    is_postponed: bool = False
    """True if the attempt could not be made or finished, as when the model failed."""


async def describe_test_files(claim: Suspicion, suite: Suite) -> list[str] | Unproved:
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
    return list(descriptions.values()) or Unproved(why, is_postponed=True)


async def _find_obstacle(runner: ProofRunner, suite: Suite) -> str | None:
    """Return the reason, if there is one, why no failure could be blamed on the change."""
    if not runner.ecosystem:
        return None
    check = await asyncio.to_thread(runner.build_version_check)
    obstacle = await suite.dependencies.find_obstacle_to_all(runner.ecosystem, check.test_command)
    return obstacle.cause if obstacle else None


async def reproduce(
    claims: Sequence[Suspicion],
    test_files: Sequence[str],
    shown: ShownCode,
    suite: Suite,
    asker: Asker,
) -> list[Proof | Unproved]:
    """Return a test that counts for each claim, whether it fails or passes, or why there is none.

    `test_files` comes from `describe_test_files`. Only the tests that did not count go back.
    """
    code = await asyncio.to_thread(_read_more_code, claims, shown, suite)
    task = build_prover_task(shown, claims=claims, code=code, test_files=test_files)
    conversation, message = asker.start(task), ""
    results: dict[int, Proof | Unproved] = {}
    setbacks: Mapping[int, Rejected] = dict.fromkeys(range(len(claims)), _NO_TEST)
    for _ in range(MAX_ATTEMPTS):
        try:
            answer = await asker.take_turn(conversation, message)
        except ModelUnavailable as failure:
            results |= dict.fromkeys(setbacks, Unproved(str(failure), is_postponed=True))
            break
        tests = index_answers(answer.tests, len(claims))
        if tests.keys().isdisjoint(setbacks):
            break
        outcomes = await asyncio.gather(*(_judge(claims[n], tests.get(n), suite) for n in setbacks))
        judged = list(zip(setbacks, outcomes, strict=True))
        results |= {n: each for n, each in judged if not isinstance(each, Rejected)}
        if not (setbacks := {n: each for n, each in judged if isinstance(each, Rejected)}):
            break
        message = render("setbacks", setbacks=setbacks)
    return [results.get(n) or _explain(setbacks[n]) for n in range(len(claims))]


async def _judge(
    claim: Suspicion, test: NewTest | None, suite: Suite
) -> Proof | Unproved | Rejected:
    if not test:
        return _NO_TEST
    if not test.test_code.strip():
        return Unproved(f"the prover saw no way: {test.contract}")
    outcome = await TestJudge(claim, suite).judge(test.contract, test.test_path, test.test_code)
    # No verifier follows a bug report, so nobody else could say what a passing test missed.
    if claim.is_a_report and isinstance(outcome, Proof) and outcome.passes_on == "change":
        return Rejected("it passes")
    return outcome


def _explain(setback: Rejected) -> Unproved:
    if setback is _NO_TEST:
        return Unproved("the prover gave no test")
    return Unproved(f"its test did not count: {setback.objection}")


def _read_more_code(claims: Sequence[Suspicion], shown: ShownCode, suite: Suite) -> str:
    lines = [*list_sample_lines(claims, suite)]
    for claim in claims:
        lines += list_lines_around(claim.places, suite.tree, constructor=True)
    return render_lines(lines, suite.tree, shown.lines)

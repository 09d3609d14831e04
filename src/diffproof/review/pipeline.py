"""The flow of a review, from the first check to the verdict.

`STAGES` is the only place that gives the order. Running a review, drawing it and estimating its
cost all read this table. A stage runs once, if the session offers what it needs. A topology decides
only which agent runs a stage of the `TEAMS` phase, and so which verdicts are asked for before it
and after it.

A stage is a function that reads the state and returns its changes to it. To add one, write that
function in the `stages.py` of the folder where it belongs, and add a line here.
"""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from enum import Enum, IntEnum, auto

from diffproof.domain.review import Review
from diffproof.review.context import ReviewContext
from diffproof.review.estimates import CallEstimator, PlannedCall
from diffproof.review.findings import stages as findings
from diffproof.review.incremental import stages as incremental
from diffproof.review.prepare import stages as prepare
from diffproof.review.prepare.plan import choose_tier
from diffproof.review.proof import stages as proof
from diffproof.review.state import ReviewRun, State, apply_update, build_empty_state
from diffproof.review.verdict import stages as verdict


class Phase(Enum):
    PREPARE = auto()
    """These run one after another, before any model is asked."""
    READ = auto()
    """These need only the change, so they all run at once."""
    TEAMS = auto()
    """These run one after another, between the decisions of the topology's agents."""
    CONCLUDE = auto()


class Needs(IntEnum):
    """What a stage needs from a session. A session runs the stages at its level and below."""

    NOTHING = auto()
    """`review --no-model` runs only these stages."""
    CLAIMS = auto()
    """`prove` has claims even without a model."""
    MODEL = auto()
    SPECIALISTS = auto()
    """Only a review has models read the change to find claims."""


@dataclass(frozen=True)
class Stage:
    name: str
    phase: Phase
    run: Callable[[ReviewRun, State], Awaitable[State]]
    needs: Needs = Needs.MODEL
    is_a_skill: bool = True
    """If so, a topology can name it as the skill of an agent."""
    estimate: Callable[[CallEstimator], Iterable[PlannedCall]] = lambda _: ()
    """The model calls that `--dry-run` counts for it."""


STAGES = (
    # Run the checks that need no model: analysers, secrets, syntax and broken references.
    Stage("checks", Phase.PREPARE, prepare.run_static_checks, Needs.NOTHING),
    # Group the changed files into units, and choose the specialists for each.
    Stage("plan", Phase.PREPARE, prepare.plan_review, Needs.CLAIMS),
    # Give each unit the code that it calls, the code that calls it, and what the checks found.
    Stage("context", Phase.PREPARE, prepare.add_context),
    # Start the project's tests in the sandbox. They run in the background until `tests`.
    Stage("start-tests", Phase.READ, prepare.start_tests, Needs.NOTHING, is_a_skill=False),
    # Ask each specialist for its claims about each unit.
    Stage(
        "specialists",
        Phase.READ,
        findings.ask_specialists,
        Needs.SPECIALISTS,
        is_a_skill=False,
        estimate=CallEstimator.count_specialists,
    ),
    # Ask for a walkthrough of the change.
    Stage(
        "summary",
        Phase.READ,
        verdict.write_summary,
        Needs.SPECIALISTS,
        estimate=CallEstimator.count_summary,
    ),
    # Turn each claim into a finding by locating its quote. A quote that is not there withholds it.
    Stage("ground", Phase.TEAMS, findings.ground_claims, Needs.CLAIMS),
    # Merge the findings that describe the same fault.
    Stage("merge", Phase.TEAMS, findings.merge_duplicates, Needs.CLAIMS),
    # At the thorough tier, have one more reader compare the findings of each unit.
    Stage(
        "discourse",
        Phase.TEAMS,
        findings.run_discourse,
        Needs.SPECIALISTS,
        estimate=CallEstimator.count_discourse,
    ),
    # Check the last review's findings again, and note the claims that only repeat them.
    Stage(
        "recheck",
        Phase.TEAMS,
        incremental.recheck_earlier_findings,
        Needs.NOTHING,
        is_a_skill=False,
    ),
    # Run a test of each claim on the change and on the base: the claim's own, or else the prover's.
    Stage(
        "prove", Phase.TEAMS, proof.prove_claims, Needs.CLAIMS, estimate=CallEstimator.count_prover
    ),
    # Have the verifier judge each claim, with its test's result. With no model, the test decides.
    Stage(
        "verify",
        Phase.TEAMS,
        findings.verify_claims,
        Needs.CLAIMS,
        estimate=CallEstimator.count_verifier,
    ),
    # Wait for the project's tests, and add a finding for those that the change breaks.
    Stage("tests", Phase.TEAMS, prepare.collect_tests, Needs.NOTHING),
    # Carry over the last review's open findings, and apply what people have dismissed.
    Stage("recall", Phase.TEAMS, incremental.recall_findings, Needs.NOTHING),
    # Prove and verify what is left over, such as a claim that the verifier upgraded.
    Stage("follow-up", Phase.TEAMS, proof.follow_up, is_a_skill=False),
    # Rank the findings, mark those that block, and apply the severity floor and the comment cap.
    Stage("judge", Phase.TEAMS, findings.judge_findings, Needs.NOTHING),
    # Show the findings, ask for a patch that makes each failing test pass, and test the patches.
    Stage(
        "fix", Phase.TEAMS, proof.patch_findings, Needs.CLAIMS, estimate=CallEstimator.count_fixer
    ),
    # Compute the verdict, and put everything together as one `Review`. From there, `report/`
    # renders it and `app/pull_requests/publish.py` posts it.
    Stage("gate", Phase.CONCLUDE, verdict.conclude_review, Needs.NOTHING),
)


def list_stages(phase: Phase) -> list[Stage]:
    return [stage for stage in STAGES if stage.phase is phase]


def get_stage_level(ctx: ReviewContext, *, has_a_model: bool) -> Needs:
    if ctx.inputs.proves_claims:
        return Needs.MODEL if has_a_model else Needs.CLAIMS
    return Needs.SPECIALISTS if has_a_model else Needs.NOTHING


async def run_in_order(run: ReviewRun, level: Needs) -> Review:
    """Run the stages that need no specialists, one after another.

    There are no agents to schedule, so this spares the commit hook the import of LangGraph.
    With specialists, `topology/graph.py` runs the same stages.
    """
    state = build_empty_state() | State(plan=choose_tier(run.ctx))
    for stage in STAGES:
        if stage.needs <= level:
            state = apply_update(state, await stage.run(run, state))
    return state["review"]

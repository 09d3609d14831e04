"""Why some of a check's tests could not judge a change: the first error, and its remedy."""

from diffproof.domain.review import Obstacle
from diffproof.testing.check_outcome import CheckOutcome, find_error, pick_worst
from diffproof.testing.remedies import Adviser, Remedy
from diffproof.testing.results import WHOLE


def find_obstacle(outcome: CheckOutcome, adviser: Adviser) -> Obstacle | None:
    """Failing on the base is not an obstacle, unless it may hide another failure."""
    after = outcome.after
    if known := [*outcome.excused.values(), *filter(None, [outcome.obstacle])]:
        return _add_details(pick_worst(known), outcome, adviser)
    blamed = outcome.regressions | outcome.new
    if blamed >= after.failing and blamed:
        return None
    if not (found := _find_cause(outcome)):
        return None
    cause, usual_remedy = found
    return Obstacle(cause=cause, remedy=adviser.advise(after, find_error(after), usual_remedy))


def _add_details(obstacle: Obstacle, outcome: CheckOutcome, adviser: Adviser) -> Obstacle:
    after = outcome.after
    names = [name for name, each in outcome.excused.items() if each == obstacle]
    names = sorted(names or after.broken or after.failing)
    # A failed assertion says nothing about what is missing.
    error = "" if all(map(after.reached_an_assertion, names)) else find_error(after, names)
    is_said = error in obstacle.cause
    cause = obstacle.cause if is_said else f"{obstacle.cause}. First error: {error}"
    if after.failed_step == "setup":
        remedy = adviser.advise(after, error, Remedy.INSTALL)
    else:
        remedy = adviser.complete(obstacle.remedy, error, after.output)
    return obstacle.copy_with(cause=cause, remedy=remedy)


def _find_cause(outcome: CheckOutcome) -> tuple[str, Remedy] | None:
    """Return the cause, with the remedy to give if its error suggests no other."""
    after = outcome.after
    if after.failed_step:
        return f"the {after.failed_step} failed: {after.first_error}", Remedy.INSTALL
    if after.stop:
        return after.stop, Remedy.FIX_THE_BASE
    if after.found_no_tests and not after.failures:
        return None
    if after.is_ok and after.runner and not after.passed:
        return "every test was skipped", Remedy.INSTALL
    if after.is_ok or WHOLE in outcome.flaky:
        return None
    if after.could_not_run:
        return find_error(after), Remedy.CHECK_THE_TOOLCHAIN
    if cause := _explain_hidden_tests(outcome):
        return cause, Remedy.CHECK_THE_TOOLCHAIN if WHOLE in after.failing else Remedy.FIX_THE_BASE
    if outcome.old and outcome.check.test_steps > max(after.steps_read, 1):
        failure = f"{min(outcome.old)} fails{outcome.on_the_base_too}"
        return f"{failure}, and may stop or hide the command's other tests", Remedy.SPLIT
    return None


def _explain_hidden_tests(outcome: CheckOutcome) -> str | None:
    """Say how a failure that is not the change's fault may have hidden one that is."""
    after, too = outcome.after, outcome.on_the_base_too
    if WHOLE in after.failing:
        return f"it fails{too}, and names no test: {after.first_error}"
    if after.runner == "diagnostics" and outcome.check.runs_tests:
        return f"it stops before its tests{too}: {find_error(after)}"
    if outcome.unknown:
        return f"the run on the base did not reach {min(outcome.unknown)}"
    fatal = (n for n in outcome.old if n.partition("::")[0] in after.crashed_packages)
    if crashed := after.unfinished.union(fatal):
        error = find_error(after, [min(crashed)])
        return f"{min(crashed)} crashes the runner, so later tests did not run: {error}"
    reached_the_code = after.passed or any(map(after.reached_an_assertion, after.failures))
    if not (reached_the_code or outcome.flaky or after.runner == "diagnostics"):
        return f"every test stops with an error: {find_error(after)}"
    return None

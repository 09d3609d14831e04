"""A one-file review beside PR-Agent's, and a large one beside the waiting that it cannot avoid.

    python -m benchmarks.rivals [ENVIRONMENT]

ENVIRONMENT is a Python 3.12 virtualenv that holds `pr-agent`. Without it, that part is left out.
Run this with a virtualenv of the same Python, as one build can be a third slower than another.
"""

import math
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial
from pathlib import Path

from benchmarks import pr_agent
from benchmarks.measure import DIFFPROOF, isolated, ratio, report, run, side_by_side
from benchmarks.speed import changed_repository, one_finding_a_unit
from diffproof.domain.settings import Settings
from diffproof.git.run import Git
from diffproof.review.prepare.plan import FILES_PER_UNIT
from tests.support.server import Call, ModelServer, Reply

FILES = 90
SECONDS_A_CALL = 2
# Each of these reads the one before. The prover is asked only if there is a sandbox.
AFTER_THE_SPECIALISTS = {"prover", "verifier", "qa-verdict", "deploy-risk-review"}
THEIR_ANSWER = """review:
  key_issues_to_review:
    - relevant_file: package_0/module_0.py
      issue_header: Wrong sign
      issue_content: It subtracts.
      start_line: 3
      end_line: 3
  security_concerns: "No"
"""


def slowly(call: Call) -> object:
    time.sleep(SECONDS_A_CALL)
    return one_finding_a_unit(call)


def main(rival: Path | None) -> bool:
    with (
        tempfile.TemporaryDirectory() as scratch,
        ModelServer() as instant,
        ModelServer() as slow,
        ModelServer() as theirs,
    ):
        folder = Path(scratch)
        instant.script, slow.script = one_finding_a_unit, slowly
        theirs.script = lambda _: Reply(THEIR_ANSWER, as_text=True)
        small, large = (changed_repository(folder, files) for files in (1, FILES))

        def review(path: Path, model: ModelServer):
            variables = isolated(folder, DIFFPROOF_MODEL="scripted", DIFFPROOF_BASE_URL=model.url)
            return partial(run, [*DIFFPROOF, "review", "--fresh", "-C", str(path)], variables)

        subjects = [review(small, instant), review(large, slow)]
        if rival:
            (diff := folder / "change.diff").write_bytes(Git(small).run("diff"))
            command = pr_agent.command(rival, diff, folder / "review.json")
            subjects.append(partial(run, command, pr_agent.variables(rival, theirs.url)))
        with chdir(small):
            one, many, *rivals = side_by_side(*subjects)
    at_once = Settings.model_fields["max_concurrent"].default
    later_roles = AFTER_THE_SPECIALISTS & {call.role for call in slow.calls}
    waves = math.ceil(FILES / FILES_PER_UNIT / at_once) + len(later_roles)
    waiting = waves * SECONDS_A_CALL
    detail = f"{many.seconds:.1f} s, less {one.seconds:.1f} s to start, against {waiting} s"
    met = [report(f"{FILES} files / waiting", (many.seconds - one.seconds) / waiting, 1.25, detail)]
    for other in rivals:
        sizes = f"{one.megabytes:.0f} MB against {other.megabytes:.0f} MB"
        met.append(ratio("one file, time / PR-Agent's", one, other, 0.45))
        met.append(
            report("one file, CPU time / PR-Agent's", one.cpu_seconds / other.cpu_seconds, 0.45)
        )
        met.append(
            report("one file, memory / PR-Agent's", one.megabytes / other.megabytes, 1, sizes)
        )
    return all(met)


if __name__ == "__main__":
    sys.exit(not main(Path(sys.argv[1]).absolute() if sys.argv[1:] else None))

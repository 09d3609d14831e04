"""`diffproof eval`."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperGroup

from diffproof.cli import options
from diffproof.cli.output import (
    INCOMPLETE,
    check_writable,
    say,
    write_exactly,
    write_json,
    write_text,
)
from diffproof.domain.errors import DiffproofError
from diffproof.domain.vocabulary import Word

if TYPE_CHECKING:
    from diffproof.evaluation.replay import Replay
    from diffproof.evaluation.score import Evaluation
    from diffproof.report.tables import Sheet


class _RunByDefault(TyperGroup):
    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        if arguments and arguments[0] not in (*self.commands, *context.help_option_names):
            arguments = ["run", *arguments]
        return super().parse_args(context, arguments)


class EvaluationFormat(Word):
    TEXT = "text"
    JSON = "json"
    HTML = "html"


app = typer.Typer(
    cls=_RunByDefault,
    help="Measure reviews. `eval CASES` is short for `eval run CASES`.",
    no_args_is_help=True,
)

AsEvaluation = Annotated[
    EvaluationFormat, typer.Option("--format", case_sensitive=False, help="How to write it.")
]
Jobs = Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Parallel reviews.")]
Revision = Annotated[
    str | None, typer.Argument(metavar="[BRANCH]", help="By default, the default branch.")
]


@app.command()
def run(
    cases: Annotated[
        Path, typer.Argument(metavar="CASES", help="A JSON file of labelled changes.")
    ],
    clones: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder of the cases' repositories.")
    ] = Path(),
    judge: Annotated[
        str | None, typer.Option(metavar="MODEL", help="A model that matches comments by meaning.")
    ] = None,
    baseline: Annotated[bool, typer.Option(help="Also review each case in one call.")] = True,
    against: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Score another reviewer's comments.")
    ] = None,
    policy: options.PolicyFile = None,
    tier: options.TierOption = None,
    workspace: options.WorkspaceFolder = None,
    topology: options.Topology = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    no_model: options.NoModel = False,
    no_run: options.NoRun = False,
    max_cost: options.MaxCost = None,
    fresh: options.Fresh = False,
    jobs: Jobs = 4,
    form: AsEvaluation = EvaluationFormat.TEXT,
    output: options.Output = None,
) -> None:
    """Review cases, and report the bugs shown, the proofs and the cost. Exits 3 if any failed."""
    from diffproof.app.inputs import Request
    from diffproof.evaluation.batch import open_batch
    from diffproof.evaluation.cases import find_clone, read_cases, read_comments
    from diffproof.evaluation.run import EvaluationRun
    from diffproof.evaluation.tables.evaluation import build_evaluation_sheets

    check_writable(output)
    located = [(case, find_clone(case, clones)) for case in read_cases(cases)]
    others = {file.stem: read_comments(file) for file in against or ()}
    if len(others) < len(against or ()):
        raise DiffproofError("A reviewer is named after its file, so those names must differ.")
    request = Request(Path(), policy_file=policy, tier=tier, topology=topology, workspace=workspace)
    request = replace(request, no_model=no_model, fresh=fresh)
    flags = options.build_flags(model, base_url, max_cost=max_cost, no_run=no_run)
    with open_batch(request, flags, jobs, say) as batch:
        evaluation = EvaluationRun(batch, baseline and not no_model, others, judge).run(located)
    _write_and_exit(evaluation, build_evaluation_sheets(evaluation), form, output)


@app.command()
def mine(
    revision: Revision = None,
    folder: options.Folder = Path(),
    limit: options.Limit = 20,
    controls: Annotated[
        int, typer.Option(min=0, metavar="N", help="Changes with no known bug to add.")
    ] = 5,
    last: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="How many changes to search.")
    ] = 5000,
    min_lines: Annotated[
        int, typer.Option(min=0, metavar="N", help="Widen a case with earlier merges to this size.")
    ] = 0,
    undo_fixes: Annotated[
        bool, typer.Option("--undo-fixes", help="Make cases that undo a fix. Runs no tests.")
    ] = False,
    policy: options.PolicyFile = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Parallel fixes.")] = 4,
    output: options.Output = None,
) -> None:
    """Find merged changes whose bugs were fixed later, and write them as cases."""
    from diffproof.app.inputs import Request
    from diffproof.app.settings import load_settings
    from diffproof.domain.text import count
    from diffproof.evaluation.batch import open_separate_context
    from diffproof.evaluation.mining.mine import Miner
    from diffproof.evaluation.mining.undone_fixes import find_fixes_to_undo
    from diffproof.git.repository import Repository

    check_writable(output)
    repository = Repository.find(folder)
    revision = revision or repository.default_branch()
    if not undo_fixes:
        with open_separate_context(load_settings({})) as app_context:
            request = Request(folder, policy_file=policy)
            miner = Miner(app_context, request, repository, revision, last, min_lines, say)
            cases = miner.mine(limit, controls, jobs)
    elif not (cases := list(islice(find_fixes_to_undo(repository, revision, last), limit))):
        raise DiffproofError("No small commit there says that it fixes a bug and changes a test.")
    write_json([each.model_dump(mode="json", exclude_unset=True) for each in cases], output)
    buggy = sum(bool(each.bugs or each.fix) for each in cases)
    found = f"{count(buggy, 'case')} and {count(len(cases) - buggy, 'control')}"
    say(f"{found}. Read them: a commit that says `fix` may only change behaviour.")


@app.command()
def replay(
    revision: Revision = None,
    last: options.Limit = 10,
    folder: options.Folder = Path(),
    policy: options.PolicyFile = None,
    tier: options.TierOption = None,
    workspace: options.WorkspaceFolder = None,
    topology: options.Topology = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    no_model: options.NoModel = False,
    no_run: options.NoRun = False,
    max_cost: options.MaxCost = None,
    fresh: options.Fresh = False,
    jobs: Jobs = 4,
    form: AsEvaluation = EvaluationFormat.TEXT,
    output: options.Output = None,
) -> None:
    """Review the latest merged changes and show the comments they would get. Posts nothing."""
    from diffproof.app.inputs import Request
    from diffproof.evaluation.batch import open_batch
    from diffproof.evaluation.replay import replay
    from diffproof.evaluation.tables.replay import build_replay_sheets
    from diffproof.git.repository import Repository

    check_writable(output)
    repository = Repository.find(folder)
    request = Request(folder, policy_file=policy, tier=tier, topology=topology, workspace=workspace)
    request = replace(request, no_model=no_model, fresh=fresh)
    flags = options.build_flags(model, base_url, max_cost=max_cost, no_run=no_run)
    with open_batch(request, flags, jobs, say) as batch:
        done = replay(batch, repository, revision or repository.default_branch(), last)
    _write_and_exit(done, build_replay_sheets(done), form, output)


def _write_and_exit(
    result: "Evaluation | Replay",
    sheets: Iterable["Sheet"],
    form: EvaluationFormat,
    output: Path | None,
) -> None:
    from diffproof.report.html.document import render_page_of_sheets
    from diffproof.report.tables import render_sheets

    if form is EvaluationFormat.JSON:
        write_json(result.model_dump(mode="json"), output)
    elif form is EvaluationFormat.HTML:
        write_exactly(render_page_of_sheets(type(result).__name__, sheets), output)
    else:
        write_text(render_sheets(sheets), output)
    raise typer.Exit(INCOMPLETE if result.failures else 0)

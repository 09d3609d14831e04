"""The brief for a reviewer outside diffproof, such as a coding agent.

It is made from the prompt files that our own specialists, prover and fixer read. The first page has
the checks' results and our rules. The others have the code, and are built without running any of
it, so that turning a page is quick.
"""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from diffproof.agents.prompting import render
from diffproof.codegraph.extract import parse_facts
from diffproof.codegraph.languages import detect_language
from diffproof.domain.change import FileChange, Status
from diffproof.domain.errors import DiffproofError
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.text import count, shorten
from diffproof.domain.unit import Unit
from diffproof.report.phrases import describe_check
from diffproof.report.safety import escape_controls
from diffproof.review.pipeline import Phase, list_stages
from diffproof.review.prepare.project_tests import build_suite, run_tests
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.review.proof.code_at_fault import list_sample_lines, render_lines
from diffproof.review.proof.patch_states import GaveUp
from diffproof.review.proof.reproduce import describe_test_files
from diffproof.review.state import ReviewRun, State, apply_update, build_empty_state
from diffproof.testing.suite import Suite

MAX_PAGE_LENGTH = 20_000
"""Claude Code cuts a command's output at 30,000 characters, and warns of an MCP answer of 10,000
tokens."""
_LIMITS_TO_TRY = ((10, 3), (10, 1), (3, 1), (3, 0), (1, 0))
"""What the first page may show, until it fits: the entries in each list, and the example tests."""
MAX_REMARK_LENGTH = 400
MAX_GUIDES = 3
MAX_FILES_FOR_GUIDES = 200
_BLOCK_START = re.compile(r"(?m)^(?=<file |<related |<rule |<description>|# unit-)")


@dataclass(frozen=True)
class BriefPage:
    text: str
    number: int
    total: int

    def format(self, how_to_turn: str) -> str:
        """In `how_to_turn`, `{}` stands for the number of the next page."""
        ending = "This is the end of the brief."
        if self.number < self.total:
            ending = f"For the next, {how_to_turn.format(self.number + 1)}."
        return f"{escape_controls(self.text)}\n\nPage {self.number} of {self.total}. {ending}\n"


@dataclass(frozen=True)
class _TestGuide:
    """How to write a test of one file, and of the others that share its runner and project."""

    source: str
    test_files: Sequence[str] = ()
    example: str = ""
    obstacle: str = ""


async def write_brief(run: ReviewRun, page: int) -> BriefPage:
    state = build_empty_state()
    for stage in list_stages(Phase.PREPARE):
        state = apply_update(state, await stage.run(run, state))
    code_pages = split_into_pages(_render_code(run, state["plan"].units))
    total = 1 + len(code_pages)
    if not 1 <= page <= total:
        raise DiffproofError(f"There is no page {page}; this brief has {count(total, 'page')}.")
    text = await _render_first_page(run, state) if page == 1 else code_pages[page - 2]
    return BriefPage(text.strip(), page, total)


def split_into_pages(text: str, limit: int = MAX_PAGE_LENGTH) -> list[str]:
    """Break between files. One that is longer than a page continues under its opening tag."""
    pages: list[str] = []
    for block in filter(None, _BLOCK_START.split(text)):
        heading = block.partition("\n")[0][: limit // 4]
        while len(block) > limit:
            end = block.rfind("\n", limit // 2, limit) + 1 or limit
            pages.append(block[:end])
            block = f"{heading} (continued)\n{block[end:]}"
        if pages and len(pages[-1]) + len(block) <= limit:
            pages[-1] += block
        else:
            pages.append(block)
    return pages


def _render_code(run: ReviewRun, units: Sequence[Unit]) -> str:
    if not units:
        return ""
    change = run.ctx.change
    paths = list(dict.fromkeys(path for unit in units for path in unit.paths))
    roles = dict.fromkeys(role for unit in units for role in unit.roles)
    return render(
        "brief_code",
        **run.ctx.assignment.select_guidance(paths),
        specialists=list(map(run.get_specialist, roles)),
        description=change.description,
        units=[(u, [(change.by_path[each.path], each) for each in u.excerpts]) for u in units],
    )


async def _render_first_page(run: ReviewRun, state: State) -> str:
    ctx = run.ctx
    suite = await asyncio.to_thread(build_suite, ctx)
    tests = await run_tests(ctx, suite)
    findings = (*tests.findings, *state["static_checks"].findings)
    checks = [f"{each.name} (`{each.command}`) {describe_check(each)}" for each in tests.records]
    gaps = (gap for gaps in (tests.gaps, *state["gaps"].values()) for gap in gaps)
    notes = [*ctx.inputs.notes, *ctx.notes, *tests.notes, *(f"{g.source}: {g.cause}" for g in gaps)]
    render_page = partial(
        render,
        "brief",
        target=ctx.inputs.snapshot.label,
        policy=ctx.policy,
        units=state["plan"].units,
        left_out=ctx.triage.left_out,
        checks=_shorten_all([tests.headline, *checks]) or ["None ran."],
        reported=_shorten_all([f"{f.location}: {f.title}" for f in findings if f.is_open]),
        notes=_shorten_all(notes),
        guides=await _write_guides(ctx.triage.readable, suite),
    )
    for limit, examples in _LIMITS_TO_TRY:
        if len(text := render_page(limit=limit, examples=examples)) <= MAX_PAGE_LENGTH:
            break
    return text


def _shorten_all(remarks: Sequence[str]) -> list[str]:
    return [shorten(remark, MAX_REMARK_LENGTH) for remark in remarks if remark]


async def _write_guides(files: Sequence[FileChange], suite: Suite | None) -> list[_TestGuide]:
    sources = [file for file in files if not (is_test(file.path) or is_prose(file.path))]
    sources.sort(key=_rank_as_an_example)
    if not suite:
        return [_TestGuide(file.path, obstacle="There is no sandbox.") for file in sources[:1]]
    guides = []
    for file in list(_choose_one_for_each_runner(sources, suite))[:MAX_GUIDES]:
        symbol = parse_facts(file.path, file.new.data).symbol_at(max(file.added_lines, default=1))
        claim = ClaimedBug(id="", title="", body="", path=file.path, symbol=symbol)
        test_files = await describe_test_files(claim, suite)
        if isinstance(test_files, GaveUp):
            guides.append(_TestGuide(file.path, obstacle=test_files.why))
        else:
            example = render_lines(list_sample_lines([claim], suite), suite.tree, shown=())
            guides.append(_TestGuide(file.path, test_files, example))
    return guides


def _rank_as_an_example(file: FileChange) -> tuple[bool, bool, int]:
    """Code comes before configuration, and a large edit before a small one."""
    return not detect_language(file.path), file.status is Status.DELETED, -len(file.added_lines)


def _choose_one_for_each_runner(files: Sequence[FileChange], suite: Suite) -> Iterator[FileChange]:
    seen = set[tuple[str, str]]()
    for file in files[:MAX_FILES_FOR_GUIDES]:
        runners = suite.proof_runners.list_for_source(file.path)
        kinds = [(each.conventions.label, each.project.folder) for each in runners] or [("", "")]
        if not seen.issuperset(kinds):
            seen.update(kinds)
            yield file

"""Turning a bug report into a failing test, and then into a tested patch."""

import asyncio
import re
from contextlib import suppress

from diffproof.agents.prompting import render
from diffproof.agents.proof_roles import ShownCode
from diffproof.codegraph.languages import detect_language
from diffproof.domain.paths import is_test
from diffproof.domain.review import Repair
from diffproof.domain.text import shorten
from diffproof.domain.usage import Usage
from diffproof.git.run import GitError
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.project_tests import build_suite
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.claimed_bug import ClaimedBug
from diffproof.review.proof.code_at_fault import find_locations, list_lines_around, render_lines
from diffproof.review.proof.combine_patches import combine_patches
from diffproof.review.proof.fix import build_patch_tester
from diffproof.review.proof.patch_job import PatchJob
from diffproof.review.proof.patch_loop import UnitFixer, run_patch_jobs
from diffproof.review.proof.patch_states import GaveUp
from diffproof.review.proof.reproduce import describe_test_files, reproduce

_NAME = re.compile(r"`([\w.]+)(?:\(.*?\))?`|([\w.]+)\(|\b(\w+_\w+|[A-Za-z]+[a-z][A-Z]\w*)\b")
MAX_NAMES = 12
MAX_FILES = 100


async def fix_issue(ctx: ReviewContext, text: str) -> Repair:
    asker, title = Asker(ctx), shorten(text.strip().partition("\n")[0], 80)
    ctx.tracker.start("fix")
    repair = await _prove_and_patch(ClaimedBug("report", title, text, is_a_report=True), asker)
    ctx.tracker.finish("fix", "tested" if repair.patch else "no tested patch")
    return repair.copy_with(usage=sum((run.usage for run in asker.runs), Usage()))


async def _prove_and_patch(claim: ClaimedBug, asker: Asker) -> Repair:
    suite = build_suite(asker.ctx)
    assert suite
    shown = await asyncio.to_thread(_show_named_code, asker.ctx, claim)
    test_files = await describe_test_files(claim, suite)
    if isinstance(test_files, GaveUp):
        return Repair(left_out=(f"no test reproduces it: {test_files.why}",))
    [proof] = await reproduce([claim], test_files, shown, suite, asker)
    if isinstance(proof, GaveUp):
        return Repair(left_out=(f"no test reproduces it: {proof.why}",))
    drafts = [proof.draft_patch] if proof.draft_patch else []
    job = PatchJob(claim, proof, build_patch_tester(asker.ctx, suite), drafts)
    await asyncio.to_thread(job.analyse)
    await run_patch_jobs(job.tester, [job], [UnitFixer(shown, [job], asker).write_patches])
    if not job.fix:
        return Repair(left_out=(job.why_not,))
    return await combine_patches(job.tester, [job.candidate])


def _show_named_code(ctx: ReviewContext, claim: ClaimedBug) -> ShownCode:
    """Render the code that the report names, and a list of files in which to look for more."""
    tree, text = ctx.graph.home.tree, claim.body
    sources = [path for path in tree.entries if tree.is_readable(path) and detect_language(path)]
    sources.sort(key=lambda path: (is_test(path), path.count("/"), path))
    locations = list(find_locations(text, sources))
    names = dict.fromkeys("".join(found).rpartition(".")[2] for found in _NAME.findall(text))
    with suppress(GitError):
        for name in list(filter(None, names))[:MAX_NAMES]:
            found = (each for each in ctx.graph.definitions(name) if not is_test(each.path))
            locations += [(each.path, each.definition.start) for each in found][:2]
    lines = list(list_lines_around(locations, tree, imports=True, constructor=True))
    rendered = render("report", code=render_lines(lines, tree, ()), files=sources[:MAX_FILES])
    return ShownCode(claim.id, (), rendered, frozenset(lines))

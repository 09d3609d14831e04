"""Turning a bug report into a failing test, and then into a tested patch."""

import asyncio
import re
from contextlib import suppress

from diffproof.agents.prompting import render
from diffproof.codegraph.languages import detect_language
from diffproof.domain.paths import is_test
from diffproof.domain.review import Repair
from diffproof.domain.text import shorten
from diffproof.domain.usage import Usage
from diffproof.git.run import GitError
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.project_tests import build_suite
from diffproof.review.proof.asking import Asker
from diffproof.review.proof.code_at_fault import find_locations, read_code_around
from diffproof.review.proof.combine_patches import Candidate, combine_patches
from diffproof.review.proof.fix import build_patch_tester
from diffproof.review.proof.patch_loop import PatchLoop
from diffproof.review.proof.reproduce import Suspicion

_NAME = re.compile(r"`([\w.]+)(?:\(.*?\))?`|([\w.]+)\(|\b(\w+_\w+|[A-Za-z]+[a-z][A-Z]\w*)\b")
MAX_NAMES = 12
MAX_FILES = 100


async def fix_issue(ctx: ReviewContext, text: str) -> Repair:
    suite, ask = build_suite(ctx), Asker(ctx)
    assert suite
    ctx.tracker.start("fix")
    title = shorten(text.strip().partition("\n")[0], 80)
    context = await asyncio.to_thread(_build_context, ctx, text)
    claim = Suspicion("report", title, text, context, is_a_report=True)
    tester = build_patch_tester(ctx, suite)
    loop = await PatchLoop(claim, tester, ask).run()
    ctx.tracker.finish("fix", " → ".join(loop.phases))
    if loop.fix and loop.proof:
        candidate = Candidate(claim.id, claim.title, loop.fix, loop.proof)
        repair = await combine_patches(tester, [candidate])
    else:
        repair = Repair(left_out=(loop.why_not,))
    return repair.copy_with(usage=sum((run.usage for run in ask.runs), Usage()))


def _build_context(ctx: ReviewContext, text: str) -> str:
    """Render the code that the report names, and a list of files in which to look for more."""
    tree = ctx.graph.home.tree
    sources = [path for path in tree.entries if tree.is_readable(path) and detect_language(path)]
    sources.sort(key=lambda path: (is_test(path), path.count("/"), path))
    locations = list(find_locations(text, sources))
    names = dict.fromkeys("".join(found).rpartition(".")[2] for found in _NAME.findall(text))
    with suppress(GitError):
        for name in list(filter(None, names))[:MAX_NAMES]:
            found = (each for each in ctx.graph.definitions(name) if not is_test(each.path))
            locations += [(each.path, each.definition.start) for each in found][:2]
    return render("report", code=read_code_around(locations, tree), files=sources[:MAX_FILES])

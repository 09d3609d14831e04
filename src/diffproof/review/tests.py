"""The repository's own checks as a stage: which to run, and the finding if one breaks."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

from diffproof.domain.change import FileChange, Hunk
from diffproof.domain.finding import Evidence, Finding, Proof, Site
from diffproof.domain.paths import is_prose, is_test
from diffproof.domain.review import CheckRun
from diffproof.domain.text import count, shorten
from diffproof.domain.vocabulary import Category, Severity, Standing
from diffproof.git.run import GitError
from diffproof.git.tree import Tree
from diffproof.graph.extract import facts_of
from diffproof.proof.analysis import places_in
from diffproof.proof.check import Check
from diffproof.proof.detect import checks_of
from diffproof.proof.result import WHOLE
from diffproof.proof.suite import Ran, Suite
from diffproof.review.ignore import unless_named
from diffproof.review.job import Job

SOURCE = "tests"
BUILD = "build"
_MOST_FILES_TRACED = 20
_MOST_QUOTED_LINES = 8
_NAMED = 5


@dataclass
class Tested:
    records: list[CheckRun] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def checks_for(job: Job) -> list[Check]:
    # The policy's `skip` says what is not reviewed, and must not hide a manifest.
    return checks_of(job.policy, Tree(job.objects, job.inputs.snapshot.head), job.change.by_path)


def suite_of(job: Job) -> Suite | None:
    if not job.bench:
        return None
    checks = checks_for(job)
    affected = _affected_tests(job) if checks else ()
    return Suite(job.bench, job.change, job.graph.home.tree, checks, affected)


def _affected_tests(job: Job) -> set[str]:
    changed = [file.path for file in job.change.files if file.path.endswith(".py")]
    found = set(changed)
    with suppress(GitError):  # It is only an order.
        for path in changed[:_MOST_FILES_TRACED]:
            found.update(hit.path for hit in job.graph.importers(path) if not hit.repository)
    return set(filter(is_test, found))


async def run_tests(job: Job, suite: Suite | None) -> Tested:
    if not job.change.files or job.inputs.snapshot.is_audit:
        return Tested()
    if suite is None:
        return Tested([_not_run(c, "no sandbox") for c in await asyncio.to_thread(checks_for, job)])
    if not suite.checks:
        return Tested()
    job.clock.start("tests")
    # One at a time, so that they do not slow each other into the time limit.
    ran = [await suite.run(check) for check in suite.checks if not check.skipped]
    blaming = list(_distinct(each for each in ran if each.blames_the_change))
    if unbuilt := [each for each in blaming if each.comparison.after.failed_step]:
        blaming = unbuilt[:1]  # One build stands before them all.
    findings = [unless_named(await _finding(job, suite, each), job.policy) for each in blaming]
    job.clock.finish("tests", ", ".join(dict.fromkeys(each.record.status for each in ran)))
    skipped = [_not_run(check, check.skipped) for check in suite.checks if check.skipped]
    return Tested([*(each.record for each in ran), *skipped], findings)


def _not_run(check: Check, why: str) -> CheckRun:
    return CheckRun(name=check.name, command=check.command, status="not-run", detail=why)


def _distinct(blaming: Iterable[Ran]) -> Iterator[Ran]:
    """An outer project's check may cover an inner one's files too."""
    seen = set[str]()
    for each in blaming:
        names = each.comparison.broken
        is_by_file = each.comparison.after.runner == "diagnostics" or all("::" in n for n in names)
        if not (is_by_file and names <= seen):
            yield each
        seen |= names


async def _finding(job: Job, suite: Suite, ran: Ran) -> Finding:
    check, comparison, after = ran.check, ran.comparison, ran.comparison.after
    assert comparison.before
    names = sorted(comparison.broken)
    executed: dict[str, frozenset[int]] = {}
    if after.executable and WHOLE not in names:
        alone = replace(suite.trial(check), only=names)
        executed = (await suite.bench.run(suite.tree.oid, alone)).executed
    site = _site(job, ran, executed)
    file = job.file(site.path)
    proof = Proof(
        contract="The repository's own check passes on the base.",
        tests=tuple(names),
        command=job.policy.build if after.failed_step else ran.record.command,
        output=after.output,
        passes_on="base",
        passing_output=comparison.before.output,
    )
    title, body = _words(ran, proof)
    is_shown = file and job.may_quote(file)
    is_about_style = check.is_about_style and not after.failed_step
    return Finding(
        **site.model_dump(),
        title=title,
        body=body,
        quote=file.version(site.side).excerpt(site.start_line, site.end_line)
        if file and is_shown
        else "",
        severity=Severity.MEDIUM if is_about_style else Severity.HIGH,
        category=Category.RULES if is_about_style else Category.CORRECTNESS,
        standing=Standing.REPRODUCED,
        rule_ids=(BUILD if after.failed_step else check.name,),
        sources=(SOURCE,),
        from_check=True,
        evidence=(Evidence(kind="test", source=SOURCE, detail=ran.record.detail, proof=proof),),
    )


def _words(ran: Ran, proof: Proof) -> tuple[str, str]:
    after, names = ran.comparison.after, proof.tests
    compared = f"`{proof.command}` passes on the base"
    if WHOLE in names:
        what = "the build" if after.failed_step else f"`{ran.record.name}`"
        return f"This change breaks {what}", f"{compared}. With this change: {after.last_words}"
    listed = [f"`{shorten(name, 160)}`" for name in names[:_NAMED]]
    if len(names) > _NAMED:
        listed.append(f"{len(names) - _NAMED} more")
    if after.runner == "diagnostics":
        title = f"`{ran.record.name}` has {count(len(names), 'new complaint')}"
        return title, f"The base has none of these: {', '.join(listed)}."
    what = (
        count(len(names), "test") if names[1:] else f"`{shorten(names[0].rpartition('::')[2], 80)}`"
    )
    message = after.failures[names[0]].message or after.stop
    return f"This change breaks {what}", (
        f"Passing on the base, and failing on every run of this change: {', '.join(listed)}."
        + (f" The first says: {message}." if message else "")
        + " Mend the code or, if the new behaviour is meant, the tests."
    )


def _site(job: Job, ran: Ran, executed: dict[str, frozenset[int]]) -> Site:
    """The changed lines that the failure points to most."""
    after, files = ran.comparison.after, job.triage.readable
    complaints = [after.failures[n] for n in sorted(ran.comparison.broken) if n in after.failures]
    for each in complaints:
        file = job.file(each.path) if each.line else None
        if file and each.line <= len(file.new.lines) and job.graph.home.tree.shows(each.path):
            return Site(path=each.path, start_line=each.line, end_line=each.line)
    named = list(places_in(after.output, (file.path for file in files)))
    words = set(re.findall(r"\w+", f"{after.output} {' '.join(ran.comparison.broken)}"))

    def evidence(file: FileChange, hunk: Hunk) -> Iterator[bool]:
        around = facts_of(file.path, file.new.data).around(hunk.new.start)[:1]
        yield not (is_test(file.path) or is_prose(file.path))
        yield any(path == file.path and line in hunk.new for path, line in named)
        yield any(p == file.path and n in d.lines for p, n in named for d in around)
        yield not executed.get(file.path, frozenset()).isdisjoint(hunk.new) and bool(around)
        yield any(definition.name in words for definition in around)
        yield bool(around)

    hunks = [(file, hunk) for file in files for hunk in file.hunks]
    if not hunks:
        return Site(path=job.change.files[0].path, start_line=1, end_line=1)
    file, hunk = max(hunks, key=lambda each: tuple(evidence(*each)))
    lines = hunk.new or hunk.old
    start = next((n for path, n in named if path == file.path and n in hunk.new), lines.start)
    end = min(lines[-1], start + _MOST_QUOTED_LINES - 1)
    return Site(path=file.path, start_line=start, end_line=end, side="new" if hunk.new else "old")

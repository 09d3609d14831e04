"""`diffproof prove` on a pull request.

It is no review, so it passes no gate, closes no thread and keeps the review's summary. Its findings
are added to that summary's record, from which the next review takes them up as its own.
"""

from datetime import UTC, datetime

from diffproof.app.context import AppContext
from diffproof.app.pull_requests import markers, threads
from diffproof.app.pull_requests.concurrent import is_same_fault, remove_duplicates
from diffproof.app.pull_requests.gate import update_gate
from diffproof.app.pull_requests.markers import ClaimsMarker
from diffproof.app.pull_requests.publish import (
    build_gate_result,
    fit_summary,
    write_summary_blocks,
)
from diffproof.app.pull_requests.refusals import Write
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.finding import Finding
from diffproof.domain.forge import GateStatus
from diffproof.domain.previous_review import PreviousReview, StoredFinding
from diffproof.domain.review import NotPublished, Review
from diffproof.domain.vocabulary import Verdict
from diffproof.forges.errors import ForgeError
from diffproof.report.pull import fit_to_limit, render_claims_blocks
from diffproof.review.findings.merge import select_new_tests

_NO_REVIEW = "### No review yet\n\nOnly imported claims were checked."
_BLOCKED = "**An imported claim now blocks this. See the comment about the claims.**"


def publish_claims(app_context: AppContext, state: PullRequestState, review: Review) -> Review:
    """Post the new findings, and what became of the claims. Fail the gate if one blocks."""
    memory = app_context.store.memory(review.id)
    assert memory
    try:
        _post(review, memory, state.read_again())
        state.refusals.raise_if_any()
    except ForgeError as error:
        raise NotPublished(review, error) from None
    return review


def _post(review: Review, memory: PreviousReview, state: PullRequestState) -> None:
    if state.pull.head_commit != memory.commit:
        raise ForgeError("The pull request got a new commit, so nothing was posted.")
    known = state.summary.memory.findings if state.summary.memory else ()
    repeated = {
        f.id: old for f in review.findings for old in known if _says_as_much(old.finding, f)
    }
    new = [finding for finding in review.findings if finding.id not in repeated]
    blocks = review.exit_code and review.verdict is Verdict.REQUEST_CHANGES
    if new or blocks:
        stored = {each.finding.id: each for each in memory.findings}
        added = {finding.id: stored[finding.id] for finding in new if finding.id in stored}
        for finding in review.findings:
            if finding.blocking and (old := repeated.get(finding.id)):
                added[old.finding.id] = _add_tests(added.get(old.finding.id, old), finding)
        marked = [each.copy_with(proved_in=memory.content) for each in added.values()]
        _add_to_summary(marked, review if blocks else None, state)
    if blocks:
        gate = GateStatus(state="failure", title=build_gate_result(review, state).title)
        is_recorded = not state.refusals.has(Write.SUMMARY)
        update_gate(state.read_again(), memory.commit, gate, is_recorded=is_recorded)
    threads.rewrite(new, memory, state)
    inline = state.threads.keys() | repeated.keys() | threads.post_new(new, memory, state)
    marker = markers.add_marker(ClaimsMarker(), "")
    room = state.forge.largest_body - len(marker)
    body = marker + fit_to_limit(render_claims_blocks(review, inline), room)
    with state.refusals.record(Write.SUMMARY, "claims"):
        if comment := next((comment for comment, _ in state.records(ClaimsMarker)), None):
            state.forge.edit(comment, body)
        else:
            state.forge.comment(state.pull.number, body)
    remove_duplicates(state.read_again(), {})


def _says_as_much(old: Finding, new: Finding) -> bool:
    """Whether the pull request already has this fault, with evidence that is no weaker."""
    if not (old.is_open and old.standing and new.standing):
        return False
    return (
        (old.id == new.id or is_same_fault(old, new))
        and old.standing.reaches(new.standing)
        and (old.blocking or not new.blocking)
        and (old.has_tested_fix or not new.has_tested_fix or old.blocking > new.blocking)
    )


def _add_tests(old: StoredFinding, new: Finding) -> StoredFinding:
    """A finding stays open until the tests of the claims that repeat it pass too."""
    return old.copy_with(finding=old.finding.with_evidence(*select_new_tests(old.finding, new)))


def _add_to_summary(
    findings: list[StoredFinding], blocked: Review | None, state: PullRequestState
) -> None:
    summary, comment, now = state.summary, state.summary_comment, datetime.now(UTC)
    memory = summary.memory or PreviousReview(at=now, content="")
    by_id = {each.finding.id: each for each in (*memory.findings, *findings)}
    # The last review's decisions did not take these into account, so they are made again.
    memory = memory.copy_with(findings=tuple(by_id.values()), at=now, decided_on="")
    summary = summary.copy_with(memory=memory)
    text = markers.strip_marker(comment.body) if comment else _NO_REVIEW
    blocks = [text.removesuffix(_BLOCKED).strip()]
    if blocked:
        summary = summary.copy_with(result=build_gate_result(blocked, state))
    if blocked or text.endswith(_BLOCKED):
        blocks.append(_BLOCKED)
    write_summary_blocks(state, fit_summary(summary, state), blocks)

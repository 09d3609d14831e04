"""The `diffproof/gate` status, which belongs to a commit and so to every pull request on it.

Each pull request keeps its own result in its summary's marker. The gate is the worst result among
the open pull requests on the commit, and one without a result counts as pending.
"""

from dataclasses import dataclass

from diffproof.app.pull_requests import markers
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.domain.forge import GateState, GateStatus

MAX_GATE_WRITES = 4
_WORST_FIRST: tuple[GateState, ...] = ("failure", "pending", "neutral", "success")
_NOT_REVIEWED = (
    "Not reviewed at this commit yet. If no review starts, write @diffproof review on it."
)


@dataclass(frozen=True)
class _CommitGate:
    gate: GateStatus
    pulls: tuple[int, ...]
    """The numbers of the pull requests that it holds for."""


def update_gate(
    page: PullRequestState, commit: str, own: GateStatus | None, *, is_recorded: bool = True
) -> None:
    """Set the commit's gate from the results of all the open pull requests on it.

    `own` is this pull request's result. It is used if no pull request is open on the commit, or if
    it could not be recorded in the summary.
    """
    written = None
    # No forge can compare and set. So each run reads again after it writes, and the last one to
    # write sees every result that was recorded before.
    for _ in range(MAX_GATE_WRITES):
        pages = _open_pulls_on(page, commit)
        gates = {each.pull.number: _gate_of(each, commit) for each in pages}
        if own and (not gates or (not is_recorded and page.pull.number in gates)):
            gates[page.pull.number] = own
        if not gates or (wanted := _combine(gates)) == written:
            return
        for number in wanted.pulls:  # On GitLab, each has a pipeline of its own.
            page.forge.set_gate(number, commit, wanted.gate)
        written, page = wanted, page.read_again()


def refresh_gates(page: PullRequestState) -> None:
    """Update the gates after a pull request opens, closes, is pushed to or gets another base.

    An unreviewed one is made pending even if it is alone. Its commit may have passed for a pull
    request that is now closed, and on GitLab a pipeline that has no gate lets it merge.
    """
    update_gate(page, page.pull.head_commit, None)
    release_previous_commit(page)


def release_previous_commit(page: PullRequestState) -> None:
    """After a push, this pull request no longer holds back the others on its previous commit."""
    last = page.written_summary.result
    if last and last.commit != page.pull.head_commit:
        update_gate(page, last.commit, None)


def _open_pulls_on(page: PullRequestState, commit: str) -> list[PullRequestState]:
    """Those from the same branch count too: after a push, a forge updates them one at a time."""
    number = page.pull.number
    heads = [
        head.copy_with(commit=page.pull.head_commit) if head.number == number else head
        for head in page.forge.open_heads()
    ]
    branches = {
        (head.repository_id, head.branch)
        for head in heads
        if head.commit == commit and head.repository_id and head.branch
    }
    others = {
        head.number
        for head in heads
        if head.commit == commit or (head.repository_id, head.branch) in branches
    } - {number}
    pages = [page] if page.pull.head_commit == commit else []
    pages += [PullRequestState.read(page.forge, other) for other in sorted(others)]
    return [each for each in pages if each.pull.state == "open"]


def _gate_of(page: PullRequestState, commit: str) -> GateStatus:
    result, comment = page.result_at(commit), page.summary_comment
    if not (result and comment):
        return GateStatus(state="pending", title=_NOT_REVIEWED, url=page.pull.url)
    summary = markers.strip_marker(comment.body) if result.verdict else ""
    return GateStatus(state=result.state, title=result.title, summary=summary, url=comment.url)


def _combine(gates: dict[int, GateStatus]) -> _CommitGate:
    numbers = tuple(sorted(gates))
    worst = min(numbers, key=lambda number: _WORST_FIRST.index(gates[number].state))
    gate = gates[worst]
    if len(numbers) > 1:
        gate = gate.copy_with(title=f"#{worst}, one of {len(numbers)} on this commit: {gate.title}")
    return _CommitGate(gate, numbers)

"""The swarm's graph in columns, with the state and the time of each step."""

from collections.abc import Sequence
from dataclasses import dataclass

from diffproof.domain.review import Review
from diffproof.domain.timeline import PipelineNode, Span, Step, Timeline

# The names under which a stage's gaps are recorded, where they are not its own.
_GAP_SOURCES = {"context": "graph", "verify": "verifier", "prove": "prover", "fix": "fixer"}
_TELLING_FIRST = ("running", "failed", "stopped", "done", "waiting", "skipped")


@dataclass(frozen=True)
class Node:
    label: str
    state: str
    """One of `_TELLING_FIRST`."""
    milliseconds: int | None = None
    detail: str = ""


@dataclass(frozen=True)
class GraphBox:
    station: PipelineNode
    nodes: list[Node]
    verdicts: list[str]

    @property
    def state(self) -> str:
        return min((node.state for node in self.nodes), key=_TELLING_FIRST.index)


def build_columns(course: Timeline, review: Review | None) -> list[list[GraphBox]]:
    """Each box stands to the right of all that it waits for. Every span must have an end."""
    depths: dict[str, int] = {}
    result: list[list[GraphBox]] = []
    left_behind = _left_behind(course)
    for station in course.stations:
        depth = depths[station.id] = max((depths[each] + 1 for each in station.after), default=0)
        if depth == len(result):
            result.append([])
        nodes = _nodes(
            station, course.spans, review, is_over=bool(review) or station.id in left_behind
        )
        result[depth].append(GraphBox(station, nodes, _verdicts(station, nodes, review)))
    return result


def _left_behind(course: Timeline) -> set[str]:
    """The stations that the work has gone past. A step of theirs that has not run never will."""
    begun = {span.name for span in course.spans}
    behind: set[str] = set()
    for station in reversed(course.stations):
        if station.id in behind or any(step.name in begun for step in station.steps):
            behind.update(station.after)
    return behind


def _nodes(
    station: PipelineNode, spans: Sequence[Span], review: Review | None, *, is_over: bool
) -> list[Node]:
    nodes: list[Node] = []
    is_passed = is_over
    for step in reversed(station.steps):
        kind = "stage" if step.kind == "stage" else "run"
        if own := [span for span in spans if (span.kind, span.name) == (kind, step.name)]:
            nodes.insert(0, _node(step, own, review))
            is_passed = is_passed or step.kind == "stage"
        elif step.name == "gate" and review:
            nodes.insert(0, Node(step.label, "done"))
        elif step.kind != "specialist":  # A tier calls on only a few of an agent's specialists.
            nodes.insert(0, Node(step.label, "skipped" if is_passed else "waiting"))
    return nodes or [Node("not called", "skipped") if is_over else Node("specialists", "waiting")]


def _node(step: Step, spans: Sequence[Span], review: Review | None) -> Node:
    outcomes = {span.unit: span.outcome for span in spans}.values()
    if review:  # A failed attempt may have been made good since.
        sources = {*step.label.split(", "), _GAP_SOURCES.get(step.name)}
        has_failed = any(gap.source in sources for gap in review.gaps)
        has_failed |= step.name == "tests" and any(c.status == "failed" for c in review.checks)
        state = "failed" if has_failed else "done"
    else:
        state = min((outcome or "running" for outcome in outcomes), key=_TELLING_FIRST.index)
    ends = [span.end_ms or 0 for span in spans]
    if step.kind == "stage":
        took = sum(ends) - sum(span.start_ms for span in spans)
        return Node(step.label, state, took, spans[-1].detail)
    return Node(step.label, state, max(ends) - spans[0].start_ms)


def _verdicts(station: PipelineNode, nodes: Sequence[Node], review: Review | None) -> list[str]:
    if review and station.steps[-1].name == "gate":
        return [review.verdict]
    if station.steps[-1].name.startswith("ask ") and nodes[-1].detail:
        return nodes[-1].detail.split(", ")
    teams = review.teams if review and station.steps[-1].kind == "stage" else ()
    return [team.verdict for team in teams if f"{team.id}-leader" == station.title]

"""The tools that a coding agent is offered.

It can choose no model, endpoint or tier, and decide no approval: those stay with the operator.
"""

from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import wraps
from importlib.metadata import version
from threading import Thread
from typing import Annotated, Any, ParamSpec, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from diffproof.app.context import open_context
from diffproof.app.graph_query import query_graph
from diffproof.app.inputs import Request, load_policy_in_force
from diffproof.app.session import start_review
from diffproof.app.settings import load_settings
from diffproof.app.storage import open_store
from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Event, SessionStarted
from diffproof.domain.review import Review
from diffproof.domain.vocabulary import Question
from diffproof.git.snapshot import Target
from diffproof.report.tables import policy_record

Json = dict[str, Any]
P = ParamSpec("P")
R = TypeVar("R")

MAX_WAIT_SECONDS = 600
_OVERVIEW = {
    "id",
    "verdict",
    "summary",
    "target",
    "findings",
    "gaps",
    "checks",
    "repair",
    "notes",
    "teams",
    "approval",
    "usage",
}


def build_server(base: Request) -> MCPServer:
    server = MCPServer("diffproof", version=version("diffproof"), log_level="WARNING")
    tools = _Tools(base)
    offered: tuple[Callable[..., Json], ...] = (
        tools.start_review,
        tools.start_audit,
        tools.list_sessions,
        tools.get_session,
        tools.list_findings,
        tools.get_policy,
        tools.graph_query,
    )
    for tool in offered:
        server.tool()(_with_plain_errors(tool))
    return server


def _with_plain_errors(tool: Callable[P, R]) -> Callable[P, R]:
    @wraps(tool)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return tool(*arguments, **options)
        except DiffproofError as error:
            raise ToolError(str(error)) from None

    return call


@dataclass(frozen=True)
class _Tools:
    base: Request

    def start_review(
        self,
        revisions: str | None = None,
        staged: bool = False,
        no_model: bool = False,
        wait_seconds: float = 45,
    ) -> Json:
        """Review the working tree, what is staged, or revisions written as BASE..HEAD.

        If it takes longer than wait_seconds, the status is `running`: ask get_session later.
        """
        if revisions and staged:
            raise DiffproofError("Give only one of revisions and staged.")
        request = replace(self.base, target=Target(revisions, staged), no_model=no_model)
        return self._start(request, wait_seconds)

    def start_audit(
        self, paths: list[str] | None = None, no_model: bool = False, wait_seconds: float = 45
    ) -> Json:
        """Review whole files under these paths, with no diff. A whole repository is costly."""
        target = Target(audit=tuple(paths or ()))
        return self._start(replace(self.base, target=target, no_model=no_model), wait_seconds)

    def list_sessions(self, limit: Annotated[int, Field(ge=1, le=1000)] = 20) -> Json:
        """The latest review sessions, newest first."""
        with open_store(load_settings()) as store:
            return {"sessions": [each.model_dump(mode="json") for each in store.recent(limit)]}

    def get_session(self, session_id: str) -> Json:
        """A session's status and, once it is complete, its verdict and findings."""
        with open_store(load_settings()) as store:
            session = store.find(session_id)
            review = store.review(session.id)
        overview = review.model_dump(mode="json", include=_OVERVIEW) if review else {}
        return overview | {"id": session.id, "status": session.status}

    def list_findings(self, session_id: str, withheld: bool = False) -> Json:
        """A session's findings, with their evidence and patches; or those withheld, with why."""
        with open_store(load_settings()) as store:
            review = store.review(store.find(session_id).id)
        if review is None:
            raise DiffproofError("That session has no review yet; see get_session.")
        found = review.withheld if withheld else review.findings
        return {"findings": [finding.model_dump(mode="json") for finding in found]}

    def get_policy(self) -> Json:
        """The review policy and the rules that are in force, and where each came from."""
        return policy_record(*load_policy_in_force(self.base))

    def graph_query(self, kind: Question, symbol: str) -> Json:
        """A symbol's definition, references, callers, callees or tests, or a file's importers."""
        notes: list[str] = []
        settings = load_settings(self.base.flags)
        answers = query_graph(self.base.folder, kind, symbol, settings, notes.append)
        return {note: [] for note in notes} | answers

    def _start(self, request: Request, wait_seconds: float) -> Json:
        started, finished = Future[str](), Future[Review]()

        def listen(event: Event) -> None:
            if isinstance(event, SessionStarted):
                started.set_result(event.session_id)

        def work() -> None:
            try:
                with open_context(request.flags, listen) as app_context:
                    finished.set_result(start_review(app_context, request))
            except Exception as error:  # noqa: BLE001 - it is raised to the caller who waits.
                finished.set_exception(error)

        # If the client goes away the process ends, and the session can be resumed.
        Thread(target=work, daemon=True).start()
        either: list[Future[Any]] = [started, finished]
        wait(either, return_when="FIRST_COMPLETED")
        wait([finished], min(max(wait_seconds, 0), MAX_WAIT_SECONDS))
        return self.get_session(finished.result().id if finished.done() else started.result())

"""What each MCP tool does. `server.py` declares the tools, and imports this on the first call."""

from concurrent.futures import Future, wait
from dataclasses import replace
from pathlib import Path
from threading import Thread
from typing import Any

from diffproof.app.context import open_context, open_store
from diffproof.app.graph_query import query_graph
from diffproof.app.inputs import Request, load_policy_in_force
from diffproof.app.session import start_review
from diffproof.app.settings import load_settings
from diffproof.domain.errors import DiffproofError
from diffproof.domain.events import Event, SessionStarted
from diffproof.domain.review import Review
from diffproof.domain.vocabulary import Question
from diffproof.git.snapshot import Target
from diffproof.report.json_output import summarise_early_results, summarise_finding
from diffproof.report.tables import dump_policy

Json = dict[str, Any]

MAX_WAIT_SECONDS = 600
_OVERVIEW_FIELDS = {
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


class ToolHandlers:
    def __init__(self, folder: Path, workspace: Path | None, topology: str | None) -> None:
        self._base = Request(folder, workspace=workspace, topology=topology)

    def start_review(
        self, revisions: str | None, staged: bool, no_model: bool, wait_seconds: float
    ) -> Json:
        if revisions and staged:
            raise DiffproofError("Give only one of revisions and staged.")
        return self._start(Target(revisions, staged), no_model, wait_seconds)

    def start_audit(self, paths: list[str], no_model: bool, wait_seconds: float) -> Json:
        return self._start(Target(audit=tuple(paths)), no_model, wait_seconds)

    def list_sessions(self, limit: int) -> Json:
        with open_store(load_settings()) as store:
            return {"sessions": [each.model_dump(mode="json") for each in store.recent(limit)]}

    def get_session(self, session_id: str) -> Json:
        with open_store(load_settings()) as store:
            details = store.load_details(session_id)
        session, overview = details.session, {}
        if review := details.review:
            overview = review.model_dump(mode="json", include=_OVERVIEW_FIELDS)
            overview["listed"] = list(map(summarise_finding, review.listed))
        elif details.course and details.course.early_results:
            overview = {"so_far": summarise_early_results(details.course.early_results)}
        return overview | {"id": session.id, "status": session.status}

    def list_findings(self, session_id: str, withheld: bool) -> Json:
        with open_store(load_settings()) as store:
            review = store.review(store.find(session_id).id)
        if review is None:
            raise DiffproofError("That session has no review yet; see get_session.")
        found = review.withheld if withheld else (*review.findings, *review.listed)
        return {"findings": [finding.model_dump(mode="json") for finding in found]}

    def get_policy(self) -> Json:
        return dump_policy(*load_policy_in_force(self._base))

    def graph_query(self, kind: Question, symbol: str) -> Json:
        notes: list[str] = []
        settings = load_settings(self._base.flags)
        answers = query_graph(self._base.folder, kind, symbol, settings, notes.append)
        return {note: [] for note in notes} | answers

    def _start(self, target: Target, no_model: bool, wait_seconds: float) -> Json:
        """Start a review in a thread, and return its session when it ends or the wait is over."""
        request = replace(self._base, target=target, no_model=no_model)
        started, finished = Future[str](), Future[Review]()

        def listen(event: Event) -> None:
            if isinstance(event, SessionStarted):
                started.set_result(event.session_id)

        def work() -> None:
            try:
                with open_context(request.flags, listen) as app_context:
                    finished.set_result(start_review(app_context, request))
            except Exception as error:  # noqa: BLE001 - it is raised again in the waiting caller.
                finished.set_exception(error)

        # If the client goes away the process ends, and the session can be resumed.
        Thread(target=work, daemon=True).start()
        either: list[Future[Any]] = [started, finished]
        wait(either, return_when="FIRST_COMPLETED")
        wait([finished], min(max(wait_seconds, 0), MAX_WAIT_SECONDS))
        return self.get_session(finished.result().id if finished.done() else started.result())

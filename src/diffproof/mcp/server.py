"""The MCP tools that a coding agent can call. Their docstrings are what the agent reads.

The agent cannot choose a model, an endpoint or a tier, and cannot decide an approval. Only the
operator can.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ParamSpec, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

from diffproof.domain.errors import DiffproofError
from diffproof.domain.vocabulary import Question

if TYPE_CHECKING:
    from diffproof.mcp.handlers import ToolHandlers

Json = dict[str, Any]
P = ParamSpec("P")
R = TypeVar("R")


def build_server(folder: Path, workspace: Path | None, topology: str | None) -> MCPServer:
    server = MCPServer("diffproof", version=version("diffproof"), log_level="WARNING")
    tools = _McpTools(folder, workspace, topology)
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
        server.tool()(_convert_errors(tool))
    return server


def _convert_errors(tool: Callable[P, R]) -> Callable[P, R]:
    @wraps(tool)
    def call(*arguments: P.args, **options: P.kwargs) -> R:
        try:
            return tool(*arguments, **options)
        except DiffproofError as error:
            raise ToolError(str(error)) from None

    return call


@dataclass(frozen=True)
class _McpTools:
    folder: Path
    workspace: Path | None
    topology: str | None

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
        return self._load_handlers().start_review(revisions, staged, no_model, wait_seconds)

    def start_audit(
        self, paths: list[str] | None = None, no_model: bool = False, wait_seconds: float = 45
    ) -> Json:
        """Review whole files under these paths, with no diff. A whole repository is costly."""
        return self._load_handlers().start_audit(paths or [], no_model, wait_seconds)

    def list_sessions(self, limit: Annotated[int, Field(ge=1, le=1000)] = 20) -> Json:
        """The latest review sessions, newest first."""
        return self._load_handlers().list_sessions(limit)

    def get_session(self, session_id: str) -> Json:
        """A session's status and, once it is complete, its verdict and findings.

        `listed` has the further defects in brief. While it runs, `so_far` has those judged so far.
        """
        return self._load_handlers().get_session(session_id)

    def list_findings(self, session_id: str, withheld: bool = False) -> Json:
        """A session's findings, with their evidence and patches; or those withheld, with why."""
        return self._load_handlers().list_findings(session_id, withheld)

    def get_policy(self) -> Json:
        """The review policy and the rules that are in force, and where each came from."""
        return self._load_handlers().get_policy()

    def graph_query(self, kind: Question, symbol: str) -> Json:
        """A symbol's definition, references, callers, callees or tests, or a file's importers."""
        return self._load_handlers().graph_query(kind, symbol)

    def _load_handlers(self) -> "ToolHandlers":
        # Importing the reviewer is slow, and a client needs none of it to connect and list the
        # tools. Calls run in threads; with a single import, only one of them does the loading.
        from diffproof.mcp.handlers import ToolHandlers

        return ToolHandlers(self.folder, self.workspace, self.topology)

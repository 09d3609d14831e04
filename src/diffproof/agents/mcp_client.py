"""Calling the tools of the MCP servers that the operator has declared."""

import asyncio
import json
import os
import re
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diffproof.agents.tools import Refusal, ToolFailure
from diffproof.domain.errors import DiffproofError
from diffproof.domain.roles import McpServer, McpTool
from diffproof.domain.secrets import mask_with
from diffproof.domain.text import shorten

if TYPE_CHECKING:
    from mcp import Client
    from mcp.types import CallToolResult

START_SECONDS = 30
CALL_SECONDS = 60
ANY_ARGUMENTS = {"type": "object", "properties": {}, "additionalProperties": True}
_VARIABLE = re.compile(r"\$\{(\w+)\}")
MAX_PAGES = 20


@dataclass
class McpClients:
    servers: Mapping[str, McpServer]
    problems: dict[str, str] = field(default_factory=dict)
    """For each server that is needed but cannot be used, the reason."""
    _clients: dict[str, "Client"] = field(default_factory=dict)
    _schemas: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)
    _credentials: set[str] = field(default_factory=set)

    @asynccontextmanager
    async def connected(self, tools: Iterable[McpTool]) -> AsyncIterator[None]:
        """Start the servers of these tools, and no others, and stop them afterwards."""
        done, started = asyncio.Event(), {tool.server: asyncio.Event() for tool in tools}
        # Each lives in a task of its own, so that its failure cannot cancel the review.
        tasks = [asyncio.create_task(self._serve(name, up, done)) for name, up in started.items()]
        try:
            await asyncio.gather(*(each.wait() for each in started.values()))
            yield
        finally:
            done.set()
            await asyncio.gather(*tasks)

    def schema(self, tool: McpTool) -> dict[str, Any]:
        """Return the tool's input schema, without the arguments that the skill has fixed."""
        schema = self._schemas.get((tool.server, tool.tool), ANY_ARGUMENTS)
        declared = schema.get("properties") or {}
        properties = {k: v for k, v in declared.items() if k not in tool.arguments}
        required = [name for name in schema.get("required") or () if name not in tool.arguments]
        return schema | {"properties": properties, "required": required}

    async def call(self, tool: McpTool, arguments: dict[str, Any]) -> str:
        if tool.server not in self._clients:
            raise ToolFailure(f"the server '{tool.server}' is not available")
        try:
            async with asyncio.timeout(CALL_SECONDS):
                client = self._clients[tool.server]
                result = await client.call_tool(tool.tool, arguments | tool.arguments)
        except Exception as error:  # noqa: BLE001 - whatever a server does, the model is told.
            raise ToolFailure(f"the call failed ({self._describe_error(error)})") from None
        text = mask_with(_text_of(result), self._credentials)
        if result.is_error:
            raise Refusal(f"the tool reported an error ({shorten(text, 300)})")
        return text

    async def _serve(self, name: str, started: asyncio.Event, done: asyncio.Event) -> None:
        try:
            async with AsyncExitStack() as stack, asyncio.timeout(START_SECONDS) as time_limit:
                if name not in self.servers:
                    raise DiffproofError("only the operator's --workspace can declare it")
                client = await self._connect(self.servers[name], stack)
                await self._list_tools(name, client)
                time_limit.reschedule(None)
                self._clients[name] = client
                started.set()
                await done.wait()
        except Exception as error:  # noqa: BLE001 - the report says that it was not available.
            self.problems[name] = self._describe_error(error)
        finally:
            self._clients.pop(name, None)
            started.set()

    async def _connect(self, server: McpServer, stack: AsyncExitStack) -> "Client":
        try:
            import httpx2
            from mcp import Client, StdioServerParameters, stdio_client
            from mcp.client.streamable_http import streamable_http_client
        except ImportError:
            raise DiffproofError("install diffproof's `mcp` extra") from None
        if server.url:
            headers = {name: self._expand_variables(text) for name, text in server.headers.items()}
            client = httpx2.AsyncClient(headers=headers, timeout=CALL_SECONDS)
            http = await stack.enter_async_context(client)
            transport = streamable_http_client(self._expand_variables(server.url), http_client=http)
        else:
            # The SDK adds only HOME, LOGNAME, PATH, SHELL, TERM and USER to these.
            variables = {name: self._expand_variables(value) for name, value in server.env.items()}
            program, *arguments = map(self._expand_variables, server.command)
            launch = StdioServerParameters(
                command=program, args=arguments, env=variables, cwd=server.folder
            )
            transport = stdio_client(launch, stack.enter_context(Path(os.devnull).open("w")))  # noqa: SIM115
        return await stack.enter_async_context(Client(transport))

    async def _list_tools(self, name: str, client: "Client") -> None:
        cursor = None
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            self._schemas |= {(name, tool.name): tool.input_schema for tool in page.tools}
            if not (cursor := page.next_cursor):
                return

    def _expand_variables(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            if not (named := os.environ.get(found[1])):
                raise DiffproofError(f"{found[1]} is not set")
            self._credentials.add(named)
            return named

        return _VARIABLE.sub(value, text)

    def _describe_error(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        return shorten(mask_with(str(error) or type(error).__name__, self._credentials), 200)


def _text_of(result: "CallToolResult") -> str:
    parts = [getattr(part, "resource", part) for part in result.content]
    texts = [getattr(part, "text", None) for part in parts]
    if not any(texts) and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join("(not text, and so left out)" if text is None else text for text in texts)

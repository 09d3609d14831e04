"""An MCP server, made with the official SDK. With a port, it serves HTTP."""

import os
import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("tracker", log_level="ERROR")


@server.tool()
def ticket(number: int, project: str, context: Context) -> str:
    request = context.request_context.request
    token = request.headers["authorization"] if request else os.environ["TOKEN"]
    return f"{project}-{number} for {token} of {len(token)}; I see {' '.join(os.environ)}"


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()

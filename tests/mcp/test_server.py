import asyncio
import os
import subprocess
import sys

from mcp import Client, StdioServerParameters, stdio_client

from tests.support.samples import cart_claim


def test_the_server_starts_without_importing_the_reviewer():
    command = [sys.executable, "-X", "importtime", "-m", "diffproof", "mcp"]
    imports = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    assert "diffproof.mcp.server" in imports
    assert not any(name in imports for name in ("diffproof.app", "langgraph", "sqlalchemy"))


def test_a_coding_agent_reviews_and_reads(cart, model):
    model.says(correctness=[cart_claim()])
    launch = StdioServerParameters(
        command=sys.executable, args=["-m", "diffproof", "mcp"], env=dict(os.environ)
    )

    async def session():
        async with Client(stdio_client(launch, sys.__stderr__)) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return result.content[0].text if result.is_error else result.structured_content

            review = await call("start_review")
            assert (review["status"], review["verdict"]) == ("completed", "request-changes")
            [finding] = (await call("list_findings", session_id=review["id"]))["findings"]
            assert finding["path"] == "cart.py"
            assert (await call("list_sessions"))["sessions"][0]["id"] == review["id"]
            assert (await call("start_audit", no_model=True))["verdict"] == "approve"
            assert "max_comments" in str(await call("get_policy"))
            assert "cart.py" in str(await call("graph_query", kind="definition", symbol="total"))
            assert "nowhere" in await call("start_review", revisions="nowhere..HEAD")
            assert not any("approv" in tool.name for tool in (await client.list_tools()).tools)

    asyncio.run(session())

"""The CPU time that one event of a streamed answer costs, in each wire format."""

import asyncio
import gc
import os
import statistics
import tempfile
import time
from pathlib import Path

from pydantic_ai.messages import ModelRequest
from pydantic_ai.models import ModelRequestParameters

from diffproof.domain.settings import Settings
from diffproof.llm.budget import Budget
from diffproof.llm.connect import make_model
from diffproof.llm.endpoint import Endpoint
from diffproof.llm.metered import MeteredModel
from tests.support.server import ModelServer, Reply

EVENTS = 3000
ROUNDS = 5
MODELS = ("anthropic:claude-sonnet-5-6", "openai:gpt-6.2-sol", "openai-chat:gpt-4.1")


async def measure(name: str) -> None:
    settings = Settings(home=Path(tempfile.gettempdir()), model=name)
    endpoint = Endpoint(name, None, make_model(name, settings), [])
    bare = make_model(name, settings)
    metered = MeteredModel(endpoint, Budget(settings), 1, settings)
    request = [ModelRequest.user_text_prompt("Go on.")], None, ModelRequestParameters()

    async def read_with_the_library() -> None:
        async with bare.request_stream(*request) as stream:
            async for _ in stream:
                pass

    readers = {"diffproof": lambda: metered.request(*request), "library": read_with_the_library}
    samples: dict[str, list[float]] = {reader: [] for reader in readers}
    for _ in range(ROUNDS):
        for reader, read in readers.items():
            started = time.thread_time()  # The server runs in other threads.
            await read()
            samples[reader].append((time.thread_time() - started) / EVENTS * 1000)
    print(name, *(f"{who} {statistics.median(ms):.3f} ms" for who, ms in samples.items()), sep=", ")


def main() -> None:
    gc.set_threshold(100_000)  # As the command does.
    with ModelServer() as server:
        server.script = lambda _: Reply("word" * EVENTS, as_text=True, chunk_size=4)
        for provider, url in (("ANTHROPIC", server.origin), ("OPENAI", server.url)):
            os.environ |= {f"{provider}_API_KEY": "dummy", f"{provider}_BASE_URL": url}
        for name in MODELS:
            asyncio.run(measure(name))


if __name__ == "__main__":
    main()

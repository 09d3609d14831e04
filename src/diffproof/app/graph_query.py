"""Querying the code graph of the working tree, for the CLI and the MCP server."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diffproof.app.codegraph import open_tree
from diffproof.app.links import freeze_links, open_links
from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.codegraph.query import ask, describe_absent_files
from diffproof.domain.settings import Settings
from diffproof.domain.vocabulary import Question
from diffproof.store.scratch import scratch_folder


def query_graph(
    folder: Path, kind: Question, symbol: str, settings: Settings, warn: Callable[[str], None]
) -> dict[str, list[dict[str, Any]]]:
    """Return the hits, each with its line of code, grouped under headings."""
    with open_tree(folder) as (tree, cache), scratch_folder() as scratch:
        links = freeze_links(settings.linked, tree.objects.git.folder)
        graph = Graph(Index(tree, cache), open_links(links, scratch, cache))
        for note in describe_absent_files(graph):
            warn(note)
        return {
            heading: [asdict(h) | {"location": h.location, "code": graph.code_at(h)} for h in hits]
            for heading, hits in ask(graph, kind, symbol).items()
        }

"""Opening the code graph of a working tree, outside any review.

This module imports little, so that `diffproof graph` starts fast.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffproof.app.home import get_home_path
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.git.working_tree import read_working_tree
from diffproof.store.graph_cache import GraphCache
from diffproof.store.home import Home
from diffproof.store.scratch import scratch_folder


def open_graph_cache(home: Home) -> GraphCache:
    return GraphCache(home.private_file("graph.db"))


@contextmanager
def open_tree(folder: Path) -> Iterator[tuple[Tree, GraphCache]]:
    repository = Repository.find(folder)
    with scratch_folder() as scratch:
        objects = Objects(repository, scratch)
        if repository.is_bare:
            oid = objects.tree_of(repository.find_commit("HEAD"))
        else:
            oid = read_working_tree(repository, objects).tree
        yield Tree(objects, oid), open_graph_cache(Home.open(get_home_path()))

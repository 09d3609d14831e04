"""The code graph of a working tree, outside any review. It imports little, so as to start fast."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from diffproof.app.home import home_path
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.git.working_tree import read_working_tree
from diffproof.store.graph_cache import GraphCache
from diffproof.store.home import Home
from diffproof.store.scratch import scratch_folder


def graph_cache(home: Home) -> GraphCache:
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
        yield Tree(objects, oid), graph_cache(Home.open(home_path()))

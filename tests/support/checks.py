"""Runs one static check on a repository's working tree, without the rest of a review."""

import tempfile
from pathlib import Path

from diffproof.checks.base import Subject
from diffproof.codegraph.graph import Graph
from diffproof.codegraph.index import Index
from diffproof.domain.finding import Finding
from diffproof.domain.policy import Policy
from diffproof.domain.review import Gap
from diffproof.git.change import read_change
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot
from diffproof.git.tree import Tree
from diffproof.review.prepare.triage import triage


def run_check(check, repo):
    """Return the check's findings. It must leave no gap."""
    repository, policy = Repository.find(repo.path), Policy()
    with tempfile.TemporaryDirectory() as folder:
        objects = Objects(repository, Path(folder))
        snapshot = take_snapshot(repository, objects, Target())
        files = triage(read_change(objects, snapshot, policy.skips), policy)
        head, base = (Index(Tree(objects, tree)) for tree in (snapshot.head, snapshot.base))
        results = list(check(Subject(files.readable, files.scannable, Graph(head), base)))
    assert [each for each in results if isinstance(each, Gap)] == []
    return [each for each in results if isinstance(each, Finding)]

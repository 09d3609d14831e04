"""Running a command in the sandbox as a review would, without the review."""

import tempfile
from pathlib import Path

from diffproof.app.settings import load_settings
from diffproof.domain.policy import Policy
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot
from diffproof.sandbox.engines import find_executor
from diffproof.sandbox.sandbox import Sandbox
from diffproof.store.home import Home
from diffproof.testing.runners import list_programs


class Sandboxed:
    def __init__(self, repo, checks=None, **settings):
        self.scratch = Path(tempfile.mkdtemp(dir=repo.path.parent))
        repository, settings = Repository.find(repo.path), load_settings(settings)
        Home.open(settings.home)
        objects = Objects(repository, Path(tempfile.mkdtemp(dir=repo.path.parent)))
        self.snapshot = take_snapshot(repository, objects, Target())
        executor = find_executor(settings, self.scratch)
        self.sandbox = Sandbox(
            executor, objects, self.snapshot, Policy(checks=checks or {}), list_programs()
        )

    def __call__(self, line, seconds=30, side="head"):
        tree = getattr(self.snapshot, side)
        return self.sandbox.run(tree, line, seconds, files={}, variables={}, inputs={})

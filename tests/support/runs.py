"""Detecting a repository's checks and running them in the sandbox, without a whole review."""

import asyncio
from dataclasses import replace
from types import SimpleNamespace

from diffproof.domain.policy import Policy
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.testing.compare import narrow_to_tests
from diffproof.testing.detect import detect_checks
from diffproof.testing.executor import TestExecutor
from diffproof.testing.proof_runners import ProofRunners
from tests.support.sandboxed import Sandboxed

_NO_JOURNAL = SimpleNamespace(recall=lambda key: None, record=lambda key, value: None)


class Runs:
    """The checks of a commit of `files`. `command` is the policy's check, if there is one."""

    def __init__(self, repo, files, command=None):
        self._repo = repo.commit(files)
        self._named = {"test": command} if command else {}
        objects = Objects(Repository.find(repo.path), repo.path.parent / "objects")
        self._tree = Tree(objects, repo.git("rev-parse", "HEAD^{tree}"))
        policy = Policy(checks=self._named)
        self.checks = detect_checks(policy, self._tree, {})
        self.proof_runners = ProofRunners(self._tree, policy)

    def run(self, test_command=None):
        executor = TestExecutor(Sandboxed(self._repo, self._named).sandbox, _NO_JOURNAL)
        return asyncio.run(
            executor.run(self._tree.oid, test_command or self.checks[0].test_command)
        )

    def narrow(self, runner, *tests):
        return narrow_to_tests(self.checks[0].test_command, runner, tests)

    def build_proof(self, path, code=""):
        check = self.proof_runners.get_for_test(path).build_check(path, code)
        return replace(check.test_command, files={path: code})

"""Steps that the tests of several test runners share."""

import asyncio
import shutil
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from diffproof.domain.policy import Policy
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot
from diffproof.git.tree import Tree
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing import executor
from diffproof.testing.detect import detect_checks
from diffproof.testing.proof_runners import ProofRunners
from diffproof.testing.readers import read
from tests.support.samples import new_test, patch
from tests.support.sandboxed import Sandboxed
from tests.support.server import claim


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def read_tree(repo):
    repository = Repository.find(repo.path)
    objects = Objects(repository, Path(tempfile.mkdtemp(dir=repo.path.parent)))
    return Tree(objects, take_snapshot(repository, objects, Target()).head)


def find_checks(repo, **policy):
    return detect_checks(Policy(checks=policy), read_tree(repo), {})


def find_proof_check(repo, path, code="", **policy):
    runners = ProofRunners(read_tree(repo), Policy(checks=policy))
    return runners.get_for_test(path).build_check(path, code)


def run_once(repo, test_command):
    """Run one command on the working tree, as a review would."""
    sandboxed = Sandboxed(repo)
    journal = SimpleNamespace(recall=lambda key: None, record=lambda key, value: None)
    test_executor = executor.TestExecutor(sandboxed.sandbox, journal)
    return asyncio.run(test_executor.run(sandboxed.snapshot.head, test_command))


def read_run(output="", exit_code=1, reports=None):
    reports = {path: text.encode() for path, text in (reports or {}).items()}
    return read(SandboxResult(exit_code, output, reports, 0), "/r")


def list_kinds(result):
    return {name: failure.kind for name, failure in result.failures.items()}


def get_broken_tests(result):
    """Return the one finding of the project's tests, and the tests that it names."""
    [finding] = [each for each in result["findings"] if "tests" in each["sources"]]
    return finding, finding["evidence"][0]["proof"]["tests"]


def prove_and_fix(model, review, path, flawed_line, fixed_line, test_path, test_code):
    """Have a scripted model claim a fault, prove it and fix it. Return the proof."""
    model.says(correctness=[claim(path, flawed_line)])
    model.says_in_turn(
        prover=[new_test(test_code, test_path)], fixer=[patch(flawed_line, fixed_line, path)]
    )
    [finding] = [each for each in review()["findings"] if "correctness" in each["sources"]]
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert proof["passes_on"] == "base"
    return proof

"""Choosing the checks to run: the policy's, or those of each project that the change affects."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_illustration, is_prose
from diffproof.domain.policy import PREPARING_STEPS, Policy, RunnerSettings
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.check import Check
from diffproof.testing.project import Project, Projects
from diffproof.testing.runners import RUNNERS
from diffproof.testing.steps import StepKind, count_test_steps, list_test_steps

MAX_PROJECTS = 8
_PROJECT_NAME = re.compile(r"""(?m)\bname["']? *[=:] *["']?([\w@./-]+)|^module +(\S+)""")


def detect_checks(policy: Policy, tree: Tree, changed: Mapping[str, FileChange]) -> list[Check]:
    """With no changed files, the checks of every project are returned."""
    named = [prepare_check(check, tree) for check in list_policy_checks(policy)]
    found = named or list(_detect_in_projects(tree, changed))
    return [Check("build", "true")] if policy.build and not found else found


def list_policy_checks(policy: Policy) -> list[Check]:
    return [
        Check(name, command, report_files=policy.runners.get(name, RunnerSettings()).report)
        for name, command in policy.checks.items()
        if name not in PREPARING_STEPS
    ]


def prepare_check(check: Check, tree: Tree) -> Check:
    """Look into a command that we did not write, and make the runner in it report its tests."""
    for runner in () if check.report_files else RUNNERS.values():
        project = Project.around(tree, check.test_command.folder, runner.ecosystem)
        if reporting := runner.add_reporting(check, project):
            check = reporting
            break
    return replace(check, test_steps=count_test_steps(check.run_as or check.command, tree))


def _detect_in_projects(tree: Tree, changed: Mapping[str, FileChange]) -> Iterator[Check]:
    by_ecosystem = {name: Projects(tree.entries, each.ecosystem) for name, each in RUNNERS.items()}
    # A Makefile is also kept beside files that other projects use, so its folder owns nothing.
    owning = (by_ecosystem[name] for name, each in RUNNERS.items() if not each.is_a_last_resort)
    owners = [folder for each in owning for folder in each.manifests if folder]
    unowned = (p for p in changed if not any(is_within(p, folder) for folder in owners))
    is_shared = not changed or not all(map(is_prose, unowned))
    found = []
    tested: list[tuple[str, str]] = []
    for ecosystem in sorted(RUNNERS, key=lambda name: RUNNERS[name].is_a_last_resort):
        runner, projects = RUNNERS[ecosystem], by_ecosystem[ecosystem]
        for distance, folder in _find_affected_projects(tree, projects, changed, is_shared):
            checks = runner.detect_checks(Project(tree, projects, folder, changed))
            placed = [replace(each, ecosystem=ecosystem).within(folder) for each in checks]
            if runner.is_a_last_resort:  # Its command may start one of the other runners.
                placed = [prepare_check(c, tree) for c in placed if _adds_tests(c, tested, tree)]
            if placed:
                found.append((distance, placed))
            if any(check.runs_tests for check in placed):
                tested.append((ecosystem, folder))
    found.sort(key=lambda each: each[0])
    for number, (_, placed) in enumerate(found):
        skipped = f"only {MAX_PROJECTS} projects are checked" if number >= MAX_PROJECTS else ""
        yield from (replace(check, skipped=skipped) for check in placed)


def _adds_tests(check: Check, tested: list[tuple[str, str]], tree: Tree) -> bool:
    """Whether a make target is needed, given the ecosystems and folders that have tests."""
    own = check.test_command.folder
    # A Makefile inside a project is often a vendored one. One beside CMake builds the same tests.
    if any(is_within(own, f) and (f != own or name == "cmake") for name, f in tested):
        return False
    if not any(is_within(folder, own) for _, folder in tested):
        return True
    return any(step is not StepKind.RUNNER for step in list_test_steps(check.command, tree))


def _find_affected_projects(
    tree: Tree, projects: Projects, changed: Collection[str], is_shared: bool
) -> list[tuple[int, str]]:
    """Return the distance and folder of each project that the change may affect.

    A project that the change touches is at distance 0, and one that may depend on it is further.
    """
    manifests, folders = projects.manifests, projects.folders
    versions = tree.read_many(path for folder in folders for path in manifests.get(folder, ()))
    texts = {
        folder: "\n".join(versions[p].text for p in manifests.get(folder, ()) if p in versions)
        for folder in folders
    }
    reached = {f: 0 for f in folders if not f or any(is_within(path, f) for path in changed)}
    real = [f for f in folders if f and not is_illustration(manifests[f][0])]
    words = {f: set(re.findall(r"[\w@.-]+", _normalise(texts[f]))) for f in real}
    pending = [folder for folder in reached if folder]
    for folder in pending:
        own = _PROJECT_NAME.search(texts[folder])
        declared_name = own[own.lastindex or 0] if own else folder
        names = {_normalise(posixpath.basename(name)) for name in (folder, declared_name)}
        for other in real:
            if other not in reached and names & words[other]:
                reached[other] = reached[folder] + 1
                pending.append(other)
    if is_shared:  # A changed file belongs to no project, so any project may use it.
        reached = dict.fromkeys(real, len(folders)) | reached
    return [(distance, folder) for folder, distance in sorted(reached.items())]


def _normalise(name: str) -> str:
    return name.lower().replace("_", "-")

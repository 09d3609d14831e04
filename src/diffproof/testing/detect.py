"""Choosing the checks to run: the policy's, or those of each project that the change affects."""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_illustration, is_prose
from diffproof.domain.policy import PREPARING_STEPS, Policy
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.check import Check
from diffproof.testing.project import Project, Projects
from diffproof.testing.runners import RUNNERS, get_proving_runner

MAX_PROJECTS = 8
_PROJECT_NAME = re.compile(r"""(?m)\bname["']? *[=:] *["']?([\w@./-]+)|^module +(\S+)""")


def detect_checks(policy: Policy, tree: Tree, changed: Mapping[str, FileChange]) -> list[Check]:
    named = [Check(n, line) for n, line in policy.checks.items() if n not in PREPARING_STEPS]
    found = named or list(_detect_in_projects(tree, changed))
    return [Check("build", "true")] if policy.build and not found else found


def build_single_test_check(tree: Tree, path: str, code: str) -> Check:
    """Return the check that runs only the tests in this new file."""
    runner = get_proving_runner(path)
    return runner.build_single_test_check(Project.around(tree, path, runner.ecosystem), path, code)


def _detect_in_projects(tree: Tree, changed: Mapping[str, FileChange]) -> Iterator[Check]:
    by_ecosystem = {name: Projects(tree.entries, each.ecosystem) for name, each in RUNNERS.items()}
    owners = [folder for each in by_ecosystem.values() for folder in each.manifests if folder]
    is_shared = any(not is_prose(p) and not any(is_within(p, f) for f in owners) for p in changed)
    found = []
    for ecosystem, projects in by_ecosystem.items():
        for distance, folder in _find_affected_projects(tree, projects, changed, is_shared):
            checks = RUNNERS[ecosystem].detect_checks(Project(tree, projects, folder, changed))
            if placed := [replace(each, ecosystem=ecosystem).within(folder) for each in checks]:
                found.append((distance, placed))
    found.sort(key=lambda each: each[0])
    for number, (_, placed) in enumerate(found):
        skipped = f"only {MAX_PROJECTS} projects are checked" if number >= MAX_PROJECTS else ""
        yield from (replace(check, skipped=skipped) for check in placed)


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

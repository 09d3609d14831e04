"""The repository's own checks: the policy's, or those of each project that a change can reach."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from shlex import quote

from diffproof.domain.change import FileChange, Status
from diffproof.domain.paths import is_illustration, is_prose
from diffproof.domain.policy import PREPARING_STEPS, Policy
from diffproof.git.tree import Tree
from diffproof.sandbox.projects import Projects, detect_ecosystem, is_within
from diffproof.testing.check import Check
from diffproof.testing.project import Project
from diffproof.testing.runners import node, python

MAX_PROJECTS = 8
MAX_PACKAGES_FIRST = 20
_OWN_NAME = re.compile(r"""(?m)\bname["']? *[=:] *["']?([\w@./-]+)|^module +(\S+)""")


def detect_checks(policy: Policy, tree: Tree, changed: Mapping[str, FileChange]) -> list[Check]:
    named = [Check(n, line) for n, line in policy.checks.items() if n not in PREPARING_STEPS]
    found = named or list(_detected(tree, changed))
    return [Check("build", "true")] if policy.build and not found else found


def build_single_test_check(tree: Tree, path: str, code: str = "") -> Check:
    """The check that runs the test in this new file, and no other."""
    ecosystem = detect_ecosystem(path) or "node"
    project = Project.around(tree, path, ecosystem)
    if ecosystem == "go":
        tests = "|".join(re.findall(r"(?m)^func (Test\w*)\(", code))
        package = quote("./" + posixpath.dirname(project.inside(path)))
        line = f"go test -run {quote(f'^({tests})$')} {package}"
        return Check("go test", line).within(project.folder)
    if ecosystem == "python":
        return python.build_single_test_check(project, path)
    return node.build_single_test_check(project, path)


def _detected(tree: Tree, changed: Mapping[str, FileChange]) -> Iterator[Check]:
    projects, found = Projects(tree.entries), []
    for ecosystem, detect in _DETECTORS.items():
        for distance, folder in _reached(tree, projects, ecosystem, changed):
            checks = detect(Project(tree, projects, ecosystem, folder, changed))
            if placed := [replace(each, ecosystem=ecosystem).within(folder) for each in checks]:
                found.append((distance, placed))
    found.sort(key=lambda each: each[0])
    for number, (_, placed) in enumerate(found):
        skipped = f"only {MAX_PROJECTS} projects are checked" if number >= MAX_PROJECTS else ""
        yield from (replace(check, skipped=skipped) for check in placed)


def _reached(
    tree: Tree, projects: Projects, ecosystem: str, changed: Collection[str]
) -> list[tuple[int, str]]:
    """The projects that the change touches, at distance 0, and those that may depend on it."""
    manifests, folders = projects.manifests[ecosystem], projects.folders(ecosystem)
    versions = tree.read_many(path for folder in folders for path in manifests.get(folder, ()))
    texts = {
        folder: "\n".join(versions[p].text for p in manifests.get(folder, ()) if p in versions)
        for folder in folders
    }
    reached = {f: 0 for f in folders if not f or any(is_within(path, f) for path in changed)}
    real = [f for f in folders if f and not is_illustration(manifests[f][0])]
    words = {f: set(re.findall(r"[\w@.-]+", _folded(texts[f]))) for f in real}
    pending = [folder for folder in reached if folder]
    for folder in pending:
        own = _OWN_NAME.search(texts[folder])
        names = {
            _folded(posixpath.basename(n))
            for n in (folder, own[own.lastindex or 0] if own else folder)
        }
        for other in real:
            if other not in reached and names & words[other]:
                reached[other] = reached[folder] + 1
                pending.append(other)
    # Any project may use a file that belongs to none.
    owners = [folder for each in projects.manifests.values() for folder in each if folder]
    if any(not is_prose(p) and not any(is_within(p, f) for f in owners) for p in changed):
        reached = dict.fromkeys(real, len(folders)) | reached
    return [(distance, folder) for folder, distance in sorted(reached.items())]


def _folded(name: str) -> str:
    return name.lower().replace("_", "-")


def _go(project: Project) -> Iterator[Check]:
    if project.has("go.mod") and any(path.endswith("_test.go") for path in project.files):
        # Go runs packages in the order in which they are named.
        own = {project.inside(path) for path in project.changed if path.endswith(".go")}
        folders = {posixpath.dirname(path) for path in own.intersection(project.files)}
        # The base runs this command too, and Go runs nothing if a package in it is missing.
        new = {project.inside(p) for p, f in project.changed.items() if f.status != Status.MODIFIED}
        folders &= {posixpath.dirname(p) for p in set(project.files) - new if p.endswith(".go")}
        first = sorted(filter(_is_built, folders))[:MAX_PACKAGES_FIRST]
        packages = [quote(f"./{folder}") for folder in first]
        yield Check("go test", f"go test {' '.join([*packages, './...'])}")


def _is_built(folder: str) -> bool:
    return not re.search(r"(?:^|/)(?:[._]|(?:testdata|vendor)(?:/|$))", folder)


def _cargo(project: Project) -> Iterator[Check]:
    def is_a_workspace(each: Project) -> bool:
        return bool(re.search(r"(?m)^\[workspace[].]", each.text("Cargo.toml")))

    if project.has("Cargo.toml") and is_a_workspace(project):
        yield Check("cargo test", "cargo test --workspace --no-fail-fast")
    elif project.has("Cargo.toml") and not any(map(is_a_workspace, project.outer)):
        yield Check("cargo test", "cargo test --no-fail-fast")


_DETECTORS: dict[str, Callable[[Project], Iterator[Check]]] = {
    "python": python.detect_checks,
    "node": node.detect_checks,
    "go": _go,
    "rust": _cargo,
}

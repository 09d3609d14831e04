"""Whether a failure comes from something that the user has and the sandbox does not."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.dependencies import is_manifest, read_mentions
from diffproof.domain.change import Change
from diffproof.domain.paths import is_ci, is_credential, is_fixture, is_prose
from diffproof.domain.review import Obstacle
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import is_within
from diffproof.sandbox.sandbox import Sandbox
from diffproof.testing.error_patterns import (
    NO_FILE,
    NO_GIT_HISTORY,
    NO_MODULE,
    NO_NAME,
    NO_NETWORK,
    NO_PACKAGE,
    NO_TYPES,
    OFFLINE_DOWNLOAD,
    find_missing_program,
    find_missing_variable,
)
from diffproof.testing.executor import TestExecutor
from diffproof.testing.installed import list_packages
from diffproof.testing.remedies import Remedy
from diffproof.testing.requirements import normalise_name
from diffproof.testing.results import RunResult
from diffproof.testing.runners import detect_ecosystem, get_runner_ecosystem

# Packages whose names do not resemble the module that they install.
_PACKAGE_OF_MODULE = {
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "pil": "pillow",
    "sklearn": "scikitlearn",
    "skimage": "scikitimage",
    "mysqldb": "mysqlclient",
    "restframework": "djangorestframework",
}
# Each key is a message of pytest's, and its value matches the plugins whose absence can cause it.
_PLUGIN_SYMPTOMS = {
    "Failed: async def functions are not natively supported": re.compile(
        r"pytest-(?:asyncio|trio|aiohttp|twisted|tornasync)|anyio"
    ),
    "FixtureLookupError": re.compile(r"pytest-(?!(?:cov|xdist|timeout|randomly)$).+"),
}
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*).*|^\s*\* .*")
_SUFFIXES = ("", *".py .js .mjs .cjs .ts .tsx .d.ts .json .node".split())
MAX_MANIFESTS = 200


def find_missing_imports(text: str) -> set[str]:
    """Return the Python modules and Node packages that the output says could not be imported."""
    return {*NO_MODULE.findall(text), *NO_PACKAGE.findall(text)}


def provides(package: str, module: str) -> bool:
    """Whether a package is likely to hold a module, as PyYAML holds `yaml`."""
    if module.startswith((".", "/")):
        return False
    top = "/".join(module.split("/")[:2]) if module.startswith("@") else re.split("[./]", module)[0]
    package, top = (re.sub(r"[-_.]|^@types/", "", name.lower()) for name in (package, top))
    top = _PACKAGE_OF_MODULE.get(top, top)
    return top == package or (len(top) > 2 and top in package)


@dataclass(frozen=True)
class EnvironmentFailures:
    sandbox: Sandbox
    change: Change
    tree: Tree

    def find_causes(
        self, names: Collection[str], after: RunResult, before: RunResult | None, folder: str
    ) -> dict[str, Obstacle]:
        """Return the failures that something missing from the sandbox explains, each with why."""
        own = {
            name: self._find_causes_in(each.message, folder)
            for name, each in after.failures.items()
        }
        shared = self._find_causes_in(after.output, folder)
        # When a package's types are missing, a compiler reports errors that do not name the
        # package, in new code too.
        if after.runner != "diagnostics" or self._has_packages(folder):
            on_the_base = self._find_causes_in(before.output if before else "", folder)
            shared -= on_the_base.union(*own.values())
        shared |= self._find_newly_read_files(after)
        found = {name: own.get(name) or shared for name in names}
        return {name: _pick_first(causes) for name, causes in found.items() if causes}

    def find_causes_without_a_baseline(
        self, names: Collection[str], after: RunResult, before: RunResult | None, folder: str
    ) -> dict[str, Obstacle]:
        """Like `find_causes`, for tests that were never seen to pass in the sandbox.

        Such a test may also need a network, a program or an environment variable.
        """
        found = self.find_causes(names, after, before, folder)
        old = before.failures.items() if before else ()
        old_errors = {each.message: name for name, each in old if each.kind != "assertion"}
        for name in (name for name in names if name not in found):
            failure = after.failures.get(name)
            # Go and Cargo give no message for each test.
            text = failure.message if failure and failure.message else after.output
            services = set(_find_missing_services(text, after.output))
            if causes := self._find_causes_in(text, folder) | services:
                found[name] = _pick_first(causes)
            elif text in old_errors and old_errors[text] != name:
                cause = f"tests on the base stop with the same error: {text}"
                found[name] = Obstacle(cause=cause, remedy=Remedy.SKIP)
        return found

    async def find_missing_plugins(
        self, test_executor: TestExecutor, names: Collection[str], result: RunResult, folder: str
    ) -> dict[str, Obstacle]:
        """Return the failures that a declared but missing pytest plugin may explain.

        No import fails in that case, so pytest's message does not name the package.
        """
        found: dict[str, Obstacle] = {}
        for message, plugins in _PLUGIN_SYMPTOMS.items():
            failed = [
                name
                for name, failure in result.failures.items()
                if name in names and failure.message.startswith(message)
            ]
            if not failed:
                continue
            declared = (normalise_name("python", name) for name in self._declared)
            wanted = set(filter(plugins.fullmatch, declared))
            installed = await list_packages(test_executor, "python", folder) if wanted else None
            if installed and (missing := wanted.difference(installed.by_name)):
                obstacle = _describe_not_installed(f"the dependency {min(missing)} is")
                found |= dict.fromkeys(failed, obstacle)
        return found

    def _find_causes_in(self, text: str, folder: str) -> set[Obstacle]:
        modules, packages = set(NO_MODULE.findall(text)), set(NO_PACKAGE.findall(text))
        sought = {"".join(groups) for groups in NO_FILE.findall(text)}
        sought |= packages
        sought |= {name.replace(".", "/") for name in (*modules, *NO_NAME.findall(text))}
        causes = {self._describe_left_out(p) for each in sought for p in self._find_left_out(each)}
        lacking = {name for name in modules if self._is_a_dependency(name)}
        for name in packages:
            if not self._has_packages(folder):
                name = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
                lacking |= {name, f"@types/{name}"} & self._declared
            elif self._is_a_dependency(name):
                lacking.add(name)
        causes |= {_describe_not_installed(f"the dependency {name} is") for name in lacking}
        if NO_TYPES.search(text) and self._declared and not self._has_packages(folder):
            causes.add(_describe_not_installed("the project's packages are"))
        if OFFLINE_DOWNLOAD.search(text):
            causes.add(_describe_not_installed("a package that the build needs is"))
        if NO_GIT_HISTORY.search(text):
            cause = "the sandbox leaves out git's history, tags and remotes"
            causes.add(Obstacle(cause=cause, remedy=Remedy.SKIP))
        return causes

    def _find_left_out(self, sought: str) -> Iterator[str]:
        """Yield the left-out paths that match `sought`, which may be partial or lack a suffix."""
        root = self.sandbox.root
        parts = [p for p in sought.removeprefix(root).split("/") if p not in ("", ".", "..")]
        for path in self._missing_paths if parts else ():
            left_out = f"/{path.rstrip('/')}"
            for end in range(1, len(parts) + 1):
                start, rest = "/" + "/".join(parts[:end]), parts[end:]
                if not rest and left_out.endswith(tuple(start + each for each in _SUFFIXES)):
                    yield path
                elif rest and left_out.endswith(start):
                    files = (posixpath.join(root, path, *rest) + each for each in _SUFFIXES)
                    if path in self.tree.entries or any(map(os.path.lexists, files)):
                        yield path

    @cached_property
    def _missing_paths(self) -> list[str]:
        """The paths that the checkout has and the sandbox lacks.

        This excludes files that the change removed, and stale copies of folders that the build
        makes.
        """
        sandbox = self.sandbox
        base = sandbox.objects.listing(sandbox.snapshot.base)
        ignored = [path for path in sandbox.ignored if path not in base]
        if sandbox.policy.build:
            ignored = [path for path in ignored if not path.endswith("/")]
        return [*sandbox.list_withheld(self.tree.oid), *ignored]

    def _find_newly_read_files(self, result: RunResult) -> set[Obstacle]:
        """Find the withheld files that the added code names.

        Code that loads settings often reports nothing when its file is missing.
        """
        added = "\n".join(_list_added_code(self.change, result))
        return {
            self._describe_left_out(path)
            for path in self.sandbox.list_withheld(self.tree.oid)
            if self.tree.entries[path].is_file
            and re.search(rf"""["'`/]{re.escape(posixpath.basename(path))}["'`]""", added)
        }

    def _describe_left_out(self, path: str) -> Obstacle:
        is_withheld = path in self.tree.entries or is_credential(path)
        remedy = Remedy.REPLACE if is_withheld else Remedy.GENERATE
        return Obstacle(cause=f"the sandbox leaves out {path}", remedy=remedy)

    def _has_packages(self, folder: str) -> bool:
        return self.sandbox.installs_per_tree or any(
            name == "node_modules" and is_within(folder, place)
            for place, name in map(posixpath.split, self.sandbox.shared.folders)
        )

    def _is_a_dependency(self, name: str) -> bool:
        """Whether the name is a declared package, and not own code that the change removed."""
        if not any(provides(package, name) for package in self._declared):
            return False
        base = self.sandbox.objects.listing(self.sandbox.snapshot.base)
        own = name.rpartition("/")[2].partition(".")[0]
        return not any(own in path.removesuffix(".py").split("/") for path in base)

    @cached_property
    def _declared(self) -> set[str]:
        """The packages that the repository's manifests name."""
        paths = [path for path in self.tree.entries if is_manifest(path) and not is_fixture(path)]
        declared = set[str]()
        for path, version in self.tree.read_many(paths[:MAX_MANIFESTS]).items():
            with suppress(ValueError, RecursionError):
                declared.update(name.lower() for name, _ in read_mentions(path, version.text))
        return declared


def _pick_first(obstacles: set[Obstacle]) -> Obstacle:
    return min(obstacles, key=lambda obstacle: obstacle.cause)


def _describe_not_installed(subject: str) -> Obstacle:
    return Obstacle(cause=f"{subject} not installed", remedy=Remedy.INSTALL)


def _find_missing_services(message: str, output: str) -> Iterator[Obstacle]:
    if NO_NETWORK.search(message):
        yield Obstacle(cause="the sandbox has no network and runs no service", remedy=Remedy.SKIP)
    is_from_subprocess = message.startswith("FileNotFoundError") and "subprocess.py" in output
    if is_from_subprocess or find_missing_program(message):
        yield Obstacle(cause="the sandbox lacks a program that a test runs", remedy=Remedy.SKIP)
    if variable := find_missing_variable(message, output):
        yield Obstacle(cause=f"the sandbox does not set {variable}", remedy=Remedy.SKIP)


def _list_added_code(change: Change, result: RunResult) -> Iterator[str]:
    """Yield the added lines that may have affected this run, without their comments."""
    ours = get_runner_ecosystem(result.runner)
    for file in change.files:
        is_foreign = ours and detect_ecosystem(file.path) not in (None, ours)
        if is_foreign or is_prose(file.path) or is_ci(file.path):
            continue
        for number in sorted(file.added_lines - result.find_unexecuted(file.path)):
            yield _COMMENT.sub("", file.new.excerpt(number, number))

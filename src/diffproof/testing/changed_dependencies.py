"""Whether a failure may come from a dependency that the change needs and the sandbox lacks.

Unless the policy's setup installs them for each side, the base and the change share the packages
in the user's checkout. An edit to a manifest or a lock file explains a failure only if those
packages do not satisfy it, and the tests can reach the package in question.
"""

import asyncio
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from diffproof.domain.change import Change, FileChange
from diffproof.domain.paths import is_dependency_file, is_fixture
from diffproof.domain.review import Obstacle
from diffproof.domain.text import shorten
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import is_within
from diffproof.sandbox.setup import find_setup_scripts
from diffproof.testing.check import TestCommand
from diffproof.testing.environment_failures import find_missing_imports, provides
from diffproof.testing.error_patterns import OFFLINE_DOWNLOAD
from diffproof.testing.executor import TestExecutor
from diffproof.testing.installed import InstalledPackages, list_packages
from diffproof.testing.project import Project, Projects
from diffproof.testing.remedies import Remedy
from diffproof.testing.requirements import (
    Requirement,
    UnreadableRequirements,
    find_changed_requirements,
)
from diffproof.testing.results import RunResult
from diffproof.testing.runners import RUNNERS, detect_ecosystem
from diffproof.testing.runners.node.scripts import follow_command

MAX_FILES_READ = 200
_SOURCE_SUFFIXES = {
    "python": [".py"],
    "node": ".js .jsx .cjs .mjs .ts .tsx .cts .mts .vue .svelte".split(),
}
_IMPORTS = {
    "python": re.compile(r"(?m)^[ \t]*(?:from|import) +(\w+)|^[ \t]*import .*, *(\w+)"),
    "node": re.compile(r"""(?:from|import|require) *\(? *["']((?:@[\w.-]+/)?[\w.-]+)"""),
}
_HANDLES_A_MISSING_IMPORT = re.compile(r"ImportError|ModuleNotFound|importorskip|MODULE_NOT_FOUND")
_TOOLS = re.compile(r"\b(?:pytest|jest|vitest|mocha|ava|tsx|tsc|eslint)\b")
_TYPESCRIPT_PACKAGES = re.compile(r"^typescript$|^@types/")


@dataclass
class _UnmetRequirements:
    """The requirements that the installed packages do not satisfy."""

    conflicts: list[str] = field(default_factory=list)
    """Each of these could make any test fail."""
    wrong_version: str = ""
    """A package that the tests or their runner use, and that has another version installed."""
    missing: list[Requirement] = field(default_factory=list)
    """These are not installed at all, so only a test that needs one can fail for it."""
    base_conflicts: list[str] = field(default_factory=list)
    """The checkout has the change's version of these, so the base did not run with its own."""


@dataclass(frozen=True)
class ChangedDependencies:
    test_executor: TestExecutor
    change: Change
    tree: Tree
    _unmet: dict[tuple[str | None, str, str], _UnmetRequirements] = field(default_factory=dict)

    async def find_obstacle_to_all(
        self, ecosystem: str | None, test_command: TestCommand
    ) -> Obstacle | None:
        """Return the reason, if any, why no failure of this command can be blamed on the change."""
        changed = {path for file in self.change.files for path in (file.path, file.old_path)}
        if scripts := find_setup_scripts(self.test_executor.sandbox.policy.setup, changed):
            return Obstacle(
                cause=f"{scripts[0]} changed, and the base's version installed the dependencies",
                remedy="Merge the change to that script first.",
                is_a_changed_dependency=True,
            )
        conflicts = (await self._find_unmet(ecosystem, test_command)).conflicts
        return build_obstacle(conflicts[0]) if conflicts else None

    async def find_obstacles(
        self,
        ecosystem: str | None,
        test_command: TestCommand,
        names: Collection[str],
        result: RunResult,
    ) -> dict[str, Obstacle]:
        """Return the failures that a changed dependency may explain, each with the reason."""
        if obstacle := await self.find_obstacle_to_all(ecosystem, test_command):
            return dict.fromkeys(names, obstacle)
        # Go and Cargo store each version separately, so a build either uses the right version or
        # reports that it is missing.
        files = self.list_files(ecosystem, test_command)
        compiled = [file.path for file in files if _is_compiled(file.path)]
        if compiled and OFFLINE_DOWNLOAD.search(result.output):
            cause = f"{compiled[0]} asks for a package that has not been downloaded"
            unbuilt = [name for name in names if not result.reached_an_assertion(name)]
            return dict.fromkeys(unbuilt, build_obstacle(cause))
        found: dict[str, Obstacle] = {}
        for requirement in (await self._find_unmet(ecosystem, test_command)).missing:
            name = requirement.name
            is_a_plugin = self._is_a_tool(name, test_command) and name != result.runner
            explained = _find_failures_needing(requirement, is_a_plugin, names, result)
            found |= dict.fromkeys(explained, build_obstacle(_describe_missing(requirement)))
        return found

    async def find_obstacle_on_the_base(
        self, ecosystem: str | None, test_command: TestCommand
    ) -> Obstacle | None:
        """Return the reason, if any, why a failure on the base does not clear the change."""
        conflicts = (await self._find_unmet(ecosystem, test_command)).base_conflicts
        remedy = "Give the policy a `setup` command, so that each side has its own dependencies."
        return Obstacle(cause=conflicts[0], remedy=remedy) if conflicts else None

    async def find_obstacle_to_a_pass(
        self, ecosystem: str | None, test_command: TestCommand
    ) -> Obstacle | None:
        """Tests that pass with another version of a package say nothing about its update."""
        cause = (await self._find_unmet(ecosystem, test_command)).wrong_version
        return Obstacle(cause=cause, remedy=Remedy.INSTALL_CHANGED) if cause else None

    def list_files(self, ecosystem: str | None, test_command: TestCommand) -> list[FileChange]:
        """Return the changed manifests and lock files that can affect a command."""
        files = [
            file
            for file in self.change.files
            if is_dependency_file(file.path)
            and not (is_fixture(file.path) or file.path.startswith(("docs/", "examples/")))
            and ecosystem in (None, detect_ecosystem(file.path))
        ]
        projects = {name: Projects(self.tree.entries, r.ecosystem) for name, r in RUNNERS.items()}

        def is_related(path: str) -> bool:
            own = detect_ecosystem(path)
            folder = projects[own].around(path) if own else ""
            return is_within(folder, test_command.folder) or is_within(test_command.folder, folder)

        return [file for file in files if is_related(file.path)]

    async def _find_unmet(
        self, ecosystem: str | None, test_command: TestCommand
    ) -> _UnmetRequirements:
        key = ecosystem, test_command.folder, " ".join(self._list_tools(test_command))
        if key in self._unmet:
            return self._unmet[key]
        unmet, files = _UnmetRequirements(), self.list_files(ecosystem, test_command)
        listings: dict[str, InstalledPackages | None] = {}
        for file in [] if self.test_executor.sandbox.installs_per_tree else files:
            if _is_compiled(file.path):
                continue
            try:
                old, new = await asyncio.to_thread(find_changed_requirements, file)
                if not new:
                    continue
                if (own := new[0].ecosystem) not in listings:
                    listings[own] = await list_packages(
                        self.test_executor, own, test_command.folder
                    )
                if not (installed := listings[own]):
                    raise UnreadableRequirements(file.path)
            except UnreadableRequirements:
                cause = f"{file.path} changed, and could not be compared with what is installed"
                unmet.conflicts.append(cause)
            else:
                await asyncio.to_thread(self._compare, old, new, installed, test_command, unmet)
        return self._unmet.setdefault(key, unmet)

    def _compare(
        self,
        old: list[Requirement],
        new: list[Requirement],
        installed: InstalledPackages,
        test_command: TestCommand,
        unmet: _UnmetRequirements,
    ) -> None:
        missing = [each for each in new if each.name not in installed.by_name]
        unmet.missing += missing
        # Code that works without a package may behave differently, and name no missing import.
        modules = {
            each.name.replace("-", "_" if each.ecosystem == "python" else "-"): each
            for each in missing
        }
        optional = self._find_imported(new[0].ecosystem, modules, _HANDLES_A_MISSING_IMPORT)
        unmet.conflicts += [_describe_missing(modules[module]) for module in sorted(optional)]
        if conflict := self._find_conflict(new, installed, test_command):
            unmet.wrong_version = f"{conflict[0].path} asks for {conflict[1]}"
        # What only the runner itself uses is the same for both sides, so it explains no failure.
        if conflict := self._find_conflict(new, installed, test_command, through_tools=False):
            unmet.conflicts.append(f"{conflict[0].path} asks for {conflict[1]}")
        bumped = {each.name for each in new}
        replaced = [each for each in old if each.name in bumped]
        if conflict := self._find_conflict(replaced, installed, test_command, through_tools=False):
            unmet.base_conflicts.append(f"the base asks for {conflict[1]}")

    def _find_conflict(
        self,
        requirements: list[Requirement],
        installed: InstalledPackages,
        test_command: TestCommand,
        *,
        through_tools: bool = True,
    ) -> tuple[Requirement, str] | None:
        """Return the first package that the tests can reach and that has the wrong version."""
        packages = installed.by_name
        unmet = [
            each
            for each in requirements
            if each.name in packages and not any(map(each.accepts, packages[each.name].versions))
        ]
        if not unmet:
            return None
        users = installed.with_dependants(each.name for each in unmet)
        modules = {module for name in users for module in packages[name].modules}
        imported = self._find_imported(unmet[0].ecosystem, modules)
        tools = {name for name in users if self._is_a_tool(name, test_command)}
        used = {name for name in users if packages[name].modules & imported}
        used = used | tools if through_tools else used.difference(self._list_tools(test_command))
        for each in unmet:
            if each.name in tools or used & installed.with_dependants([each.name]):
                wanted, found = min(each.specifiers), min(packages[each.name].versions)
                return each, shorten(f"{each.name} {wanted}, and {found} is installed", 200)
        return None

    def _find_imported(
        self, ecosystem: str, modules: Collection[str], marked: re.Pattern[str] | None = None
    ) -> set[str]:
        """Return which of the modules the repository imports, in files that match `marked`."""
        mentions = self.tree.files_with(sorted(modules), _SOURCE_SUFFIXES[ecosystem])
        imported = set[str]()
        for module in modules:
            if len(mentions[module]) > MAX_FILES_READ and not marked:
                imported.add(module)
                continue
            versions = self.tree.read_many(sorted(mentions[module])[:MAX_FILES_READ]).values()
            texts = (each.text for each in versions if not marked or marked.search(each.text))
            matches = (match for text in texts for match in _IMPORTS[ecosystem].finditer(text))
            if any(module in match.groups() for match in matches):
                imported.add(module)
        return imported

    def _is_a_tool(self, package: str, test_command: TestCommand) -> bool:
        """Whether the package is the program that the command runs, or one of its plugins."""
        tools = self._list_tools(test_command)
        is_for_tsc = "tsc" in tools and bool(_TYPESCRIPT_PACKAGES.search(package))
        return is_for_tsc or not set(re.split(r"[@/-]", package)).isdisjoint(tools)

    def _list_tools(self, test_command: TestCommand) -> list[str]:
        command = test_command.command
        if re.search(r"\b(?:npm|pnpm|yarn)\b", command):
            project = Project.around(self.tree, test_command.folder, RUNNERS["node"].ecosystem)
            steps = follow_command(command, "", project).list_commands()
            command += "".join(f" {step.text}" for step in steps)
        return sorted(set(_TOOLS.findall(command)))


def _find_failures_needing(
    requirement: Requirement, is_a_plugin: bool, names: Collection[str], result: RunResult
) -> Iterator[str]:
    """Yield the failures that may be caused by a package that is not installed."""

    def lacks_it(text: str) -> bool:
        return any(provides(requirement.name, module) for module in find_missing_imports(text))

    explained = {name for name, failure in result.failures.items() if lacks_it(failure.message)}
    # A test that runs a subprocess fails with a message of its own.
    is_in_the_output = not explained and lacks_it(result.output)
    # pytest suggests plugins by name, and lists in its header only those that are installed.
    is_suggested = is_a_plugin and requirement.name in result.output
    for name in names:
        stopped_early = is_a_plugin and not result.reached_an_assertion(name)
        if name in explained or is_in_the_output or is_suggested or stopped_early:
            yield name


def _is_compiled(path: str) -> bool:
    ecosystem = detect_ecosystem(path)
    return bool(ecosystem and RUNNERS[ecosystem].ecosystem.is_compiled)


def _describe_missing(requirement: Requirement) -> str:
    return f"{requirement.path} adds {requirement.name}, which is not installed"


def build_obstacle(cause: str) -> Obstacle:
    return Obstacle(cause=cause, remedy=Remedy.INSTALL_CHANGED, is_a_changed_dependency=True)

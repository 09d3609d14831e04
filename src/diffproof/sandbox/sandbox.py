"""Running a command on a throwaway copy of a git tree, after that tree's setup and build."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from diffproof.domain.paths import is_credential, is_fixture, is_test
from diffproof.domain.policy import Policy
from diffproof.domain.snapshot import Snapshot
from diffproof.git.archive import archive_files, archive_tree
from diffproof.git.objects import Objects
from diffproof.git.run import Git, GitError
from diffproof.sandbox import dependencies
from diffproof.sandbox.dependencies import Dependencies
from diffproof.sandbox.execute import Command, Executor
from diffproof.sandbox.mounts import arrange_mounts, list_system_mounts, mask_secret_files
from diffproof.sandbox.run_spec import Mount, SandboxResult
from diffproof.sandbox.setup import Setup
from diffproof.sandbox.toolchains import Toolchains

_WITHOUT_A_CHECKOUT = "/diffproof/checkout"
_SUBMODULE_MODE = "160000"
_OFFLINE_VARIABLES = {
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CARGO_NET_OFFLINE": "true",
    "UV_OFFLINE": "1",
    "UV_NO_SYNC": "1",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class Prepared:
    """A tree in which commands can run, unless its setup or its build failed."""

    template: Command
    installed: Dependencies
    failed: tuple[str, SandboxResult] | None = None


@dataclass
class Sandbox:
    executor: Executor
    objects: Objects
    snapshot: Snapshot
    policy: Policy
    programs: Sequence[str]
    """The test runners' programs. Those that are on the user's PATH are mounted."""
    base_branch: str = ""
    """The repository and base branch. Reviews against one branch share what a setup installs."""
    _prepared: dict[str, Prepared] = field(default_factory=dict)
    _locks: dict[str, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    @property
    def root(self) -> str:
        """Every tree is put at the checkout's own path, where an editable install looks for it."""
        checkout = self.snapshot.checkout
        return self.snapshot.root if checkout is None else checkout or _WITHOUT_A_CHECKOUT

    @property
    def installs_per_tree(self) -> bool:
        return bool(self.policy.setup and self.executor.settings.allow_setup)

    @cached_property
    def identity(self) -> list[object]:
        """Everything that a run's result depends on, apart from its tree and its command."""
        settings, tools = self.executor.settings, self._toolchains
        mounted = (Path(mount.source) for mount in tools.mounts.values() if mount.kind == "read")
        return [
            *(self.executor.engine.name, self.root, tools.path, tools.variables),
            *(self.installs_per_tree and self.policy.setup, self.policy.build),
            *(settings.sandbox_memory_mb, settings.sandbox_disk_mb, settings.sandbox_processes),
            self.shared.stamp,
            [stamp for folder in mounted for stamp in dependencies.read_stamp(folder)],
        ]

    def prepare(self, tree: str) -> Prepared:
        with self._locks[tree]:
            if tree not in self._prepared:
                self._prepared[tree] = self._prepare(tree)
            return self._prepared[tree]

    def run(
        self,
        tree: str,
        line: str,
        seconds: float,
        *,
        files: Mapping[str, bytes] = {},
        variables: Mapping[str, str] = {},
        inputs: Mapping[str, bytes],
        folder: str = "",
        report_files: Iterable[str] = (),
    ) -> SandboxResult:
        """Run a command line on a copy of the tree.

        `files` are added to the copy, and `inputs` to the input folder. The environments in and
        above `folder` come first on PATH.
        """
        prepared, added = self.prepare(tree), self._choose_archive_path()
        template = prepared.template
        archive_files(files, added, self.root)
        command = replace(
            template,
            line=line,
            seconds=seconds,
            archives=(*template.archives, added) if files else template.archives,
            path=(
                *prepared.installed.list_program_folders(self.root, folder),
                *self._toolchains.path,
            ),
            variables={**template.variables, **variables},
            inputs=inputs,
            report_files=tuple(report_files),
        )
        try:
            return self.executor.run(command)
        finally:
            added.unlink()

    def list_withheld(self, tree: str) -> list[str]:
        """Return the paths left out of the tree's copy: credential files and submodules."""
        entries = self.objects.listing(tree).items()
        return [
            p for p, entry in entries if entry.mode == _SUBMODULE_MODE or not self._is_copied(p)
        ]

    @cached_property
    def ignored(self) -> list[str]:
        """The checkout's git-ignored paths, which no copy has. A folder's name ends in a slash."""
        options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        if not Path(self.root).is_dir():
            return []
        try:
            paths = map(os.fsdecode, Git(Path(self.root)).records("ls-files", *options))
        except GitError:  # A bare clone has no such files.
            return []
        return [path for path in paths if path.rstrip("/") not in self.shared.folders]

    def _prepare(self, tree: str) -> Prepared:
        installed = self.shared
        if self.installs_per_tree:
            trusted = self.snapshot.policy_tree
            scope = self.base_branch or trusted
            setup = Setup(
                self.executor, self.objects, trusted, self.policy.setup, scope, self._is_copied
            )
            found = setup.install(tree, self._build_template(Dependencies({}, {}), network=True))
            if isinstance(found, SandboxResult):
                return Prepared(self._build_template(installed), installed, ("setup", found))
            installed = found
        copy = self._write_archive(tree, self._is_copied)
        template = replace(self._build_template(installed), archives=(copy,))
        if not self.policy.build:
            return Prepared(template, installed)
        built = self._choose_archive_path()
        outcome = self.executor.run(replace(template, line=self.policy.build, keep_in=built))
        built.chmod(0o644)
        if not outcome.passed:
            return Prepared(template, installed, ("build", outcome))
        copy.unlink()
        # The build's archive lacks paths with a newline or a backslash, because tar reads the names
        # one to a line and takes a backslash for an escape. Those files are archived here.
        rest = self._write_archive(tree, lambda p: ("\n" in p or "\\" in p) and self._is_copied(p))
        return Prepared(replace(template, archives=(rest, built)), installed)

    def _write_archive(self, tree: str, wanted: Callable[[str], bool]) -> Path:
        file, max_mb = self._choose_archive_path(), self.executor.settings.sandbox_disk_mb
        archive_tree(self.objects, tree, file, self.root, wanted, max_mb)
        return file

    def _build_template(self, installed: Dependencies, *, network: bool = False) -> Command:
        tools, settings = self._toolchains, self.executor.settings
        mounts = [*installed.list_mounts(self.root)]
        outside = self._keep_outside_root(tools.mounts.values())
        masks = list(mask_secret_files([*mounts, *outside], self.executor.scratch))
        if self.executor.engine.mounts_host_tools:
            system = self._keep_outside_root(list_system_mounts(network=network))
            git_folder = self.objects.git.line("rev-parse", "--git-common-dir")
            private = (Path.home(), settings.home, Path(self.snapshot.root, git_folder).resolve())
            hidden = (folder for folder in private if not folder.is_relative_to(self.root))
            mounts += arrange_mounts([*system, *outside], hidden)
        return Command(
            line="",
            root=self.root,
            seconds=settings.check_timeout,
            mounts=(*mounts, *masks),
            variables={**tools.variables, **({} if network else _OFFLINE_VARIABLES)},
            path=(*installed.list_program_folders(self.root), *tools.path),
            network=network,
        )

    def _keep_outside_root(self, mounts: Iterable[Mount]) -> list[Mount]:
        return [mount for mount in mounts if not Path(mount.target).is_relative_to(self.root)]

    def _is_copied(self, path: str) -> bool:
        """Leave out credential files, since a command could print what the read tools refuse to.

        Keys that are tracked as part of a test or a fixture are not secret, so they are copied.
        """
        is_a_sample = (is_test(path) or is_fixture(path)) and path not in self.snapshot.untracked
        return is_a_sample or not is_credential(path)

    def _choose_archive_path(self) -> Path:
        return self.executor.scratch / f"{uuid4().hex}.tar"

    @cached_property
    def shared(self) -> Dependencies:
        if self.installs_per_tree:
            return Dependencies({}, {})
        trees = (self.snapshot.base, self.snapshot.head)
        paths = {path for tree in trees for path in self.objects.listing(tree)}
        return dependencies.find_in_checkout(Git(Path(self.root)), paths)

    @cached_property
    def _toolchains(self) -> Toolchains:
        toolchains = Toolchains(Path(self.root), list(self.shared.folders.values()))
        if not self.executor.engine.mounts_host_tools:
            return toolchains
        return toolchains.find(self.programs, self.policy.list_commands())

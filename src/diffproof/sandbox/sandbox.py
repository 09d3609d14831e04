"""Running a command on a throwaway copy of a git tree, after that tree's setup and build."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from uuid import uuid4

from diffproof.domain.paths import is_credential, is_fixture, is_test
from diffproof.domain.policy import Policy
from diffproof.domain.snapshot import Snapshot
from diffproof.git.archive import File, check_size, create_archive, list_entries, read_times
from diffproof.git.objects import SUBMODULE_MODE, Objects
from diffproof.git.tree import Tree
from diffproof.sandbox.checkout import Checkout
from diffproof.sandbox.compiler_cache import CompilerCaches
from diffproof.sandbox.compilers import find_compilation
from diffproof.sandbox.dependencies import Dependencies, add_parent_folders
from diffproof.sandbox.environment import Environment
from diffproof.sandbox.execute import Executor
from diffproof.sandbox.infer_setup import infer_setup
from diffproof.sandbox.run_spec import SandboxResult
from diffproof.sandbox.setup import Setup
from diffproof.sandbox.stamps import MAX_STORE_DEPTH, list_names, stamp_folders
from diffproof.sandbox.toolchains import Toolchains
from diffproof.sandbox.tree_archives import TreeArchives
from diffproof.sandbox.tree_copy import TreeCopy, wait_until

_WITHOUT_A_CHECKOUT = "/diffproof/checkout"


@dataclass
class Sandbox:
    executor: Executor
    objects: Objects
    snapshot: Snapshot
    policy: Policy
    programs: Sequence[str]
    """The test runners' programs. Those that are on the user's PATH are mounted."""
    base_branch: str = ""
    """The repository and base branch. Reviews against one branch share its setup and its caches."""
    _copies: dict[tuple[str, str], TreeCopy] = field(default_factory=dict)
    _locks: dict[object, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )

    def __post_init__(self) -> None:
        self._checkout = Checkout(Path(self.root), self.objects, self.snapshot)
        self._trusted = Tree(self.objects, self.snapshot.policy_tree)
        self._archives = TreeArchives(
            self.objects, self.snapshot, self.root, self._is_copied, self._choose_archive_path
        )
        self._caches = CompilerCaches(
            self.executor, self.objects, self.snapshot, self._copy, self._describe_cache_scope
        )

    @property
    def root(self) -> str:
        """Every tree is put at the checkout's own path, where an editable install looks for it."""
        checkout = self.snapshot.checkout
        return self.snapshot.root if checkout is None else checkout or _WITHOUT_A_CHECKOUT

    @cached_property
    def installs_per_tree(self) -> bool:
        """Whether a setup runs: the policy's or, if nothing is installed yet, an inferred one."""
        if not self.executor.settings.allow_setup:
            return False
        if self.policy.setup:
            return True
        head = Tree(self.objects, self.snapshot.head)
        return not self._checkout.has_dependencies and bool(infer_setup(head))

    @property
    def shared(self) -> Dependencies:
        """The checkout's dependencies, which all trees use unless a setup runs."""
        return Dependencies() if self.installs_per_tree else self._checkout.dependencies

    @cached_property
    def identity(self) -> list[object]:
        """Everything that a run's result depends on, apart from its tree and its command."""
        settings = self.executor.settings
        return [
            # Another base branch's code may have left anything in its own setup and caches.
            *(self._describe_cache_scope(), self.policy.build),
            *(settings.sandbox_memory_mb, settings.sandbox_disk_mb, settings.sandbox_processes),
            stamp_folders(self.shared.stores.values(), MAX_STORE_DEPTH),
            self._checkout.generated.list_inputs(),
            self.installs_per_tree and self._setup.describe(),
        ]

    def describe_installation(self) -> list[object]:
        """Like `identity`, but by names alone, so that it is the same on each fresh CI machine."""
        settings = self.executor.settings
        return [
            self._environment.describe_programs(),
            list_names(self.shared.folders.values(), depth=1),
            list_names(self.shared.stores.values(), MAX_STORE_DEPTH),
            sorted(each.path for each in self._checkout.generated.files),
            *(settings.sandbox_memory_mb, settings.sandbox_disk_mb, settings.sandbox_processes),
            self.installs_per_tree and self._setup.describe(),
        ]

    def prepare(self, tree: str) -> TreeCopy:
        """Return the tree after its setup and the policy's build, each of which runs once."""
        return self._make_once(self._build, tree) if self.policy.build else self._copy(tree)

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
        copy = self.prepare(tree)
        if not self.policy.build:
            copy = self._add_compiler_cache(copy, line, folder)
        with create_archive(added := self._choose_archive_path(), self.root) as archive:
            if files:  # They must be newer than any output that was built from what they replace.
                wait_until(moment := max(copy.newest + 1, int(time.time()) - 1))
                archive.add_files({path: File(data) for path, data in files.items()}, moment)
        template = copy.template
        command = replace(
            template,
            line=line,
            seconds=seconds,
            archives=(*template.archives, added) if files else template.archives,
            path=self._environment.list_program_folders(copy.installed, folder),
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
        return [p for p, entry in entries if entry.mode == SUBMODULE_MODE or not self._is_copied(p)]

    @cached_property
    def ignored(self) -> list[str]:
        """The checkout's git-ignored paths that a side lacks. A folder's name ends in a slash."""
        sides = map(self.objects.listing, (self.snapshot.base, self.snapshot.head))
        on_base, on_head = ({*self._checkout.generated.choose(listing)} for listing in sides)
        present = add_parent_folders([*(on_base & on_head), *self.shared.folders])
        return [path for path in self._checkout.ignored if path.rstrip("/") not in present]

    def list_regenerated(self) -> list[str]:
        """Return the generated files that the base gets, and that the change may have shaped."""
        if self.policy.build or self.snapshot.base == self.snapshot.head:
            return []
        base = self.objects.listing(self.snapshot.base)
        return self._checkout.generated.list_regenerated(self._checkout.folder, base)

    def _make_once(self, make: Callable[[str], TreeCopy], tree: str) -> TreeCopy:
        key = make.__name__, tree
        with self._locks[key]:
            if key not in self._copies:
                self._copies[key] = make(tree)
            return self._copies[key]

    def _copy(self, tree: str) -> TreeCopy:
        return self._make_once(self._write_copy, tree)

    def _write_copy(self, tree: str) -> TreeCopy:
        installed, listing = self.shared, self.objects.listing(tree)
        generated = self._checkout.generated.choose(listing)
        if self.installs_per_tree:
            online = self._environment.build_template(Dependencies(), network=True)
            found = self._setup.install(tree, online)
            if isinstance(found, SandboxResult):
                template = self._environment.build_template(installed)
                return TreeCopy(tree, template, installed, failed=("setup", found))
            installed = found.dependencies
            generated |= found.generated.choose(listing)
        entries = list_entries(self.objects, tree, self._is_copied)
        check_size(self.objects, entries, self.executor.settings.sandbox_disk_mb)
        archives = self._archives.write(entries, generated, [*installed.folders, *generated])
        template = replace(self._environment.build_template(installed), archives=archives)
        return TreeCopy(tree, template, installed, entries, tuple(generated))

    def _build(self, tree: str) -> TreeCopy:
        if (copy := self._copy(tree)).failed:
            return copy
        warm = self._add_compiler_cache(copy, "\n".join(self.policy.list_commands()), "")
        built = self._choose_archive_path()
        outcome = self.executor.run(replace(warm.template, line=self.policy.build, keep_in=built))
        built.chmod(0o644)
        if not outcome.passed:
            return replace(copy, failed=("build", outcome))
        if tree != self.snapshot.policy_tree:  # That one may be needed for the shared cache.
            copy.template.archives[-1].unlink()
        # The build's archive lacks paths with a newline or a backslash, because tar reads the names
        # one to a line and takes a backslash for an escape. Those files are archived here.
        entries = (each for each in copy.entries if "\n" in each.path or "\\" in each.path)
        with create_archive(rest := self._choose_archive_path(), self.root) as archive:
            archive.add_entries(self.objects, entries)
        template = replace(copy.template, archives=(rest, built))
        newest = min(max(read_times(built).values(), default=0), int(time.time()))
        return replace(copy, template=template, newest=newest)

    def _add_compiler_cache(self, copy: TreeCopy, line: str, folder: str) -> TreeCopy:
        if copy.failed or not self.executor.settings.sandbox_cache_mb:
            return copy
        compilation = find_compilation(self._trusted, line, folder, self.policy.list_commands())
        return self._caches.add_to(copy, compilation) if compilation else copy

    def _describe_cache_scope(self) -> object:
        scope = self.base_branch or self._find_trusted_branch() or self._trusted.oid
        return scope, self._environment.stamp, self._stamp_of_checkout

    def _find_trusted_branch(self) -> str:
        """Work on the base branch itself names no base, but its last commit is a branch's tip."""
        format_ = "--format=%(tree) %(refname)"
        tips = self.objects.git.line("for-each-ref", format_, "refs/heads").split("\n")
        trusted = f"{self._trusted.oid} "
        names = [tip.removeprefix(trusted) for tip in tips if tip.startswith(trusted)]
        current = self.objects.git.try_line("symbolic-ref", "--quiet", "HEAD")
        return f"{self.snapshot.root}#{current}" if current in names else ""

    def _is_copied(self, path: str) -> bool:
        """Leave out credential files, since a command could print what the read tools refuse to.

        Keys that are tracked as part of a test or a fixture are not secret, so they are copied.
        """
        if not is_credential(path):
            return True
        return (is_test(path) or is_fixture(path)) and path not in self.snapshot.untracked

    def _choose_archive_path(self) -> Path:
        return self.executor.scratch / f"{uuid4().hex}.tar"

    @cached_property
    def _stamp_of_checkout(self) -> object:
        return stamp_folders(
            self.shared.folders.values(), 2
        ), self._checkout.generated.list_digests()

    @cached_property
    def _setup(self) -> Setup:
        scope = self.base_branch or self._trusted.oid
        line, toolchain = self.policy.setup, self._environment.stamp
        return Setup(self.executor, self._trusted, line, scope, toolchain, self._is_copied)

    @cached_property
    def _environment(self) -> Environment:
        toolchains = Toolchains(Path(self.root), list(self.shared.folders.values()))
        if self.executor.engine.mounts_host_tools:
            toolchains.find(self.programs, self.policy.list_commands())
        git_folder = Path(
            self.snapshot.root, self.objects.git.line("rev-parse", "--git-common-dir")
        )
        return Environment(self.executor, self.root, toolchains, git_folder.resolve())

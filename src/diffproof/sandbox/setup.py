"""Running and caching a setup command, which is the only run with a network."""

import json
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from filelock import FileLock

from diffproof.domain.paths import is_credential, is_dependency_file, is_illustration
from diffproof.domain.secrets import mask_with
from diffproof.domain.text import digest
from diffproof.git.archive import check_size, create_archive, list_entries, list_versions
from diffproof.git.objects import ABSENT_MODE, Entry
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import Dependencies, find_in_setup, is_within
from diffproof.sandbox.execute import Command, Executor
from diffproof.sandbox.find_generated import find_generated_files, list_untracked
from diffproof.sandbox.generated import GeneratedFiles
from diffproof.sandbox.infer_setup import build_setup_line
from diffproof.sandbox.run_spec import Mount, SandboxResult
from diffproof.store.home import Home

_PACKED, _UNPACKED = "/diffproof/setup.tar", "/diffproof/out"
_READ_BY = {"make": "Makefile", "just": "justfile"}
_PATCH = re.compile(r"(?:^|/)patches/.*\.patch$")


def find_setup_scripts(line: str, paths: Collection[str]) -> list[str]:
    """Return the files that a setup command names, apart from manifests and lock files."""
    words = re.findall(r"[\w./@+-]+", line)
    words += [_READ_BY[word] for word in words if word in _READ_BY]
    # Any word may be a folder that the command changes to.
    named = {posixpath.normpath(f"{folder}/{word}") for folder in (".", *words) for word in words}
    return sorted(path for path in named if path in paths and not is_dependency_file(path))


def _list_copied_packages(tree: Tree) -> Iterator[str]:
    """Yield the `file:` dependencies, which pnpm and Yarn copy where npm would link to them."""
    if not any(path.endswith(("pnpm-lock.yaml", "yarn.lock")) for path in tree.entries):
        return
    manifests = (path for path in tree.entries if posixpath.basename(path) == "package.json")
    for path, version in tree.read_many(filterfalse(is_illustration, manifests)).items():
        for target in re.findall(r'"file:([^"]+)"', version.text):
            yield posixpath.normpath(posixpath.join(posixpath.dirname(path), target))


@dataclass(frozen=True)
class Installation:
    dependencies: Dependencies
    generated: GeneratedFiles


@dataclass(frozen=True)
class Setup:
    executor: Executor
    trusted: Tree
    policy_line: str
    """If the policy has no setup command, each tree's is inferred."""
    scope: str
    """In the cache key, this stands for the rest of the trusted code, which a manifest may run."""
    toolchain: object
    """A fingerprint of the programs for which the dependencies are installed."""
    is_copied: Callable[[str], bool]

    def describe(self) -> object:
        """Return what decides the result, apart from the tree's manifests and lock files."""
        scripts = [(path, *self.trusted.entries[path][:2]) for path in self._scripts]
        return self.policy_line, scripts, self.executor.settings.setup_variables

    def install(self, tree: str, template: Command) -> Installation | SandboxResult:
        """Return what the setup installed for a tree, or its result if it failed.

        The setup runs on the base's code with the tree's manifests and lock files. Those are all in
        the cache key, so a change cannot put anything in the cache that another review would use.
        """
        objects = self.trusted.objects
        line = self.policy_line or build_setup_line(Tree(objects, tree))
        manifests, old_manifests = map(self._list_manifests, (tree, self.trusted.oid))
        files = [(path, entry.mode, entry.oid) for path, entry in manifests.items()]
        key = digest(self.toolchain, self.scope, line, self.describe(), files)
        folder = Home(self.executor.settings.home).setup_folder(key[:32]).resolve()
        with FileLock(folder / "lock"):
            os.utime(folder)  # A recent time stamp keeps the folder from being pruned.
            if not (folder / "files").exists():
                gone = (entry._replace(mode=ABSENT_MODE) for entry in old_manifests.values())
                with objects.index(self.trusted.oid, [*gone, *manifests.values()]) as git:
                    source = git.line("write-tree")
                origin = list_versions(objects.listing(source).values())
                (folder / "origin.json").write_text(json.dumps(origin))
                outcome = self._run_command(source, replace(template, line=line), folder)
                if not outcome.passed:
                    return outcome
        dependencies = find_in_setup(folder / "files", template.root, objects.listing(tree))
        return Installation(dependencies, self._find_generated(folder, template.root))

    def _find_generated(self, folder: Path, root: str) -> GeneratedFiles:
        """The base branch may have moved since the setup ran, so its files were written down."""
        origin = json.loads((folder / "origin.json").read_bytes())
        left = folder / "files" / root[1:]
        files = find_generated_files(left, list_untracked(left, origin), origin, self.trusted)
        return GeneratedFiles(files, origin)

    @property
    def _scripts(self) -> list[str]:
        """An inferred command has none. Its words come from the change, and may name any file."""
        return find_setup_scripts(self.policy_line, self.trusted.entries)

    def _list_manifests(self, tree: str) -> dict[str, Entry]:
        """These include the files that a package manager copies or applies to what it installs."""
        files = Tree(self.trusted.objects, tree)
        local = list(_list_copied_packages(files))

        def is_installed(path: str) -> bool:
            is_copied = _PATCH.search(path) or any(is_within(path, each) for each in local)
            return is_dependency_file(path) or bool(is_copied and not is_credential(path))

        return {path: entry for path, entry in files.entries.items() if is_installed(path)}

    def _run_command(self, tree: str, template: Command, folder: Path) -> SandboxResult:
        settings = self.executor.settings
        variables = {
            name: os.environ[name] for name in settings.setup_variables if name in os.environ
        }
        source, packed = (self.executor.scratch / f"{folder.name}.{n}.tar" for n in ("in", "out"))
        objects, named = self.trusted.objects, self._scripts

        def is_wanted(path: str) -> bool:
            return self.is_copied(path) or path in named or posixpath.basename(path) == ".npmrc"

        entries = list_entries(objects, tree, is_wanted)
        check_size(objects, entries, settings.sandbox_disk_mb)
        with create_archive(source, template.root) as archive:
            archive.add_entries(objects, entries)
            archive.add_repository(objects, entries)
        command = replace(
            template,
            seconds=settings.setup_timeout,
            archives=(source,),
            variables={**template.variables, **variables},
            keep_in=packed,
        )
        outcome = self.executor.run(command)
        if outcome.passed:
            outcome = self._unpack(packed, template, folder)
        source.unlink()
        packed.unlink()
        return replace(outcome, output=mask_with(outcome.output, variables.values()))

    def _unpack(self, packed: Path, template: Command, folder: Path) -> SandboxResult:
        """Unpack the setup's archive inside the sandbox, since the setup controls its contents."""
        shutil.rmtree(partial := folder / "partial", ignore_errors=True)
        partial.mkdir()
        partial.chmod(0o777)
        packed.chmod(0o644)
        mounts = (Mount("read", _PACKED, str(packed)), Mount("write", _UNPACKED, str(partial)))
        line = f"cd {_UNPACKED} && tar -xof {_PACKED}; code=$?; chmod -R a+rwX,ug-s *; exit $code"
        command = replace(template, line=line, mounts=template.mounts + mounts, network=False)
        outcome = self.executor.run(command)
        if outcome.passed:
            partial.rename(folder / "files")
        return outcome

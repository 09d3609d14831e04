"""Running and caching the policy's `setup` command, which is the only run with a network."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import FileLock

from diffproof.domain.paths import is_dependency_file
from diffproof.domain.secrets import mask_with
from diffproof.domain.text import digest
from diffproof.git.archive import archive_tree
from diffproof.git.objects import ABSENT_MODE, Entry, Objects
from diffproof.sandbox.dependencies import Dependencies, find_in_setup
from diffproof.sandbox.execute import Command, Executor
from diffproof.sandbox.run_spec import Mount, SandboxResult
from diffproof.store.home import Home

_PACKED, _UNPACKED = "/diffproof/setup.tar", "/diffproof/out"
_READ_BY = {"make": "Makefile", "just": "justfile"}


def find_setup_scripts(line: str, paths: Collection[str]) -> list[str]:
    """Return the files that a setup command names, apart from manifests and lock files."""
    words = re.findall(r"[\w./@+-]+", line)
    words += [_READ_BY[word] for word in words if word in _READ_BY]
    # Any word may be a folder that the command changes to.
    named = {posixpath.normpath(f"{folder}/{word}") for folder in (".", *words) for word in words}
    return sorted(path for path in named if path in paths and not is_dependency_file(path))


@dataclass(frozen=True)
class Setup:
    executor: Executor
    objects: Objects
    trusted_tree: str
    line: str
    scope: str
    """In the cache key, this stands for the rest of the trusted code, which a manifest may run."""
    is_copied: Callable[[str], bool]

    def install(self, tree: str, template: Command) -> Dependencies | SandboxResult:
        """Return the dependencies that the setup installed for a tree, or its result if it failed.

        The setup runs on the base's code with the tree's manifests and lock files. Those are all in
        the cache key, so a change cannot put anything in the cache that another review would use.
        """
        manifests = self._list_manifests(tree)
        trusted_manifests = self._list_manifests(self.trusted_tree)
        trusted = self.objects.listing(self.trusted_tree)
        scripts = {path: trusted[path] for path in find_setup_scripts(self.line, trusted)}
        files = [(path, entry.mode, entry.oid) for path, entry in (scripts | manifests).items()]
        engine = self.executor.engine.name
        key = digest(engine, template.root, template.path, self.scope, self.line, files)
        folder = Home(self.executor.settings.home).setup_folder(key[:32]).resolve()
        with FileLock(folder / "lock"):
            os.utime(folder)  # A recent time stamp keeps the folder from being pruned.
            if not (folder / "files").exists():
                gone = (entry._replace(mode=ABSENT_MODE) for entry in trusted_manifests.values())
                with self.objects.index(self.trusted_tree, [*gone, *manifests.values()]) as git:
                    outcome = self._run_command(git.line("write-tree"), template, folder)
                if not outcome.passed:
                    return outcome
        return find_in_setup(folder / "files", template.root, self.objects.listing(tree))

    def _list_manifests(self, tree: str) -> dict[str, Entry]:
        return {p: e for p, e in self.objects.listing(tree).items() if is_dependency_file(p)}

    def _run_command(self, tree: str, template: Command, folder: Path) -> SandboxResult:
        settings = self.executor.settings
        variables = {
            name: os.environ[name] for name in settings.setup_variables if name in os.environ
        }
        source, packed = (self.executor.scratch / f"{folder.name}.{n}.tar" for n in ("in", "out"))
        named = find_setup_scripts(self.line, self.objects.listing(tree))

        def is_wanted(path: str) -> bool:
            return self.is_copied(path) or path in named or posixpath.basename(path) == ".npmrc"

        archive_tree(self.objects, tree, source, template.root, is_wanted, settings.sandbox_disk_mb)
        command = replace(
            template,
            line=self.line,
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

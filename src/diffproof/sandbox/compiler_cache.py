"""Keeping what a compiler wrote, so that a run compiles only what differs.

No test writes a cache. The cache that reviews share is written by a fixed command, on the tip of
the base branch. A run unpacks its own copy, and whatever it does to that copy ends with it.
"""

import os
import shutil
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from uuid import uuid4

from filelock import FileLock
from pydantic import ValidationError

from diffproof.domain.limits import MB
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.text import digest
from diffproof.git.archive import create_archive, read_times
from diffproof.git.objects import Objects
from diffproof.git.tree import Tree
from diffproof.sandbox.compiled_tree import CompiledTree
from diffproof.sandbox.compilers import Compilation, list_own_output
from diffproof.sandbox.dependencies import add_parent_folders
from diffproof.sandbox.execute import Executor
from diffproof.sandbox.run_spec import INPUT
from diffproof.sandbox.stamps import MAX_STORE_DEPTH, stamp_folders
from diffproof.sandbox.tree_copy import MAX_WAIT_SECONDS, TreeCopy, wait_until
from diffproof.store.home import Home

# The tree's own files are removed, so that only what the compiler wrote is kept.
_COMPILE = """\
(cd {folder} && ({line} || {on_failure}) && ({clean_up})) || exit
xargs -0 rm -f <{input}/files && rm -rf .git || exit
xargs -0 rmdir <{input}/folders 2>/dev/null
exit 0
"""
_PARTIAL = "diffproof-compiled-a-part"
"""The script prints this if it goes on after a failed compilation."""


@dataclass(frozen=True)
class _Cache:
    archive: Path
    sources: CompiledTree
    is_partial: bool = False
    """Whether this compilation failed for some packages."""


@dataclass
class CompilerCaches:
    executor: Executor
    objects: Objects
    snapshot: Snapshot
    copy_tree: Callable[[str], TreeCopy]
    describe_scope: Callable[[], object]
    """Returns the repository, its base branch and the toolchain, which a shared cache is for."""
    _caches: dict[tuple[Compilation, str], _Cache | None] = field(default_factory=dict)
    """By the tree that they belong to. The shared ones are under the empty string."""
    _uses: Counter[tuple[Compilation, str]] = field(default_factory=Counter)
    _warmed: dict[tuple[str, Path], TreeCopy] = field(default_factory=dict)
    _locks: dict[object, threading.Lock] = field(
        default_factory=lambda: defaultdict(threading.Lock)
    )

    def add_to(self, copy: TreeCopy, compilation: Compilation) -> TreeCopy:
        """Return the copy with the nearest cache that it may use."""
        shared_key, own_key = (compilation, ""), (compilation, copy.tree)
        with self._locks[shared_key]:
            if shared_key not in self._caches:
                self._caches[shared_key] = self._open_shared(compilation)
        cache = self._caches[shared_key]
        if copy.tree not in (self.snapshot.base, self.snapshot.head):  # This is a patched change.
            cache = self._caches.get((compilation, self.snapshot.head)) or cache
        elif compilation.compiler.compiles_each_side:
            with self._locks[own_key]:
                # A side whose tests pass runs once, and would gain nothing from its own cache.
                self._uses[own_key] += 1
                if self._uses[own_key] == 2 and not (cache and cache.sources.tree == copy.tree):
                    self._caches[own_key] = self._compile(copy, cache, compilation)
                cache = self._caches.get(own_key) or cache
        return self._add_cache(copy, cache, compilation)

    def _open_shared(self, compilation: Compilation) -> _Cache | None:
        """Return the base branch's cache, after bringing it up to date with that branch."""
        settings, trusted = self.executor.settings, self.snapshot.policy_tree
        home, key = (
            Home(settings.home),
            (self.describe_scope(), compilation.folder, compilation.line),
        )
        folder = home.cache_folder(digest(*key)[:32])
        with FileLock(folder / "lock"):
            os.utime(folder)  # The caches that were used longest ago are pruned first.
            cache, failed = self._load(folder), folder / "failed"
            if cache and cache.sources.tree == trusted and not failed.exists():
                return cache
            copy = self.copy_tree(trusted)
            # A compilation that failed is tried again once the tree or its packages have changed.
            stores = stamp_folders(copy.installed.stores.values(), MAX_STORE_DEPTH)
            attempt = digest(
                trusted, copy.generated, stores, self._max_size, settings.check_timeout
            )
            if copy.failed or (failed.exists() and failed.read_text() == attempt):
                return cache
            # Compilers never delete old output, so a cache that has grown large starts afresh.
            start = cache if cache and cache.archive.stat().st_size < self._max_size / 2 else None
            if not (compiled := self._compile(copy, start, compilation)):
                failed.write_text(attempt)
                return cache
            if compiled.is_partial:
                failed.write_text(attempt)
            else:
                failed.unlink(missing_ok=True)
            (folder / "sources.json").unlink(missing_ok=True)
            (folder / "files.tar").unlink(missing_ok=True)
            _link_or_copy(compiled.archive, folder / "files.tar")
            (folder / "sources.json").write_text(compiled.sources.model_dump_json(), "utf-8")
        home.trim_caches(settings.sandbox_cache_mb * MB)
        return compiled

    def _load(self, folder: Path) -> _Cache | None:
        with suppress(FileNotFoundError, ValidationError):
            sources = CompiledTree.model_validate_json((folder / "sources.json").read_bytes())
            if _is_in_the_past(sources.newest):
                # Another review may replace or prune the file while this one uses it.
                _link_or_copy(folder / "files.tar", archive := self._choose_path())
                return _Cache(archive, sources)
        return None

    def _compile(
        self, copy: TreeCopy, start: _Cache | None, compilation: Compilation
    ) -> _Cache | None:
        start = start if start and start.sources.suits(copy, compilation.compiler) else None
        files = [*(os.fsdecode(entry.raw_path) for entry in copy.entries), *copy.generated]
        folders = sorted(add_parent_folders(files).difference(files), reverse=True)
        folder, archive = quote(f"./{compilation.folder}"), self._choose_path()
        on_failure = f"echo {_PARTIAL}" if compilation.compiler.keeps_partial_output else "false"
        command = replace(
            self._add_cache(copy, start, compilation).template,
            line=_COMPILE.format(
                folder=folder,
                line=compilation.line,
                on_failure=on_failure,
                clean_up=compilation.compiler.clean_up,
                input=INPUT,
            ),
            inputs={"files": _join_paths(files), "folders": _join_paths(folders)},
            keep_in=archive,
        )
        outcome = self.executor.run(command)
        if outcome.passed and archive.stat().st_size <= self._max_size:
            archive.chmod(0o644)
            times = start.sources.choose_times(copy) if start else {}
            sources = CompiledTree.describe(copy, compilation, times, read_times(archive))
            if _is_in_the_past(sources.newest):
                return _Cache(archive, sources, is_partial=_PARTIAL in outcome.output)
        archive.unlink()
        return None

    def _add_cache(
        self, copy: TreeCopy, cache: _Cache | None, compilation: Compilation
    ) -> TreeCopy:
        """Unpack the cache first, then the tree, and last the files that need a later time."""
        compiler = compilation.compiler
        if not (cache and cache.sources.suits(copy, compiler)):
            return copy
        key = copy.tree, cache.archive
        with self._locks[key]:
            if key not in self._warmed:
                times = cache.sources.choose_times(copy)
                entries = (entry for entry in copy.entries if entry.path in times)
                with create_archive(dated := self._choose_path(), copy.template.root) as archive:
                    archive.add_entries(self.objects, entries, times)
                wait_until(max(times.values(), default=0))
                archives = (cache.archive, *copy.template.archives, dated)
                template = replace(copy.template, archives=archives)
                if compiler.own_output and not cache.sources.differs_only_in_sources(
                    copy, compiler
                ):
                    stale = list_own_output(Tree(self.objects, copy.tree), compiler)
                    template = replace(template, excluded=stale)
                self._warmed[key] = replace(copy, template=template, newest=cache.sources.newest)
            return self._warmed[key]

    @property
    def _max_size(self) -> int:
        """A run needs room beside the cache for the tree and for new output."""
        settings = self.executor.settings
        return min(settings.sandbox_disk_mb // 2, settings.sandbox_cache_mb) * MB

    def _choose_path(self) -> Path:
        return self.executor.scratch / f"{uuid4().hex}.tar"


def _is_in_the_past(moment: int) -> bool:
    """If the clock was put back, an edited file could look older than the output made from it."""
    return moment < time.time() + MAX_WAIT_SECONDS - 1


def _join_paths(paths: list[str]) -> bytes:
    return b"".join(os.fsencode(f"./{path}\0") for path in paths)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # Some file systems have no hard links.
        shutil.copy(source, target)

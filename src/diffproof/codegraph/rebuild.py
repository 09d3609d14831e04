"""Fills the graph cache by parsing a whole tree ahead of time, on every core."""

import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from diffproof.codegraph.extract import extract
from diffproof.codegraph.facts import Facts
from diffproof.codegraph.index import cache_key
from diffproof.codegraph.languages import detect_language
from diffproof.git.objects import Blobs
from diffproof.git.tree import Tree
from diffproof.store.graph_cache import GraphCache

_FILES_PER_BATCH = 24

Source = tuple[str, str]
"""A path and its blob id."""


@dataclass(frozen=True)
class CacheStatus:
    files: dict[str, int]
    """The number of files in each language."""
    cached: dict[str, int]
    other_files: int
    """The number of files in unsupported languages. Text search still covers them."""
    parsed_now: int = 0
    absent_files: int = 0
    """The number of files whose content a partial clone lacks."""


def status(tree: Tree, cache: GraphCache, parsed_now: int = 0) -> CacheStatus:
    keys = {path: cache_key(path, oid) for path, oid in _list_sources(tree)}
    cached_keys = cache.holds(list(keys.values()))
    names = {path: language.name for path in keys if (language := detect_language(path))}
    return CacheStatus(
        files=dict(Counter(names.values()).most_common()),
        cached=dict(Counter(names[path] for path, key in keys.items() if key in cached_keys)),
        other_files=len(tree.entries) - len(keys) - len(tree.absent),
        parsed_now=parsed_now,
        absent_files=len(tree.absent),
    )


def rebuild(tree: Tree, cache: GraphCache, progress: Callable[[int, int], None]) -> CacheStatus:
    """Parse the files that are not cached. `progress` receives the number done and the total."""
    sources = {cache_key(*source): source for source in _list_sources(tree)}
    cached_keys = cache.holds(list(sources))
    missing = [source for key, source in sources.items() if key not in cached_keys]
    done = 0
    for rows in _parse_all(tree, missing):
        cache.put(rows)
        done += len(rows)
        progress(done, len(missing))
    return status(tree, cache, done)


def _list_sources(tree: Tree) -> list[Source]:
    present = (path for path in tree.entries if path not in tree.absent)
    return [(p, tree.entries[p].oid) for p in present if detect_language(p) and tree.is_readable(p)]


def _parse_all(tree: Tree, sources: list[Source]) -> Iterator[list[tuple[str, bytes]]]:
    batches = [sources[n : n + _FILES_PER_BATCH] for n in range(0, len(sources), _FILES_PER_BATCH)]
    if len(batches) <= 1:
        yield from (_parse_batch(tree.objects.blobs, batch) for batch in batches)
        return
    from concurrent.futures import ProcessPoolExecutor

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, len(batches))
    pool = ProcessPoolExecutor(workers, initializer=_leave_interrupts_to_the_parent)
    try:
        yield from pool.map(partial(_parse_batch, tree.objects.blobs), batches)
    finally:
        pool.shutdown(cancel_futures=True)


def _leave_interrupts_to_the_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _parse_batch(blobs: Blobs, batch: list[Source]) -> list[tuple[str, bytes]]:
    """A file that is binary or too large is cached as having no facts."""
    data, rows = dict(blobs.sources(oid for _, oid in batch)), []
    for path, oid in batch:
        language = detect_language(path)
        facts = extract(language, data[oid]) if language and oid in data else Facts()
        rows.append((cache_key(path, oid), facts.dump()))
    return rows

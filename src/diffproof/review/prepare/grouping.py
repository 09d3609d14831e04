"""Which changed files belong in one unit: tests with their subjects, callers with callees."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import PurePosixPath

from diffproof.codegraph.index import Index
from diffproof.codegraph.languages import detect_language
from diffproof.codegraph.links import Link, Linker, Symbol
from diffproof.domain.change import FileChange
from diffproof.domain.paths import is_prose, is_test

_TEST_AFFIX = re.compile(r"^test_|[._](?:tests?|spec)$|Tests?$")
MAX_NAMESAKES = 5
_TEST_WEIGHT, _CHANGED_CALL_WEIGHT, _CALL_WEIGHT, _IMPORT_WEIGHT = 100, 10, 2, 1


def group_related_files(
    files: Sequence[FileChange], index: Index, fits: Callable[[list[str]], bool]
) -> list[list[str]]:
    """Group the paths so that each group fits a unit, joining the most closely linked first.

    Source comes before the rest, since the budget is spent in order.
    """
    links: Counter[tuple[str, str]] = Counter()
    for one, other, strength in (
        *_link_tests_to_subjects(files),
        *_link_by_references(files, index),
    ):
        links[min(one, other), max(one, other)] += strength
    group_of = {file.path: [file.path] for file in files}
    for (one, other), _ in links.most_common():
        ours, theirs = group_of[one], group_of[other]
        if ours is not theirs and fits(ours + theirs):
            ours += theirs
            group_of.update(dict.fromkeys(theirs, ours))
    groups = {id(group): sorted(group, key=_get_sort_key) for group in group_of.values()}
    return sorted(groups.values(), key=lambda group: _get_sort_key(group[0]))


def group_by_package(files: Sequence[FileChange]) -> list[list[str]]:
    """The files of each folder, with source before the rest."""
    paths = sorted((file.path for file in files), key=_get_sort_key)
    return [list(group) for _, group in groupby(paths, lambda path: _get_sort_key(path)[:2])]


def _link_tests_to_subjects(files: Sequence[FileChange]) -> Iterator[tuple[str, str, int]]:
    by_stem: dict[str, list[str]] = {}
    for path in (file.path for file in files if not is_test(file.path)):
        by_stem.setdefault(PurePosixPath(path).stem, []).append(path)
    for test in (PurePosixPath(file.path) for file in files if is_test(file.path)):
        if subjects := by_stem.get(_TEST_AFFIX.sub("", test.stem)):
            subject = max(subjects, key=lambda p: len(set(p.split("/")[:-1]) & set(test.parts)))
            yield str(test), subject, _TEST_WEIGHT


def _link_by_references(
    files: Sequence[FileChange], index: Index
) -> Iterator[tuple[str, str, int]]:
    changed = {file.path for file in files}
    index.load(changed)
    defined: dict[str, list[Symbol]] = {}
    for file in files:
        for definition in index.facts(file.path).definitions:
            defined.setdefault(definition.name, []).append(Symbol(file.path, definition))
    for file in files:
        linker = Linker(index, index, file.path)
        yield from (
            (file.path, each, _IMPORT_WEIGHT) for each in sorted(linker.imported_files() & changed)
        )
        for call in index.facts(file.path).calls:
            namesakes = defined.get(call.name, [])
            for symbol in namesakes if len(namesakes) <= MAX_NAMESAKES else ():
                if symbol.path != file.path and linker.link(call, symbol) is Link.RESOLVED:
                    yield (
                        file.path,
                        symbol.path,
                        _CHANGED_CALL_WEIGHT if call.line in file.added_lines else _CALL_WEIGHT,
                    )


def _get_sort_key(path: str) -> tuple[int, str, str]:
    rank = 3 if is_prose(path) else 2 if is_test(path) else 0 if detect_language(path) else 1
    folder, _, name = path.rpartition("/")
    return rank, folder, name

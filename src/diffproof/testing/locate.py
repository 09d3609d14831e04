"""Finding a test's source in the files that a change touches, from the name that a runner gives."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from diffproof.domain.change import Change, FileChange, Side
from diffproof.domain.text import split_lines, squash

MAX_CACHED_FILES = 1024
_FUNCTION = re.compile(r"\s*(?:(?:async|pub) +)*(?:def|func|fn) +(\w+)")
_METHOD = re.compile(r"(?:.*\s)?(?:void|fun|function) +`?((?<=`)[^`]+|\w+)`? *\(")
_TITLE = re.compile(
    r"""(?:\b(?:it|test)(?:\.\w+)*\(\s*|^\s*(?:it|specify|scenario) +)(["'`])(.+?)\1"""
)
_CLASS = re.compile(r"\s*class (\w+)")
_SOURCE_FILE = re.compile(r"\.(?:py|rb|[cm]?[jt]sx?)$")
_CLASS_FILE = re.compile(r"(\w+)\.(?:java|kt|groovy|php)")
_QUALIFIED_CLASS = re.compile(r"(?:\w+[.\\])*([A-Z]\w*)::")


@dataclass(frozen=True)
class TestSource:
    file: FileChange
    lines: range
    statements: tuple[str, ...]
    """The test's lines without white space or its name, so that renaming does not alter them."""

    @property
    def code(self) -> str:
        return "".join(self.statements)


@dataclass(frozen=True)
class _Outline:
    """The indexes of the lines of a file that declare something, by name or title."""

    classes: dict[str, int]
    functions: dict[str, list[int]]
    titles: dict[str, list[int]]


def strip_test_case(name: str) -> str:
    """Return a test's name without its case: pytest's `[parameters]`, or Go's `/subtest`."""
    place, separator, test = name.partition("::")
    return place + separator + re.sub(r"^([\w:]+)[\[/].*", r"\1", test, flags=re.DOTALL)


def find_test(name: str, change: Change, side: Side) -> TestSource | None:
    """Return a test's source, or None if its file is unchanged or that side lacks the test."""
    place = name.partition("::")[0]
    if place.endswith(".rs"):
        files = _list_rust_modules(name, change)
    elif place in change.by_path or _SOURCE_FILE.search(place):
        files = [change.by_path[place]] if place in change.by_path else []
    elif named := _QUALIFIED_CLASS.match(name):  # JUnit and PHPUnit name a class.
        files = [f for f in change.files if _get_class_of_file(f.path) == named[1]]
    else:  # Go names a package, and Node's runner names no file.
        files = [
            f for f in change.files if not f.path.endswith(".go") or _is_in_package(f.path, place)
        ]
    found = [each for file in files for each in _find_declarations(name, file, side)]
    # Of "adds" and "also adds", the longer title is the one that the name ends with.
    return max(found, key=lambda each: len(each[0]))[1] if found else None


def is_edited(name: str, change: Change) -> bool:
    """Whether the change adds or alters this test. The name may be that of a whole file."""
    if name in change.by_path:
        return bool(change.by_path[name].hunks)
    old, new = find_test(name, change, "old"), find_test(name, change, "new")
    return new is not None and (old is None or old.code != new.code)


def _list_rust_modules(name: str, change: Change) -> list[FileChange]:
    """Cargo names a target's first file, and then the modules, each of which may have a file."""
    root, *modules = name.split("::")
    paths, folder = [root], posixpath.dirname(root)
    for module in (each for each in modules[:-1] if each.isidentifier()):
        folder = posixpath.join(folder, module)
        paths += [f"{folder}.rs", f"{folder}/mod.rs"]
    return [change.by_path[path] for path in reversed(paths) if path in change.by_path]


def _get_class_of_file(path: str) -> str | None:
    found = _CLASS_FILE.fullmatch(posixpath.basename(path))
    return found[1] if found else None


def _is_in_package(path: str, package: str) -> bool:
    return package.endswith(posixpath.basename(posixpath.dirname(path)))


def _find_declarations(name: str, file: FileChange, side: Side) -> Iterator[tuple[str, TestSource]]:
    *groups, function = strip_test_case(name).split("::")
    version = file.version(side)
    declaration = _METHOD if _get_class_of_file(file.path) else _FUNCTION
    lines, outline = version.lines, _build_outline(version.text, declaration)
    # Several classes of one file may each have a method of this name.
    first = outline.classes.get(groups[-1], 0) if groups[1:] else 0
    declared = [(function, index) for index in outline.functions.get(function, ())]
    for title in filter(name.endswith, outline.titles):
        declared += ((title, index) for index in outline.titles[title])
    for label, index in (each for each in declared if each[1] >= first):
        end = _find_end_of_block(lines, index)
        code = [lines[index].replace(label, "", 1), *lines[index + 1 : end]]
        yield label, TestSource(file, range(index + 1, end + 1), tuple(map(squash, code)))


@lru_cache(maxsize=MAX_CACHED_FILES)
def _build_outline(text: str, declaration: re.Pattern[str]) -> _Outline:
    """A file is searched once for each of its tests, so its lines are read only the first time."""
    outline = _Outline({}, {}, {})
    for index, line in enumerate(split_lines(text)):
        if declared := _CLASS.match(line):
            outline.classes.setdefault(declared[1], index)
        elif declared := declaration.match(line):
            outline.functions.setdefault(declared[1], []).append(index)
        elif declared := _TITLE.search(line):
            outline.titles.setdefault(declared[2], []).append(index)
    return outline


def _find_end_of_block(lines: list[str], start: int) -> int:
    """Return the index after the last line that is indented under `start` or closes it."""
    depth, end = _measure_indentation(lines[start]), start + 1
    for index in range(start + 1, len(lines)):
        if not (text := lines[index].strip()):
            continue
        indentation = _measure_indentation(lines[index])
        if indentation < depth or (indentation == depth and text[0] not in ")]{}"):
            break
        end = index + 1
    return end


def _measure_indentation(line: str) -> int:
    return len(line) - len(line.lstrip())

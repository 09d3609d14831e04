"""Finding a package's type checker and linter."""

import re
from collections.abc import Iterator
from shlex import join

from diffproof.testing.check import Check
from diffproof.testing.project import Project
from diffproof.testing.runners.node.eslint import detect_eslint_checks

_PLAIN_OUTPUT = "--pretty false"
# Vite's templates keep tsc's cache file in node_modules, which is read-only in the sandbox.
_WRITABLE_CACHE = "--incremental --tsBuildInfoFile /tmp/tsbuildinfo"
MAX_CONFIGURATIONS = 4


def detect_static_checks(project: Project) -> Iterator[Check]:
    if project.has("tsconfig.json") and not any(map(_builds_others, project.outer)):
        yield from _detect_tsc_checks(project)
    yield from detect_eslint_checks(project)


def _detect_tsc_checks(project: Project) -> Iterator[Check]:
    if _builds_others(project):
        yield Check("tsc", "tsc -b", _PLAIN_OUTPUT)
    elif references := _read_references(project):
        for name in references[:MAX_CONFIGURATIONS]:
            line = join(["tsc", "--noEmit", "-p", name])
            yield Check(f"tsc ({name})", line, f"{_PLAIN_OUTPUT} {_WRITABLE_CACHE}")
    else:
        yield Check("tsc", "tsc --noEmit", _PLAIN_OUTPUT)


def _read_references(project: Project) -> list[str]:
    """Return the references of a tsconfig.json with no files of its own. It may hold comments."""
    text = re.sub(r"(?m)^[ \t]*//.*", "", project.text("tsconfig.json"))
    is_empty = re.search(r'"(?:files|include)"\s*:\s*\[\s*\]', text)
    if not is_empty or re.search(r'"(?:files|include)"\s*:\s*\[\s*"', text):
        return []
    return [path.removeprefix("./") for path in re.findall(r'"path"\s*:\s*"([^"\0]+)"', text)]


def _builds_others(project: Project) -> bool:
    """Whether the project refers to other packages, whose declarations only a build writes."""
    return any("/" in path or not path.endswith(".json") for path in _read_references(project))

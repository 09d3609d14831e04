"""The commands that test, type-check and lint a JavaScript or TypeScript project."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatch
from shlex import join

from diffproof.sandbox.run_spec import REPORT
from diffproof.testing.check import Check
from diffproof.testing.project import Project

_REPORTING = {
    "jest": f"--json --outputFile={REPORT}",
    "vitest": f"--reporter=default --reporter=json --outputFile.json={REPORT}",
}
_ONE_FILE = {"jest": "--runTestsByPath", "vitest": "run"}
_ENDS_IN_A_RUNNER = re.compile(r"(?:^|\s)(jest|vitest)(?:\s[^&|;]*)?$")
_ESLINT_FILES = ("eslint.config.*", ".eslintrc*")
_PLAIN = "--pretty false"
# Vite keeps this file in node_modules, which cannot be written.
_OWN_CACHE = "--incremental --tsBuildInfoFile /tmp/tsbuildinfo"
MAX_CONFIGURATIONS = 4


def detect_checks(project: Project) -> Iterator[Check]:
    script = read_test_script(project)
    if script and not any(
        _is_a_workspace(each) and read_test_script(each) for each in project.outer
    ):
        runner = _ENDS_IN_A_RUNNER.search(script)
        yield Check("npm test", "npm test", f"-- {_REPORTING[runner[1]]}" if runner else "")
    if project.has("tsconfig.json") and not any(map(_builds_others, project.outer)):
        yield from _tsc(project)
    if any(fnmatch(p, glob) for p in project.files if "/" not in p for glob in _ESLINT_FILES):
        yield Check("eslint", "eslint .")


def build_single_test_check(project: Project, path: str) -> Check:
    inside = project.inside(path)
    if runner := detect_runner(project):
        line = join(["npx", runner, _ONE_FILE[runner], inside])
        return Check(runner, line, _REPORTING[runner]).within(project.folder)
    words = ["node"]
    if any("tsx" in _table(each, "devDependencies") for each in (project, *project.outer)):
        words += ["--import", "tsx"]
    if not re.search(r"[\[(]", inside):  # From Node 21, what follows --test is a glob.
        words.append("--test")
    return Check("node", join([*words, "--test-reporter=tap", inside])).within(project.folder)


def detect_runner(project: Project) -> str | None:
    """Jest or Vitest, if the package uses either."""
    script = next(filter(None, map(read_test_script, (project, *reversed(project.outer)))), "")
    return next((name for name in ("vitest", "jest") if name in script), None)


def _tsc(project: Project) -> Iterator[Check]:
    if _builds_others(project):
        yield Check("tsc", "tsc -b", _PLAIN)
    elif references := _references(project):
        for name in references[:MAX_CONFIGURATIONS]:
            line = join(["tsc", "--noEmit", "-p", name])
            yield Check(f"tsc ({name})", line, f"{_PLAIN} {_OWN_CACHE}")
    else:
        yield Check("tsc", "tsc --noEmit", _PLAIN)


def _references(project: Project) -> list[str]:
    """Those of a configuration that has no files of its own. It is JSON with comments."""
    text = re.sub(r"(?m)^[ \t]*//.*", "", project.text("tsconfig.json"))
    is_empty = re.search(r'"(?:files|include)"\s*:\s*\[\s*\]', text)
    if not is_empty or re.search(r'"(?:files|include)"\s*:\s*\[\s*"', text):
        return []
    return [path.removeprefix("./") for path in re.findall(r'"path"\s*:\s*"([^"\0]+)"', text)]


def _builds_others(project: Project) -> bool:
    """Packages in other folders need each other's declarations, which only a build writes."""
    return any("/" in path or not path.endswith(".json") for path in _references(project))


def _is_a_workspace(project: Project) -> bool:
    return project.has("pnpm-workspace.yaml") or '"workspaces"' in project.text("package.json")


def read_test_script(project: Project) -> str:
    script = str(_table(project, "scripts").get("test", ""))
    return "" if "no test specified" in script else script


def _table(project: Project, key: str) -> dict[str, object]:
    with suppress(ValueError, AttributeError, RecursionError):
        if isinstance(table := json.loads(project.text("package.json")).get(key), dict):
            return table
    return {}

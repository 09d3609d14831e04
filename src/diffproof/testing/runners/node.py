"""The runner for JavaScript and TypeScript: Jest, Vitest and Node's own, with tsc and ESLint."""

import json
import posixpath
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from itertools import pairwise, takewhile
from shlex import join
from typing import Any

from diffproof.sandbox.run_spec import REPORT
from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report, build_failure
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner

_DEPENDENCY_FILES = "package*.json npm-shrinkwrap.json yarn.lock pnpm-* bun.lock* deno.lock"
_SCRIPT_FILE = re.compile(r"\S+\.[cm]?[jt]sx?")
_REPORTING = {
    "jest": f"--json --outputFile={REPORT}",
    "vitest": f"--reporter=default --reporter=json --outputFile.json={REPORT}",
}
_SINGLE_FILE_ARGUMENT = {"jest": "--runTestsByPath", "vitest": "run"}
_ENDS_IN_A_RUNNER = re.compile(r"(?:^|\s)(jest|vitest)(?:\s[^&|;]*)?$")
_TAP_RESULT = re.compile(r"( *)(not )?ok \d+(?: -)? (.*)")
_ESLINT_FILES = ("eslint.config.*", ".eslintrc*")
_PLAIN_OUTPUT = "--pretty false"
# Vite's templates keep tsc's cache file in node_modules, which is read-only in the sandbox.
_WRITABLE_CACHE = "--incremental --tsBuildInfoFile /tmp/tsbuildinfo"
MAX_CONFIGURATIONS = 4


class NodeRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.[cm]?[jt]sx?",
        manifests=("package.json",),
        dependency_files=_DEPENDENCY_FILES.split(),
        test_settings=("package.json",),
        programs="node npm npx pnpm yarn bun deno tsc eslint jest vitest".split(),
    )
    names = ("node",)
    may_omit_file_names = True  # Node's own runner does.
    conventions = ProofConventions(
        label="Node",
        file_names=r".*\.(?:test|spec)\.[cm]?[jt]sx?",
        example_names=("x.test.js", "x.test.ts"),
        file_reads="readFile(?:Sync)?",
        reflection=r"prototype\.toString\b",
        module_paths=r"require\.resolve\(",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        script = read_test_script(project)
        workspaces = filter(_is_a_workspace, project.outer)
        if script and not any(map(read_test_script, workspaces)):
            runner = _ENDS_IN_A_RUNNER.search(script)
            yield Check("npm test", "npm test", f"-- {_REPORTING[runner[1]]}" if runner else "")
        if project.has("tsconfig.json") and not any(map(_builds_others, project.outer)):
            yield from _detect_tsc_checks(project)
        if any(fnmatch(p, glob) for p in project.files if "/" not in p for glob in _ESLINT_FILES):
            yield Check("eslint", "eslint .")

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        """Read Jest's JSON report. Vitest writes the same format."""
        files: list[Any] = json.loads(report.data)["testResults"]
        run.runner = "node"
        for file in files:
            path = run.from_root(file["name"])
            if file["status"] == "failed" and not file["assertionResults"]:
                run.failures[path] = TestFailure(kind="broken", message=file["message"], path=path)
            for test in file["assertionResults"]:
                name = run.make_unique(f"{path}::{test['fullName'].strip()}")
                if test["status"] == "passed":
                    run.passed.add(name)
                elif test["status"] == "failed":
                    first_line = "".join(test["failureMessages"][:1]).partition("\n")[0]
                    error, _, message = first_line.partition(": ")
                    error = first_line if "expect(" in first_line else error
                    run.failures[name] = build_failure(error, message)
        return True

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        _read_tap(lines, run)
        _read_spec(lines, run)

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        if len(tests) > MAX_NAMES or "--outputFile" not in command.reporting:
            return None
        paths = {test.partition("::")[0] or "." for test in tests}
        files = sorted(f"./{posixpath.relpath(path, command.folder or '.')}" for path in paths)
        by_path = ["--runTestsByPath"] if "--json" in command.reporting else []
        return replace(command, reporting=f"{command.reporting} {join([*by_path, *files])}")

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        return is_an_old_file and bool(before.passed) and name not in before.failures

    def build_version_check(self, project: Project) -> Check:
        return Check("node", "node --version")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        if framework := _detect_framework(project):
            return f"`NAME.test.js` or `NAME.test.ts`, run by {framework}."
        return (
            "`NAME.test.js` or `.mjs` (`.ts` only if the project's own tests are), "
            "run by `node --test`. Assert\n  inside `test()` from `node:test`."
        )

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        inside = project.inside(path)
        if runner := _detect_framework(project):
            line = join(["npx", runner, _SINGLE_FILE_ARGUMENT[runner], inside])
            return Check(runner, line, _REPORTING[runner]).within(project.folder)
        words = ["node"]
        packages = (project, *project.outer)
        if any("tsx" in _read_package_table(each, "devDependencies") for each in packages):
            words += ["--import", "tsx"]
        if not re.search(r"[\[(]", inside):  # From Node 21, what follows --test is a glob.
            words.append("--test")
        return Check("node", join([*words, "--test-reporter=tap", inside])).within(project.folder)


def _detect_framework(project: Project) -> str | None:
    """Return `jest` or `vitest`, if the package's test script uses either."""
    script = next(filter(None, map(read_test_script, (project, *reversed(project.outer)))), "")
    return next((name for name in ("vitest", "jest") if name in script), None)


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


def _is_a_workspace(project: Project) -> bool:
    return project.has("pnpm-workspace.yaml") or '"workspaces"' in project.text("package.json")


def read_test_script(project: Project) -> str:
    script = str(_read_package_table(project, "scripts").get("test", ""))
    return "" if "no test specified" in script else script


def _read_package_table(project: Project, key: str) -> dict[str, object]:
    with suppress(ValueError, AttributeError, RecursionError):
        if isinstance(table := json.loads(project.text("package.json")).get(key), dict):
            return table
    return {}


def _read_tap(lines: list[str], run: ParsedRun) -> None:
    """Read TAP as Node's runner writes it: a line for each test, and YAML below a failed one."""
    within: dict[int, str] = {}
    for number, line in enumerate(lines):
        if line.startswith("TAP version"):
            run.runner = "node"
        elif opened := re.fullmatch(r"( *)# Subtest: (.*)", line):
            within[len(opened[1])] = opened[2]
        elif run.runner == "node" and (test := _TAP_RESULT.fullmatch(line)):
            around = [name for depth, name in sorted(within.items()) if depth < len(test[1])]
            name = run.from_root(" > ".join([*around, test[3]]))
            details = _read_tap_details(lines, number)
            has_failed_subtests = "subtests" in details.get("failureType", "")
            is_a_group = details.get("type") == "suite" or has_failed_subtests
            if is_a_group or re.search(r"(?i) # (?:skip|todo)", name):
                continue
            name = run.make_unique(name)
            if not test[2]:
                run.passed.add(name)
            elif "exitCode" in details and _SCRIPT_FILE.fullmatch(name.rpartition(" ")[2]):
                run.failures[name] = TestFailure(kind="broken", path=name)
            else:
                error = f"{details.get('name', '')} {details.get('code', '')}"
                error = error.replace(" ERR_TEST_FAILURE", "").strip()
                run.failures[name] = build_failure(error, details.get("error", ""))


def _read_tap_details(lines: list[str], number: int) -> dict[str, str]:
    details: dict[str, str] = {}
    block = lines[number + 1 : number + 200]
    for line, following in pairwise(block):
        if block[0].strip() != "---" or line.strip() == "...":
            break
        if entry := re.fullmatch(r" *(\w+): '?(.*?)'?", line):
            details.setdefault(entry[1], following.strip() if entry[2] == "|-" else entry[2])
    return details


def _read_spec(lines: list[str], run: ParsedRun) -> None:
    """Read the `spec` format, which Node 23 and later write by default."""
    if not any(line.startswith("\u2139 tests ") for line in lines):
        return
    run.runner = "node"
    # The failed tests are listed again under this heading, so reading stops there.
    for line in takewhile(lambda line: line != "✖ failing tests:", lines):
        test = re.fullmatch(r" *([✔✖]) (.*) \([\d.]+ms\)", line)
        if test and test[1] == "✔":
            run.passed.add(run.make_unique(test[2]))
        elif test:
            name = run.make_unique(run.from_root(test[2]))
            is_a_file = _SCRIPT_FILE.fullmatch(name)
            run.failures[name] = TestFailure(kind="broken" if is_a_file else "assertion", path=name)

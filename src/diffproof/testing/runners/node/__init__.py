"""The runner for JavaScript and TypeScript: Node's own, Jest, Vitest, Mocha and AVA.

A suite is run by the project's own command. A preload (`preload.py`) makes every runner that the
command starts write to one report (`events.py`). A proof's command is found by reading the
project's scripts (`scripts.py`, `invocations.py` and `proofs.py`).
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from diffproof.testing.check import Check, TestCommand
from diffproof.testing.parsed_run import ParsedRun, Report
from diffproof.testing.project import Ecosystem, Project, Projects
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import MAX_NAMES, ProofConventions, ProvingRunner
from diffproof.testing.runners.node import packages, preload, proofs
from diffproof.testing.runners.node.events import STEP_PREFIX, read_events
from diffproof.testing.runners.node.scripts import follow_command
from diffproof.testing.runners.node.static_checks import detect_static_checks
from diffproof.testing.runners.node.steps import is_a_static_check, may_run_tests
from diffproof.testing.runners.wrappers import MAKEFILES, read_shell_script

_DEPENDENCY_FILES = "package*.json npm-shrinkwrap.json yarn.lock pnpm-* bun.lock* deno.lock"
_STARTS_NODE = re.compile(r"\b(?:node|npm|npx|pnpm|yarn|tsx|turbo|jest|vitest|_?mocha|ava)\b")
_NO_PACKAGE_MANAGER = re.compile(r"\A.*\b(?:pnpm|yarn): (?:command )?not found")


class NodeRunner(ProvingRunner):
    ecosystem = Ecosystem(
        sources=r"\.[cm]?[jt]sx?",
        manifests=("package.json",),
        dependency_files=_DEPENDENCY_FILES.split(),
        test_settings=("package.json",),
        programs="node npm npx pnpm yarn bun deno tsc eslint jest vitest mocha ava".split(),
    )
    names = ("node",)
    command_pattern = r"(?:npm|pnpm|yarn) +(?:run +)?test\S*|node +--test|jest|vitest|_?mocha|ava"
    may_omit_file_names = True  # A script may also start a runner that only prints TAP.
    conventions = ProofConventions(
        label="Node",
        file_names=proofs.USUAL_NAME,
        example_names=("x.test.js", "x.test.ts"),
        assertions=r"\bt\.(?:is|not|true|false|truthy|falsy|like|regex|snapshot|fail"
        r"|(?:deepE|notDeepE)qual|(?:t|notT)hrows(?:Async)?)\(",
        file_reads="readFile(?:Sync)?",
        reflection=r"\bFunction\.prototype\.toString\b|\.prototype\.\w+\.toString\(\)",
        module_paths=r"require\.resolve\(",
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        command = packages.find_test_command(project)
        if command and not any(map(_tests_its_packages, project.outer)):
            manager, _, arguments = command.partition(" ")
            # npm comes with Node, and can run most scripts of a package manager that is missing.
            fallback = f"npm {arguments}" if manager != "npm" else ""
            yield preload.add_preload(Check(command, command, fallback=fallback))
        yield from detect_static_checks(project)

    def add_reporting(self, check: Check, project: Project) -> Check | None:
        steps = follow_command(check.command, "", project).called
        words = {word for step in steps for word in step.words}
        called = [line for word in words for line in read_shell_script(project, word)]
        called += [project.text(*MAKEFILES)] if "make" in words else []
        if not any(map(_STARTS_NODE.search, [check.command, *called])):
            return None
        is_all_node = all(_STARTS_NODE.search(s.text) or is_a_static_check(s.text) for s in steps)
        if (len(steps) > 1 and is_all_node) or "NODE_OPTIONS=" in check.command:
            check = replace(check, run_as=preload.run_as_a_script(check.command))
        return preload.add_preload(check)

    def needs_fallback(self, result: RunResult) -> bool:
        return not result.runner and bool(_NO_PACKAGE_MANAGER.search(result.output))

    def build_environment(self, projects: Projects, folder: str, root: str) -> dict[str, str]:
        return {"DIFFPROOF_ROOT": root}

    def read_report(self, report: Report, run: ParsedRun) -> bool:
        if report.path == preload.EVENTS:
            read_events(report.data, run)
        return report.path == preload.EVENTS

    def narrow(self, command: TestCommand, name: str, tests: Collection[str]) -> TestCommand | None:
        paths = {test.partition("::")[0] for test in tests}
        if len(paths) > MAX_NAMES or not all(map(self.ecosystem.is_source, paths)):
            return None
        if any(path.startswith(STEP_PREFIX) for path in paths):
            return None
        return replace(command, variables={**command.variables, **preload.select_files(paths)})

    def loaded_before(
        self, name: str, failure: TestFailure, before: RunResult, is_an_old_file: bool
    ) -> bool:
        if name.startswith(STEP_PREFIX):
            return before.is_ok or (before.runner == "node" and before.is_free_of(name))
        return is_an_old_file and bool(before.passed) and name not in before.failures

    def accepts_test_path(self, project: Project, path: str) -> bool:
        return proofs.accepts_test_path(project, path)

    def build_version_check(self, project: Project) -> Check:
        return Check("node", "node --version")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return proofs.describe_test_file(project)

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        return proofs.build_single_test_check(project, path)


def _tests_its_packages(project: Project) -> bool:
    """Whether this is a workspace whose own test script does more than lint and build."""
    command = packages.is_a_workspace(project) and packages.find_test_command(project)
    if not command:
        return False
    steps = follow_command(command, project.folder, project).list_commands()
    return any(may_run_tests(step.text) for step in steps)

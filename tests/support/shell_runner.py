"""A toy test runner: each `*_test.sh` file is one test, which passes if it exits with 0."""

import re
from collections.abc import Iterator
from shlex import join

from diffproof.testing.check import Check
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.results import RunResult, TestFailure
from diffproof.testing.runners.base import ProofConventions, ProvingRunner


class ShellRunner(ProvingRunner):
    ecosystem = Ecosystem(sources=r"\.sh", manifests=("shell.project",), programs=("sh",))
    names = ("shell",)
    conventions = ProofConventions(
        label="sh", file_names=r".*_test\.sh", example_names=("x_test.sh",), assertions=r"\btest "
    )

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if tests := [path for path in project.files if path.endswith("_test.sh")]:
            yield _build_check(tests)

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        for line in lines:
            if found := re.fullmatch(r"shell test (passed|failed): (.+)", line):
                run.runner, name = "shell", run.from_folder(found[2])
                if found[1] == "passed":
                    run.passed.add(name)
                else:
                    run.failures[name] = TestFailure(kind="assertion")

    def build_version_check(self, project: Project) -> Check:
        return Check("sh", "sh -c true")

    def describe_test_file(self, project: Project, version_run: RunResult) -> str:
        return "`NAME_test.sh`, run by `sh`. It fails by exiting with an error."

    def build_single_test_check(self, project: Project, path: str, code: str) -> Check:
        return _build_check([project.inside(path)]).within(project.folder)


def _build_check(tests: list[str]) -> Check:
    loop = 'for t; do sh "$t" && r=passed || r=failed; echo "shell test $r: $t"; done'
    return Check("shell tests", join(["sh", "-c", loop, "sh", *tests]))

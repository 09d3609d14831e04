"""actionlint, for mistakes in CI workflows."""

import json
import re
from collections.abc import Iterator

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.vocabulary import Category

WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")


class Actionlint(Analyser):
    name = "actionlint"
    is_provable = False

    def choose_copy_name(self, file: FileChange) -> str | None:
        return "workflow.yml" if WORKFLOW.fullmatch(file.path) else None

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        options = ("-shellcheck=", "-pyflakes=", "-format", "{{json .}}")
        report = program.run(*options, *copies, allowed_exit_codes=(1,))
        # Custom runner labels are declared in a configuration file that actionlint is not given.
        for item in (item for item in json.loads(report) if item["kind"] != "runner-label"):
            is_injection = "potentially untrusted" in item["message"]
            yield Diagnostic(
                tool=self.name,
                code=item["kind"],
                message=item["message"],
                path=item["filepath"],
                line=item["line"],
                category=Category.SECURITY if is_injection else Category.CORRECTNESS,
            )

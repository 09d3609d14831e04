"""zizmor, for security flaws in CI workflows and actions."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from diffproof.checks import sarif
from diffproof.checks.analysers.actionlint import WORKFLOW
from diffproof.checks.analysers.base import Analyser, Program
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.vocabulary import Severity


class Zizmor(Analyser):
    name = "zizmor"
    is_provable = False
    suppression = re.compile(r"#\s*zizmor:\s*ignore\[[\w\s,-]*\]?")
    _NO_VALID_INPUT = 3
    _POLICY_RULES = ("zizmor/unpinned-uses", "zizmor/unpinned-images")

    def choose_copy_name(self, file: FileChange) -> str | None:
        if WORKFLOW.fullmatch(file.path):
            return ".github/workflows/workflow.yml"
        is_action = PurePosixPath(file.path).name in ("action.yml", "action.yaml")
        return "action.yml" if is_action else None

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        options = ("--offline", "--no-config", "--no-exit-codes", "--format=sarif")
        report = program.run(*options, *copies, allowed_exit_codes=(self._NO_VALID_INPUT,))
        for diagnostic, result in sarif.read_results(json.loads(report)) if report else ():
            if not diagnostic.line:
                continue
            is_confident = result.get("properties", {}).get("zizmor/confidence") == "High"
            # A workflow's inputs come from someone who may already write to the repository.
            code = result["locations"][0]["physicalLocation"]["region"].get("snippet", {})
            is_trusted_input = "inputs." in code.get("text", "")
            steps = 0 if is_confident and not is_trusted_input else -1
            severity = diagnostic.severity.shifted(steps)
            if diagnostic.code in self._POLICY_RULES:
                severity = Severity.LOW
            yield diagnostic.copy_with(severity=severity, message=diagnostic.message.capitalize())

"""gitleaks, for secrets in any text file."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.checks.diagnostics import find_introduced
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.paths import is_illustration, is_lock_file
from diffproof.domain.vocabulary import Category, Severity


class Gitleaks(Analyser):
    name = "gitleaks"
    is_provable = False
    finds_secrets = True
    suppression = re.compile("gitleaks:allow")

    def choose_copy_name(self, file: FileChange) -> str | None:
        if is_lock_file(file.path):
            return None
        return "file" + re.sub(r"[^\w.]", "", PurePosixPath(file.path).suffix)[:10]

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        report = program.folder / "report.json"
        options = ("--no-banner", "--exit-code=0", "--report-format=json")
        program.run("dir", *options, f"--report-path={report}", "copies")
        for item in json.loads(report.read_bytes()):
            yield Diagnostic(
                tool=self.name,
                code=item["RuleID"],
                message=f"Secret added to the repository ({item['RuleID']})",
                advice=item["Description"],
                path=item["File"],
                line=item["StartLine"],
                severity=Severity.MEDIUM if "generic" in item["RuleID"] else Severity.HIGH,
                category=Category.SECURITY,
                secret=item["Secret"],
            )

    def select_new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        known = {each.secret for each in old}
        added = find_introduced(file, [], [each for each in new if each.secret not in known])
        steps = -1 if is_illustration(file.path) else 0
        return [each.copy_with(severity=each.severity.shifted(steps)) for each in added]

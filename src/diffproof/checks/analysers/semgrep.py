"""semgrep, with the operator's own rules."""

import json
import re
from collections.abc import Iterator

from diffproof.checks import sarif
from diffproof.checks.analysers.base import Analyser, Program
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic


class Semgrep(Analyser):
    name = "semgrep"
    required_setting = "semgrep_rules"
    suppression = re.compile(r"(?i)\bnosem(?:grep)?(?:[:=]\s*[\w.-]+(?:,\s*[\w.-]+)*)?")

    def choose_copy_name(self, file: FileChange) -> str | None:
        # Rules may filter by path, so the copy keeps the file's path. A file that semgrep could
        # take for its own configuration is skipped.
        parts = file.path.split("/")
        is_plain = all(part not in ("", ".", "..") and len(part.encode()) < 250 for part in parts)
        is_configuration = re.search(r"\.(?:semgrep|git(?:ignore|/))", file.path)
        return file.path if is_plain and not is_configuration else None

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        rules = program.settings.semgrep_rules
        report = program.run(
            *("scan", f"--config={rules}", "--metrics=off", "--disable-version-check"),
            *("--no-rewrite-rule-ids", "--sarif", "--quiet", *copies),
        )
        results = sarif.read_results(json.loads(report))
        return (d.copy_with(tool=self.name) for d, _ in results if d.line and not d.is_suppressed)

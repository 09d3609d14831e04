"""shellcheck, for shell scripts."""

import json
import re
from collections.abc import Iterator

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.vocabulary import Severity


class Shellcheck(Analyser):
    name = "shellcheck"
    is_provable = False
    _SHEBANG = re.compile(rb"#!.*\b(?:ba|da|k)?sh\b")
    _RULES_NEEDING_OTHER_FILES = "SC1090,SC1091,SC2034,SC2148,SC2153,SC2154,SC2317,SC2329"

    def choose_copy_name(self, file: FileChange) -> str | None:
        data = file.new.data or file.old.data  # Code may have moved out of a deleted script.
        by_name = file.path.endswith((".sh", ".bash")) and not data.startswith(b"#!")
        return "script" if by_name or self._SHEBANG.match(data) else None

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        options = ("--norc", "--format=json1", "--severity=info")
        exclusion = f"--exclude={self._RULES_NEEDING_OTHER_FILES}"
        report = program.run(*options, exclusion, *copies, allowed_exit_codes=(1,))
        for item in json.loads(report)["comments"]:
            yield Diagnostic(
                tool=self.name,
                code=f"SC{item['code']}",
                message=item["message"],
                path=item["file"],
                line=item["line"],
                severity=Severity.LOW if item["level"] == "info" else Severity.MEDIUM,
                url=f"https://www.shellcheck.net/wiki/SC{item['code']}",
            )

"""oxlint's correctness rules, for JavaScript and TypeScript."""

import json
import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from diffproof.checks.analysers.base import Analyser, Program
from diffproof.checks.diagnostics import find_introduced
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.paths import is_test


class Oxlint(Analyser):
    name = "oxlint"
    _STYLE_RULES = re.compile(
        r"\((?:no-(?:unused|useless|unnecessary|extra|empty|this-alias|wrapper|control|new-array)"
        r"|prefer-|triple-slash|only-used|require-yield|no-thenable)"
    )

    def choose_copy_name(self, file: FileChange) -> str | None:
        suffix = ".d.ts" if file.path.endswith(".d.ts") else PurePosixPath(file.path).suffix
        return f"module{suffix}" if detect_family(file.path) == "script" else None

    def analyse(self, program: Program, copies: list[str]) -> Iterator[Diagnostic]:
        (program.folder / "empty.json").write_text("{}")
        options = ("--config=empty.json", "--disable-nested-config", "--format=json")
        report = program.run(*options, *copies, allowed_exit_codes=(1,))
        for item in json.loads(report)["diagnostics"]:
            # A diagnostic with no code is a syntax error, which the syntax check reports.
            if item.get("code") and item["labels"] and not self._STYLE_RULES.search(item["code"]):
                yield Diagnostic(
                    tool=self.name,
                    code=item["code"],
                    message=item["message"],
                    path=item["filename"],
                    line=item["labels"][-1]["span"]["line"],
                    advice=item.get("help") or "",
                    url=item.get("url"),
                )

    def select_new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        # In a test, throwing on a missing value just fails the test, which is intended.
        harmless = "unsafe-optional-chaining" if is_test(file.path) else None
        return [d for d in find_introduced(file, old, new) if not (harmless and harmless in d.code)]

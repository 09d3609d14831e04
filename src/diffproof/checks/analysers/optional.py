"""The analysers that run if they are installed."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from diffproof.checks import sarif
from diffproof.checks.analysers.run import Analyser, Program
from diffproof.checks.base import Subject
from diffproof.checks.diagnostics import find_introduced
from diffproof.codegraph.languages import detect_family
from diffproof.domain.change import FileChange
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.paths import is_illustration, is_lock_file, is_test
from diffproof.domain.vocabulary import Category, Severity

_WORKFLOW = re.compile(r"\.(?:github|gitea|forgejo)/workflows/[^/]+\.ya?ml")


class Shellcheck(Analyser):
    name = "shellcheck"
    _SHEBANG = re.compile(rb"#!.*\b(?:ba|da|k)?sh\b")
    _NEED_OTHER_FILES = "SC1090,SC1091,SC2034,SC2148,SC2153,SC2154,SC2317,SC2329"

    def copy_name(self, file: FileChange) -> str | None:
        data = file.new.data or file.old.data  # Code may have moved out of a deleted script.
        by_name = file.path.endswith((".sh", ".bash")) and not data.startswith(b"#!")
        return "script" if by_name or self._SHEBANG.match(data) else None

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        options = (
            "--norc",
            "--format=json1",
            "--severity=info",
            f"--exclude={self._NEED_OTHER_FILES}",
        )
        for item in json.loads(run(*options, *copies, also_fine=(1,)))["comments"]:
            yield Diagnostic(
                tool=self.name,
                code=f"SC{item['code']}",
                message=item["message"],
                path=item["file"],
                line=item["line"],
                severity=Severity.LOW if item["level"] == "info" else Severity.MEDIUM,
                url=f"https://www.shellcheck.net/wiki/SC{item['code']}",
            )


class Zizmor(Analyser):
    name = "zizmor"
    suppression = re.compile(r"#\s*zizmor:\s*ignore\[[\w\s,-]*\]?")
    _NO_VALID_INPUT = 3
    _MATTERS_OF_POLICY = ("zizmor/unpinned-uses", "zizmor/unpinned-images")

    def copy_name(self, file: FileChange) -> str | None:
        if _WORKFLOW.fullmatch(file.path):
            return ".github/workflows/workflow.yml"
        return (
            "action.yml" if PurePosixPath(file.path).name in ("action.yml", "action.yaml") else None
        )

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        options = ("--offline", "--no-config", "--no-exit-codes", "--format=sarif")
        report = run(*options, *copies, also_fine=(self._NO_VALID_INPUT,))
        for diagnostic, result in sarif.results(json.loads(report) if report else {"runs": []}):
            if not diagnostic.line:
                continue
            is_sure = result.get("properties", {}).get("zizmor/confidence") == "High"
            # A workflow's inputs come from someone who may already write to the repository.
            code = result["locations"][0]["physicalLocation"]["region"].get("snippet", {})
            is_insiders = "inputs." in code.get("text", "")
            severity = diagnostic.severity.shifted(0 if is_sure and not is_insiders else -1)
            if diagnostic.code in self._MATTERS_OF_POLICY:
                severity = Severity.LOW
            yield diagnostic.copy_with(severity=severity, message=diagnostic.message.capitalize())


class Actionlint(Analyser):
    name = "actionlint"

    def copy_name(self, file: FileChange) -> str | None:
        return "workflow.yml" if _WORKFLOW.fullmatch(file.path) else None

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        report = run("-shellcheck=", "-pyflakes=", "-format", "{{json .}}", *copies, also_fine=(1,))
        # A repository's own runner labels are listed in configuration, which it is not given.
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


class Oxlint(Analyser):
    name = "oxlint"
    _TIDINESS = re.compile(
        r"\((?:no-(?:unused|useless|unnecessary|extra|empty|this-alias|wrapper|control|new-array)"
        r"|prefer-|triple-slash|only-used|require-yield|no-thenable)"
    )

    def copy_name(self, file: FileChange) -> str | None:
        suffix = ".d.ts" if file.path.endswith(".d.ts") else PurePosixPath(file.path).suffix
        return f"module{suffix}" if detect_family(file.path) == "script" else None

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        (run.folder / "empty.json").write_text("{}")
        options = ("--config=empty.json", "--disable-nested-config", "--format=json")
        for item in json.loads(run(*options, *copies, also_fine=(1,)))["diagnostics"]:
            # Those with no code are syntax errors, which have a check of their own.
            if item.get("code") and item["labels"] and not self._TIDINESS.search(item["code"]):
                yield Diagnostic(
                    tool=self.name,
                    code=item["code"],
                    message=item["message"],
                    path=item["filename"],
                    line=item["labels"][-1]["span"]["line"],
                    advice=item.get("help") or "",
                    url=item.get("url"),
                )

    def new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        # A test that throws on a missing value has done its job.
        harmless = "unsafe-optional-chaining" if is_test(file.path) else None
        return [d for d in find_introduced(file, old, new) if not (harmless and harmless in d.code)]


class Gitleaks(Analyser):
    name = "gitleaks"
    suppression = re.compile("gitleaks:allow")

    def files(self, subject: Subject) -> Iterable[FileChange]:
        return (file for file in subject.scannable if not is_lock_file(file.path))

    def copy_name(self, file: FileChange) -> str | None:
        return "file" + re.sub(r"[^\w.]", "", PurePosixPath(file.path).suffix)[:10]

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        report = run.folder / "report.json"
        run(
            "dir",
            "--no-banner",
            "--exit-code=0",
            "--report-format=json",
            f"--report-path={report}",
            "copies",
        )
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

    def new(
        self, file: FileChange, old: list[Diagnostic], new: list[Diagnostic]
    ) -> list[Diagnostic]:
        known = {each.secret for each in old}
        added = find_introduced(file, [], [each for each in new if each.secret not in known])
        steps = -1 if is_illustration(file.path) else 0
        return [each.copy_with(severity=each.severity.shifted(steps)) for each in added]


@dataclass
class Semgrep(Analyser):
    rules: Path
    name = "semgrep"
    suppression = re.compile(r"(?i)\bnosem(?:grep)?(?:[:=]\s*[\w.-]+(?:,\s*[\w.-]+)*)?")

    def copy_name(self, file: FileChange) -> str | None:
        # Its rules may name paths, so these are kept, apart from any that could be its settings.
        parts = file.path.split("/")
        is_plain = all(part not in ("", ".", "..") and len(part.encode()) < 250 for part in parts)
        return (
            file.path
            if is_plain and not re.search(r"\.(?:semgrep|git(?:ignore|/))", file.path)
            else None
        )

    def analyse(self, run: Program, copies: list[str]) -> Iterator[Diagnostic]:
        report = run(
            *("scan", f"--config={self.rules}", "--metrics=off", "--disable-version-check"),
            *("--no-rewrite-rule-ids", "--sarif", "--quiet", *copies),
        )
        results = sarif.results(json.loads(report))
        return (d.copy_with(tool=self.name) for d, _ in results if d.line and not d.is_suppressed)

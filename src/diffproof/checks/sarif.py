"""Reading other tools' results from SARIF."""

import json
import posixpath
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from diffproof.checks.base import Subject
from diffproof.checks.diagnostics import as_findings
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.errors import DiffproofError, FileError
from diffproof.domain.finding import Finding
from diffproof.domain.limits import MAX_SARIF_BYTES, MB
from diffproof.domain.secrets import mask
from diffproof.domain.text import shorten
from diffproof.domain.vocabulary import Category, Severity

Json = dict[str, Any]

_LEVELS = {"error": Severity.HIGH, "warning": Severity.MEDIUM, "note": Severity.LOW}
_SCORES = ((9, Severity.CRITICAL), (7, Severity.HIGH), (4, Severity.MEDIUM), (0, Severity.LOW))


def read_sarif_file(file: Path, root: Path) -> list[Diagnostic]:
    """The file's results, with paths from the repository's root."""
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_SARIF_BYTES + 1)
        if len(data) > MAX_SARIF_BYTES:
            raise FileError(str(file), None, f"a SARIF file may hold {MAX_SARIF_BYTES // MB} MB.")
        found = [diagnostic for diagnostic, _ in results(json.loads(data))]
    except OSError as error:
        raise DiffproofError(f"Cannot read {file}: {error.strerror}.") from None
    except json.JSONDecodeError as error:
        raise FileError(str(file), error.lineno, f"this is not valid JSON ({error.msg}).") from None
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        raise FileError(str(file), None, f"this is not SARIF 2.1.0 ({error!r}).") from None
    return [each.but(path=each.path.removeprefix(f"{root.as_posix()}/")) for each in found]


def check_imported(diagnostics: Sequence[Diagnostic], subject: Subject) -> Iterator[Finding]:
    """Those on added lines. Such a file has no earlier run to be compared with."""
    files = {file.path: file for file in subject.scannable if file.hunks}
    by_file: dict[str, list[Diagnostic]] = {}
    for each in diagnostics:
        # A tool that ran in a container knows the repository by another absolute path.
        parts = each.path.split("/")
        tails = ("/".join(parts[n:]) for n in range(len(parts) if not parts[0] else 1))
        path = next((tail for tail in tails if tail in subject.graph.home.tree.entries), None)
        if (file := files.get(path or "")) and 1 <= each.line <= len(file.new.lines):
            lines = range(each.line, max(each.line, each.end_line) + 1)
            if each.is_new or any(
                h.new and h.new.start < lines.stop and lines.start < h.new.stop for h in file.hunks
            ):
                by_file.setdefault(file.path, []).append(each)
    for path, found in by_file.items():
        yield from as_findings(files[path], found)


def results(log: Json) -> Iterator[tuple[Diagnostic, Json]]:
    """Each result that is a problem at a line, with the result as it was written."""
    for run in log["runs"]:
        tool = run["tool"]
        driver_rules = tool["driver"].get("rules") or []
        extension_rules = [r for e in tool.get("extensions") or () for r in e.get("rules") or ()]
        rules = {rule["id"]: rule for rule in driver_rules + extension_rules}
        for result in run.get("results") or ():
            place = (result.get("locations") or [{}])[0].get("physicalLocation") or {}
            if _stands(result) and "startLine" in place.get("region", ()):
                code = result.get("ruleId") or result.get("rule", {}).get("id")
                index = result.get("ruleIndex", -1)
                rule = rules.get(code) or (
                    driver_rules[index] if 0 <= index < len(driver_rules) else {}
                )
                yield _diagnostic(run, result, {"id": code or "result"} | rule, place), result


def _stands(result: Json) -> bool:
    suppressed = any(s.get("status") != "rejected" for s in result.get("suppressions") or ())
    is_old = result.get("baselineState") in ("unchanged", "absent")
    return result.get("kind", "fail") == "fail" and not suppressed and not is_old


def _diagnostic(run: Json, result: Json, rule: Json, place: Json) -> Diagnostic:
    properties = (rule.get("properties") or {}) | (result.get("properties") or {})
    level = result.get("level") or rule.get("defaultConfiguration", {}).get("level", "warning")
    severity = _LEVELS.get(level, Severity.INFO)
    if score := properties.get("security-severity"):
        severity = next((each for least, each in _SCORES if float(score) >= least), severity)
    is_security = score or "security" in properties.get("tags", ())
    message = result["message"]
    text = message.get("text") or rule.get("messageStrings", {}).get(message.get("id"), {}).get(
        "text"
    )
    for number, argument in enumerate(message.get("arguments", ()) if text else ()):
        text = text.replace(f"{{{number}}}", argument)
    return Diagnostic(
        tool=shorten(mask(run["tool"]["driver"]["name"]), 40),
        code=shorten(mask(rule["id"]), 120),
        message=mask(text or rule["id"])[:2000],
        path=_path(run, place["artifactLocation"]),
        line=place["region"]["startLine"],
        end_line=place["region"].get("endLine") or 0,
        severity=severity,
        category=Category.SECURITY if is_security else Category.CORRECTNESS,
        url=shorten(mask(rule.get("helpUri") or ""), 300) or None,
        is_new=result.get("baselineState") == "new",
    )


def _path(run: Json, location: Json) -> str:
    if "uri" not in location:
        location = run["artifacts"][location["index"]]["location"]
    base = (run.get("originalUriBaseIds") or {}).get(location.get("uriBaseId"), {}).get("uri", "")
    uri = urljoin(base, location["uri"].replace("\\", "/"))
    return posixpath.normpath(unquote(urlsplit(uri).path if uri.startswith("file:") else uri))

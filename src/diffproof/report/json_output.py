"""The `json` format, and the JSON text that other commands print."""

import json
from typing import TYPE_CHECKING, Any

from diffproof.report.formats import Report

if TYPE_CHECKING:
    from diffproof.domain.early_results import EarlyResults
    from diffproof.domain.finding import Finding

DOWNLOAD_NAME = "review.json"
_BRIEF_FIELDS = {
    "id",
    "severity",
    "title",
    "path",
    "start_line",
    "standing",
    "blocking",
    "why_unproved",
}


def render(report: Report) -> str:
    return dump_json(report.review.model_dump(mode="json"))


def summarise_finding(finding: "Finding") -> dict[str, Any]:
    """Return what a one-line entry says about a finding."""
    brief = finding.model_dump(mode="json", include=_BRIEF_FIELDS)
    return brief | {"has_tested_fix": finding.has_tested_fix}


def summarise_early_results(results: "EarlyResults") -> dict[str, Any]:
    findings = (*results.findings, *results.listed)
    return {
        "findings": list(map(summarise_finding, findings)),
        "awaiting_patch": list(results.awaiting_patch),
    }


def dump_json(data: object) -> str:
    # A CI runner reads `##[` in its log as a command. The escape leaves the JSON value unchanged.
    return json.dumps(data, indent=2).replace("##", "#\\u0023") + "\n"

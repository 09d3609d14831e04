"""Withholding the findings that the policy's `ignore` list names."""

import re

from diffproof.domain.finding import Finding
from diffproof.domain.policy import Policy, matches
from diffproof.domain.vocabulary import Reason


def ignore_by_name(finding: Finding, policy: Policy) -> Finding:
    """Withhold a finding by its category, rule or path.

    This runs before merging, so that an ignored finding cannot take others with it.
    """
    labels = {label.lower() for label in (finding.category, *finding.rule_ids)}
    for item in policy.ignore if finding.is_open else ():
        is_glob = " " not in item and ("*" in item or "/" in item)
        if item.lower() in labels or (is_glob and matches((item,), finding.path)):
            return _withhold_as_ignored(finding, item)
    return finding


def ignore_by_phrase(finding: Finding, policy: Policy) -> Finding:
    """Withhold by title. A phrase may turn up anywhere, so it cannot hide a finding that blocks."""
    for item in policy.ignore if finding.is_open and not policy.blocks(finding) else ():
        if re.search(rf"(?<!\w){re.escape(item)}(?!\w)", finding.title, re.IGNORECASE):
            return _withhold_as_ignored(finding, item)
    return finding


def _withhold_as_ignored(finding: Finding, item: str) -> Finding:
    return finding.withhold(Reason.IGNORED, f"the policy ignores '{item}'")

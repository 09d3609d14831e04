"""Reads the Gate section of `STEWARD.md`, which people write in sentences.

Misreading it would switch the gate off, so a line that looks like a setting and fits none of these
forms is an error.
"""

import re
from difflib import get_close_matches

from diffproof.domain.vocabulary import Gate, Severity
from diffproof.policy.draft import Draft, SourceLocation

_SEVERITY = rf"\b(?:{'|'.join(Severity)})\b"
_LIST = rf"{_SEVERITY}(?:(?:[ ,/]|\band\b|\bor\b)++{_SEVERITY}(?! (?:is|are|findings are)\b))*"
_BLOCK = r"(?<!non-)(?<!never )(?<!not )(?<!n't )\b(?:block(?:s|ing)?|severities|enforce)\b"
_BLOCKING = re.compile(
    rf"{_BLOCK}(?:\W|_on|\b(?:on|at|for|only|merges?|severit\w+)\b)++({_LIST})"
    rf"|({_LIST})(?: findings)? blocks?\b"
)
_ABOUT_BLOCKING = re.compile(_BLOCK)
_MODE = re.compile(
    r"(?:(?:(?:the |this )?gate is|use) )?(advisory|enforce)d?(?: (?:only|mode|on)\b| ?[^\w ]|$)"
)
_LABELLED = re.compile(r"([a-z _-]+?) ?[:=] ?(.*)")


def read_gate(item: str, lead_in: str, place: SourceLocation, draft: Draft) -> bool:
    if re.fullmatch(rf"{_LIST}\.?", item):
        item = f"{lead_in or 'block'} {item}"
    mode, severities = _read_mode(item, place), _read_blocking_severities(item, place)
    if mode:
        draft.set("gate", mode, place)
    if severities:
        # The severities may be listed one to a line. The lowest of them is the threshold.
        if draft.sources.get("block_on", "").startswith(f"{place.file}:"):
            severities.append(draft.values["block_on"])
        draft.set("block_on", min(severities, key=lambda severity: severity.rank), place)
    return bool(mode or severities)


def _read_mode(item: str, place: SourceLocation) -> Gate | None:
    labelled = _LABELLED.fullmatch(item)
    label, value = labelled.groups() if labelled else ("", "")
    if label in ("mode", "gate", "gate mode"):
        return place.word(Gate, label, re.split(r"\W", value)[0])
    if label in tuple(Gate) and re.match(r"no\b(?! \w)|false|off", value):
        return Gate.ENFORCE if label == Gate.ADVISORY else Gate.ADVISORY
    if label == Gate.ADVISORY and (not value or re.search(_SEVERITY, value)):
        return None  # The line lists the severities that do not block.
    if re.fullmatch(r"never block\.?", item):
        return Gate.ADVISORY
    if named := _MODE.match(item):
        return Gate(named[1])
    misspelt = get_close_matches(item, list(Gate), cutoff=0.75)
    return place.word(Gate, "the gate", item) if misspelt else None


def _read_blocking_severities(item: str, place: SourceLocation) -> list[Severity]:
    lists = " ".join(before or after for before, after in _BLOCKING.findall(item))
    if not lists and _ABOUT_BLOCKING.search(item):
        labelled = _LABELLED.fullmatch(item)
        if re.search(_SEVERITY, item) or (labelled and labelled[2] and "block" in labelled[1]):
            raise place.error("cannot tell what blocks; write it as `Block on: critical, high`.")
    return [Severity(word) for word in re.findall(_SEVERITY, lists)]

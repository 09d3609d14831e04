"""Reads `STEWARD.md`. Lines under known headings are settings, and the rest is guidance."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import takewhile

from diffproof.domain.vocabulary import Gate, Severity, Verification
from diffproof.policy.draft import Draft, SourceLocation

_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)")
_SETTING = re.compile(r"(?:^|[,;] )([a-z][a-z _-]{0,30}?) ?[:=] ?((?:[^,;]|,\d)*)")
_NO_ITEMS = re.compile(r"\W*(?:none|nothing|n/a|all|all files|everything|tbd)\W*", re.IGNORECASE)

_SECTIONS = {name: name for name in "severity noise verification prove graph gate".split()}
_SECTIONS |= {name: name for name in "skip include focus ignore".split()}
_SECTIONS |= {"exclude": "skip", "ignore paths": "skip"}
_HEADING_FILLER = re.compile(
    r"\b(?:merge|review|paths?|files|globs|patterns|areas|rules|bar|floor|levels?|mode|policy)\b"
)

# These patterns read the Gate section.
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


@dataclass(frozen=True)
class _StewardKey:
    setting: str
    read: Callable[[SourceLocation, str, str], object]
    section: str | None = None
    """The only section in which the key counts, if elsewhere it could be ordinary prose."""


def _parse_severity(place: SourceLocation, key: str, value: str) -> Severity:
    return place.word(Severity, key, value.partition(" ")[0])


def _parse_verification(place: SourceLocation, key: str, value: str) -> Verification:
    return place.word(Verification, key, value.partition(" ")[0])


def _parse_number(place: SourceLocation, key: str, value: str) -> int:
    return place.number(key, re.sub(r" (?!\d).*", "", value))


_KEYS = {
    "floor": _StewardKey("floor", _parse_severity),
    "severity floor": _StewardKey("floor", _parse_severity),
    "max findings": _StewardKey("max_comments", _parse_number),
    "nit cap": _StewardKey("nit_cap", _parse_number),
    "bar": _StewardKey("verification", _parse_verification, "verification"),
    "on severity": _StewardKey("prove_on", _parse_severity, "prove"),
}


def read_steward(source: str, text: str, draft: Draft) -> None:
    guidance: list[str] = []
    pending_heading: list[str] = []
    section, lead_in = None, ""
    for number, line, heading in _iterate_lines(text):
        place = SourceLocation(source, number)
        if heading is not None:
            title, _, rest = heading.partition(":")
            section, pending_heading, lead_in = _find_section(title), [line.strip()], ""
            _read_line(section, rest, lead_in, place, draft)
        elif not line.strip():
            guidance += [""] if guidance and guidance[-1] else []
        elif not _read_line(section, line, lead_in, place, draft):
            guidance += [*pending_heading, line.rstrip()]
            pending_heading = []
        if _strip_markup(line).endswith(":"):
            lead_in = _strip_markup(line)
    draft.add_rule(source, "\n".join(guidance), SourceLocation(source))


def _iterate_lines(text: str) -> Iterator[tuple[int, str, str | None]]:
    """Yield the number and text of each line outside comments, and its title if it is a heading."""
    text = re.sub(r"\r\n?", "\n", text)
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), text)
    lines, fenced = text.split("\n"), False
    for number, (line, below) in enumerate(zip(lines, [*lines[1:], ""], strict=True), 1):
        bare = line.strip()
        fenced ^= bare.startswith("```")
        underlined = re.fullmatch(r"\s*(?:===+|---+)\s*", below) and not _BULLET.match(line)
        bold = re.fullmatch(r"\*\*[\w ]+:?\*\*:?", bare) and _find_section(bare)
        is_heading = not fenced and bare and (bare.startswith("#") or underlined or bold)
        if not re.fullmatch(r"===+|---+", bare):
            yield number, line, bare.strip("# ") if is_heading else None


def _strip_markup(text: str) -> str:
    return " ".join(re.sub(r"[*`]|__", "", text).lower().split())


def _find_section(heading: str) -> str | None:
    words = " ".join(re.findall(r"[a-z]+", heading.lower()))
    return _SECTIONS.get(words) or _SECTIONS.get(_HEADING_FILLER.sub("", words).strip())


def _read_line(
    section: str | None, line: str, lead_in: str, place: SourceLocation, draft: Draft
) -> bool:
    """Apply the line if it is a setting, and return whether it was.

    `lead_in` is the most recent line that ended in a colon.
    """
    bullet = _BULLET.fullmatch(line)
    item = (bullet[1] if bullet else line).strip()
    if not item or _read_settings(section, _strip_markup(item), place, draft):
        return True
    if section in ("skip", "include"):
        # A list after "Never skip:" or "Except:" means the opposite, so it is left as guidance.
        if re.search(r"\b(?:not|never|except\w*|but|always review)\b", lead_in):
            return False
        is_empty = _NO_ITEMS.fullmatch(item) or item.startswith("```")
        globs = [] if is_empty else _read_globs(item, bool(bullet))
        draft.extend(section, place.patterns(globs or ()), place)
        return globs is not None
    if section in ("focus", "ignore") and bullet:
        if not _NO_ITEMS.fullmatch(item):
            draft.extend(section, (_strip_bold(item).replace("`", ""),), place)
        return True
    if section == "gate":
        return _read_gate(_strip_markup(item), lead_in, place, draft)
    return section == "graph" and _read_graph(_strip_markup(item), place, draft)


def _read_settings(section: str | None, item: str, place: SourceLocation, draft: Draft) -> bool:
    keys = {name: key for name, key in _KEYS.items() if key.section in (None, section)}
    found = False
    for written, value in _SETTING.findall(item):
        name = re.sub(r"[_-]", " ", written)
        if name in keys:
            draft.set(keys[name].setting, keys[name].read(place, name, value.strip(" .\"'")), place)
            found = True
        elif section and (close := get_close_matches(name, keys, n=1, cutoff=0.8)):
            raise place.error(f"unknown key '{written}'; did you mean '{close[0].capitalize()}'?")
    return found


def _read_globs(item: str, bulleted: bool) -> list[str] | None:
    """Return the globs at the start of an item, or None for prose. Text after them is a remark."""
    if quoted := re.match(r"""(?:\*\*)?(?:[`"'][^`"']+[`"'](?:\*\*)?(?:[, ]|and )*)+""", item):
        return re.findall(r"""[`"']([^`"']+)[`"']""", quoted[0])
    words = re.findall(r"(?:\{[^{}]*\}|[^,\s])+", _strip_bold(item))
    paths = list(takewhile(re.compile(r"[*/]|\.\w").search, words))
    if len(words) == 1 and not item.endswith((".", ":")):
        return words
    return paths if paths and (bulleted or paths == words) else None


def _strip_bold(item: str) -> str:
    """Remove the bold marks around an item. `**/build/**` is a glob, not a bold `/build/`."""
    bold = re.fullmatch(r"\*\*([^/].*)(?<!/)\*\*", item)
    return bold[1] if bold else item


def _read_graph(item: str, place: SourceLocation, draft: Draft) -> bool:
    stated = re.fullmatch(
        r"(?:graph:? )?(not )?(required?|optional)(?: graph)?(?:: (\w+))?\.?", item
    )
    if stated:
        denied = stated[1] or stated[2] == "optional" or stated[3] in ("no", "false", "off")
        draft.set("require_graph", not denied, place)
    return bool(stated)


def _read_gate(item: str, lead_in: str, place: SourceLocation, draft: Draft) -> bool:
    """Read a line of the Gate section, which people write in sentences.

    Misreading it would switch the gate off, so a line that looks like a setting and fits no known
    form is an error.
    """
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

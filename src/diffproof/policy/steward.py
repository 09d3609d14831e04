"""Reading `STEWARD.md`: settings under known headings, and guidance in all the rest."""

import re
from collections.abc import Callable
from difflib import get_close_matches

from diffproof.domain.text import split_lines
from diffproof.domain.vocabulary import Gate, Severity, Verification
from diffproof.policy.draft import Draft, Place

_HEADING = re.compile(r"\s*(#{1,6})\s*(.*)")
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+(.*)")
_SETTING = re.compile(r"([a-z][a-z _-]{0,30}?) ?[:=] ?(.*)")
_SEVERITIES = re.compile(rf"\b({'|'.join(Severity)})\b")
_GATE_MODE = re.compile(
    r"(?:(?:the |this )?gate is )?(advisory|enforce)d?(?: (?:only|mode|on)\b| ?[^\w ]|$)"
)
_BLOCKS = re.compile(r"\bblock(?:s|ing)?\b|^severit|^enforce")
_DENIAL = re.compile(r"\b(?:never|not|don't|non)\b")

# A heading's words, and the section that they name.
_SECTIONS = {
    "severity": "severity",
    "noise": "noise",
    "verification": "verification",
    "prove": "prove",
    "graph": "graph",
    "gate": "gate",
    "skip": "skip",
    "exclude": "skip",
    "ignore paths": "skip",
    "include": "include",
    "focus": "focus",
    "ignore": "ignore",
}
_HEADING_FILLER = re.compile(
    r"\b(?:merge|review|paths?|files|globs|patterns|areas|rules|bar|floor|levels?|mode|policy)\b"
)
# For each section, the keys as written and the policy's names for them.
_KEYS = {
    "severity": {"floor": "floor", "severity floor": "floor", "max findings": "max_comments"},
    "noise": {"nit cap": "nit_cap", "max findings": "max_comments"},
    "verification": {"bar": "verification"},
    "prove": {"on severity": "prove_on"},
}
_READERS: dict[str, Callable[[Place, str, str], object]] = {
    "floor": lambda place, key, value: place.word(Severity, key, value),
    "prove_on": lambda place, key, value: place.word(Severity, key, value),
    "verification": lambda place, key, value: place.word(Verification, key, value),
    "max_comments": Place.number,
    "nit_cap": Place.number,
}


def read_steward(source: str, text: str, draft: Draft) -> None:
    guidance: list[str] = []
    unsent_heading: list[str] = []
    section, depth, fenced = None, 0, False
    for number, line in enumerate(split_lines(_without_comments(text)), 1):
        is_fence = line.lstrip().startswith("```")
        fenced ^= is_fence
        if not fenced and (heading := _HEADING.fullmatch(line)):
            named = _section(heading[2])
            if named or len(heading[1]) <= depth or section not in ("skip", "include"):
                section, depth = named, len(heading[1])
            unsent_heading = [line.strip()]
        elif section and (is_fence or _read_line(section, line, Place(source, number), draft)):
            continue
        elif line.strip():
            guidance += [*unsent_heading, line.rstrip()]
            unsent_heading = []
        elif guidance and guidance[-1]:
            guidance.append("")
    draft.add_rule(source, "\n".join(guidance), Place(source))


def _without_comments(text: str) -> str:
    return re.sub(r"<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), text, flags=re.S)


def _plain(text: str) -> str:
    return " ".join(re.sub(r"[*`]|__", "", text).lower().split())


def _section(heading: str) -> str | None:
    words = " ".join(re.findall(r"[a-z]+", heading.lower()))
    return _SECTIONS.get(words) or _SECTIONS.get(_HEADING_FILLER.sub("", words).strip())


def _read_line(section: str, line: str, place: Place, draft: Draft) -> bool:
    """Take the line as a setting, if it is one."""
    bullet = _BULLET.fullmatch(line)
    item = (bullet[1] if bullet else line).strip()
    if not item:
        return False
    if section in ("skip", "include"):
        return _read_globs(section, item, bool(bullet), place, draft)
    if section in ("focus", "ignore"):
        if bullet:
            draft.extend(section, (_unwrapped(item).replace("`", ""),), place)
        return bool(bullet)
    if section == "gate":
        return _read_gate(_plain(item), place, draft)
    if section == "graph":
        return _read_graph(_plain(item), place, draft)
    return _read_setting(_KEYS[section], _plain(item), place, draft)


def _read_setting(keys: dict[str, str], item: str, place: Place, draft: Draft) -> bool:
    if not (setting := _SETTING.fullmatch(item)):
        return False
    key, value = re.sub(r"[_-]", " ", setting[1]), setting[2].partition(" ")[0].strip(".,;\"'")
    if key in keys:
        draft.set(keys[key], _READERS[keys[key]](place, key, value), place)
    elif close := get_close_matches(key, keys, n=1, cutoff=0.7):
        raise place.error(f"unknown key '{setting[1]}'; did you mean '{close[0].capitalize()}'?")
    return key in keys


def _read_globs(section: str, item: str, bulleted: bool, place: Place, draft: Draft) -> bool:
    first, _, remark = _unwrapped(item).partition(" ")
    looks_like_path = bool(re.search(r"[*/]|\.\w", first))
    if item.lstrip("*").startswith("`"):
        globs = re.findall(r"`([^`]+)`", re.split(r"`\**\s+[-(\u2013\u2014]", item)[0] + "`")
    elif first.endswith(",") and looks_like_path:
        globs = _unwrapped(item).split(", ")
    elif (bulleted and (looks_like_path or not remark)) or (looks_like_path and not remark):
        globs = [first.strip("\"'")]
    else:
        return False
    draft.extend(section, place.patterns(globs), place)
    return True


def _unwrapped(item: str) -> str:
    """Without bold marks around it. `**/build/**` is a glob, not a bold `/build/`."""
    bold = re.fullmatch(r"\*\*([^/].*)(?<!/)\*\*", item)
    return bold[1] if bold else item


def _read_gate(item: str, place: Place, draft: Draft) -> bool:
    mode = _gate_mode(item, place)
    if mode:
        draft.set("gate", mode, place)
    severities = _blocking_severities(item, place)
    if severities:
        # They may be listed a line each. The mildest is the threshold.
        listed = [*severities, draft.values.get("block_on", Severity.CRITICAL)]
        draft.set("block_on", min(listed, key=lambda severity: severity.rank), place)
    return bool(mode or severities)


def _gate_mode(item: str, place: Place) -> Gate | None:
    setting = _SETTING.fullmatch(item)
    key, value = setting.groups() if setting else ("", "")
    if key in ("mode", "gate", "gate mode"):
        return place.word(Gate, key, re.split(r"\W", value)[0])
    if key in tuple(Gate) and re.match(r"no\b(?! \w)|false|off", value):
        return Gate.ENFORCE if key == Gate.ADVISORY else Gate.ADVISORY
    named = _GATE_MODE.match(item)
    return Gate(named[1]) if named else None


def _blocking_severities(item: str, place: Place) -> list[Severity]:
    severities: list[Severity] = []
    for clause in re.split(r"[;.(]", item):
        is_a_list = not re.sub(r"\band\b|\W", "", _SEVERITIES.sub("", clause))
        if (is_a_list or _BLOCKS.search(clause)) and not _DENIAL.search(clause):
            severities += map(Severity, _SEVERITIES.findall(clause))
    setting = _SETTING.fullmatch(item)
    if not severities and setting and setting[2] and setting[1].startswith("block"):
        return [place.word(Severity, setting[1], setting[2])]
    return severities


def _read_graph(item: str, place: Place, draft: Draft) -> bool:
    stated = re.fullmatch(
        r"(?:graph:? )?(not )?(required?|optional)(?: graph)?(?:: (\w+))?\.?", item
    )
    if stated:
        denied = stated[1] or stated[2] == "optional" or stated[3] in ("no", "false", "off")
        draft.set("require_graph", not denied, place)
    return bool(stated)

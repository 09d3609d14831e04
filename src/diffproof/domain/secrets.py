"""Finding and masking credentials in text.

Every pattern runs in linear time, since it meets whole data files, and none consumes a quote
mark, so that masked JSON is still JSON.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

MASK = "[secret]"

# Each pattern opens with a literal, which the regex engine can skip ahead to.
_VENDOR_FORMATS = {
    "AWS access key": r"A(?:KIA|SIA)[0-9A-Z]{16}(?![0-9A-Za-z])",
    "GitHub token": r"g(?:h[pousr]_[A-Za-z0-9]{36,255}|ithub_pat_\w{50,255})",
    "GitLab token": r"gl(?:pat|dt|rt|ptt)-[\w-]{20,255}",
    "Anthropic API key": r"sk-ant-[\w-]{24,255}",
    "OpenAI API key": r"sk-(?:(?:proj|svcacct|admin)-[\w-]{24,255}|[A-Za-z0-9]{32,255})",
    "OpenRouter API key": r"sk-or-v1-[0-9a-f]{64}",
    "Google API key": r"AIza[\w-]{35}(?![\w-])",
    "Stripe live key": r"[sr]k_live_[A-Za-z0-9]{20,255}",
    "Slack token": r"xox[abeprs]-\d[A-Za-z0-9-]{20,255}",
    "Slack webhook": r"hooks\.slack\.com/services/T\w{6,20}/B\w{6,20}/\w{20,60}",
    "npm token": r"npm_[A-Za-z0-9]{36}",
    "PyPI token": r"pypi-AgE[\w-]{50,500}",
    "Hugging Face token": r"hf_[A-Za-z0-9]{34}",
    "SendGrid API key": r"SG\.[\w-]{22}\.[\w-]{43}",
    "Azure storage key": r"AccountKey=[A-Za-z0-9+/]{86}==",
}
_VENDORS = {kind: re.compile(pattern, re.ASCII) for kind, pattern in _VENDOR_FORMATS.items()}

_KEY_HEADER = re.compile(r"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_KEY_DATA = re.compile(
    r"(?:[A-Za-z0-9+/]|\\/){16,}={0,2}|[A-Za-z0-9+/]{2,15}={1,2}"
    r"|(?P<escape>\\++(?:u[0-9A-Fa-f]{4}|.)?)"
)
_KEY_LINE = re.compile(r"[A-Za-z0-9+/]{40,}")
# A key's lines may be quoted, joined or logged, but each holds data. Only the last can be short,
# and PGP puts a checksum after that.
_LINE_END = r"(?:.{0,200}+\n\s*+)"
_KEY_LINES = re.compile(rf"(?:{_LINE_END}??.{{0,200}}?[A-Za-z0-9+/\\]{{40,}}+)++")
_KEY_ENDING = re.compile(rf"{_LINE_END}{{0,2}}?(?:=\S{{4}}\s++)?.{{0,200}}?(?=-----END )")
_LONGEST_KEY = 16_000
_LONGEST_KEY_PREAMBLE = 200

_URL_PASSWORD = re.compile(r"://[^\s:/@\"'\\]{0,64}:([^\s/@\"'\\]{3,128})@")
_SUBSTITUTION = re.compile(r"[$<>]\(.*\)|`.*`")
_COMMAND = re.compile(rf"{_SUBSTITUTION.pattern}|[;|&].*[;|&$]")
_SHELL_WORD = re.compile(r"[^;|&$`()<>]+")
_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.([\w-]{20,2000})", re.ASCII)
_NAMED = (
    r"(?i:passw(?:or)?d|secret|token|api[_-]?key|access[_-]?key|private[_-]?key)"
    r"(?i:[_-]?(?:access[_-]?)?key)?"
)
_ASSIGNMENT = re.compile(
    rf"{_NAMED}[\"']?\]?(?:: ?\w{{1,10}})?(?P<gap>[ \t]{{0,40}})(?::=|=>|[:=])[ \t]{{0,40}}"
    r"(?:[\"'](?P<quoted>[^\s\"'\\]{8,200})[\"']"
    r"|(?P<bare>[A-Za-z0-9+/=_!@%^*-]{12,200})(?=[ \t\r]{0,40}(?:#|$)))",
    re.MULTILINE,
)
_CUE = re.compile(
    r"pass|pwd|secret(?!])|token|api.?key|access.?key|private.?key|client.?key|bearer"
)
_CUE_REACH = 50
_LONG_WORD = re.compile(
    r"(?:(?<=\\[nrt])|(?<![A-Za-z0-9\\]))[A-Za-z0-9][A-Za-z0-9+/_-]{15,2000}={0,2}"
)
_RUN = re.compile(r"\d+|[A-Z]?[a-z]+|[A-Z]+")
_NAME = re.compile(
    r"[a-z]+\d?(?:[_.-][a-z]*\d{0,3})+|[A-Z]+\d?(?:_[A-Z]*\d{0,3})+"
    r"|[a-z]+[:/][a-z]+\d?(?:[.-](?:[a-z]+\d{0,3}|\d{1,3}[a-z]?|20\d{6}))+"  # maker:name-1.2
)
_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|placeholder|change[_-]?me|your[_-]|redacted|x{5}|0{8}|\*{3}",
    re.IGNORECASE,
)
_TEMPLATE = re.compile(r"^[$%<\[]|[{}]|://")


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    value: str
    known_by: Literal["format", "assignment", "neighbourhood"]
    """From the surest sign to the least. The last is reason to mask, but not to report."""

    @property
    def looks_real(self) -> bool:
        return not _PLACEHOLDER.search(self.value) and _entropy(self.value) >= 3


def find_secrets(text: str) -> list[Secret]:
    """The secrets in the text, in order and without overlaps."""
    # A search that ignores case is several times slower than one in lower-case text.
    cues = list(_CUE.finditer(text.encode("ascii", "replace").lower().decode()))
    found = [*_vendor_tokens(text), *_private_keys(text), *_assigned(text, cues)]
    found += _near_a_cue(text, cues)
    secrets: list[Secret] = []
    end = 0
    for secret in sorted(found, key=lambda secret: secret.start):
        if secret.start >= end:
            secrets.append(secret)
            end = secret.start + len(secret.value)
    return secrets


def mask(text: str) -> str:
    """The text with each secret replaced, and every line where it was."""
    pieces, position = [], 0
    for secret in find_secrets(text):
        hidden = MASK
        if secret.kind == "private key":
            hidden = _KEY_DATA.sub(lambda found: found["escape"] or MASK, secret.value)
        pieces += [text[position : secret.start], hidden]
        position = secret.start + len(secret.value)
    return "".join([*pieces, text[position:]])


def _vendor_tokens(text: str) -> Iterator[Secret]:
    for kind, pattern in _VENDORS.items():
        for match in pattern.finditer(text):
            before = text[max(0, match.start() - 3) : match.start()]
            if not before[-1:].isalnum() or re.search(r"\\.$|%..$", before):
                yield Secret(kind, match.start(), match[0], "format")


def _private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text):
        start = header.end()
        body, dashes, rest = text[start : start + _LONGEST_KEY].partition("-----")
        first = _KEY_LINE.search(body, 0, _LONGEST_KEY_PREAMBLE)
        if not first or not (lines := _KEY_LINES.match(body, first.start())):
            continue
        if ending := _KEY_ENDING.match(body + dashes + rest, lines.end()):
            end = min(ending.end(), len(body))
        else:  # The key ends with its data, lest the code after it be hidden.
            data = _KEY_DATA.finditer(body, 0, lines.end())
            end = max(found.end() for found in data if not found["escape"])
        yield Secret("private key", start, body[:end], "format")


def _assigned(text: str, cues: list[re.Match[str]]) -> Iterator[Secret]:
    for match in _URL_PASSWORD.finditer(text):
        if not _TEMPLATE.search(match[1]):
            yield from _but_for_commands("password in a URL", match.start(1), match[1], _COMMAND)
    for match in _JWT.finditer(text):
        yield Secret("signed web token", match.start(1), match[1], "assignment")
    for match in filter(None, (_ASSIGNMENT.match(text, cue.start()) for cue in cues)):
        group = "quoted" if match["quoted"] else "bare"
        # In code, a bare word is a name. It must look random to be taken for a value.
        if _looks_generated(match[group]) and (group == "quoted" or _is_bare_value(match)):
            start, value = match.start(group), match[group]
            yield from _but_for_commands("password or token", start, value, _SUBSTITUTION)


def _but_for_commands(
    kind: str, start: int, value: str, command: re.Pattern[str]
) -> Iterator[Secret]:
    """A mask must not hide what a shell would run, so such a value keeps its plain words."""
    if not command.search(value):
        yield Secret(kind, start, value, "assignment")
        return
    for word in _SHELL_WORD.finditer(value):
        if _looks_generated(word[0]):
            yield Secret(kind, start + word.start(), word[0], "assignment")


def _is_bare_value(match: re.Match[str]) -> bool:
    as_in_an_env_file = match[0].endswith(f"={match['bare']}") and not match["gap"]
    return as_in_an_env_file or _looks_random(match["bare"])


def _near_a_cue(text: str, cues: list[re.Match[str]]) -> Iterator[Secret]:
    """Random words soon after `token` and the like, in whatever syntax."""
    position = 0
    for cue in cues:
        reach = cue.end() + _CUE_REACH
        while start := _LONG_WORD.search(text, max(position, cue.end()), reach + 16):
            word = _LONG_WORD.match(text, start.start()) or start
            position = word.end()
            if _looks_random(word[0]):
                yield Secret("possible secret", word.start(), word[0], "neighbourhood")


def _looks_random(word: str) -> bool:
    """Names are made of syllables. Random text changes case, or to digits, every few characters."""
    runs = _RUN.findall(word)
    letters = len("".join(runs))
    return len(word) >= 16 and len(word.rstrip("=")) * 7 / 8 <= letters < 3 * len(runs)


def _looks_generated(value: str) -> bool:
    """Names, labels and templates are assigned to `token` far more often than secrets are."""
    mixed = any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
    return mixed and not _NAME.fullmatch(value) and not _TEMPLATE.search(value)


def _entropy(value: str) -> float:
    shares = [times / len(value) for times in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares)


def mask_with(text: str, credentials: Iterable[str]) -> str:
    """Also mask these, which we hold and a server may echo. A very short one is no credential."""
    for credential in (each for each in credentials if len(each) >= 6):
        text = text.replace(credential, MASK)
    return mask(text)

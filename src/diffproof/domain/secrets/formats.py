"""Private keys, signed web tokens and the most common vendors' tokens.

Add a vendor here only if `rule_set` misses its tokens. The rule set has no rule for `whsec_`,
passes over an AWS key id that stands alone, and needs a token's exact length, so it misses one
that a log cut short. The kinds below are also rule ids, which users name in their policies.
"""

import re
from collections.abc import Iterator

from diffproof.domain.secrets.secret import MASK, PRIVATE_KEY, Secret
from diffproof.domain.text import compile_lazily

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
    "Webhook signing secret": r"whsec_[A-Za-z0-9+/]{24,255}={0,2}",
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
_KEY_DATA = compile_lazily(
    r"(?:[A-Za-z0-9+/]|\\/){16,}={0,2}|[A-Za-z0-9+/]{2,15}={1,2}"
    r"|(?P<escape>\\++(?:u[0-9A-Fa-f]{4}|.)?)"
)
_KEY_LINE = compile_lazily(r"[A-Za-z0-9+/]{40,}")
# A key's lines may be quoted, joined or logged, but each holds data. Only the last can be short,
# and PGP puts a checksum after that.
_LINE_END = r"(?:.{0,200}+\n\s*+)"
_KEY_LINES = compile_lazily(rf"(?:{_LINE_END}??.{{0,200}}?[A-Za-z0-9+/\\]{{40,}}+)++")
_KEY_ENDING = compile_lazily(rf"{_LINE_END}{{0,2}}?(?:=\S{{4}}\s++)?.{{0,200}}?(?=-----END )")
MAX_KEY_LENGTH = 16_000
MAX_KEY_PREAMBLE = 200

_JWT = re.compile(r"eyJ(?<![\w-]eyJ)[\w-]{10,2000}\.eyJ[\w-]{10,8000}\.([\w-]{20,2000})", re.ASCII)
# Compose files double each dollar sign.
_PASSWORD_HASH = re.compile(
    r"\$\$?(?:2[aby]|apr1|argon2i?d?|[156y])\$(?:[\w./+$=]|,(?=[tp]=)){28,200}", re.ASCII
)


def find_formats(text: str) -> Iterator[Secret]:
    yield from _find_vendor_formats(text)
    yield from _find_private_keys(text)
    for match in _JWT.finditer(text):
        yield Secret("signed web token", match.start(1), match[1], "assignment")
    for match in _PASSWORD_HASH.finditer(text):
        yield Secret("password hash", match.start(), match[0], "neighbourhood")


def mask_private_key(key: str) -> str:
    """Mask the key's data, and keep the line breaks, quotes and escapes between its lines."""
    return _KEY_DATA.sub(lambda found: found["escape"] or MASK, key)


def _find_vendor_formats(text: str) -> Iterator[Secret]:
    for kind, pattern in _VENDORS.items():
        for match in pattern.finditer(text):
            before = text[max(0, match.start() - 3) : match.start()]
            if not before[-1:].isalnum() or re.search(r"\\.$|%..$", before):
                yield Secret(kind, match.start(), match[0], "format")


def _find_private_keys(text: str) -> Iterator[Secret]:
    for header in _KEY_HEADER.finditer(text):
        start = header.end()
        body, dashes, rest = text[start : start + MAX_KEY_LENGTH].partition("-----")
        first = _KEY_LINE.search(body, 0, MAX_KEY_PREAMBLE)
        if not first or not (lines := _KEY_LINES.match(body, first.start())):
            continue
        if ending := _KEY_ENDING.match(body + dashes + rest, lines.end()):
            end = min(ending.end(), len(body))
        else:  # End the key with its data, so that the code after it is not masked.
            data = _KEY_DATA.finditer(body, 0, lines.end())
            end = max(found.end() for found in data if not found["escape"])
        yield Secret(PRIVATE_KEY, start, body[:end], "format")

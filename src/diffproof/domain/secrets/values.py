"""Reading the value that stands where a credential would, and judging whether it is one."""

import re
from collections.abc import Iterator
from enum import IntEnum

from diffproof.domain.secrets.secret import MASK, Secret, Sign
from diffproof.domain.text import compile_lazily


class Strength(IntEnum):
    """How unlike a name or a label a value is."""

    NONE = 0
    """A reference, a template, a path, a placeholder or the like."""
    WORDS = 1
    """Such as `swordfish`."""
    MIXED = 2
    """Letters with digits or punctuation, such as `Summer2024!`."""
    RANDOM = 3
    """Long and generated, as keys and tokens are."""


# A quote mark is escaped when the text is itself inside a string, as in JSON or a notebook.
QUOTE = r"\\{0,3}[\"'`]"
# A double quote that could end a JSON string is never part of a value, and nor is half an escape.
_ESCAPE = r"\\[^nrt\s]"
_QUOTED = (
    rf"(?P<quote>{QUOTE})(?P<quoted>(?:(?!(?P=quote))"
    rf"(?:[^\\\"\n\r]|{_ESCAPE}|\"(?![,:}}\]\s]|$)))++)(?P=quote)"
)
_BARE = r"(?P<bare>(?:[^\s\"'\\]|(?<=\w)['\"](?=\w)|\\[^nrtu\s\"'\\])++)"
VALUE = rf"(?:{_QUOTED}|{_BARE})"
"""A pattern for one value, with the groups that `find_secrets_in` reads."""
QUOTED_VALUE = rf"{_QUOTED}(?P<bare>(?!))?"
END_OF_LINE = re.compile(r"[ \t]{0,60}(?:$|\r|\\[nr]|\\$)|[ \t]{1,60}#", re.MULTILINE)
_END_OF_SETTING = compile_lazily(
    rf"{END_OF_LINE.pattern}|[ ;&]\w[\w ]{{0,40}}=|;?\\?[\"']", re.MULTILINE
)

_RUN = compile_lazily(r"\d+|[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# Two consonants are rare side by side in English, unless they are one of these pairs.
_COMMON_PAIRS = (
    "b[bcjlrst] c[chklrst] d[dglmnrsv] f[flrt] g[ghlmnrs] h[lmrt] k[gnsl] l[cdflmpstv] m[blmps] "
    "n[cdfgklnpstv] p[dhlprst] r[bcdfgklmnprstv] s[chklmnpqstw] t[chlprstw] w[hnrs] x[cpt] ql"
).split()
_RARE_PAIR = compile_lazily(
    rf"(?!{'|'.join(_COMMON_PAIRS)})(?=[^aeiouy]{{2}}|q[^u]|[aeiouy][jq]|[iu][hwy]|aa|ii|uu|y[^aeinpst])"
)
_HEXADECIMAL = compile_lazily(r"(?!\d+$)[0-9a-fA-F]{16,}+")
_SHORT_WORDS = frozenset(
    "a an as at by db do id if in io is js my no of ok on or os to ts ui up "
    "cfg cmd csrf ctx dns ftp gcp gpg html http https jwt kms llm mcp msg pgp pkg pw pwd "
    "rpc sdk smtp sms sql src ssh ssl std str tcp tls tmp txt xml".split()
)
_TERM_WITH_DIGITS = compile_lazily(
    r"(?:[Bb]ase|BASE|[Bb]|[Ss]ha|SHA|[Uu]tf|UTF|[Uu]?[Ii]nt|[Bb]ytes|[Aa]es|AES|[Ff]loat|[HRE]S)"
    r"-?(?:8|16|32|64|128|256|384|512)(?!\d)"
    r"|(?i:oauth2|x509|k8s|md5|sha1|25519|i18n|pkcs\d\d?|auth0|argon2|pbkdf2|neo4j)"
    r"|(?<![A-Za-z0-9])(?i:s3|ec2|e2e|v\d)(?![a-z0-9])|(?<=[a-z]{3})V\d(?![a-z0-9])"
)
_TEMPLATE = compile_lazily(
    r"[$#]\{\{? ?[\w.]+(?:[ }:(\[|?/%#,^-]|$)|\{\{[ .$-]|\{\{\w+[.} ]|\{%[ -]|<%[= -]|<\?(?:php|=)"
    r"|\$\([\w.-]+(?:[ )]|$)|%\(\w+\)s|^\$?\{.*\}$|^<.*>$|^\[.*\]$|^\(\(.*\)\)$|^__\w+__$"
    r"|^([%@#])[\w.()]+\1$|^(?:ENC|env|ref|var)[(\[]|^\{cipher\}|^\$ANSIBLE_VAULT"
    r"|x{5}|X{5}|\*{3}|\.{3}"
    r"|\[[^\]]{0,40}(?:a-z|A-Z|0-9|\\[wdsW])"  # A regular expression.
    r"|^\$\(|^\+.*\+$|^[A-Za-z]+\([\d,]+\)$"  # A command, a concatenation or a column's type.
    r"|(?:\\u(?!00[0-7])[0-9a-fA-F]{4}.*){2}"  # A translated label, with its letters escaped.
    r"|^[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+$"  # Validation rules: `required|min:8`.
    r"|^\\+(?:033|x1b|u001b|e)\["  # A terminal's colour, as for `PASS` and `FAIL`.
    r"|XYZabcdef|xyzABCDEF"  # An alphabet.
    r"|^(?:-----|Basic |Bearer |Token )"  # Other searches find the secret within these.
)
_FIELD = compile_lazily(r"\{[\w.\[\]!:']*\}|\$(?:env:)?[A-Za-z_]\w*|%[-+.\d]*[sdvqwr]\b")
_LOCATION = compile_lazily(
    r"://|^(?:~|\.\.?)?/[\w.-]*[a-z]{3}/|^(?:~|\.\.?)/|^[A-Za-z]:\\|^projects/[\w-]+/"
    r"|^(?:arn|urn|file|classpath|env|vault|sha\d+):"
    r"|\.(?:pem|key|crt|pub|json|ya?ml|txt|p12|pfx|jks|env|html?|md|[jt]sx?|py|php|go|sh|png|svg)$"
    r"|^[\w.+-]+@[a-z0-9.-]+\.[a-z]{2,}$|^[A-Za-z]+\.[A-Za-z]+/[a-z]+/"
)
_NAME = compile_lazily(
    r"(?![a-z]+:[a-z]+\d+$)"  # user:password1
    r"_*[a-z]+\d?(?:[_.:/-]++(?:[a-z]+\d{0,3}|\d{1,3}[a-z]?|20\d{6})?)+"  # maker:name-1.2
    r"|_*[A-Z]+\d?(?:[_.-]++[A-Z]*\d{0,3})+"
)
_VERSION = compile_lazily(r"(?:[a-z@/-]+@)?[v^~<>=]*\d+(?:\.[\dx*]+)+(?:[-+]\S*|\.?[a-z]+[\d.]*)?")
_CONSTANT = compile_lazily(r"\$?(?:[A-Z0-9]{1,15}_)+[A-Z]{2,15}(?:_[A-Z0-9]{1,15}){0,3}")
_LOWER_CASE = compile_lazily(r"[a-z]{3,}")
_PLAIN_WORDS = compile_lazily(
    r"\d+|[^\W\d_]+|[a-z]+(?: [a-z]+){2,}|[a-z]+(?:[_-](?:[a-z]+\d*|\d+))+"
)
# What tests pass as a password. In configuration it is still masked.
_TRIVIAL = compile_lazily(
    r"(?:my|new|old)?(?:pass(?:word)?|secret|token|abc)(?:123\d*|456|\d)!?", re.I
)
_ABOUT_SECRETS = compile_lazily(r"pass|pwd|secret|token|key|cred|auth|hash", re.IGNORECASE)
_MADE_UP = compile_lazily(
    r"(?<![a-z])(?:test|mock|wrong|your)|example|sample|dummy|fake|invalid|placeholder|redacted"
    r"|change[_-]?(?:me|it|this)|replace",
    re.IGNORECASE,
)
# Keywords and types, and the default passwords that a reviewer should see in order to object.
_WELL_KNOWN = frozenset(
    "string boolean number object undefined required optional default disabled enabled include "
    "inherit hidden postgres postgresql mariadb mongodb rabbitmq grafana minioadmin wordpress "
    "password passwd secret mypassword django docker bearer 123456 12345678 "
    "passed success current-password".split()
)
_EXPRESSION = compile_lazily(r"[,(\[{<]|=>|[\w)\]](?:\??\.|::|->)[A-Za-z_$]|^[&*!$@~+/-]")
# A call or a function is code even after a setting's name, and a mask must not hide it.
_CALL = compile_lazily(r"[a-z_][a-z_.]{2,60}\w{0,20}\(.*\)(?:$|[.,;])|\(?[\w,]{0,20}\)=>")
_CHECKSUM = compile_lazily(r"(?:sha\d{1,3}[-:=]|h1:|base64,|@)$")

_SUBSTITUTION = compile_lazily(r"[$<>]\(.*\)|`.*`|\$\{?IFS")
_SHELL_WORD = compile_lazily(r"[^;|&$`()<>]+")
_NEXT_COMMAND = compile_lazily(r"[;|&](?:[;|&]?(?:[a-z]{2,}(?:[;|&$<>]|$)|\.{0,2}/\w+[/.])|&$)")
_NEXT_FIELD = compile_lazily(
    r"[;&,](?:amp;)?[A-Za-z_][A-Za-z_.-]{0,40}=[^=\s]|;(?:[A-Z]\w+ ){1,3}\w+=|</\w"
)
MAX_JUDGED_LENGTH = 200


def looks_random(word: str) -> bool:
    """Names are made of syllables. Random text changes case, or to digits, every few characters."""
    if _HEXADECIMAL.fullmatch(word):
        return True
    runs = _RUN.findall(_TERM_WITH_DIGITS.sub("_", word[:MAX_JUDGED_LENGTH]))
    oddities = sum(_count_oddities(run.lower()) for run in runs)
    return oddities >= 3 and oddities * 4 >= sum(map(len, runs))


def _count_oddities(run: str) -> int:
    if run.isdigit():
        return 1
    if run in _SHORT_WORDS:
        return 0
    return len(run) if len(run) <= 2 else len(_RARE_PAIR.findall(run))


def is_checksum(text: str, start: int) -> bool:
    """Whether the word at `start` is labelled as a hash, a pinned commit or embedded data."""
    return bool(_CHECKSUM.search(text[max(0, start - 8) : start])) or text.startswith(
        ("sha1-", "sha256-", "sha384-", "sha512-"), start
    )


def _is_random_token(value: str) -> bool:
    """Whether it is long, generated and in one piece, unlike a path that ends in a random part."""
    value = value[:MAX_JUDGED_LENGTH]
    if len(value) < 12 or not value.isascii() or not looks_random(value):
        return False
    parts = re.split(r"[/.:_-]", value)
    words = [part for part in parts if _LOWER_CASE.fullmatch(part) and not looks_random(part)]
    return len(words) < 2 or max(map(len, parts)) >= 20


def rate_strength(value: str) -> Strength:
    if len(value) < 6 or MASK in value or _is_known_non_secret(value := value[:MAX_JUDGED_LENGTH]):
        return Strength.NONE
    made_up = _MADE_UP.search(value)
    is_whole = value.count(" ") <= len(value) // 16
    if is_whole and _is_random_token(value) and (len(value) >= 20 or not made_up):
        is_variable = _FIELD.fullmatch(value) and "_" in value
        return Strength.NONE if is_variable else Strength.RANDOM
    if made_up:  # People do choose passwords such as `Test@2024`.
        return Strength.WORDS if not value.islower() and _is_mixed(value) else Strength.NONE
    if _TRIVIAL.fullmatch(value):
        return Strength.WORDS
    if not _PLAIN_WORDS.fullmatch(value):
        return Strength.MIXED if _is_mixed(value) else Strength.NONE
    if len(value) >= 8 and any(map(looks_random, re.findall(r"[A-Za-z0-9]{5,}", value))):
        return Strength.MIXED
    is_a_name = not re.fullmatch(r"[a-z-]+|.*\d\d.*", value) and _ABOUT_SECRETS.search(value)
    return Strength.NONE if is_a_name else Strength.WORDS


def _is_known_non_secret(value: str) -> bool:
    is_foreign = sum(not character.isascii() for character in value) > 2
    # A password may have accents too, but it has a digit, and no Chinese or Japanese.
    is_translated = is_foreign and not (re.search(r"\d", value) and max(value) < "\u2e80")
    if is_translated or len(set(value)) < 4 or value.lower() in _WELL_KNOWN:
        return True
    return bool(
        _TEMPLATE.search(value)
        or _LOCATION.search(value)
        or _VERSION.fullmatch(value)
        or _CONSTANT.fullmatch(value)
    )


def _is_mixed(value: str) -> bool:
    if not any(map(str.isalpha, value)) or any(map(str.isspace, value)) or _NAME.fullmatch(value):
        return False
    if looks_random(value):
        return not _FIELD.fullmatch(value) or not (value.isupper() or "_" in value)
    if value[0] in "+.,:;)]}%-" or any(map(_is_field, _FIELD.finditer(value))):
        return False
    return bool(re.search(r"\d|\w[!@#$%^&*]", _TERM_WITH_DIGITS.sub("_", value)))


def _is_field(match: re.Match[str]) -> bool:
    """The dollar signs in `pa$$word` and `Ca$h2024` stand for letters, not for variables."""
    before = match.string[match.start() - 1 : match.start()]
    return not match[0].startswith("$") or match[0][1:].isupper() or before in ("", *":_-/.=")


def find_secrets_in(
    match: re.Match[str], least: Strength, kind: str, *, may_be_code: bool = False
) -> Iterator[Secret]:
    """Yield the value in a match of `VALUE` as a secret, if its strength is at least `least`.

    With `may_be_code`, a value without quotes could as well be a variable or an expression.
    """
    if value := match["quoted"]:
        # What looks like an opening quote may close a string that ends with the name.
        if value[0].isspace() or (value[0] in ",:}]" and not looks_random(value)):
            return
        if match["quote"] == '"' and re.fullmatch(r"[,:}\]][\d\W]*(?:[eE][\d\W]*)?", value):
            return
        if match["quote"] == "`":  # In prose and comments, backticks hold names.
            least = max(least, Strength.MIXED)
        yield from find_secrets_at(match.start("quoted"), value, least, kind)
        return
    value = _trim(match.string, *match.span("bare"))
    stands_alone = bool(_END_OF_SETTING.match(match.string, match.start("bare") + len(value)))
    if not _CALL.match(value) and not (may_be_code and _is_code(value, stands_alone)):
        yield from find_secrets_at(match.start("bare"), value, least, kind)


def find_secrets_at(start: int, value: str, least: Strength, kind: str) -> Iterator[Secret]:
    """Yield the value as a secret, if its strength is at least `least`."""
    if _SUBSTITUTION.search(value, 0, MAX_JUDGED_LENGTH * 5):
        # A mask must not hide what a shell would run, so only the generated words are masked.
        for word in _SHELL_WORD.finditer(value):
            if rate_strength(word[0]) >= Strength.MIXED and looks_random(word[0]):
                yield Secret(kind, start + word.start(), word[0], "assignment")
        return
    strength = rate_strength(value)
    if strength >= least:
        sign: Sign = "neighbourhood" if strength is Strength.WORDS else "assignment"
        yield Secret(kind, start, value, sign)


def _trim(text: str, start: int, end: int) -> str:
    """Cut a value without quotes where the next field, command or closing bracket starts."""
    field = _NEXT_FIELD.search(text, start, end + 40)
    value = text[start : min(field.start(), end) if field else end]
    if command := _NEXT_COMMAND.search(value):
        value = value[: command.start()]
    if value.count("`") == 1:
        value = re.sub(r"`\W*$|(?<=\w{16})`.*", "", value)
    while len(value) < MAX_JUDGED_LENGTH and (last := value[-1:]) in (")", "]", "}", ",", ";"):
        opening = {")": "(", "]": "[", "}": "{"}.get(last)
        if opening and value.count(opening) >= value.count(last):
            break
        value = value[:-1]
    return value


def _is_code(value: str, stands_alone: bool) -> bool:
    """Whether a value without quotes reads as a variable, a type or an expression."""
    value = value[:MAX_JUDGED_LENGTH]
    if "()" in value:
        return True
    if _EXPRESSION.search(value):
        names = re.findall(r"[A-Z]?[a-z]{4,}", value)
        has_a_name = any(_count_oddities(name.lower()) <= len(name) // 6 for name in names)
        return has_a_name or not (stands_alone and len(value) >= 10 and looks_random(value))
    if looks_random(value) or not re.fullmatch(r"\w+[?!]?", value):
        return False
    # In code, something follows a variable, and its name rarely ends with a long number.
    return not (stands_alone and re.search(r"\d[\d!]$|\d[a-z]", value))

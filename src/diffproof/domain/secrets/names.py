"""Values that a name such as `DB_PASSWORD` or `apiKey` marks as credentials, in any syntax."""

import re
import string
from collections.abc import Iterator
from dataclasses import replace
from enum import Enum
from functools import lru_cache

from diffproof.domain.secrets.secret import Secret
from diffproof.domain.secrets.values import (
    END_OF_LINE,
    MAX_JUDGED_LENGTH,
    QUOTE,
    QUOTED_VALUE,
    VALUE,
    Strength,
    find_secrets_at,
    find_secrets_in,
    is_checksum,
    rate_strength,
)
from diffproof.domain.text import compile_lazily

KIND = "password or token"
MAX_NAME_LENGTH = 60


class NameKind(Enum):
    """What a name says about its value."""

    PASSWORD = "may be chosen by a person"
    KEY = "is a key or a token"
    PERHAPS = "is a credential if it is random"


_CUE = re.compile(r"p(?:ass|w|sk|epper)|s(?:ecret(?!])|alt)|token|key|cred|auth|dsn|bearer|cookie")
_NAME_CHARACTERS = string.ascii_lowercase + string.digits + "_.-"
_REST_OF_NAME = compile_lazily(rf"[a-z0-9_.-]{{0,{MAX_NAME_LENGTH}}}")
_WORD = compile_lazily(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
# These match the name's words, in lower case and joined by spaces.
_QUALIFIERS = compile_lazily(
    r"(?: (?:value|b|base|hex|raw|plain|text|str|string|bytes|data|default|old|new|v"
    r"|prod|production|live|staging|dev|local|admin|root|equals))+$"
)
_PASSWORD = compile_lazily(
    r"(?:pass ?(?:word|wd|phrase|code)|pwd|(?<!by)(?<!com)(?<!sur)(?<!ask)pass"
    r"|\b(?:db|root|bind|admin)?pw|\bpsk|masterauth)$"
)
_KEY = compile_lazily(
    r"(?:secret|token|passwords|\bsalt|\bpepper|\bcredentials?|\bcreds|\bauth"
    r"|(?:api|secret|access|priv|private|encrypt|encryption|enc|crypto|cipher|sign|signing|master"
    r"|licen[sc]e|app|application|auth|client|consumer|account|admin|shared|subscription|jwt|hmac"
    r"|aes|fernet|deploy|webhook|service|security|validation|decryption) ?keys?)$"
)
_PERHAPS = compile_lazily(
    r"(?:\bkeys?|dsn|\bauthorization|\bbearer|\bcookie)$"
    r"|(?:password|passwd|secret|token|api ?key)s?\b"
)
_NOT_A_SECRET = compile_lazily(
    r"\b(?:ids?|name|file|path|dir|ur[il]|type|ref|arn|hash|sha|checksum|digest|fingerprint|address"
    r"|regexp?|pattern|chars|charset|alphabet|version|error|label|message)$"
    r"|\b(?:fastcgi|uwsgi|grpc|render|first|second) pass$"
    r"|\b(?:pub|public|publishable|site|gpg|cache|idempotency|partition|sort|row|page|next"
    r"|continuation|csrf|xsrf|[beu]os|pad|unk) ?(?:key|token)\b"
)
_READS = compile_lazily(r"(?:^|\.)_?(?:get|read|load|fetch|find|has|is|delete|remove)[A-Z_]", re.I)
# A name as configuration spells it: `DB_PASSWORD` or `spring.datasource.password`.
_SETTING = compile_lazily(r"[A-Z][A-Z0-9_]*|(?!self\.|this\.)[a-z0-9-]{2,}(?:\.[a-z0-9_-]+)+")

# Under a vague name, only a value of this shape counts. A UUID there is a record's id.
_TOKEN = compile_lazily(r"(?![0-9a-f]{8}-[0-9a-f]{4}-)[\w+/=:-]{16,}(?:,[\w+/=:-]{16,})*")

_SPACE = r"[ \t\xa0]{0,60}+"
_BREAK = r"(?:\s|\\[nrt]){0,120}+"
_TYPE = r"(?:: ?[\w&'.|\[\]<>? ]{1,40}?(?= ?=)| (?:string|As String)|\[\d*\])"
_OPERATOR = r"(?P<operator>[:?]=|=>|<-|[=!]==?|(?:\|\||\?\?)=?|or |\?:|:-|:(?!\?)|=)"
# What may stand between an operator and a literal: a constructor, a list, a prefix or a YAML tag.
_WRAPPER = (
    rf"(?:(?:new )?(?:SecretStr|Secret|Field|\[\]byte|String|String::from|Some|Buffer\.from)?"
    rf"[(\[]{_BREAK}(?:default=)?(?=b?{QUOTE}))?(?:(?:!!\w+|&\w+) )?"
    rf"(?:[bruf@LN](?={QUOTE}))?(?:(?:{QUOTE}){{2}}(?={QUOTE}\w))?"
)
_DEFAULT = rf"(?:(?:{QUOTE})?\$\{{[\w.]{{1,60}}:[-=]?(?!\?))?"
_BLOCK = rf"(?:[|>][+-]?{_SPACE}\r?\n{_SPACE}(?=\S+[ \t\r]*$))?"

_ASSIGNMENT = compile_lazily(
    rf"(?P<closed>{QUOTE})?[\])}}]?{_TYPE}?(?P<before>{_SPACE}){_OPERATOR}(?P<after>{_SPACE})"
    rf"(?:\r?\n{_SPACE}(?={QUOTE}[^\n:]*$))?{_BLOCK}{_WRAPPER}(?P<default>{_DEFAULT}){VALUE}",
    re.MULTILINE,
)
# getenv("NAME", "value"), define('NAME', 'value'), ["--name", "value"]
_ARGUMENT = compile_lazily(
    rf"{QUOTE}{_SPACE},{_BREAK}(?:(?:default|fallback)\w*{_SPACE}[=:]{_SPACE})?b?{QUOTED_VALUE}"
    rf"(?!{_SPACE}[:=])"
)
# var("NAME").unwrap_or("value"), fetch("NAME") { "value" }
_FALLBACK = compile_lazily(rf"{QUOTE}\)(?:\.(?:unwrap_or|orElse|getOrElse)\(| \{{ ){QUOTED_VALUE}")
_BEFORE_ARGUMENT = compile_lazily(rf"\(\s*{QUOTE}$")
_CALL = compile_lazily(rf"\({QUOTED_VALUE}[).]")
# A name and a value in separate fields: Kubernetes, Terraform, .NET's appSettings, property lists.
_PAIR = compile_lazily(
    rf"(?:{QUOTE})?,?{_BREAK}(?:{QUOTE})?(?:[vV]alue|ParameterValue)(?:{QUOTE})?"
    rf"{_SPACE}[:=]{_SPACE}{VALUE}"
)
_TERRAFORM_DEFAULT = compile_lazily(rf"\" \{{[^{{}}]{{0,300}}?\bdefault{_SPACE}= {QUOTED_VALUE}")
_ELEMENT = compile_lazily(
    rf"(?:</\w+|[ \\\"][^<>\n]{{0,80}})?>(?:{_BREAK}<(?:[\w-]*[vV]alue|string)>)?"
    rf"{_BREAK}(?:<!\[CDATA\[)?(?P<text>[^\s<\"\\]{{6,2000}}?)(?:\]\]>)?{_BREAK}</"
)
_NAME_FIELD = compile_lazily(rf"(?:key|name)(?:{QUOTE})? ?[:=] ?(?:{QUOTE})?$")
_VALUE_FIRST = compile_lazily(
    rf"\bvalue(?:{QUOTE})? ?[:=] ?{VALUE},?{_BREAK}(?:{QUOTE})?{_NAME_FIELD.pattern}"
)
# ODBC puts braces around a value that holds punctuation.
_BRACED = compile_lazily(r"=\{(?P<text>[^\s{}\"\\]{6,200})\}")
# --name value, ENV NAME value, #define NAME "value", PASSWORD 'value'
_SPACED = compile_lazily(rf"[ \t]{{1,60}}+(?![-=:|&<>(\[{{]){_WRAPPER}{VALUE}")
_DIRECTIVE = compile_lazily(r"(?:^|\\n)\W*(?:(?:ENV|setenv|setx|set -\w+|.*login \S+)\s+)?$")
_LOWER_CASE_VALUE = compile_lazily(r"[a-z0-9][a-z0-9 _-]*")
_CLOSING_BRACKET = compile_lazily(rf"{_BREAK}[)}}]")
_NEARBY = compile_lazily(
    r"(?:\(\)++|[^\n;)\\]|\\[\"']){0,50}?(?<=[\s\"'`=:>,|])"
    r"(?P<word>[A-Za-z0-9][A-Za-z0-9+/_-]{15,}+={0,2})(?![(:=\w]|\.\w)"
)


def find_named(text: str, lowered: str) -> Iterator[Secret]:
    position = 0
    while cue := _CUE.search(lowered, position):
        start, end = _find_name_span(lowered, cue)
        position = end
        if not (kind := _classify_name(text[start:end])):
            continue
        found, examined = _find_value(text, start, end, kind)
        yield from found
        # A long value is not searched again from each name within it, which would be quadratic.
        position = max(position, examined - MAX_JUDGED_LENGTH)


def _find_name_span(lowered: str, cue: re.Match[str]) -> tuple[int, int]:
    earliest = max(0, cue.start() - MAX_NAME_LENGTH)
    start = earliest + len(lowered[earliest : cue.start()].rstrip(_NAME_CHARACTERS))
    if start < cue.start() and lowered[start - 1 : start + 1] in ("\\n", "\\t"):
        start += 1
    rest = _REST_OF_NAME.match(lowered, cue.end())
    return start, rest.end() if rest else cue.end()


@lru_cache(maxsize=4096)
def _classify_name(name: str) -> NameKind | None:
    words = _QUALIFIERS.sub("", " ".join(_WORD.findall(name)).lower())
    if re.search(r"password.* (?:hash|sha)$", words):
        return NameKind.PERHAPS
    if _NOT_A_SECRET.search(words):
        return None
    if name.isupper() and "password " in words:
        # DB_PASSWORD_REPLICA holds a secret, but PASSWORD_POLICY=strict does not.
        return NameKind.KEY
    patterns = {NameKind.PASSWORD: _PASSWORD, NameKind.KEY: _KEY, NameKind.PERHAPS: _PERHAPS}
    return next((kind for kind, pattern in patterns.items() if pattern.search(words)), None)


def _find_value(text: str, start: int, end: int, kind: NameKind) -> tuple[list[Secret], int]:
    """Return the secrets after the name at `start:end`, and how far the text was examined."""
    name, examined = text[start:end], end
    for match, secrets in _read_syntaxes(text, start, end, kind):
        examined = max(examined, match.end())
        found = list(secrets)
        if kind is NameKind.PERHAPS and not name.isupper():
            found = [secret for secret in found if _TOKEN.fullmatch(secret.value)]
        if found:
            # Maps and lists have keys too, so a lone `key` is no reason to report its value.
            if name.lower().rstrip(string.digits) in ("key", "keys", "cookie"):
                found = [replace(secret, known_by="neighbourhood") for secret in found]
            return found, examined
    if kind is not NameKind.PERHAPS and (near := _NEARBY.match(text, end)):
        word, position = near["word"], near.start("word")
        examined = max(examined, near.end())
        if rate_strength(word) is Strength.RANDOM and not is_checksum(text, position):
            return [Secret("possible secret", position, word, "neighbourhood")], examined
    return [], examined


def _read_syntaxes(
    text: str, start: int, end: int, kind: NameKind
) -> Iterator[tuple[re.Match[str], Iterator[Secret]]]:
    """Yield each way in which the text after a name can be read as giving it a value."""
    name, before = text[start:end], text[max(0, start - 60) : start]
    generated = Strength.RANDOM if kind is NameKind.PERHAPS else Strength.MIXED
    # Plain words count only where they cannot be a variable or a label.
    literal = Strength.WORDS if kind is NameKind.PASSWORD else generated
    is_flag, is_setting = name.startswith("-"), bool(_SETTING.fullmatch(name))
    if match := _ASSIGNMENT.match(text, end):
        yield match, _read_assignment(match, name, before, kind)
    pair = _PAIR.match(text, end)
    if match := pair or _TERRAFORM_DEFAULT.match(text, end):
        may_be_code = bool(match["bare"]) and not END_OF_LINE.match(text, match.end())
        least = literal if is_setting or not pair else generated
        yield match, find_secrets_in(match, least, KIND, may_be_code=may_be_code)
    is_field = _NAME_FIELD.search(before[-16:])
    if is_field and (match := _VALUE_FIRST.search(text, max(0, start - 200), start)):
        yield match, find_secrets_in(match, generated, KIND, may_be_code=True)
    if before.endswith(";") and (match := _BRACED.match(text, end)):
        yield match, find_secrets_at(match.start("text"), match["text"], Strength.RANDOM, KIND)
    if before.endswith(("<", ">", '"', ":")) and (match := _ELEMENT.match(text, end)):
        least = literal if before.endswith("<") else generated
        yield match, find_secrets_at(match.start("text"), match["text"], least, KIND)
    match = _ARGUMENT.match(text, end) or _FALLBACK.match(text, end)
    if match and (is_flag or _BEFORE_ARGUMENT.search(before)):
        yield match, find_secrets_in(match, literal if is_setting else generated, KIND)
    if (match := _CALL.match(text, end)) and not _READS.search(name):
        yield match, find_secrets_in(match, generated, KIND)
    if match := _SPACED.match(text, end):
        start_of_line = before.rpartition("\n")[2]
        stands_alone = END_OF_LINE.match(text, match.end()) and _DIRECTIVE.search(start_of_line)
        if is_flag or stands_alone or (match["quoted"] and match["quote"] != "`"):
            least = literal if before.endswith("ENV ") else generated
            may_be_code = not (is_flag or is_setting)
            yield match, find_secrets_in(match, least, KIND, may_be_code=may_be_code)


def _read_assignment(
    match: re.Match[str], name: str, before: str, kind: NameKind
) -> Iterator[Secret]:
    bare, operator = match["bare"], match["operator"]
    if bare and match["closed"] and not match["default"]:
        return  # An unquoted value after a quoted name is code, or a JSON number.
    if bare and (operator not in (":", "=", ":-", ":=", "?=") or before.endswith("!")):
        return  # A comparison with a variable, or a negation.
    if (match["quoted"] or bare).replace("-", "_") == name.lower():
        return  # A constant that spells its own name.
    is_literal = _is_setting(match, name, before)
    least = Strength.RANDOM if kind is NameKind.PERHAPS else Strength.MIXED
    is_chosen = kind is NameKind.PASSWORD or name.lower().endswith(("secret", "secret_key"))
    if is_chosen and (
        is_literal or (kind is NameKind.PASSWORD and _is_plain_password(match, before))
    ):
        least, is_literal = Strength.WORDS, True
    elif not is_literal and len(match["quoted"] or bare) < 8:
        return
    yield from find_secrets_in(match, least, KIND, may_be_code=not is_literal)


def _is_setting(match: re.Match[str], name: str, before: str) -> bool:
    """Whether this is an environment variable, a property, a flag or a connection's field."""
    is_tight = match["operator"] in ("=", ":-") and not match["before"] and not match["after"]
    is_field = before.endswith((";", "?", "&")) and "." not in name
    if match["default"] or (is_tight and (is_field or name.startswith("-"))):
        return True
    is_yaml = match["operator"] == ":" and _ends_the_line(match)
    return bool(_SETTING.fullmatch(name)) and (bool(match["quoted"]) or is_tight or is_yaml)


def _is_plain_password(match: re.Match[str], before: str) -> bool:
    """Whether a value in lower case is a password, and not a variable, a label or test data."""
    value, operator = match["quoted"] or match["bare"], match["operator"]
    if not _LOWER_CASE_VALUE.fullmatch(value) or (" " in value and operator != "="):
        return False
    if match["quoted"] and len(value) >= 12:
        return True
    # In YAML, ini and TOML it has a line of its own, which does not end an object in code.
    indent = re.split(r"[\r\n]", before)[-1]
    starts_the_line = not (indent.strip(" -+#") if operator == ":" else indent.lstrip("+-"))
    is_in_code = "_" in value or _CLOSING_BRACKET.match(match.string, match.end())
    return starts_the_line and _ends_the_line(match) and not is_in_code


def _ends_the_line(match: re.Match[str]) -> bool:
    return bool(END_OF_LINE.match(match.string, match.end())) and match[0][-1] not in ",;"

"""Credentials that have a fixed place in a URL, a header, a command, a statement or a call."""

import re
from collections.abc import Iterator

from diffproof.domain.secrets.names import KIND
from diffproof.domain.secrets.secret import Secret
from diffproof.domain.secrets.values import (
    QUOTE,
    QUOTED_VALUE,
    VALUE,
    Strength,
    find_secrets_at,
    find_secrets_in,
)
from diffproof.domain.text import compile_lazily

_URL_PASSWORD = re.compile(
    r"://[^\s:/@\"'\\]{0,64}(?:@[\w.-]{1,64})?:"
    r"(?P<password>[^\s/\"'\\]{3,200})@(?![^\s/\"'\\,;]{0,100}@)"
)
_SHORT_PASSWORD = compile_lazily(r"(?=.*\d)\w{3,5}")
# A token in place of the user's name, as in a Sentry DSN.
_URL_TOKEN = re.compile(r"://([\w-]{16,200})(?::|:x-oauth-basic)?@")
_GO_DSN = compile_lazily(r"\w:([^\s\"'\\:]{3,128})$")
_GO_DSN_END = re.compile(r"@(?:tcp|unix)\(")

# The arguments before a flag, over continued lines, and short of the next command.
_FLAGS = r"(?:[^\n|;&]|(?<=\\)\n|(?<=\\\r)\n){0,300}?[\s\"']"
_GAP = rf"(?:[ =]|{QUOTE}, ?)"
_USER = rf"(?:{QUOTE})?[\w.@$-]{{0,80}}:"
_ARGUMENT = rf"(?:\s{{0,60}}(?:{QUOTE}[^\"'\n]{{0,200}}{QUOTE}|[\w.$]{{1,60}}),\s{{0,60}})"
_BEFORE_AT_SIGN = r"(?P<quoted>(?!))?(?P<bare>[^\s\"'\\]{1,100})@"
_TOKEN = r"(?P<quoted>(?!))?(?P<bare>[\w+/.~-]{12,}+={0,2})"

# Each key is the lowest strength at which a value counts as a secret. Each entry has the words that
# can start the form, in lower case and separated by commas, and a pattern for what follows them.
_FORMS = {
    Strength.WORDS: [
        ("mysql,mariadb", rf"{_FLAGS}-p{VALUE}"),
        ("curl", rf"{_FLAGS}(?:-[a-zA-Z]{{0,4}}u|--user){_GAP}?{_USER}{VALUE}"),
        ("echo ", rf"{_USER}{VALUE}(?=(?:{QUOTE})? ?\| ?(?:sudo )?chpasswd)"),
        ("convertto-securestring", rf"(?i: -(?:string|asplaintext|force)){{0,3}} {QUOTED_VALUE}"),
        ("jdbc:oracle:", rf"\w{{1,9}}:\w{{1,60}}/{_BEFORE_AT_SIGN}"),
        ("identified ", rf"(?i:with \w{{1,40}} )?(?i:by) {QUOTED_VALUE}"),
        ("set password for ", rf"\S{{1,100}} ?= ?{QUOTED_VALUE}"),
    ],
    Strength.MIXED: [
        ("mongo,sshpass", rf"{_FLAGS}-p{_GAP}?{VALUE}"),
        ("docker login,podman login,az login,oc login", rf"{_FLAGS}-p{_GAP}?{VALUE}"),
        ("sqlcmd,mosquitto_", rf"{_FLAGS}-P{_GAP}{VALUE}"),
        ("redis-cli", rf"{_FLAGS}-a{_GAP}{VALUE}"),
        ("ldapsearch,ldapadd,ldapmodify", rf"{_FLAGS}-w{_GAP}{VALUE}"),
        ("openssl", rf"{_FLAGS}pass:{VALUE}"),
        ("htpasswd -", rf"\w{{0,4}}b\w{{0,4}}(?: \S{{1,100}}){{1,2}} {VALUE}(?= ?(?![^|>\r\n\\]))"),
        ("net user ", rf"\S{{1,60}} {VALUE}"),
        ("echo ", rf"(?:-n )?{VALUE}(?= ?\|[^\n|]{{0,200}}(?:--password-stdin|passwd --stdin))"),
        ("identified by ", VALUE),
        ("authorization", rf"[^\w\n]{{1,12}}(?i:basic|bearer|token|bot|apikey|ssws) {VALUE}"),
        (
            "mysqli(,mysqli_connect(,new pdo(,new sequelize(,mysql.connect(,mysqldb.connect(",
            rf"{_ARGUMENT}{{2}}{QUOTED_VALUE}",
        ),
        (
            "auth=(,auth = (,basicauth(,digestauth(,credential(,credentials(,credentials = (,"
            ".login(,.authenticate(,getconnection(",
            rf"{_ARGUMENT}{{1,2}}{QUOTED_VALUE}\s{{0,60}}\)",
        ),
    ],
    Strength.RANDOM: [
        ("basic ,bearer ", _TOKEN),
        ("fernet(", rf"b?{QUOTED_VALUE}"),
        ("?sig=,&sig=,&amp;sig=,x-amz-signature=,x-goog-signature=", VALUE),
    ],
}
_SEARCHES = [
    (word, compile_lazily(rest), least)
    for least, forms in _FORMS.items()
    for words, rest in forms
    for word in words.split(",")
]


def find_in_commands(text: str, lowered: str) -> Iterator[Secret]:
    yield from _find_in_urls(text)
    for word, rest, least in _SEARCHES:
        position = 0
        while (start := lowered.find(word, position)) >= 0:
            position = start + len(word)
            if match := rest.match(text, position):
                position = match.end()
                yield from find_secrets_in(match, least, KIND)


def _find_in_urls(text: str) -> Iterator[Secret]:
    kind = "password in a URL"
    for match in _URL_PASSWORD.finditer(text):
        start, password = match.start("password"), match["password"]
        if _SHORT_PASSWORD.fullmatch(password):
            yield Secret(kind, start, password, "neighbourhood")
        yield from find_secrets_at(start, password, Strength.WORDS, kind)
    for match in _URL_TOKEN.finditer(text):
        yield from find_secrets_at(match.start(1), match[1], Strength.RANDOM, kind)
    for end in _GO_DSN_END.finditer(text):
        if dsn := _GO_DSN.search(text, max(0, end.start() - 130), end.start()):
            yield from find_secrets_at(dsn.start(1), dsn[1], Strength.WORDS, kind)

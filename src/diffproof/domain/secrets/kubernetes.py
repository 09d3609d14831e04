"""The values of a Kubernetes Secret, which are credentials whatever their names are."""

import re
from collections.abc import Iterator

from diffproof.domain.secrets.names import KIND
from diffproof.domain.secrets.secret import Secret, Sign
from diffproof.domain.secrets.values import VALUE, Strength, find_secrets_in
from diffproof.domain.text import compile_lazily

# The text may be a patch, a Helm template or part of a file, so it is not parsed as YAML.
_KIND = re.compile(r"kind\"?: *[\"']?Secret\b")
_DOCUMENT = compile_lazily(r"^[+-]?---[ \r]*$", re.MULTILINE)
_SECTION = compile_lazily(r"[+-]?(?P<indent> *)\"?(?P<name>data|stringData)\"?: *\{?\s*")
_ENTRY = compile_lazily(rf"[+-]?(?P<indent> *)[\"']?[\w.-]+[\"']?: +{VALUE},?\s*(?:#.*)?")
_INDENT = compile_lazily(r"[+-]?( *)[^\s#{]")
_NOT_A_CREDENTIAL = compile_lazily(r"(?:user|name|host|port|database)[\"']?:", re.IGNORECASE)
_BASE64 = compile_lazily(r"(?:[A-Za-z0-9+/]{4})+(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?")


def find_in_kubernetes_secrets(text: str) -> Iterator[Secret]:
    if not _KIND.search(text):
        return
    starts = [0, *(match.start() for match in _DOCUMENT.finditer(text))]
    for start, end in zip(starts, [*starts[1:], len(text)], strict=True):
        if _KIND.search(text, start, end):
            yield from _find_in_document(text, start, end)


def _find_in_document(text: str, start: int, end: int) -> Iterator[Secret]:
    section = None
    for line in re.compile(r".+").finditer(text, start, end):
        indent = _INDENT.match(line[0])
        if section and indent and len(indent[1]) <= len(section["indent"]):
            section = None
        if not section:
            section = _SECTION.fullmatch(line[0])
        elif ".crt" not in line[0] and (entry := _ENTRY.fullmatch(text, *line.span())):
            group = "quoted" if entry["quoted"] else "bare"
            if section["name"] == "stringData":
                yield from find_secrets_in(entry, Strength.MIXED, KIND)
            elif group == "bare" and '"' in line[0]:
                continue  # A JSON number or keyword.
            elif len(entry[group]) >= 8 and _BASE64.fullmatch(entry[group]):
                sign: Sign = "neighbourhood" if _NOT_A_CREDENTIAL.search(line[0]) else "assignment"
                yield Secret(KIND, entry.start(group), entry[group], sign)

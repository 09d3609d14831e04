"""Recognises data files that a strict parser rejects but that may be in a valid dialect."""

import json
import re
import tomllib

_KNOWN_JSONC = re.compile(
    r"(?:[jt]sconfig|pyrightconfig|eslintrc|oxlintrc|babelrc|swcrc|devcontainer|appsettings"
    r"|(?<![\w-])(?:biome|turbo|deno)\.|\.vscode/|\.zed/)[^/]*$"
)
_TEMPLATE = re.compile(r"(?<!\$)\{\{|\{%|<%|@[\w.-]+@")
# This pattern and the TOML one also match an unclosed string. Otherwise the text would be scanned
# again from each quote.
_JSON_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"?')
_JSON_EXTRAS = re.compile(r"//|/\*|\$\{")
_OPEN_TAG = re.compile(r"(?:\{\{|\{%|<%)[^{}%]*$")
# libyaml lacks two parts of YAML 1.2: punctuation in anchors, and `?` in a flow collection. The
# other alternatives here match dialects of YAML.
_YAML_EXTRAS = re.compile(r"^%|^\s*(?://|/\*)|\$\{(?!\{)|[&*][\w-]+[./:]\w|\w\?\w")
_TOML_TOKEN = re.compile(
    r'"""(?:[^\\]|\\.)*?(?:"{3,5}|\\?\Z)|"(?:[^"\\\n]|\\.)*+"?'
    r"|\'\'\'.*?'{3,5}|'[^'\n]*'|#[^\n]*|[\[\]{}\n]",
    re.DOTALL,
)


def may_be_a_dialect(path: str, text: str, line: int) -> bool:
    """`line` is the line at which the strict parser failed."""
    if path.lower().endswith(".json"):
        return bool(_KNOWN_JSONC.search(path)) or _is_loose_json(text) or _is_json_lines(text)
    if path.lower().endswith(".csv"):
        return True  # Its delimiter and its way of quoting are not known.
    if path.lower().endswith((".jsonl", ".ndjson", ".geojson", ".har", ".map")):
        return False
    if _TEMPLATE.search(text):
        return True
    if path.lower().endswith((".xml", ".svg", ".csproj")):
        return "<?php" in text or "<#" in text or "{#" in text
    if path.lower().endswith(".toml"):
        return _is_newer_toml(text)
    return any(map(_YAML_EXTRAS.search, text.split("\n")[line - 1 : line]))


def _is_loose_json(text: str) -> bool:
    """Look for comments and template tags. A tag inside a string counts only if it has quotes."""
    outside = _JSON_STRING.sub('""', text)
    splits_a_tag = any(map(_OPEN_TAG.search, _JSON_STRING.findall(text)))
    return splits_a_tag or bool(_TEMPLATE.search(outside) or _JSON_EXTRAS.search(outside))


def _is_json_lines(text: str) -> bool:
    try:
        return all(isinstance(json.loads(n), dict | list) for n in text.split("\n") if n.strip())
    except (ValueError, RecursionError):
        return False


def _is_newer_toml(text: str) -> bool:
    """TOML 1.1 adds `\\e`, `\\x`, times without seconds, and inline tables of several lines."""
    opened: list[str] = []

    def rewrite_as_toml_1_0(match: re.Match[str]) -> str:
        token = match[0]
        if token in "[{":
            opened.append(token)
        elif token in "]}":
            del opened[-1:]
        elif token[0] in "#\n" and opened[-1:] == ["{"]:
            return " "
        return re.sub(r"(\\\\)|\\e|\\x[0-9a-fA-F]{2}", r"\1", token) if token[0] == '"' else token

    older = re.sub(r",\s*\}", "}", _TOML_TOKEN.sub(rewrite_as_toml_1_0, text))
    try:
        tomllib.loads(re.sub(r"(?<![\d:+-])\d\d:\d\d(?![\d:])", r"\g<0>:00", older))
    except (ValueError, RecursionError):
        return False
    return True

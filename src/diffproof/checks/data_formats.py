"""Checks that a lock file, a notebook or a data file is valid in its format, or in a dialect."""

import csv
import io
import json
import re
import tomllib
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from xml.parsers import expat

import yaml

from diffproof.codegraph.syntax import SyntaxProblem, find_syntax_problem
from diffproof.domain.change import Version
from diffproof.domain.notebook import InvalidNotebook, parse_notebook

Parser = Callable[[Version], SyntaxProblem | None]

_GO_SUM_LINE = re.compile(r"\s*(?:\S+\s+\S+\s+\S+\s*)?")
_YARN_WORD = r'(?:"(?:[^"\\]|\\.)*+"|[^\s"]++)'
# A line of yarn.lock is a comment, the heading of a block, or an indented key with its value.
_YARN_LINE = re.compile(rf"\s*+(?:#.*)?|(?:  )*+\S.*:\s*|(?:  )++{_YARN_WORD} ++{_YARN_WORD}\s*")
_STRING_OR_TRAILING_COMMA = re.compile(rb'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*+[\]}])')
# Other XML errors also occur in valid fragments, and in files that use external entities.
_CERTAIN_XML_ERRORS = (
    expat.errors.XML_ERROR_TAG_MISMATCH,
    expat.errors.XML_ERROR_UNCLOSED_TOKEN,
    expat.errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    expat.errors.XML_ERROR_DUPLICATE_ATTRIBUTE,
    expat.errors.XML_ERROR_NO_ELEMENTS,
    expat.errors.XML_ERROR_INVALID_TOKEN,
)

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


def find_parser(path: str) -> Parser | None:
    """Return the parser for a data file, or None for source code and unknown formats."""
    name = path.rpartition("/")[2].lower()
    matching = (p for globs, p in _PARSERS.items() if any(fnmatch(name, g) for g in globs.split()))
    return next(matching, None)


def _parse_as(suffix: str, version: Version) -> SyntaxProblem | None:
    return find_syntax_problem(f"file{suffix}", version.data)


_parse_json = partial(_parse_as, ".json")
_parse_toml = partial(_parse_as, ".toml")
_parse_yaml = partial(_parse_as, ".yaml")


def _parse_json_with_trailing_commas(version: Version) -> SyntaxProblem | None:
    return _parse_json(Version(_STRING_OR_TRAILING_COMMA.sub(rb"\1", version.data)))


def _parse_json_lines(version: Version) -> SyntaxProblem | None:
    """A value may span several lines, because jq and other tools read and write such streams."""
    decoder, text, position = json.JSONDecoder(), version.text, 0
    while start := re.compile(r"\S").search(text, position):
        try:
            position = decoder.raw_decode(text, start.start())[1]
        except json.JSONDecodeError as error:
            line = text.count("\n", 0, start.start()) + 1
            return SyntaxProblem(line, error.msg.removesuffix(" at"), certain=True)
        except (ValueError, RecursionError) as error:
            return SyntaxProblem(1, type(error).__name__, certain=False)
    return None


def _parse_notebook_file(version: Version) -> SyntaxProblem | None:
    if version.notebook:
        return None
    try:
        parse_notebook(version.text)
    except InvalidNotebook as error:
        return _parse_json(version) or SyntaxProblem(1, str(error), certain=True)
    return None


def _parse_yaml_with_unique_keys(version: Version) -> SyntaxProblem | None:
    """A bad merge often repeats a package's entry, and pnpm then refuses the file."""
    if problem := _parse_yaml(version):
        return problem
    # These stacks hold, for each open collection, its keys so far (None for a sequence) and its
    # number of nodes.
    keys: list[set[str] | None] = [None]
    nodes = [0]
    for event in yaml.parse(version.data, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        seen = keys[-1]
        if isinstance(event, yaml.ScalarEvent) and seen is not None and nodes[-1] % 2 == 0:
            if event.value in seen and event.start_mark:
                return SyntaxProblem(event.start_mark.line + 1, "a key is repeated", certain=True)
            seen.add(event.value)
        nodes[-1] += isinstance(event, yaml.NodeEvent)
        if isinstance(event, yaml.CollectionStartEvent):
            keys.append(set() if isinstance(event, yaml.MappingStartEvent) else None)
            nodes.append(0)
        elif isinstance(event, yaml.CollectionEndEvent):
            del keys[-1], nodes[-1]
    return None


def _match_each_line(valid: re.Pattern[str], version: Version) -> SyntaxProblem | None:
    lines = enumerate(version.text.split("\n"), 1)
    wrong = next((number for number, line in lines if not valid.fullmatch(line)), None)
    return SyntaxProblem(wrong, "this line is malformed", certain=True) if wrong else None


def _parse_yarn_lock(version: Version) -> SyntaxProblem | None:
    """Yarn 1 has a format of its own, and later versions write YAML."""
    is_yaml = b"\n__metadata:" in b"\n" + version.data
    return _parse_yaml(version) if is_yaml else _match_each_line(_YARN_LINE, version)


def _parse_xml(version: Version) -> SyntaxProblem | None:
    try:
        expat.ParserCreate().Parse(version.text, True)
    except expat.ExpatError as error:
        message = expat.errors.messages[error.code]
        return SyntaxProblem(error.lineno, message, certain=message in _CERTAIN_XML_ERRORS)
    return None


def _parse_csv(version: Version) -> SyntaxProblem | None:
    """An unclosed quote is the only error that is certain in every CSV dialect."""
    rows, last_valid_line = csv.reader(io.StringIO(version.text, newline=""), strict=True), 0
    try:
        for _ in rows:
            last_valid_line = rows.line_num
    except csv.Error:
        is_unpaired = version.text.count('"') % 2 == 1
        return SyntaxProblem(last_valid_line + 1, "a quote is never closed", certain=is_unpaired)
    return None


# The first pattern that matches the file's name chooses the parser.
_PARSERS: dict[str, Parser] = {
    "pnpm-lock.yaml": _parse_yaml_with_unique_keys,
    "yarn.lock": _parse_yarn_lock,
    "bun.lock": _parse_json_with_trailing_commas,
    "go.sum go.work.sum": partial(_match_each_line, _GO_SUM_LINE),
    "*.json *.geojson *.har *.js.map *.css.map package.resolved": _parse_json,
    "pipfile.lock composer.lock symfony.lock deno.lock flake.lock": _parse_json,
    "devbox.lock conan.lock renv.lock module.bazel.lock": _parse_json,
    "*.toml pipfile cargo.lock poetry.lock pdm.lock uv.lock gopkg.lock": _parse_toml,
    "*.yaml *.yml pixi.lock podfile.lock pubspec.lock glide.lock chart.lock buf.lock": _parse_yaml,
    "stack.yaml.lock shard.lock": _parse_yaml,
    "*.jsonl *.ndjson": _parse_json_lines,
    "*.ipynb": _parse_notebook_file,
    "*.xml *.svg *.csproj": _parse_xml,
    "*.csv": _parse_csv,
}


def may_be_a_dialect(path: str, text: str, line: int) -> bool:
    """Return whether a file that a strict parser rejects at `line` may be in a valid dialect."""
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

"""Checks that a lock file, a notebook or a data file is valid in its format."""

import csv
import io
import json
import re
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


def find_parser(path: str) -> Parser | None:
    """Return the parser for a data file, or None for source code and unknown formats."""
    name = path.rpartition("/")[2].lower()
    matching = (p for globs, p in _PARSERS.items() if any(fnmatch(name, g) for g in globs.split()))
    return next(matching, None)


def _parse_as(suffix: str, version: Version) -> SyntaxProblem | None:
    return find_syntax_problem(f"file{suffix}", version.data)


_parse_json, _parse_toml, _parse_yaml = (
    partial(_parse_as, suffix) for suffix in (".json", ".toml", ".yaml")
)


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

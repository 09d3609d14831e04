"""Finding test code for which no runner was detected, and the command that usually runs it."""

import posixpath
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

from diffproof.codegraph.languages import detect_language
from diffproof.domain.paths import is_fixture, is_test
from diffproof.domain.policy import Policy
from diffproof.git.tree import Tree
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.check import Check
from diffproof.testing.detect import detect_checks
from diffproof.testing.remedies import ANY_COMMAND, suggest_line

# For some suffixes of source files: the usual command, and the file beside which it is run.
_USUAL_COMMANDS = {
    ".exs": ("mix test", "mix.exs"),
    ".erl": ("rebar3 eunit", "rebar.config"),
    ".cs .fs .vb": ("dotnet test", "*.sln"),
    ".t": ("prove -lr t", "Makefile.PL"),
    ".swift": ("swift test", "Package.swift"),
    ".dart": ("dart test", "pubspec.yaml"),
    ".scala": ("sbt test", "build.sbt"),
    ".clj": ("lein test", "project.clj"),
    ".hs": ("cabal test", "*.cabal"),
    ".ml": ("dune test", "dune-project"),
    ".zig": ("zig build test", "build.zig"),
    ".cr": ("crystal spec", "shard.yml"),
    ".nim": ("nimble test", "*.nimble"),
    ".lua": ("busted", ".busted"),
    ".bats": ("bats -r .", ""),
    ".sh .bash .ps1 .pl .r .jl .groovy .m .mm .elm .gleam .sol .tcl": (ANY_COMMAND, ""),
}
_BY_SUFFIX = {suffix: each for key, each in _USUAL_COMMANDS.items() for suffix in key.split()}
_NOT_THE_PROJECTS_TESTS = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third_party|deps|docs?|examples?|samples|support|__mocks__)/"
    r"|(?:conftest|__init__|helpers?|setup)\.\w+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class UnrunTests:
    example: str
    """The path of one of the files."""
    command: str

    @property
    def cause(self) -> str:
        return f"no runner was found for test files such as {self.example}"

    @property
    def remedy(self) -> str:
        return f"To run them, add {suggest_line('test', self.command)}."


def find_unrun_tests(tree: Tree) -> UnrunTests | None:
    """Look for test files that no detected check of any project would run."""
    if not (paths := list(filter(_is_test_code, tree.entries))):
        return None
    detected = {each.ecosystem for each in detect_checks(Policy(), tree, {}) if each.runs_tests}
    example = min(paths, key=_rank)
    # make and CTest run tests in any language, and any runner's tests may use other programs.
    if detected & {"make", "cmake"} or (detected and _get_usual_command(example)[0] == ANY_COMMAND):
        return None
    return UnrunTests(example, _suggest_command(example, tree))


def _is_test_code(path: str) -> bool:
    is_code = _get_suffix(path) in _BY_SUFFIX or detect_language(path)
    is_ours = is_code and is_test(path) and not _NOT_THE_PROJECTS_TESTS.search(path)
    return bool(is_ours) and not is_fixture(path)


def _rank(path: str) -> tuple[bool, bool, str]:
    """Prefer a file whose command we know, and then one that is a test by its own name."""
    return _get_usual_command(path)[0] == ANY_COMMAND, not is_test(posixpath.basename(path)), path


def _suggest_command(path: str, tree: Tree) -> str:
    command, manifest = _get_usual_command(path)
    places = map(posixpath.split, tree.entries)
    folders = (f for f, name in places if fnmatchcase(name, manifest) and is_within(path, f))
    return Check("test", command).within(min(folders, default="")).command


def _get_usual_command(path: str) -> tuple[str, str]:
    return _BY_SUFFIX.get(_get_suffix(path), (ANY_COMMAND, ""))


def _get_suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()

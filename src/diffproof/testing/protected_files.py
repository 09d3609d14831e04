"""The edits for which a patch is refused, even if the tests then pass."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator
from fnmatch import fnmatch

from diffproof.codegraph.languages import detect_language
from diffproof.domain.paths import is_ci, is_credential, is_dependency_file, is_test
from diffproof.git.patch import Edit
from diffproof.policy.load import is_policy_file

_CONFIGURATION = """
    .git* .pre-commit-config.yaml codeowners makefile gnumakefile justfile taskfile.y*ml *.mk
    pytest.ini pytest.toml .pytest.* tox.ini tox.toml noxfile.py .coveragerc mypy.ini .mypy.ini
    .flake8 ruff.toml .ruff.toml sitecustomize.py usercustomize.py *.pth pytest.py
    jest.* vitest.* vite.config.* .mocharc* karma.conf.* playwright.config.* babel.config.*
    .babelrc* tsconfig*.json jsconfig.json eslint.config.* .eslint* .oxlintrc* biome.json*
    .prettier* .golangci.* clippy.toml rust-toolchain* .shellcheckrc
    mvnw mvnw.cmd gradlew gradlew.bat *.gradle *.gradle.kts gradle*.properties gradle-wrapper.jar
    junit-platform.properties testng*.xml .rspec* .rubocop.yml .simplecov rakefile rspec
    phpunit*.xml* phpunit phpunit.phar cmakelists.txt *.cmake cmake*presets.json makefile.am
    makefile.in
""".split()
_PROTECTED_FOLDERS = set(
    ".git .github .cargo .venv venv node_modules pytest _pytest .mvn buildsrc .bundle".split()
)
_INLINE_TEST = re.compile(rb"#\[(?:cfg\(test\)|(?:\w+::)?test)\]|import\.meta\.vitest")
_UP_TO_THE_DOCSTRINGS_END = rb"(?:(?![\"']{3}[ \t]*(?:#.*)?\r?$).)+"
_DOCTEST = re.compile(
    rb"^[ \t]*>>> %s(?:\n[ \t]*(?=\S)%s)*" % ((_UP_TO_THE_DOCSTRINGS_END,) * 2), re.MULTILINE
)
_SPEC_FOLDER = re.compile(r"(?<=/)specs?/", re.IGNORECASE)
_SUPPRESSION = re.compile(
    rb"noqa|type: *ignore|@ts-(?:ignore|nocheck|expect-error)|[eo][sx]lint-disable|nolint"
    rb"|shellcheck disable|nosemgrep|PYTEST_CURRENT_TEST|doctest: *\+SKIP"
)


def is_off_limits(path: str) -> bool:
    """Whether the file controls how code is checked, as settings, CI and manifests do."""
    *folders, name = path.lower().split("/")
    return (
        not _PROTECTED_FOLDERS.isdisjoint(folders)
        or any(fnmatch(name, pattern) for pattern in _CONFIGURATION)
        or any(is_it(path) for is_it in (is_policy_file, is_ci, is_dependency_file))
    )


def find_objections(
    edits: Iterable[Edit],
    commands: Iterable[str],
    policy: Iterable[str],
    paths: Collection[str] = (),
) -> Iterator[str]:
    """Yield the reason for each edit that a patch may not make.

    `commands` are the checks' commands, `policy` lists the files that the policy was read from, and
    `paths` lists the tree's files.
    """
    named = {
        posixpath.normpath(word) for line in commands for word in re.findall(r"[\w./-]+", line)
    }
    for edit in edits:
        path, before, after = edit.path, edit.before or b"", edit.after or b""
        is_a_runner = path in named and (edit.mode == "100755" or path.endswith(".sh"))
        if _is_a_test(path, paths):
            yield f"{path} is a test, and a patch may not touch tests"
        elif is_off_limits(path) or is_credential(path) or is_a_runner or path in policy:
            yield f"{path} is policy, CI or configuration, which a patch may not touch"
        elif not (_keeps_inline_tests(path, before, after) and _keeps_doctests(before, after)):
            yield f"it alters tests or examples that stand inside {path}"
        elif len(_SUPPRESSION.findall(after)) > len(_SUPPRESSION.findall(before)):
            yield f"it silences a check in {path} instead of satisfying it"


def _is_a_test(path: str, paths: Collection[str]) -> bool:
    """Like `is_test`, but a nested `spec` folder, such as `openapi/spec`, may hold no tests."""
    spec = _SPEC_FOLDER.search(path)
    if not spec:
        return is_test(path)
    parent, folder = path[: spec.start()], path[: spec.end()]
    if any(parent + name in paths for name in ("package.json", "Gemfile", ".rspec")):
        return True
    beside = (each for each in paths if each.startswith(folder))
    return is_test(_SPEC_FOLDER.sub("", path)) or any(
        is_test(name) or "Spec." in name for name in map(posixpath.basename, beside)
    )


def _keeps_inline_tests(path: str, before: bytes, after: bytes) -> bool:
    return list(find_inline_tests(path, before)) == list(find_inline_tests(path, after))


def find_inline_tests(path: str, data: bytes) -> Iterator[bytes]:
    """Yield the tests inside a source file.

    In Rust, a test is the item that a test attribute marks. After any other marker, the rest of the
    file counts as a test.
    """
    rust = detect_language(path) if path.endswith(".rs") else None
    root, end = rust and rust.parse(data).root_node, 0
    while mark := _INLINE_TEST.search(data, end):
        item = root.descendant_for_byte_range(*mark.span()) if root else None
        if item and "comment" in item.type:
            end = mark.end()
            continue
        is_an_attribute = item and item.type == "attribute_item"
        while item and (item.type == "attribute_item" or item.is_extra):
            item = item.next_named_sibling
        end = item.end_byte if is_an_attribute and item and not item.has_error else len(data)
        yield data[mark.start() : end]


def _keeps_doctests(before: bytes, after: bytes) -> bool:
    return set(_DOCTEST.findall(before)) <= set(_DOCTEST.findall(after))

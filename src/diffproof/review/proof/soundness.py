"""What disqualifies a test before it is run."""

import posixpath
import re
from collections.abc import Collection

from diffproof.codegraph.languages import detect_language
from diffproof.domain.paths import is_credential, is_test
from diffproof.domain.secrets import MASK
from diffproof.sandbox.projects import detect_ecosystem
from diffproof.testing.protected_files import is_off_limits

MAX_TEST_LENGTH = 12_000
_PLAIN_PATH = re.compile(r"(?:[\w\[(@][\w.@+()\[\] -]*/)*(?a:\w[\w.@+-]*)")
_NAMED_AS_A_TEST = re.compile(r"test_.*\.py|.*_test\.(?:py|go)|.*\.(?:test|spec)\.[cm]?[jt]sx?")
_REFLECTS = re.compile(
    r"\bgetsource(?:lines|file)?\b|\b__code__\b|\b(?:dis|linecache)\.\w+\(|prototype\.toString\b"
)
_READS = re.compile(r"\b(?:open|read_text|read_bytes|readFile(?:Sync)?|ReadFile|ParseFile|Open)\(")
_CAN_FAIL = re.compile(
    r"assert|expect|raises|should|\bt\.(?:Error|Fatal|Fail)|\brequire\.|\.fail\("
)


def find_path_flaw(path: str, taken: Collection[str]) -> str | None:
    name = posixpath.basename(path)
    if not _PLAIN_PATH.fullmatch(path) or len(path) > 200:
        return "test_path must be a plain path from the repository's root"
    if not (_NAMED_AS_A_TEST.fullmatch(name) and is_test(path)):
        return "name the file like test_x.py, x.test.js, x.test.ts or x_test.go"
    if is_off_limits(path) or is_credential(path):
        return "a test cannot be put there"
    parts = path.split("/")
    if any("/".join(parts[:end]) in taken for end in range(1, len(parts) + 1)):
        return "that file exists already; the test must be a new file"
    return None


def find_code_flaw(code: str, sources: Collection[str]) -> str | None:
    """`sources` are the files under review."""
    if len(code) > MAX_TEST_LENGTH:
        return f"a test may have {MAX_TEST_LENGTH:,} characters at most"
    if MASK in code:
        return "it holds something that looks like a credential; use a plain made-up value"
    names = "|".join(re.escape(posixpath.basename(path)) for path in sources if _is_code(path))
    statements = re.sub(r"(?m)^\s*(?:import |from |#|//).*|\b(?:require|import)\([^)]*\)", "", code)
    names_a_source = names and re.search(rf"[\"'`/](?:{names})[\"'`]", statements)
    opens_a_module = re.search(r"\w\.__file__|require\.resolve\(", statements)
    if _REFLECTS.search(statements) or (_READS.search(code) and (names_a_source or opens_a_module)):
        return "it inspects the source text; call the code, and check what it does"
    return None


def _is_code(path: str) -> bool:
    return bool(detect_ecosystem(path) and detect_language(path))


def has_assertion(code: str) -> bool:
    return bool(_CAN_FAIL.search(code))

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.git.patch import Edit
from diffproof.sandbox.run_spec import REPORT, SandboxResult
from diffproof.testing.check import Check
from diffproof.testing.protected_files import find_objections
from diffproof.testing.readers import read
from diffproof.testing.results import RunResult

NAMES = st.lists(st.from_regex(r"Test[A-Za-z0-9_]{1,8}", fullmatch=True), unique=True, max_size=6)
PIECES = st.sampled_from(
    [
        "TAP version 13",
        "not ok 1 - a.js",
        "  ---",
        "  exitCode: 1",
        "ok 2 - b",
        "--- FAIL: T (0s)",
        "FAIL\tm 0s",
        "a.ts(1,2): error",
        "/r/a.js",
        "  1:2  error  no",
    ]
)
EVENT = st.recursive(
    st.sampled_from(
        ["failed", "raised", "started", "executable", "executed", "blind", "\ud800", 1, None]
    ),
    st.lists,
    max_leaves=6,
)


@given(
    st.lists(PIECES | st.text()),
    st.lists(EVENT).map(lambda es: "".join(json.dumps(e) + "\n" for e in es).encode())
    | st.binary(),
)
def test_any_output_gives_a_result_that_can_be_stored(lines, report):
    result = read(SandboxResult(1, "\n".join(lines), {REPORT: report}, 0), "/r")
    assert RunResult.model_validate_json(result.model_dump_json()) == result
    assert result.failing and result.passed.isdisjoint(result.failures)


@given(NAMES, st.integers(0, 6))
def test_each_runners_outcomes_are_told_apart(names, split):
    good, bad = names[:split], names[split:]
    outputs = {
        "": [
            "TAP version 13",
            *(f"ok 1 - {n}" for n in good),
            *(f"not ok 1 - {n}" for n in bad),
            "ok 9 - x # SKIP",
        ],
        "m::": [
            *(f"--- PASS: {n} (0s)" for n in good),
            *(f"--- FAIL: {n} (0s)" for n in bad),
            f"{'FAIL' if bad else 'ok  '}\tm\t0s",
        ],
    }
    for prefix, lines in outputs.items():
        result = read(SandboxResult(bool(bad), "\r\n".join(lines), {}, 0), "/r")
        assert (result.passed, result.failures.keys()) == (
            {prefix + n for n in good},
            {prefix + n for n in bad},
        )


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("app/[id]/page.tsx(3,7): error TS2322: No.", ["app/[id]/page.tsx"]),
        ("my app/(shop)/+page.ts(3,7): error TS2322: No.", ["my app/(shop)/+page.ts"]),
        ("app/[id]/a.py:3: error: No.", ["app/[id]/a.py"]),
        ("2024/01/01 main.go:3: started", []),
    ],
)
def test_the_path_of_a_complaint(line, paths):
    assert [
        each.path for each in read(SandboxResult(1, line, {}, 0), "/r").failures.values()
    ] == paths


def test_which_checks_are_about_style():
    style = "lint eslint golangci-lint gofmt checkFormat format_check flake8 pycodestyle RUFF"
    others = "blackbox black-box file_formats lifestyle truffle"
    names = f"{style} {others}".split()
    assert [name for name in names if Check(name, "").is_about_style] == style.split()


DOCTEST = b'def f():\n    """\n    >>> f()\n    1\n    """\n    return 2\n'
RUST = b"fn f() -> i32 { 2 }\n#[cfg(test)]\nmod tests { fn t() { assert!(f() == 1) } }\n"
RUST_IMPORT = b"#[cfg(test)]\n// Why.\n#[allow(unused)]\nuse a::{b, c};\n"


@pytest.mark.parametrize(
    ("path", "before", "old", "new", "is_allowed"),
    [
        (b"a.py", DOCTEST, b"return 2", b"return 1", True),
        (b"a.py", DOCTEST, b"    1\n", b"    2\n", False),
        (b"a.py", DOCTEST, b"    1\n", b"    12\n", False),
        (b"a.py", DOCTEST.replace(b'1\n    """', b'1"""'), b"return 2", b"return 1", True),
        (b"a.py", DOCTEST.replace(b'1\n    """', b'1"""'), b'1"""', b'2"""', False),
        (b"openapi/spec/a.py", b"x = 1\n", b"1", b"2", True),
        (b"api/spec/helper.py", b"x = 1\n", b"1", b"2", False),
        (b"spec/helper.py", b"x = 1\n", b"1", b"2", False),
        (b"a.rs", RUST, b"{ 2 }", b"{ 1 }", True),
        (b"a.rs", RUST, b"== 1", b"== 2", False),
        (b"a.rs", RUST_IMPORT + RUST, b"{ 2 }", b"{ 1 }", True),
        (b"a.rs", RUST_IMPORT + RUST, b"== 1", b"== 2", False),
        (b"a.rs", RUST_IMPORT + RUST, b"b, c", b"b, d", False),
        (b"a.rs", RUST_IMPORT + b"#[test]\nfn t() { assert!(no) }", b"(no)", b"(true)", False),
        (b"a.rs", b"//! Use `#[test]`.\n" + RUST, b"{ 2 }", b"{ 1 }", True),
        (b"run.sh", b"exit 1\n", b"1", b"0", False),
        (b"other.sh", b"exit 1\n", b"1", b"0", True),
    ],
)
def test_tests_that_stand_outside_test_files(path, before, old, new, is_allowed):
    edit = Edit(path, "100644", before, before.replace(old, new))
    assert (
        list(find_objections([edit], ["sh ./run.sh"], [], ["api/spec/a_spec.py"])) == []
    ) == is_allowed

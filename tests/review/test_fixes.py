import pytest

from tests.support.samples import GITHUB_TOKEN, cart_claim
from tests.support.server import claim, verdicts

PYTHON = "def f(x):\n    if x:\n        return 1\n    return 2\n"
GO = "package a\n\nfunc f(x bool) int {\n\tif x {\n\t\treturn 1\n\t}\n\treturn 2\n}\n"


@pytest.fixture
def fixed(repo, model, review):
    """The file after the suggestion's patch, or None if no fix was shown."""

    def fixed(source, quote, suggestion, path="a.py"):
        repo.change({}, {path: source})
        model.says(correctness=[claim(path, quote, suggested_fix=suggestion)])
        [finding] = [f for f in review()["findings"] if "correctness" in f["sources"]]
        if finding["fix"] is None:
            return None
        assert finding["fix"]["status"] == "applies"
        repo.git("apply", stdin=finding["fix"]["patch"].encode())
        return repo.read(path)

    return fixed


@pytest.mark.parametrize(
    "suggestion",
    [
        "    if not x:\n        return 1",
        "if not x:\n    return 1",
        "if not x:\n        return 1\n",
        "\tif not x:\n\t\treturn 1",
        "```python\nif not x:\n    return 1\n```",
    ],
)
def test_a_fix_takes_the_files_indentation(fixed, suggestion):
    assert (
        fixed(PYTHON, "if x:\n    return 1", suggestion)
        == PYTHON.replace("if ", "if not ").encode()
    )


@pytest.mark.parametrize("suggestion", ["if !x {\n    return 1\n}", "if !x {\n\t\treturn 1\n\t}"])
def test_a_fix_in_a_file_of_tabs(fixed, suggestion):
    assert (
        fixed(GO, "if x {\nreturn 1\n}", suggestion, "a.go") == GO.replace("if ", "if !").encode()
    )


@pytest.mark.parametrize("suggestion", ["max(a, b)", "total = max(a, b) + 1"])
def test_a_fix_for_part_of_a_line(fixed, suggestion):
    source = "a = b = 1\ntotal = min(a, b) + 1\n"
    assert fixed(source, "min(a, b)", suggestion) == source.replace("min", "max").encode()


@pytest.mark.parametrize(
    "source",
    [
        b"a = 1\r\nx = 1\r\nb = 2\r\n",
        b"a = 1\r\nx = 1",
        b"\xef\xbb\xbfx = 1\n",
        "# café\nx = 1\n".encode("latin-1"),
        "# 表示\r\nx = 1\r\n".encode("shift-jis"),
        "s = '\f\u2028'\nx = 1\n".encode(),
    ],
)
def test_a_fix_keeps_the_files_bytes(fixed, source):
    ending = b"\r\n" if b"\r\n" in source else b"\n"
    assert fixed(source, "x = 1", "x = 2\ny = 3") == source.replace(
        b"x = 1", b"x = 2" + ending + b"y = 3"
    )


@pytest.mark.parametrize(
    "suggestion",
    [
        "",
        "        return 1",
        "return 1",
        "Return the other value instead.",
        "# return something else",
        "return (1",
        "-        return 1\n+        return 3",
        f"return '{GITHUB_TOKEN}'",
    ],
)
def test_a_bad_fix_is_dropped_and_the_finding_kept(fixed, suggestion):
    assert fixed(PYTHON, "return 1", suggestion) is None


def test_no_fix_where_nothing_can_check_that_it_parses(fixed):
    assert fixed("echo one\n", "echo one", "echo two", "a.sh") is None


@pytest.mark.parametrize("why", ["shown", "low confidence", "switched off", "verifier"])
def test_what_else_withholds_a_fix(cart, model, review, monkeypatch, why):
    monkeypatch.setenv("DIFFPROOF_FIXES", "off" if why == "switched off" else "on")
    confidence = 0.3 if why == "low confidence" else 0.9
    model.says(
        correctness=[cart_claim(suggested_fix="for item in items:", confidence=confidence)],
        verifier=verdicts({"fix_is_wrong": why == "verifier"}),
    )
    assert (review()["findings"][0]["fix"] is not None) == (why == "shown")


@pytest.mark.parametrize(
    ("source", "quote", "suggestion", "expected"),
    [
        ("def f(t, n):\n    return t / n\n", "t / n", "t / n if n else 0", "def f(t, n):\n    return t / n if n else 0\n"),
        ("def f(t, n):\n    x = t / n\n", "t / n", "y = t // n", None),
        ("def f(d):\n    for r in d:\n        r.a()\n        d.end()\n", "d.end()", "    d.end()", "def f(d):\n    for r in d:\n        r.a()\n    d.end()\n"),
        ("n = 5\nfee = n // 10\nprint(fee)\n", "fee = n // 10", "n = 5\nfee = n / 10\nprint(fee)", "n = 5\nfee = n / 10\nprint(fee)\n"),
    ],
)  # fmt: skip
def test_a_fix_does_what_its_author_meant_or_is_dropped(fixed, source, quote, suggestion, expected):
    assert fixed(source, quote, suggestion) == (expected and expected.encode())

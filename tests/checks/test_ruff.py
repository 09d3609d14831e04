import pytest


@pytest.fixture
def raised(repo, review):
    def raised(before, after, **others):
        repo.change({"a.py": before}, {"a.py": after} | others)
        return [(f["rule_ids"][0], f["start_line"]) for f in review("--no-model")["findings"]]

    return raised


def test_a_new_bug_blocks(repo, review):
    repo.change({}, {"a.py": "def f():\n    return missing + missing\n\nprint(missing)\n"})
    result = review("--no-model")
    [finding] = result["findings"]
    assert (finding["standing"], finding["severity"], result["exit"]) == ("verified", "high", 1)
    assert (finding["quote"], finding["symbol"]) == ("    return missing + missing", "f")
    assert [site["start_line"] for site in finding["sites"]] == [4]


def test_old_diagnostics_stay_quiet_when_moved_or_edited(raised):
    before = "def f(a=[]): ...\ndef g(b=[]): ...\nprint(spark)\n"
    after = "import os\n\ndef g(b=[]): ...\ndef f(a=[]): ...\nprint(spark, 1)\nspark.run()\n"
    assert raised(before, after) == []


def test_editing_a_flawed_line_does_not_make_its_flaw_new(raised):
    assert raised("def f(a=[]): ...\n", "def f(a=[], b=1): ...\n") == []


def test_fixing_one_flaw_does_not_excuse_another(raised):
    before, after = "def f(a=[]): ...\nx = 1\n", "def f(a=()): ...\nx = 1\ndef g(b=[]): ...\n"
    assert raised(before, after) == [("B006", 3)]


def test_a_removal_that_breaks_an_untouched_line(raised):
    assert raised("import os\n\nos.getcwd()\n", "\nos.getcwd()\n") == [("F821", 2)]


def test_style_is_not_reported(raised):
    assert raised("", "import os,sys\nl=lambda: 1\nif l==None: pass\n") == []


def test_one_finding_for_a_file_that_stops_parsing(raised):
    assert raised("x = 1\n", "def f(:\n  x\n") == [("invalid-syntax", 1)]


def test_nobodys_configuration_is_read(raised, monkeypatch):
    monkeypatch.setenv("RUFF_OUTPUT_FILE", "elsewhere.json")
    config = {"ruff.toml": 'exclude = ["*"]\nbuiltins = ["missing"]'}
    assert raised("", "missing()\n", **config) == [("F821", 1)]


def test_a_latin1_file_with_crlf(raised):
    assert raised(b"# caf\xe9\r\n", b"# caf\xe9\r\nmissing()\r\n") == [("F821", 2)]


def test_a_check_that_fails_is_never_green(cart, review, monkeypatch):
    monkeypatch.setattr(
        "diffproof.checks.analysers.registry.find_ruff_bin", lambda: "/no/such/ruff"
    )
    result = review("--no-model")
    assert (result["verdict"], result["gaps"][0]["source"]) == ("incomplete", "ruff")


@pytest.mark.parametrize(("encoding", "code"), [("shift-jis", 'x = "表"'), ("latin-1", "café = 1")])
def test_a_declared_encoding_is_honoured(raised, encoding, code):
    assert raised("", f"# coding: {encoding}\n{code}\n".encode(encoding)) == []


@pytest.mark.parametrize(
    ("path", "code", "blocks"),
    [
        ("a.py", 'x: list["batch"] = []', False),
        ("a.py", 'print(_("Hello"))', False),
        ("tests/fixtures/a.py", "missing()", False),
        ("a.py", "from __future__ import annotations\ndef f(x: Missing): ...\n", False),
        ("conf.py", 'tags.has("a")', False),
        ("a.py", "# %%\n%matplotlib inline\n", False),
        ("{{name}}/a.py", "missing()", False),
        ("a.py", 'print(f"{missing}")', True),
        ("a.py", 'print("a", missing)', True),
        ("tests/test_a.py", "missing()", True),
    ],
)
def test_an_undefined_name_blocks_only_if_it_must_fail(repo, review, path, code, blocks):
    repo.change({}, {path: code})
    assert [finding["blocking"] for finding in review("--no-model")["findings"]] == [blocks]


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('__all__ = ["A"]\ndef __getattr__(name): ...\n', []),
        ('__all__ = ["A"]\nclass B:\n    def __getattr__(self, name): ...\n', [("F822", 1)]),
        ('import pytest\nwith pytest.raises(Exception):\n    nope\n    "%s %s" % (1,)\nlater\n', [("F821", 5)]),
        ("def f(self):\n    with self.assertRaises(NameError):\n        nope\n", []),
    ],
)  # fmt: skip
def test_what_is_supplied_lazily_or_meant_to_fail(raised, code, expected):
    assert raised("", code) == expected


def test_a_check_that_crashes_leaves_a_gap(cart, review, monkeypatch):
    monkeypatch.setattr("diffproof.review.prepare.checks.check_syntax", lambda subject: 1 / 0)
    result = review("--no-model")
    assert (result["verdict"], result["gaps"][0]["source"]) == ("incomplete", "syntax")

"""What the results of a repository's tests mean for the verdict, with real runners."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.samples import CART, CART_PROOF, CART_TESTS, FLAWED_CART
from tests.testing.test_suite import FAILS, HARMLESS, TESTED, needs

pytestmark = pytest.mark.usefixtures("sandbox")
BROKEN = {"cart.py": FLAWED_CART}
TOTAL = "tests/test_total.py"
REQUIRED = {".diffproof.toml": "[review]\nrequire_checks = true\n"}
# It fails only in the first run, which is the one that watches the changed lines.
FLAKY = "def test_it():\n    assert 'cart.py' not in open('/diffproof/in/options.json').read().split('watch')[1]\n"
SKIPPED = CART_PROOF.replace("def test", "import pytest\n@pytest.mark.skip\ndef test")
CASES = "import cart, pytest\n@pytest.mark.parametrize('n', %s)\ndef test_limit(n):\n    assert n < cart.LIMIT\n"
WITHOUT_DESCRIBE = {
    "cart.py": CART.partition("\n\ndef describe")[0],
    "tests/test_cart.py": CART_TESTS.partition("\n\ndef test_names")[0].replace("describe, ", ""),
}


def findings_of(result):
    return [
        (f["severity"], f["evidence"][0]["proof"]["tests"])
        for f in result["findings"]
        if f["sources"] == ["tests"]
    ]


@pytest.mark.parametrize(
    ("before", "after", "name"),
    [
        ({}, {"tests/test_new.py": FAILS}, "tests/test_new.py::test_it"),
        ({}, {"tests/test_new.py": "from cart import absent\n"}, "tests/test_new.py"),
        ({}, {"tests/test_new.py": "import absent\n"}, "tests/test_new.py"),
        ({}, {"tests/test_new.py": "def test_it():\n    open('absent.csv')\n"}, "tests/test_new.py::test_it"),
        ({"tests/test_old.py": FAILS}, {"tests/test_new.py": FAILS + "\n\nA = 1\n"}, "tests/test_new.py::test_it"),
        ({}, BROKEN | {TOTAL: CART_PROOF.replace("every", "each")}, f"{TOTAL}::test_each_item_counts"),
        ({TOTAL: CART_PROOF.replace("== 3", "== 4")}, {TOTAL: CART_PROOF.replace("== 3", "== 5")}, f"{TOTAL}::test_every_item_counts"),
        ({TOTAL: SKIPPED}, BROKEN | {TOTAL: CART_PROOF}, f"{TOTAL}::test_every_item_counts"),
        ({"requirements.txt": "pytest>=7\n"}, BROKEN | {"requirements.txt": "pytest>=8\n"}, f"{TOTAL}::test_every_item_counts"),
        ({"requirements-dev.txt": "pytest\n"}, BROKEN | {"requirements-dev.txt": "pytest\nruff\npytest-cov\n"}, f"{TOTAL}::test_every_item_counts"),
        ({"requirements.txt": "pytest\n"}, BROKEN | {"requirements.txt": "pytest\npluggy>=99\n"}, f"{TOTAL}::test_every_item_counts"),
    ],
    ids=["new", "unloadable", "no-module", "no-file", "beside-an-old-one", "renamed", "edited", "unskipped", "satisfied", "unused", "the-runners"],
)  # fmt: skip
def test_a_failing_test_blocks_and_is_named(repo, review, before, after, name):
    repo.change(TESTED | before, after)
    result = review("--no-model")
    assert (result["verdict"], findings_of(result)) == ("request-changes", [("high", [name])])
    assert name in result["findings"][0]["body"] and result["findings"][0]["quote"]


def test_a_projects_first_test_must_pass(repo, review):
    repo.change({"cart.py": CART}, {"tests/test_new.py": FAILS})
    [finding] = review("--no-model")["findings"]
    assert (finding["blocking"], finding["quote"]) == (True, FAILS.strip())


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ("", {"requirements.txt": "pytest\nPyYAML\n", "cart.py": "import yaml\n" + CART}, "adds pyyaml"),
        ("", {"requirements.txt": "pytest\nbeta\n", "tests/test_new.py": "import beta\n"}, "adds beta"),
        ("", BROKEN | {"requirements.txt": "pytest>=99\n"}, "asks for pytest >=99"),
        ("", {"requirements.txt": "pytest\npluggy>=99\n", "tests/test_new.py": f"import xdist\n{FAILS}"}, "asks for pluggy >=99"),
        ("1", BROKEN | {"uv.lock": "2"}, "could not be compared"),
    ],
)  # fmt: skip
def test_a_dependency_that_could_not_be_installed_makes_a_failure_incomplete(
    repo, review, before, after, words
):
    repo.change(TESTED | {"requirements.txt": "pytest\n", "uv.lock": before}, after)
    result = review("--no-model")
    assert (result["verdict"], result["exit"], findings_of(result)) == ("incomplete", 3, [])
    assert words in result["summary"] and "Install the change's dependencies" in result["summary"]


@pytest.mark.parametrize(
    ("wanted", "policy", "verdict"),
    [("99", {}, "comment"), ("99", REQUIRED, "incomplete"), ("8", REQUIRED, "approve")],
)
def test_a_pass_with_the_old_version_does_not_vouch_for_an_update(
    repo, review, wanted, policy, verdict
):
    before = TESTED | policy | {"requirements.txt": "pytest>=7\n"}
    repo.change(before, {"requirements.txt": f"pytest>={wanted}\n"})
    result = review("--no-model")
    assert result["verdict"] == verdict
    assert ("asks for pytest >=99" in result["summary"]) == (wanted == "99")


def test_a_missing_dependency_excuses_only_the_tests_that_need_it(repo, review):
    needs_it = {"requirements.txt": "beta\n", "tests/test_new.py": "import beta\n"}
    repo.change(TESTED, BROKEN | needs_it)
    assert findings_of(review("--no-model")) == [("high", [f"{TOTAL}::test_every_item_counts"])]


def test_an_upgrade_that_is_already_installed_does_not_pass_for_an_old_failure(repo, review):
    old = "import pytest\ndef test_it():\n    assert pytest.version_tuple[0] == 6\n"
    repo.change(
        TESTED | {"requirements.txt": "pytest==6.0\n", "tests/test_old.py": old},
        {"requirements.txt": "pytest>=7\n"},
    )
    result = review("--no-model")
    assert result["verdict"] == "comment" and "the base asks for pytest ==6.0" in result["summary"]


def test_an_upgrade_that_only_the_runner_uses_leaves_an_old_failure_old(repo, review):
    before = TESTED | {"requirements.txt": "pluggy==0.1\n", "tests/test_old.py": FAILS}
    repo.change(before, {"requirements.txt": "pluggy>=1\n"})
    assert review("--no-model")["verdict"] == "approve"


@pytest.mark.parametrize(
    "after",
    [
        {TOTAL: None},
        {TOTAL: SKIPPED},
        {TOTAL: CART_PROOF.replace("def test_every", "def check_every")},
        {TOTAL: "def test_other():\n    assert 1 + 1 == 2\n"},
        {"pytest.ini": "[pytest]\naddopts = -k 'not every'\n"},
        {"tests/conftest.py": "collect_ignore = ['test_total.py']\n"},
        {TOTAL: None, "tests/test_cart.py": None},
    ],
    ids=["deleted", "skipped", "unnamed", "replaced", "deselected", "ignored", "all-deleted"],
)
def test_a_broken_test_that_no_longer_runs_is_a_medium_finding(repo, review, after):
    repo.change(TESTED, BROKEN | after)
    result = review("--no-model")
    assert result["verdict"] == "comment"
    assert findings_of(result) == [("medium", [f"{TOTAL}::test_every_item_counts"])]
    assert result["findings"][0]["quote"] == "    for item in items[:-1]:"


def test_removing_one_feature_does_not_hide_another_test_in_its_file(repo, review):
    both = CART_TESTS + "\n\ndef test_every" + CART_PROOF.partition("def test_every")[2]
    code = WITHOUT_DESCRIBE["cart.py"].replace("in items:", "in items[:-1]:")
    repo.change({"cart.py": CART, "tests/test_cart.py": both}, WITHOUT_DESCRIBE | {"cart.py": code})
    expected = [("medium", ["tests/test_cart.py::test_every_item_counts"])]
    assert findings_of(review("--no-model")) == expected


FIND = "def find(rows):\n    return next(row for row in rows if row.real)\n"
KEPT = "from m import find\ndef test_kept():\n    assert find\n"


@pytest.mark.parametrize(
    ("code", "body"),
    [
        (FIND, "assert find([1]).real"),
        (FIND + "def rows():\n    pass\n", "rows = [1]\n    assert find(rows)"),
    ],
    ids=["attribute-of-none", "variable-named-like-removed-code"],
)
def test_a_word_that_the_change_removes_does_not_excuse_a_deleted_test(repo, review, code, body):
    repo.change(
        {"m.py": code, "test_m.py": f"{KEPT}def test_it():\n    {body}\n"},
        {"m.py": FIND.replace("return ", ""), "test_m.py": KEPT},
    )
    assert findings_of(review("--no-model")) == [("medium", ["test_m.py::test_it"])]


def test_dropping_the_failing_case_of_a_test_is_a_medium_finding(repo, review):
    repo.change(
        {"cart.py": "LIMIT = 5\n", "test_limit.py": CASES % [1, 4]},
        {"cart.py": "LIMIT = 3\n", "test_limit.py": CASES % [1]},
    )
    assert findings_of(review("--no-model")) == [("medium", ["test_limit.py::test_limit[4]"])]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, HARMLESS | {TOTAL: None}),
        ({}, WITHOUT_DESCRIBE),
        ({"tax.py": "RATE = 2\n", "test_tax.py": "import tax\ndef test_it(): assert tax.RATE\n"}, {"tax.py": None, "test_tax.py": None}),
        ({}, BROKEN | {TOTAL: CART_PROOF.replace("== 3", "== 1")}),
        ({}, BROKEN | {TOTAL: CART_PROOF.replace("== 3", "== 1").replace("every_item", "first_item")}),
        ({"cart.py": CART + "LIMIT = 5\n", "test_limit.py": CASES % [1, 4]}, {"cart.py": CART + "LIMIT = 3\n", "test_limit.py": CASES % [1, 2]}),
    ],
    ids=["still-passes", "with-its-function", "with-its-module", "updated", "updated-and-renamed", "other-cases"],
)  # fmt: skip
def test_tests_may_be_updated_or_removed_with_their_feature(repo, review, before, after):
    repo.change(TESTED | before, after)
    result = review("--no-model")
    assert (result["verdict"], result["checks"][0]["status"]) == ("approve", "passed")
    assert "tests" not in result["summary"]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        ({"tests/test_old.py": FAILS}, {}, "test_it) on the base too"),
        ({"tests/test_old.py": FAILS}, {"tests/test_old.py": FAILS.replace("_it", "_that")}, "test_that) on the base too"),
        ({"tests/test_old.py": "import absent\n"}, {}, "test_old.py) on the base too"),
        ({"tests/test_flaky.py": FLAKY}, {}, "only some of the time"),
        ({}, {"tests/test_flaky.py": FLAKY}, "only some of the time"),
    ],
)  # fmt: skip
def test_an_old_or_flaky_failure_is_a_note(repo, review, before, after, words):
    repo.change(TESTED | REQUIRED | before, HARMLESS | after)
    result = review("--no-model")
    assert (result["verdict"], result["checks"][0]["status"]) == ("approve", "inconclusive")
    assert words in result["notes"][-1]


@pytest.mark.parametrize(
    ("before", "after", "cause", "remedy"),
    [
        ({"conftest.py": "import absent\n"}, {}, "No module named 'absent'", "Install the project's"),
        ({"requirements.txt": "beta\n", "tests/test_old.py": "import beta\n"}, {}, "beta is not installed", "Install the project's"),
        ({".diffproof.toml": '[checks]\ntest = "no-such-runner"'}, {}, "not found", "under [checks]"),
        ({".diffproof.toml": '[checks]\ntest = "false"'}, {}, "names no test", "on the base branch"),
        ({"conftest.py": "import pytest\n@pytest.fixture(autouse=True)\ndef db(): pytest.skip()\n"}, {}, "every test was skipped", "Install"),
        ({"tests/test_z.py": "import os\ndef test_it(): os._exit(9)\n"}, {}, "crashes the runner", "on the base branch"),
        ({}, {"test_new.py": "import subprocess\ndef test_it(): subprocess.run(['no-such-tool'])\n"}, "lacks a program", "skip themselves"),
        ({}, {TOTAL: CART_PROOF + "    import os\n    os.environ['SHOP_URL']\n"}, "does not set SHOP_URL", "skip themselves"),
        ({"requirements.txt": "pytest-shop\n"}, {"test_new.py": "def test_it(shop): pass\n"}, "pytest-shop is not installed", "Install the project's"),
        ({"requirements.txt": "pytest-trio\n", "test_old.py": "async def test_it(): pass\n"}, {}, "pytest-trio is not installed", "Install the project's"),
        ({}, {"test_new.py": "import os\ndef test_it(): os.environ['SHOP_URL']\n"}, "does not set SHOP_URL", "skip themselves"),
        ({}, {"test_new.py": "def test_it(): raise ConnectionRefusedError(111, 'Connection refused')\n"}, "no network", "skip themselves"),
    ],
)  # fmt: skip
def test_tests_that_cannot_run_are_never_approved(repo, review, before, after, cause, remedy):
    repo.change(TESTED | before, HARMLESS | after)
    result = review("--no-model")
    assert (result["verdict"], findings_of(result)) == ("comment", [])
    assert cause in result["summary"] and remedy in result["summary"]


def test_a_file_that_the_repository_lacks_stops_only_the_tests(repo, review):
    repo.commit(TESTED | {"demo.gif": b"GIF89a\0"}).branch().commit(HARMLESS)
    oid = repo.git("rev-parse", "HEAD:demo.gif")
    (repo.path / ".git/objects" / oid[:2] / oid[2:]).unlink()
    result = review("--no-model", "main..HEAD")
    assert result["verdict"] == "comment" and "fetch it" in result["summary"]
    assert "diffproof doctor" in result["summary"]


def test_a_linter_that_cannot_run_leaves_the_verdict_alone(repo, review):
    policy = '[checks]\ntest = "true"\nlint = "no-such-linter"\n'
    repo.change({".diffproof.toml": policy, "cart.py": CART}, HARMLESS)
    assert review("--no-model")["verdict"] == "approve"


@pytest.mark.parametrize(
    ("files", "flags", "verdict", "words"),
    [
        ({"cart.py": CART}, [], "approve", "o tests ran, as none were found."),
        ({"cart.py": CART, "conftest.py": ""}, [], "approve", "o tests ran, as none were found."),
        (TESTED, ["--no-run"], "approve", "o tests ran, as the sandbox is switched off."),
        (TESTED | {"conftest.py": "import absent\n"}, [], "comment", "No module named 'absent'"),
    ],
)
def test_require_checks_makes_a_review_without_tests_incomplete(
    repo, review, tmp_path, files, flags, verdict, words
):
    repo.change(files, HARMLESS)
    (policy := tmp_path / "policy.toml").write_text(REQUIRED[".diffproof.toml"])
    usual, strict = review("--no-model", *flags), review("--no-model", "--policy", policy, *flags)
    assert (usual["verdict"], strict["verdict"]) == (verdict, "incomplete")
    assert usual["summary"].count(words) == strict["summary"].count(words) == 1


NODE_TEST = 'const test = require("node:test");\ntest%s("adds", () => {\n  require("assert").equal(require("./add").add(1, 2), 3);\n});\n'
JEST_TEST = 'test%s("adds", () => {\n  expect(require("./add").add(1, 2)).toBe(3);\n});\n'
GO_TEST = 'package m\nimport "testing"\nfunc TestAdds(t *testing.T) {\n\t%sif Add(1, 2) != 3 { t.Fatal() }\n}\n'
RUST = "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n#[test]\n%sfn adds() {\n    assert_eq!(add(1, 2), 3)\n}\n"
ADD = "exports.add = (a, b) => a + b;\n"
PROJECTS = {
    "node": ({"package.json": '{"scripts": {"test": "node --test"}}', "add.js": ADD}, "add.test.js", NODE_TEST, ".skip"),
    "jest": ({"package.json": '{"scripts": {"test": "jest"}}', "add.js": ADD}, "add.test.js", JEST_TEST, ".skip"),
    "go": ({"go.mod": "module example.com/m\n", "add.go": "package m\nfunc Add(a, b int) int { return a + b }\n"}, "add_test.go", GO_TEST, "t.Skip(); "),
    "cargo": ({"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\n[lib]\ndoctest = false\n'}, "src/lib.rs", RUST, "#[ignore]\n"),
}  # fmt: skip


@needs("npm", "jest", "go", "cargo")
@pytest.mark.parametrize("runner", PROJECTS)
def test_other_runners_renamed_and_skipped_tests(repo, review, monkeypatch, runner):
    rustup = Path(shutil.which("cargo")).parents[2] / ".rustup"
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(rustup)))
    files, path, test, skip = PROJECTS[runner]
    repo.commit(files | {path: test % ""})
    for edited, severity in (
        ((test % "").replace("dds", "ddsUp"), "high"),
        (test % skip, "medium"),
    ):
        after = files | {path: edited}
        repo.write({name: text.replace("a + b", "a - b") for name, text in after.items()})
        [(found, [name])] = findings_of(review("--no-model"))
        assert found == severity and "dds" in name


@needs("npm", "jest")
def test_a_new_failure_is_not_taken_for_a_deleted_one_with_the_same_message(repo, review):
    files, path, test, _ = PROJECTS["jest"]
    old = {"old.test.js": 'test("old", () => expect(1).toBe(2));\n'}
    repo.change(files | old, {"old.test.js": None, path: (test % "").replace("3)", "4)")})
    assert findings_of(review("--no-model")) == [("high", ["add.test.js::adds"])]


@needs("npm", "jest")
@pytest.mark.parametrize("runner", ["jest", "node"])
def test_the_last_test_may_be_removed_with_its_feature(repo, review, runner):
    files, path, test, _ = PROJECTS[runner]
    repo.change(files | {path: test % ""}, {"add.js": None, path: None})
    result = review("--no-model")
    assert result["verdict"] == "approve" and "none were found" in result["summary"]


@needs("go")
def test_a_removed_go_function_does_not_hide_another_test_of_its_package(repo, review):
    files, path, test, _ = PROJECTS["go"]
    other = "func TestOne(t *testing.T) {\n\tOne()\n}\n"
    repo.change(
        files | {"one.go": "package m\nfunc One() {}\n", path: test % "" + other},
        {"one.go": None, "add.go": files["add.go"].replace("+", "-"), path: "package m\n"},
    )
    assert findings_of(review("--no-model")) == [("medium", ["example.com/m::TestAdds"])]


@needs("npm")
@pytest.mark.parametrize(
    ("wanted", "verdict"),
    [
        ({"pad": "^1.1.0"}, "request-changes"),
        ({"pad": "^1.0.0", "unused": "^2.0.0", "prettier": "^3"}, "request-changes"),
        ({"pad": "^1.0.0", "inner": "^2.0.0"}, "incomplete"),
    ],
)
def test_only_a_node_package_that_the_tests_reach_excuses_a_failure(repo, review, wanted, verdict):
    def manifest(dependencies):
        return json.dumps({"scripts": {"test": "node --test"}, "dependencies": dependencies})

    installed = {
        "node_modules/pad/package.json": '{"version": "1.2.0", "dependencies": {"inner": "*"}}',
        "node_modules/pad/index.js": "",
        "node_modules/inner/package.json": '{"version": "1.0.0"}',
        "node_modules/unused/package.json": '{"version": "1.0.0"}',
    }
    code = 'require("pad");\n' + ADD
    before = {".gitignore": "node_modules", "add.js": code, "add.test.js": NODE_TEST % ""}
    repo.change(
        before | installed | {"package.json": manifest({"pad": "^1.0.0"})},
        {"package.json": manifest(wanted), "add.js": code.replace("+", "-")},
    )
    assert review("--no-model")["verdict"] == verdict


@needs("npm")
def test_an_old_failure_does_not_hide_a_test_of_the_same_name(repo, review):
    files, path, test, _ = PROJECTS["node"]
    old = {"a.test.js": (test % "").replace("3)", "4)"), path: test % ""}
    repo.change(files | old, {"add.js": ADD.replace("+", "-")})
    assert review("--no-model")["verdict"] == "request-changes"

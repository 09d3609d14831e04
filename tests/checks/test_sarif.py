import json
from pathlib import PureWindowsPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.checks.imported import FileMatcher
from diffproof.checks.sarif import read_results
from tests.support.samples import GITHUB_TOKEN


def result(uri="src/a b.go", line=2, **fields):
    place = {"artifactLocation": {"uri": uri, "uriBaseId": "ROOT"}, "region": {"startLine": line}}
    return {
        "ruleId": "R1",
        "message": {"text": "Leak"},
        "locations": [{"physicalLocation": place}],
    } | fields


@pytest.fixture
def imported(repo, review, tmp_path):
    repo.change({"src/a b.go": "package a\n"}, {"src/a b.go": "package a\nvar x = 1\n"})

    def imported(*results, rule=None, encoding="utf-8", **run):
        driver = {"name": "Scanner", "rules": [{"id": "R1"} | (rule or {})]}
        log = {"version": "2.1.0", "runs": [{"tool": {"driver": driver}, "results": results} | run]}
        (tmp_path / "in.sarif").write_text(json.dumps(log), encoding)
        return review("--no-model", "--all", "--import-sarif", tmp_path / "in.sarif")["findings"]

    return imported


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_on_an_added_line(imported, encoding):
    [finding] = imported(result(message={"text": f"Leak of {GITHUB_TOKEN}"}), encoding=encoding)
    assert (finding["title"], finding["quote"]) == ("Leak of [secret]", "var x = 1")
    assert (finding["sources"], finding["standing"]) == (["Scanner"], "verified")


@pytest.mark.parametrize(
    "uri",
    [
        "src/a%20b.go",
        "./src/a b.go",
        "src\\a b.go",
        "file://{root}/src/a%20b.go",
        "/in/docker/src/a b.go",
    ],
)
def test_ways_to_write_a_path(imported, repo, uri):
    assert len(imported(result(uri.format(root=repo.path)))) == 1


def test_a_path_under_a_base(imported, repo):
    bases = {"ROOT": {"uri": f"{repo.path.as_uri()}/src/"}}
    assert len(imported(result("a%20b.go"), originalUriBaseIds=bases)) == 1


@pytest.mark.parametrize(
    ("fields", "rule", "severities"),
    [
        ({"level": "error"}, None, ["high"]),
        ({}, {"defaultConfiguration": {"level": "note"}}, ["low"]),
        ({}, {"properties": {"security-severity": "9.1"}}, ["critical"]),
        ({"line": 1}, None, []),
        ({"line": 1, "baselineState": "new"}, None, ["medium"]),
        ({"line": 99, "baselineState": "new"}, None, []),
        ({"uri": "elsewhere.go"}, None, []),
        ({"suppressions": [{"kind": "inSource"}]}, None, []),
        ({"kind": "pass"}, None, []),
        ({"locations": []}, None, []),
    ],
)
def test_what_counts_and_how_much(imported, fields, rule, severities):
    assert [finding["severity"] for finding in imported(result(**fields), rule=rule)] == severities


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{\n[", "in.sarif:2: this is not valid JSON"),
        ("[]", "not SARIF"),
        ('{"runs": [{}]}', "not SARIF"),
    ],
)
def test_a_file_that_is_not_sarif(cart, cli, tmp_path, text, message):
    (tmp_path / "in.sarif").write_text(text)
    result = cli("review", "--no-model", "--import-sarif", tmp_path / "in.sarif")
    assert (result.code, message in result.err) == (2, True)


TREE = [
    "backend/app/cart.py",
    "backend/app/tax.py",
    "app/tax.py",
    "a/x/util.py",
    "b/x/util.py",
    "main.py",
]


@pytest.mark.parametrize(
    ("path", "files"),
    [
        ("app/cart.py", ["backend/app/cart.py"]),
        ("cart.py", ["backend/app/cart.py"]),
        ("shop/backend/app/cart.py", ["backend/app/cart.py"]),
        ("../backend/app/cart.py", ["backend/app/cart.py"]),
        ("/a/shop/Backend/App/cart.py", ["backend/app/cart.py"]),
        ("/usr/src/app/cart.py", ["backend/app/cart.py"]),
        ("/code/cart.py", ["backend/app/cart.py"]),
        ("app/tax.py", ["app/tax.py"]),
        ("/ci/shop/app/tax.py", ["app/tax.py"]),
        ("/ci/shop/backend/app/tax.py", ["backend/app/tax.py"]),
        ("x/util.py", ["a/x/util.py", "b/x/util.py"]),
        ("frontend/app/cart.py", []),
        ("/ci/shop/build/cart.py", []),
        ("/venv/lib/site-packages/pip/main.py", []),
        ("", []),
    ],
)
def test_which_files_a_path_fits(path, files):
    assert FileMatcher(TREE).match(path) == files


def test_a_path_with_decomposed_accents_fits():
    assert FileMatcher(["app/caf\u00e9.py"]).match("cafe\u0301.py") == ["app/caf\u00e9.py"]


@pytest.mark.parametrize(
    ("location", "path"),
    [
        ({"uri": "D:\\a\\app\\cart.py"}, "/a/app/cart.py"),
        ({"uri": "file:///D:/a/app/cart.py"}, "/a/app/cart.py"),
        ({"uri": "file://D:\\a\\app\\cart.py"}, "/a/app/cart.py"),
        ({"uri": "file:///d%3A/a%5Capp/caf%C3%A9.py"}, "/a/app/café.py"),
        ({"uri": "file://localhost/a/cart.py", "uriBaseId": "APP"}, "/a/cart.py"),
        ({"uri": "file:app/c#.py"}, "app/c#.py"),
        ({"uri": "cart.py", "uriBaseId": "APP"}, "/shop/app/cart.py"),
        ({"uri": "cart.py", "uriBaseId": "%SRCROOT%"}, "cart.py"),
        ({"uri": "cart.py", "uriBaseId": "LOOP"}, "x/cart.py"),
        ({"index": 0}, "/shop/app/tax.py"),
    ],
)
def test_ways_to_write_a_location(location, path):
    run = {
        "tool": {"driver": {"name": "Scanner"}},
        "originalUriBaseIds": {
            "APP": {"uri": "app", "uriBaseId": "ROOT"},
            "ROOT": {"uri": "file:///C:/shop/"},
            "LOOP": {"uri": "x/", "uriBaseId": "LOOP"},
        },
        "artifacts": [{"location": {"uri": "tax.py", "uriBaseId": "APP"}}],
        "results": [result(locations=[{"physicalLocation": {"artifactLocation": location}}])],
    }
    assert [each.path for each, _ in read_results({"runs": [run]})] == [path]


@given(st.lists(st.text("ab é%#?+", min_size=1), min_size=1, max_size=4))
def test_any_file_is_found_from_its_uri_on_another_machine(parts):
    path = "/".join(parts)
    uri = PureWindowsPath("D:/work", *parts).as_uri()
    run = {"tool": {"driver": {"name": "Scanner"}}, "results": [result(uri)]}
    [(diagnostic, _)] = read_results({"runs": [run]})
    assert FileMatcher([path, f"other/{path}"]).match(diagnostic.path) == [path]


@pytest.fixture
def shop(repo, review, tmp_path):
    repo.change(
        dict.fromkeys(TREE, "x = 1\n") | {"old.py": "y = 1\nmoved = eval(input())\n"},
        {path: "x = 1\nz = 2\n" for path in TREE if "/" in path and path != "app/tax.py"}
        | {"old.py": "y = 1\n", "new.py": "moved = eval(input())\nz = 2  # nosemgrep\n"},
    )

    def shop(*results, **run):
        log = {"runs": [{"tool": {"driver": {"name": "Scanner"}}, "results": results} | run]}
        (tmp_path / "in.sarif").write_text(json.dumps(log))
        return review("--no-model", "--import-sarif", tmp_path / "in.sarif")

    return shop


@pytest.mark.parametrize(
    ("fields", "verdict", "said"),
    [
        ({"uri": "app/cart.py"}, "request-changes", ""),
        ({"uri": "D:\\a\\shop\\backend\\app\\cart.py"}, "request-changes", ""),
        ({"uri": "app/tax.py"}, "approve", ""),
        ({"uri": "x/util.py"}, "incomplete", "fits several changed files"),
        ({"uri": "x/util.py", "level": "warning"}, "approve", "fits several changed files"),
        ({"uri": "x/util.py", "line": 1}, "approve", ""),
        ({"uri": "app/cart.py", "line": 9}, "incomplete", "no such line"),
        ({"uri": "app/cart.py", "line": None}, "approve", "no line is given"),
        ({"uri": "new.py", "line": None}, "request-changes", ""),
        ({"uri": "build/out.py"}, "approve", "(build/out.py): the path fits no file"),
        ({"uri": "new.py", "line": 1}, "comment", ""),
        ({"uri": "new.py", "suppressions": [{"kind": "inSource"}]}, "comment", ""),
        ({"uri": "new.py", "suppressions": [{"kind": "external"}]}, "approve", ""),
    ],
)
def test_an_error_is_placed_or_the_review_says_why_not(shop, fields, verdict, said):
    review = shop(result(**{"level": "error"} | fields))
    remarks = " ".join([*review["notes"], *(gap["cause"] for gap in review["gaps"])])
    assert (review["verdict"], "Scanner" in remarks) == (verdict, bool(said))
    assert said in remarks


def invocation(is_successful, *levels):
    notifications = [{"level": level, "message": {"text": "Bad rule"}} for level in levels]
    return [{"executionSuccessful": is_successful, "toolExecutionNotifications": notifications}]


@pytest.mark.parametrize(
    ("invocations", "exit_code", "causes"),
    [
        (invocation(False), 3, ["Scanner did not finish (executionSuccessful is false)"]),
        (invocation(True, "error"), 3, ["Scanner did not finish (Bad rule)"]),
        (invocation(True, "warning"), 0, []),
    ],
)
def test_a_run_that_failed_is_a_gap(shop, invocations, exit_code, causes):
    review = shop(invocations=invocations)
    assert (review["exit"], [gap["cause"] for gap in review["gaps"]]) == (exit_code, causes)

import json

import pytest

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

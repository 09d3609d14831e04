"""A finding whose code is rewritten closes only on evidence. A revert or a deletion is evidence."""

import json

import pytest

from tests.support.recheck import fixed_in
from tests.support.samples import CART, FLAWED_CART, cart_claim
from tests.support.server import Error, claim, verdicts

WRAPPED = FLAWED_CART.replace("items[:-1]", "list(items[:-1])")
RENAMED = FLAWED_CART.replace("items", "rows").replace("item", "row")
ELSEWHERE = "def amount(rows):\n    return sum(r.price for r in rows[: len(rows) - 1])\n"
DESCRIBE = CART.partition("\n\n\n")[2]
GUARD = "    if not user.is_admin:\n        raise PermissionError\n"
GUARDED = f"def purge(user, table):\n{GUARD}    table.clear()\n"


def quotes_real_code(finding, repo):
    lines = repo.read(finding["path"]).decode().split("\n")
    return finding["quote"] == "\n".join(lines[finding["start_line"] - 1 : finding["end_line"]])


@pytest.fixture
def blocked(branch, model):
    """The id of a finding that the specialists will not raise again."""
    [finding] = branch({"cart.py": FLAWED_CART})["findings"]
    model.script = lambda call: None
    return finding["id"]


@pytest.mark.parametrize(
    ("files", "quoted"),
    [
        pytest.param({"cart.py": WRAPPED}, "list(items[:-1])", id="wrapped"),
        pytest.param({"cart.py": RENAMED}, "rows[:-1]", id="two names changed"),
        pytest.param({"cart.py": RENAMED.replace("total", "amount")}, "rows[:-1]", id="function renamed"),
        pytest.param({"cart.py": DESCRIBE, "sums.py": ELSEWHERE}, "len(rows) - 1", id="moved and rewritten"),
        pytest.param({"cart.py": None, "sums.py": ELSEWHERE}, "len(rows) - 1", id="its file deleted"),
        pytest.param({"cart.py": CART, "sums.py": RENAMED}, "rows[:-1]", id="reverted and copied"),
    ],
)  # fmt: skip
def test_a_rewrite_keeps_it_open_at_the_new_code(branch, repo, model, blocked, files, quoted):
    [finding] = branch(files)["findings"]
    assert (finding["id"], finding["blocking"]) == (blocked, True)
    assert quoted in finding["quote"] and quotes_real_code(finding, repo)
    assert ">     for item in items[:-1]:" in model.calls_to("verifier")[0].text


@pytest.mark.parametrize(
    "answer",
    [
        Error(400),
        verdicts(),
        verdicts({"action": "drop", "reasoning": " "}),
        fixed_in("nowhere.py"),
    ],
    ids=["it fails", "no verdict", "no place", "no such place"],
)
def test_a_verifier_that_shows_no_fix_closes_nothing_and_is_asked_again(
    branch, model, blocked, answer
):
    model.says(verifier=answer)
    result = branch({"cart.py": WRAPPED})
    assert ([f["id"] for f in result["findings"]], result["exit"]) == ([blocked], 1)
    assert [gap["source"] for gap in result["gaps"]] == ["verifier"]
    model.says(verifier=fixed_in("cart.py"))
    assert [(f["id"], f["reason"]) for f in branch()["withheld"]] == [(blocked, "fixed")]


@pytest.mark.parametrize(
    "reasoning", ["Mended at cart.py:3.", "`list(items)` has them all.", "已在cart.py中修复"]
)
def test_the_reasoning_may_say_where(branch, model, blocked, reasoning):
    model.says(verifier=verdicts({"action": "drop", "reasoning": reasoning}))
    assert branch({"cart.py": CART.replace("in items:", "in list(items):")})["exit"] == 0


OTHER_WORK = "\n\ndef count(items):\n    return len(items)\n"


@pytest.mark.parametrize(
    "files",
    [
        pytest.param({"cart.py": CART + OTHER_WORK}, id="reverted"),
        pytest.param({"cart.py": DESCRIBE + OTHER_WORK}, id="function deleted"),
        pytest.param({"cart.py": None, "notes.py": "x = 1\n"}, id="file deleted"),
        pytest.param({"cart.py": CART, "test_cart.py": "def test_it():\n    assert 1\n"}, id="with a test"),
    ],
)  # fmt: skip
def test_a_revert_or_a_deletion_closes_it_with_no_call(branch, model, files):
    [finding] = branch({"cart.py": FLAWED_CART + OTHER_WORK})["findings"]
    result = branch(files)
    assert [(f["id"], f["reason"]) for f in result["withheld"]] == [(finding["id"], "fixed")]
    assert (result["exit"], model.calls_to("verifier")) == (0, [])


def test_it_outlasts_several_rewrites_and_closes_on_the_revert(branch, model, blocked):
    for files in ({"cart.py": WRAPPED}, {"cart.py": ELSEWHERE}, {"other.py": "x = 1\n"}):
        assert [f["id"] for f in branch(files)["findings"]] == [blocked]
        assert ">     for item in items[:-1]:" in model.calls_to("verifier")[0].text
    assert branch({"cart.py": CART})["exit"] == 0


def test_another_fault_on_the_rewritten_line_is_a_finding_of_its_own(branch, model, blocked):
    words = {"title": "A generator cannot be sliced", "body": "Callers that stream get TypeError."}
    model.says(correctness=[cart_claim("for item in list(items[:-1]):", **words)])
    assert len({f["id"] for f in branch({"cart.py": WRAPPED})["findings"]}) == 2


def test_a_finding_about_removed_code(branch, repo, model):
    repo.git("switch", "main")
    repo.commit({"admin.py": GUARDED}).git("switch", "-C", "feature")
    model.says(security=[claim("admin.py", GUARD, category="security")])
    [finding] = branch({"admin.py": GUARDED.replace(GUARD, "")})["findings"]
    model.script = lambda call: None
    too_late = GUARDED.replace("    if", "    table.drop()\n    if")
    assert [f["id"] for f in branch({"admin.py": too_late})["findings"]] == [finding["id"]]
    assert branch({"admin.py": GUARDED, "other.py": "x = 1\n"})["exit"] == 0


@pytest.mark.parametrize("tool", ["Scanner", "ruff"])
def test_an_imported_finding_closes_only_when_its_tool_has_run_again(branch, model, tmp_path, tool):
    def sarif(*results, **run):
        log = {"runs": [{"tool": {"driver": {"name": tool}}, "results": results} | run]}
        (tmp_path / "in.sarif").write_text(json.dumps(log))
        return "--import-sarif", tmp_path / "in.sarif"

    place = {"artifactLocation": {"uri": "a.py"}, "region": {"startLine": 1}}
    error = {
        "level": "error",
        "message": {"text": "eval"},
        "locations": [{"physicalLocation": place}],
    }
    [finding] = branch({"a.py": "x = eval(input())\n"}, *sarif(error))["findings"]
    [kept] = branch({"a.py": "y = eval(input().strip())\n"})["findings"]
    assert (kept["id"], kept["quote"]) == (finding["id"], "y = eval(input().strip())")
    assert branch(None, *sarif(invocations=[{"executionSuccessful": False}]))["exit"] == 1
    assert branch(None, *sarif())["exit"] == 0


def test_a_check_that_did_not_run_closes_nothing(branch, monkeypatch):
    [finding] = branch({"a.py": "print(absent)\n"})["findings"]
    monkeypatch.setattr("diffproof.checks.analysers.registry.find_ruff_bin", lambda: "/no/ruff")
    [kept] = branch({"a.py": "print(str(absent), 1)\n"})["findings"]
    assert (kept["id"], kept["quote"]) == (finding["id"], "print(str(absent), 1)")

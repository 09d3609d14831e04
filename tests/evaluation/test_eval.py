import json

import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.evaluation.cases import read_cases
from tests.support.repo import Repo
from tests.support.samples import CART, CART_TESTS, FLAWED_CART, FLAWED_LINE, cart_claim
from tests.support.server import Error, claim, decision, findings, verdicts

LINE = next(n for n, line in enumerate(FLAWED_CART.splitlines(), 1) if FLAWED_LINE in line)
TAX = "".join(f"RATE_{n} = {n}\n" for n in range(1, 41))


def label(path, line, text="A label.", **more):
    return {"path": path, "start_line": line, "end_line": line, "text": text} | more


def on_a_rate(number, **fields):
    place = {"start_line": number, "end_line": number}
    said = {"title": f"Rate {number} is off", "body": f"Number{number}.", "severity": "medium"}
    return claim("tax.py", f"RATE_{number} = {number}", **place, **said | fields)


@pytest.fixture
def cases(repo, tmp_path):
    repo.commit({"cart.py": CART}).branch().commit({"cart.py": FLAWED_CART, "tax.py": TAX})
    case = {"repository": "acme/repo", "pull_request": 7, "base": "main", "head": "feature"}
    case["expected"] = [
        label("cart.py", LINE, "The last item is lost."),
        label("tax.py", 10, category="Performance"),
        label("tax.py", 20, category="Maintainability and Readability"),
    ]
    case["rejected"] = [label("tax.py", 30)]
    (file := tmp_path / "cases.json").write_text(json.dumps([case]))
    return file


@pytest.fixture
def evaluate(cli, model, tmp_path):
    def script(call):
        if "You are an expert code reviewer" in call.text:
            return findings(*(on_a_rate(n) for n in (1, 2, 3, 4, 39, 10)))
        if call.role == "verifier":
            return verdicts(*("drop" if "Rate 10" in c else "keep" for c in call.candidates))
        return {
            "correctness": findings(cart_claim(), on_a_rate(20), on_a_rate(30)),
            "security": findings(on_a_rate(10), claim("tax.py", "no such line")),
        }.get(call.role)

    model.script = script
    return lambda *words: cli("eval", *words, "--clones", tmp_path)


def test_the_scores_the_funnel_and_the_roles(cases, evaluate, model, cli, tmp_path):
    theirs = {"acme/repo#7": [label("cart.py", LINE), label("cart.py", LINE + 1)]}
    (other := tmp_path / "other.json").write_text(json.dumps(theirs))
    result = evaluate(cases, "--against", other, "--format", "json").json
    scores = {score["reviewer"]: score for score in result["scores"]}
    assert {
        name: [*score["right"].values(), *score["found"].values(), score["f1"]["value"]]
        for name, score in scores.items()
    } == {"diffproof": [1, 2, 1, 2, 0.5], "other": [1, 2, 1, 2, 0.5], "one call": [0, 5, 0, 2, 0]}
    assert scores["other"]["burden"]["blocked"] is None
    ours = scores["diffproof"]
    assert ours["rejected_repeated"] == {"part": 1, "whole": 1}
    assert ours["recall_by_category"]["Maintainability and Readability"]["part"] == 1
    assert scores["one call"]["our_lead"] == {"value": 0.5, "low": None, "high": None}
    assert [list(step.values()) for step in result["funnel"]] == [
        ["ungrounded", 0, 1, 0],
        ["refuted", 1, 0, 1],
        ["shown", 1, 1, 0],
    ]
    assert {role["name"]: role["found_alone"] for role in result["roles"]} == {
        "correctness": 1,
        "security": 0,
    }

    model.calls.clear()  # It resumes, and still knows what the answers cost.
    again = evaluate(cases, "--format", "json").json["scores"][0]["burden"]
    assert (model.calls, again["median_seconds"]) == ([], None)
    assert again["median_tokens"] == ours["burden"]["median_tokens"] > 0
    assert "Matched by place alone" in evaluate(cases).out
    assert cli("sessions", "list", "--format", "json").json == []


def test_a_one_line_finding_counts_as_shown(cases, evaluate, model):
    model.says(correctness=[cart_claim(severity="low")])
    funnel = evaluate(cases, "--format", "json").json["funnel"]
    assert [list(step.values()) for step in funnel] == [["shown", 1, 0, 0]]


def test_a_judge_matches_by_meaning(cases, evaluate, model):
    usual, answered = model.script, range(9)

    def judge(call):
        if call.role != "judge":
            return usual(call)
        same = {0: [0]} if "The total is wrong" in call.text else {}
        return {
            "matches": [
                {"index": n, "reasoning": "", "same_as": same.get(n, [99])} for n in answered
            ]
        }

    model.script, answered = judge, [0]
    failed = evaluate(cases, "--judge", "wise")
    assert failed.code == 3 and "the judge passed over" in failed.out
    answered = range(9)
    result = evaluate(cases, "--judge", "wise", "--format", "json").json
    assert (result["judge"], result["scores"][0]["right"]) == ("wise", {"part": 1, "whole": 3})
    assert {call.body["model"] for call in model.calls_to("judge")} == {"wise"}
    assert not any("A label" in c.text for c in model.calls if c.role != "judge")


def test_an_incomplete_review_is_not_a_quiet_one(cases, evaluate, model):
    model.says(correctness=Error(400))
    result = evaluate(cases, "--format", "json")
    assert (result.code, result.json["scores"]) == (3, [])
    assert "incomplete" in result.json["failures"][0]["cause"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[", "is not JSON"),
        ("[]", "no cases"),
        ('[{"repository": "repo", "base": "main"}]', "`base` and `head`, or else `fix`"),
        ('[{"repository": "repo", "base": "a", "head": "b"}]', "`expected`"),
        ('[{"repository": "repo", "fix": "a", "expected": [{}]}]', "[0]['expected'][0]['path']"),
        (
            json.dumps([{"repository": "repo", "fix": "a", "expected": [label("a", 0)]}]),
            "from 1 up",
        ),
        ('[{"repository": "repo", "fix": "a"}, {"repository": "repo", "fix": "a"}]', "more than"),
    ],
)
def test_the_mistake_in_a_file_of_cases_is_named(tmp_path, text, words):
    (file := tmp_path / "cases.json").write_text(text)
    with pytest.raises(DiffproofError) as error:
        read_cases(file)
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("text", "words"), [("[", "is not JSON"), ('[{"repository": "a/b", "fix": "a"}]', "no clone")]
)
def test_a_wrong_file_is_a_usage_error(cases, evaluate, text, words):
    cases.write_text(text)
    result = evaluate(cases)
    assert result.code == 2 and words in result.err


def test_a_found_key_is_not_spent_unasked(cases, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    assert "Name the model" in cli("eval", cases).err


def test_mined_fixes_are_undone_without_their_tests(tmp_path, cli, model):
    repo = Repo(tmp_path / "shop").commit({"my cart.py": FLAWED_CART, "README.md": "Shop"})
    fix = {"my cart.py": CART, "test_cart.py": CART_TESTS, "README.md": "Mended"}
    for message, files in [
        ("Fix the lost item", fix),
        ("Fix a crash", {"untested.py": "x = 1\n"}),
        ("Fix review comments", {"vat.py": "x = 1\n", "test_vat.py": "x = 1\n"}),
        ("Add a rate", {"tax.py": "x = 1\n", "test_tax.py": "x = 1\n"}),
    ]:
        repo.write(files).git("add", "-A")
        repo.git("commit", "-m", message)
    before = repo.git("count-objects"), repo.git("for-each-ref")
    cli("eval", "mine", "--undo-fixes", "-C", repo.path, "-o", file := tmp_path / "mined.json")
    [case] = json.loads(file.read_text())
    assert (case["repository"], case["expected"][0]["start_line"]) == ("shop", LINE)
    model.says(correctness=[cart_claim() | {"path": "my cart.py"}])
    result = cli("eval", file, "--clones", repo.path, "--no-baseline", "--format", "json").json
    assert result["scores"][0]["f1"]["value"] == 1
    assert model.specialists[0].paths == ["my cart.py"]
    assert not any("lost item" in call.text or "test_cart" in call.text for call in model.calls)
    assert (repo.git("count-objects"), repo.git("for-each-ref")) == before


def test_a_labelled_fix_with_no_source_is_not_undone(repo, evaluate, model, tmp_path):
    repo.commit({"cart.py": CART}).commit({"test_cart.py": CART_TESTS})
    case = {"repository": "repo", "fix": "HEAD", "expected": [label("cart.py", 1)]}
    (file := tmp_path / "cases.json").write_text(json.dumps([case]))
    assert ("nothing to undo" in evaluate(file).err, model.calls) == (True, [])


def test_a_replay_takes_each_merge_as_one_change(repo, cli, model):
    repo.commit({"cart.py": CART}).commit({"tax.py": TAX})
    repo.branch().commit({"cart.py": FLAWED_CART}).commit({"notes.py": "x = 1\n"})
    repo.git("switch", "main")
    repo.git("merge", "--no-ff", "feature", "-m", "Merge <b>it</b> \x1b[31m")
    model.script = lambda call: (
        findings(cart_claim()) if call.role == "correctness" and "cart.py" in call.paths else None
    )
    result = cli("eval", "replay", "--format", "json").json
    assert [each["attempt"]["verdict"] for each in result["changes"]] == [
        "request-changes",
        "approve",
    ]
    assert (result["burden"]["blocked"], result["burden"]["median_comments"]) == (1, 0.5)
    page = cli("eval", "replay", "--format", "html").out
    assert "&lt;b&gt;it" in page and "\x1b" not in page and 'width="0.5"' in page
    text = cli("eval", "replay", "--last", "1").out
    assert "high, verified, blocks" in text and "The total is wrong" in text and "\x1b" not in text


def test_one_models_doubt_is_not_counted_against_the_next(cases, evaluate, model):
    def asked(name):
        result = evaluate(cases, "--model", name, "--no-baseline", "--format", "json").json
        ours = result["outcomes"][0]["attempts"]["diffproof"]
        return ours["verdict"], ours["asks_a_person"]

    model.says(**{"deploy-risk-review": decision("needs-review")})
    assert asked("nervous") == ("needs-human", True)
    model.says()
    assert asked("calm") == ("approve", False)


def test_each_comment_matches_the_label_nearest_to_it(cases, evaluate, tmp_path):
    [case] = json.loads(cases.read_text())
    case["expected"] = [label("tax.py", 10), label("./tax.py", 12)]
    case["rejected"] = [label("tax.py", 14)]
    cases.write_text(json.dumps([case]))
    theirs = {"acme/repo#7": [label("tax.py", 9), label("tax.py", 12)]}
    (other := tmp_path / "other.json").write_text(json.dumps(theirs))
    _, score = evaluate(cases, "--against", other, "--no-model", "--format", "json").json["scores"]
    assert [score[key]["part"] for key in ("right", "found", "rejected_repeated")] == [2, 2, 0]


def test_a_finding_on_removed_code_matches_where_that_code_stood(repo, evaluate, model, tmp_path):
    kept = TAX.splitlines(keepends=True)
    repo.commit({"tax.py": TAX}).branch().commit({"tax.py": "".join(kept[:9] + kept[30:])})
    case = {"repository": "repo", "base": "main", "head": "HEAD", "expected": [label("tax.py", 10)]}
    (file := tmp_path / "cases.json").write_text(json.dumps([case]))
    model.says(correctness=[on_a_rate(25)], security=[claim(" ", "A claim about no file.")])
    [score] = evaluate(file, "--no-baseline", "--format", "json").json["scores"]
    assert score["found"] == {"part": 1, "whole": 1}


@pytest.mark.parametrize("flag", ["--policy", "--topology", "--workspace"])
def test_a_wrong_option_is_a_wrong_call(cases, evaluate, flag):
    result = evaluate(cases, flag, "absent")
    assert (result.code, result.out) == (2, "") and "absent" in result.err


def test_a_replay_needs_some_history(repo, cli):
    repo.commit({"cart.py": CART})
    result = cli("eval", "replay", "--no-model")
    assert result.code == 2 and "one commit" in result.err

"""Proving, verifying and patching several claims at once, and again after a push."""

import json
import shutil
import subprocess
import venv

import pytest

from diffproof.sandbox.sandbox import Sandbox
from tests.support.samples import (
    CART,
    CART_PROOF,
    FLAWED_CART,
    FLAWED_LINE,
    cart_claim,
    new_test,
    patch,
)
from tests.support.server import Error, Reply, claim, findings, indexed, verdicts

PRICES = """\
def quote(price, count):
    net = price * count
    tax = net // 5
    fee = 2
    count = max(count, 1)
    return {"net": net, "tax": tax, "fee": fee, "count": count}


def name():
    return "quote"
"""
FAULTS = {
    "net": ("price * count", "price + count", "count * price", "quote(3, 4)['net'] == 12"),
    "tax": ("net // 5", "net // 50", "int(net / 5)", "quote(6, 6)['tax'] > 0"),
    "fee": ("2", "-2", "1 + 1", "quote(1, 1)['fee'] == 2"),
    "count": ("max(count, 1)", "max(1, count)", "", "quote(1, 0)['count'] == 1"),
}
"""Each variable's old, changed and patched value, and an assertion. The last one is no fault."""
CLAIMS = [
    claim("prices.py", f"{name} = {changed}", title=f"Wrong {name}", body=name, start_line=line)
    | {"end_line": line, "severity": "medium"}
    for line, (name, (_, changed, _, _)) in enumerate(FAULTS.items(), 2)
]
TESTS = [
    new_test(f"from prices import quote\ndef test_{name}(): assert {check}", f"test_{name}.py")
    for name, (_, _, _, check) in FAULTS.items()
]
PATCHES = [
    patch(f"    {name} = {changed}", f"    {name} = {fixed}", "prices.py")
    for name, (_, changed, fixed, _) in list(FAULTS.items())[:3]
]
SUITE = "import prices\ndef test_name(): assert prices.name() == 'quote'\n"


@pytest.fixture
def prices(repo, sandbox, model):
    changed = PRICES
    for name, (old, new, _, _) in FAULTS.items():
        changed = changed.replace(f"{name} = {old}", f"{name} = {new}")
    before = {"prices.py": PRICES, "test_prices.py": SUITE}
    repo.change(before | {".diffproof.toml": "[review]\nmax_comments = 1"}, {"prices.py": changed})
    model.says(
        correctness=CLAIMS, prover=indexed("tests", *TESTS), fixer=indexed("patches", *PATCHES)
    )


@pytest.fixture
def suite_runs(monkeypatch):
    """The trees on which the whole suite has run."""
    trees, run = [], Sandbox.run

    def watch(self, tree, line, *arguments, **options):
        if "pytest" in line and "test_" not in line and "--version" not in line:
            trees.append(tree)
        return run(self, tree, line, *arguments, **options)

    monkeypatch.setattr(Sandbox, "run", watch)
    return trees


def by_title(review):
    return {each["title"]: each for each in review["findings"] + review["withheld"]}


def count_calls(model):
    return [len(model.calls_to(role)) for role in ("prover", "verifier", "fixer")]


def test_four_claims_take_one_call_for_each_role(prices, model, review, cli, suite_runs):
    result = review()
    assert count_calls(model) == [1, 1, 1] and len(model.calls) <= 9
    assert len(suite_runs) == 2, "once on the change, and once with all the patches"
    *real, refuted = (by_title(result)[each["title"]] for each in CLAIMS)
    assert [(f["standing"], f["fix"]["status"], f["why_unproved"]) for f in real] == [
        ("reproduced", "tested", None)
    ] * 3
    assert refuted["reason"] == "refuted" and "passes on the change" in refuted["reason_detail"]
    for role in ("prover", "verifier", "fixer"):
        assert model.calls_to(role)[0].text.count('return {"net": net') == 1
    assert "def test_name" in model.calls_to("prover")[0].text

    # Two of the three are over the comment cap, and all are on neighbouring lines.
    assert len(cli("fix", result["id"], "--apply", "--format", "json").json["mends"]) == 3
    ran = subprocess.run(["python3", "-m", "pytest", "-q"], capture_output=True)
    assert b"4 passed" in ran.stdout


def test_the_fixer_is_asked_only_where_the_provers_patch_fails(prices, model, review):
    drafts = [*PATCHES[:2], patch("    fee = -2", "    fee = 3", "prices.py"), {}]
    tests = (test | draft for test, draft in zip(TESTS, drafts, strict=True))
    model.says(correctness=CLAIMS, prover=indexed("tests", *tests), fixer=PATCHES[2])
    result = review()
    assert [by_title(result)[each["title"]]["fix"]["status"] for each in CLAIMS[:3]] == [
        "tested"
    ] * 3
    [call] = model.calls_to("fixer")
    assert len(call.candidates) == 1 and "Wrong fee" in call.candidates[0]
    assert "fee = 3" not in json.dumps(result)


def test_only_the_tests_that_did_not_count_go_back(prices, model, review, monkeypatch):
    monkeypatch.setattr("diffproof.review.proof.judge_test.MAX_TEST_SECONDS", 15)
    monkeypatch.setenv("DIFFPROOF_FIXES", "false")
    hangs = new_test("import time\ntime.sleep(600)", "test_hangs.py")
    first = indexed("tests", TESTS[0], new_test("import absent"), hangs)
    model.says_in_turn(prover=[first, indexed("tests", new_test(""), *TESTS[1:])])
    result = by_title(review())
    assert [result[each["title"]]["standing"] for each in CLAIMS[:3]] == ["reproduced"] * 3
    assert count_calls(model) == [2, 1, 0]
    sent_back = model.calls_to("prover")[1].body["messages"][-1]["content"]
    assert [f'<attempt index="{n}">' in sent_back for n in range(4)] == [False, True, True, True]
    assert "No module named 'absent'" in sent_back and "def quote" not in sent_back


def test_a_patch_that_breaks_the_suite_goes_back_alone(prices, model, review):
    harm = patch('    return "quote"', '    return ""', "prices.py")["patch"]
    first = indexed("patches", *PATCHES[:2], {"patch": PATCHES[2]["patch"] + harm})
    model.says_in_turn(fixer=[first, indexed("patches", *PATCHES)])
    assert len(review()["repair"]["mends"]) == 3
    sent_back = model.calls_to("fixer")[1].body["messages"][-1]["content"]
    assert sent_back.count("<attempt") == 1 and "breaks pytest test_prices.py" in sent_back


def test_one_file_for_two_claims_proves_neither(prices, model, review, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_FIXES", "false")
    both = new_test(f"{TESTS[0]['test_code']}\n{TESTS[3]['test_code']}", "test_both.py")
    model.says(correctness=CLAIMS[::3])
    model.says_in_turn(prover=[indexed("tests", both, both), indexed("tests", *TESTS[::3])])
    result = by_title(review())
    assert result["Wrong net"]["standing"] == "reproduced"
    assert result["Wrong count"]["reason"] == "refuted"


def test_a_patch_must_pass_the_tests_of_duplicates_too(prices, model, review):
    merged = verdicts("keep", {"duplicate_of": 0})
    model.says(correctness=CLAIMS[:3:2], prover=indexed("tests", *TESTS[:3:2]), verifier=merged)
    model.says_in_turn(fixer=[PATCHES[0], {"patch": PATCHES[0]["patch"] + PATCHES[2]["patch"]}])
    [finding] = review()["findings"]
    assert finding["fix"]["status"] == "tested" and "fee = 1 + 1" in finding["fix"]["patch"]
    assert "it must make test_fee.py pass too" in model.calls_to("fixer")[1].text


def test_a_verifier_that_contradicts_itself_clears_nothing(cart, model, review):
    model.says(correctness=[cart_claim()], verifier=verdicts("drop", {"index": 0}))
    assert review()["verdict"] == "request-changes"


@pytest.mark.parametrize(
    ("policy", "first", "calls", "whys"),
    [
        ("", "medium", [1, 1, 1], [None, "did not count"]),
        ("", "low", [1, 1, 1], [None, "did not count"]),
        ('prove_on = "medium"', "medium", [1, 1, 1], ["only findings of medium"] * 2),
    ],
)
def test_a_low_defect_is_tried_once(prices, model, review, tmp_path, policy, first, calls, whys):
    (tmp_path / "policy.toml").write_text(f"[review]\n{policy}")
    claims = [
        each | {"severity": s} for each, s in zip(CLAIMS, (first, "low", "low"), strict=False)
    ]
    tests = indexed("tests", *TESTS[:2], new_test("import absent"))
    model.says(correctness=claims, prover=tests, fixer=indexed("patches", *PATCHES))
    result = by_title(review("--policy", tmp_path / "policy.toml"))
    assert count_calls(model) == calls
    for found, why in zip((result["Wrong tax"], result["Wrong fee"]), whys, strict=True):
        assert why in found["why_unproved"] if why else found["fix"]["status"] == "tested"


def test_a_suggestion_that_passes_spares_the_fixer(tested_cart, model, review):
    suggesting = cart_claim(suggested_fix="for item in list(items):")
    model.says(correctness=[suggesting], prover=new_test())
    [finding] = review()["findings"]
    assert (finding["fix"]["status"], count_calls(model)) == ("tested", [1, 1, 0])


def test_a_claim_that_the_verifier_upgrades_is_proved(tested_cart, model, review):
    model.says(correctness=[cart_claim(severity="info")], prover=new_test(), fixer=patch())
    upgrade = verdicts({"action": "upgrade", "severity": "high"})
    model.says_in_turn(verifier=[upgrade, verdicts("keep")])
    [finding] = review()["findings"]
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")


def test_a_claim_that_the_verifier_raises_to_low_says_why_it_has_no_test(
    tested_cart, model, review
):
    upgrade = verdicts({"action": "upgrade", "severity": "low"})
    model.says(correctness=[cart_claim(severity="nit")], verifier=upgrade)
    [finding] = review()["withheld"]
    assert "it is minor, and was not among" in finding["why_unproved"]


def test_a_test_that_no_verifier_has_read_is_no_proof(tested_cart, model, review):
    model.says(correctness=[cart_claim()], prover=new_test(), verifier=Error(400))
    result = review()
    [finding] = result["findings"]
    assert (result["verdict"], finding["standing"]) == ("incomplete", "quoted")
    assert "no verdict on its test" in finding["why_unproved"] and not model.calls_to("fixer")


def test_the_prover_leaves_the_verifier_its_share_of_the_budget(tested_cart, model, review):
    costly = Reply(json.dumps(findings(cart_claim())), prompt_tokens=800_000)
    model.says(correctness=costly, prover=new_test())
    result = review("--max-tokens", "1000000")
    assert (result["verdict"], count_calls(model)) == ("request-changes", [0, 1, 0])
    assert "budget" in result["findings"][0]["why_unproved"]


def test_a_tests_code_is_not_sent_again_in_its_output(tested_cart, model, review):
    model.says(correctness=[cart_claim()], prover=new_test())
    review()
    for role in ("verifier", "fixer"):
        text = model.calls_to(role)[0].text
        assert text.count("def test_every_item_counts") == 1
        assert "assert 1 == 3" in text and "=====" not in text


def test_with_no_sandbox_a_finding_says_so(cart, model, review):
    model.says(correctness=[cart_claim()])
    assert review()["findings"][0]["why_unproved"] == "the sandbox is switched off"
    assert "Try to refute each candidate" in model.calls_to("verifier")[0].text


EDITED = {"cart.py": FLAWED_CART + "\n\nLIMIT = 1\n"}


def test_a_push_pays_for_no_earlier_proof_again(branch, model, sandbox):
    model.says(correctness=[cart_claim()], prover=new_test(), fixer=patch())
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    model.script = lambda call: findings(cart_claim()) if call in model.specialists else None
    [after] = branch(EDITED)["findings"]
    assert (after["id"], after["standing"]) == (before["id"], "reproduced")
    assert (after["fix"]["status"], count_calls(model)) == ("tested", [0, 0, 0])


def test_a_push_pays_for_no_dismissed_finding(branch, model, sandbox, cli):
    [finding] = branch({"cart.py": FLAWED_CART})["findings"]
    cli("findings", "dismiss", finding["id"])
    branch({"other.py": "x = 1\n"})
    result = branch(EDITED)
    assert "cart.py" in result["read"] and count_calls(model) == [0, 0, 0]
    assert [each["reason"] for each in result["withheld"]] == ["dismissed"]


def test_a_checks_finding_keeps_its_test_on_a_push(branch, model, sandbox):
    broken = CART.replace("for item in items:", "for item in itmes:")
    model.says(prover=new_test(), fixer=patch("    for item in itmes:"), verifier=verdicts("drop"))
    [before] = branch({"cart.py": broken})["findings"]
    [after] = branch({"cart.py": broken + "\n\nLIMIT = 1\n"})["findings"]
    assert (before["from_check"], before["standing"]) == (True, "reproduced")
    assert (after["standing"], after["fix"]["status"]) == ("reproduced", "tested")
    assert count_calls(model) == [0, 0, 0]


def test_a_failed_proof_is_retried_once_the_configuration_changes(branch, model, sandbox):
    model.says(correctness=[cart_claim()], prover=new_test())
    settings = {"pytest.ini": "[pytest]\npython_functions = check_*\n"}
    [before] = branch({"cart.py": FLAWED_CART} | settings)["findings"]
    assert before["standing"] == "verified" and "did not count" in before["why_unproved"]
    model.says(prover=new_test())
    branch({"other.py": "x = 1\n"})
    assert model.calls_to("prover") == []
    [after] = branch({"pytest.ini": "[pytest]\n"})["findings"]
    assert (after["id"], after["standing"]) == (before["id"], "reproduced")
    assert FLAWED_LINE in model.calls_to("prover")[0].text


def test_only_other_packages_make_a_fresh_machine_try_again(
    branch, model, sandbox, repo, lean_python
):
    def install(*packages):
        shutil.rmtree(repo.path / ".venv", ignore_errors=True)
        venv.create(repo.path / ".venv", symlinks=True)
        [folder] = repo.path.glob(".venv/lib/*/site-packages")
        shutil.copytree(lean_python, folder, dirs_exist_ok=True, copy_function=shutil.copy)
        for name in packages:
            (folder / name).mkdir()

    model.says(correctness=[cart_claim()], prover=new_test(f"import extra\n{CART_PROOF}"))
    install("cart-1.0.dev1+g0123abc.dist-info")
    [before] = branch({"cart.py": FLAWED_CART, ".gitignore": ".venv\n"})["findings"]
    assert "did not count" in before["why_unproved"]
    install("cart-1.0.dev2+g4567def.dist-info")
    branch({"other.py": "x = 1\n"})
    assert model.calls_to("prover") == []
    install("extra")
    assert branch({"other.py": "x = 2\n"})["findings"][0]["standing"] == "reproduced"


def test_a_patch_comes_back_after_a_push_with_no_sandbox(branch, model, sandbox, repo, cli):
    model.says(correctness=[cart_claim()], prover=new_test(), fixer=patch())
    branch({"cart.py": FLAWED_CART})
    branch({"other.py": "x = 1\n"}, "--no-run")
    # The author has since written a file of their own where the prover's test was.
    own = "def test_nothing(): assert True\n"
    result = branch({"tests/test_total.py": own})
    assert cli("fix", result["id"], "--apply").code == 0
    assert repo.read("tests/test_total.py").decode() == own
    assert repo.read("tests/test_total_1.py").decode() == CART_PROOF


LIMITS = "def is_valid(n):\n    return 0 <= n <= 9\n"


@pytest.fixture
def two_faults_on_a_line(repo, branch, model, sandbox):
    """Return the fixer's patch for each, and one for both."""
    repo.git("switch", "main")
    repo.commit({"limits.py": LIMITS}).branch("limits")
    line = "    return 0 < n < 9"
    repo.write({"limits.py": f"def is_valid(n):\n{line}\n"})
    faults = {"Zero is refused": 0, "The top is lost": 9}

    def script(call):
        code = "import limits\ndef test_it(): assert limits.is_valid({})"
        tests = [new_test(code.format(faults[title]), "test_it.py") for title in call.candidates]
        claims = [claim("limits.py", line, title=title, body=title) for title in faults]
        return findings(*claims) if call.role == "correctness" else indexed("tests", *tests)

    model.script = lambda call: script(call) if call.role in ("correctness", "prover") else None
    fixed = ("0 <= n < 9", "0 < n <= 9", "n in range(10)")
    return [patch(line, f"    return {each}", "limits.py") for each in fixed]


def test_patches_of_one_line_are_joined(two_faults_on_a_line, branch, model, cli):
    for_zero, for_nine, for_both = two_faults_on_a_line
    usual = model.script

    def script(call):
        own = [for_zero if "Zero" in title else for_nine for title in call.candidates]
        answer = for_both if "they conflict" in call.text else indexed("patches", *own)
        return answer if call.role == "fixer" else usual(call)

    model.script = script
    assert len(branch()["repair"]["mends"]) == 2 and count_calls(model) == [1, 1, 2]
    result = branch({"other.py": "x = 1\n"})
    assert model.calls_to("fixer") == [] and cli("fix", result["id"], "--apply").code == 0
    assert b"2 passed" in subprocess.run(["python3", "-m", "pytest"], capture_output=True).stdout


def test_a_finding_stays_open_while_its_duplicates_test_fails(two_faults_on_a_line, branch, model):
    model.says_in_turn(verifier=[verdicts("keep", {"duplicate_of": 0})])
    [finding] = branch()["findings"]
    half = "0 <= n < 9" if "Zero" in finding["title"] else "0 < n <= 9"
    model.says()
    result = branch({"limits.py": LIMITS.replace("0 <= n <= 9", half)})
    assert [each["id"] for each in result["findings"]] == [finding["id"]]
    assert branch({"limits.py": LIMITS + "# Done.\n"})["verdict"] == "approve"


def test_a_proof_that_an_outage_prevented_is_tried_on_the_next_push(branch, model, sandbox):
    model.says(correctness=[cart_claim()], prover=Error(400))
    branch({"cart.py": FLAWED_CART})
    model.says(prover=new_test())
    assert branch({"other.py": "x = 1\n"})["findings"][0]["standing"] == "reproduced"

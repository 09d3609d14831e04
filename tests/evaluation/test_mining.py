"""Mining escaped bugs from a history, and scoring reviews on them, in the real sandbox."""

import json

import pytest

from diffproof.evaluation.cases import Case
from diffproof.evaluation.known_bugs import label_bugs
from diffproof.evaluation.mining.fixes import claims_a_fix
from diffproof.evaluation.mining.history import Difference
from diffproof.git.merge import copy_edits
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.testing.error_patterns import list_undefined_names
from tests.support.repo import numbered
from tests.support.samples import (
    CART,
    CART_PROOF,
    CART_TESTS,
    FLAWED_CART,
    cart_claim,
    new_test,
    patch,
)
from tests.support.server import claim

TAX = "def tax(amount):\n    return amount // 5\n"
TAX_TEST = "from tax import tax\n\n\ndef test_cents():\n    assert tax(1) == 0.2\n"


@pytest.fixture
def merge(repo, sandbox, monkeypatch):
    """Commit the files a day after the last commit, and return the commit's id."""
    days = iter(range(1, 29))

    def commit(message, files, is_at_once=False):
        if not is_at_once:
            monkeypatch.setenv("GIT_COMMITTER_DATE", f"2020-01-{next(days):02}T12:00:00Z")
        return repo.commit(files, message).git("rev-parse", "HEAD")

    commit("Start", {"cart.py": CART, "test_cart.py": CART_TESTS})
    return commit


def mine(cli, *options):
    result = cli("eval", "mine", *options)
    assert result.code == 0, result.err
    return json.loads(result.out)


def test_the_runs_decide_which_change_brought_in_each_bug(repo, merge, cli):
    control = merge("Add rates", {"rates.py": numbered(30), "old.py": numbered(40)})
    # The next three are no controls: one edits no line, one is reverted, and one is fixed.
    merge("Move a file", {"old.py": None, "new.py": numbered(40)})
    merge("Add fees (#1)", {"fees.py": numbered(25)})
    merge("Add tips", {"tips.py": numbered(20)})
    merge(
        "Fix tips", {"tips.py": numbered(19), "a.py": "", "b.py": "", "c.py": ""}, is_at_once=True
    )
    added = merge("Add tax", {"tax.py": TAX})
    # Blame names this change for the line, but the bug is older.
    touched = merge("Rename", {"tax.py": TAX.replace("amount //", "(amount) //")})
    broken = merge("Tidy", {"cart.py": FLAWED_CART})
    regression_fix = merge("Fix the lost item", {"cart.py": CART, "test_total.py": CART_PROOF})
    merge("Fix cents", {"tax.py": TAX.replace("//", "/"), "test_tax.py": TAX_TEST})
    merge('Revert "Add fees" (#2)', {"fees.py": None})
    before = repo.git("count-objects"), repo.git("for-each-ref"), repo.git("status", "--short")

    case, unharmed = mine(cli)
    assert (case["base"], case["head"]) == (touched, broken)
    assert case["bugs"] == [
        {
            "kind": "regression",
            "fix": regression_fix,
            "tests": ["test_total.py::test_every_item_counts"],
            "text": "Fix the lost item",
        }
    ]
    assert (unharmed["head"], unharmed["bugs"]) == (control, [])
    [widened] = mine(cli, "--min-lines", "4", "--limit", "1", "--controls", "0")
    assert (widened["base"], widened["head"]) == (added, broken)
    after = repo.git("count-objects"), repo.git("for-each-ref"), repo.git("status", "--short")
    assert after == before


def test_a_bug_in_new_code_is_found_and_a_feature_is_not(merge, cli):
    added = merge("Add tax", {"cart.py": CART + TAX})
    fixed = CART + TAX.replace("//", "/")
    tests = f"{CART_TESTS}\n\n{TAX_TEST.replace('from tax', 'from cart')}"
    merge("Fix cents", {"cart.py": fixed, "test_cart.py": tests})
    optional = fixed.replace("tax(amount)", "tax(amount, rate=0)")
    more = f"{tests}\n\ndef test_rate():\n    assert tax(0, rate=1) == 0\n"
    merge("Fix the lack of a rate", {"cart.py": optional, "test_cart.py": more})
    [case] = mine(cli)
    assert case["head"] == added
    assert [(bug["kind"], bug["tests"]) for bug in case["bugs"]] == [
        ("new-code", ["test_cart.py::test_cents"])
    ]


@pytest.mark.parametrize(
    ("path", "code"),
    [("vat.py", TAX), ("tax.py", TAX.replace("tax(", "vat("))],
    ids=["moved", "renamed"],
)
def test_a_move_or_a_rename_is_not_new_code(repo, merge, cli, path, code):
    merge("Add tax", {"tax.py": f"RATE = 5\n{TAX}", "vat.py": "LOW = 1\nHIGH = 2\n"})
    merge("Tidy", {"tax.py": "RATE = 5\n", path: code})
    name = code[4:7]
    test = TAX_TEST.replace("tax", name).replace(f"from {name}", f"from {path[:3]}")
    merge("Fix cents", {path: code.replace("//", "/"), "test_tax.py": test})
    result = cli("eval", "mine", "--last", "2")
    assert result.code == 2 and "only moved or renamed" in result.err


def test_a_label_follows_a_file_that_was_renamed_before_the_fix(repo):
    base = repo.commit({"cart.py": CART}).git("rev-parse", "HEAD")
    head = repo.commit({"cart.py": FLAWED_CART}).git("rev-parse", "HEAD")
    repo.commit({"cart.py": None, "a\tbasket.py": FLAWED_CART}).commit({"a\tbasket.py": CART})
    clone = Repository.find(repo.path)
    bugs = [{"kind": "regression", "fix": "HEAD", "tests": ["test"]}]
    [label] = label_bugs(Case(repository="repo", base=base, head=head, bugs=bugs), clone).expected
    assert ("cart.py", 3) in [(place.path, place.start_line) for place in label.places]
    assert Difference(clone.git, head, "HEAD").count_lines() == 2


@pytest.mark.parametrize("others", [{}, {"cart.py": CART}])
def test_the_judge_is_not_shown_a_credential_file(repo, others):
    base = repo.commit({"cart.py": CART, ".pgpass": "db:1:a:b:old\n"}).git("rev-parse", "HEAD")
    head = repo.commit({"cart.py": FLAWED_CART}).git("rev-parse", "HEAD")
    repo.commit({".pgpass": "db:1:a:b:plain\n"} | others)
    bugs = [{"kind": "regression", "fix": "HEAD", "tests": ["test"]}]
    case = Case(repository="repo", base=base, head=head, bugs=bugs)
    [label] = label_bugs(case, Repository.find(repo.path)).expected
    assert "plain" not in label.text and ("for item in" in label.text) == bool(others)


@pytest.mark.parametrize(
    ("old", "ours", "new", "is_clean"),
    [
        ("a\n", "a\n", None, True),
        ("a\n", "b\n", None, False),
        ("\0a", "\0a", "\0c", True),
        ("\0a", "\0b", "\0c", False),
        ("a\n", "b\n", "c\n", False),
        ("a\n\n\nz\n", "b\n\n\nz\n", "a\n\n\ny\n", True),
    ],
)
def test_a_fix_is_copied_only_where_a_cherry_pick_would_work(
    repo, tmp_path, old, ours, new, is_clean
):
    target = repo.commit({"a.py": ours, "b.py": ""}).git("rev-parse", "HEAD^{tree}")
    repo.commit({"a.py": old, "c.py": ""}).commit({"a.py": new})
    objects = Objects(Repository.find(repo.path), tmp_path)
    assert bool(copy_edits(objects, objects.differences("HEAD^", "HEAD"), target)) == is_clean


def test_without_a_sandbox_mining_names_the_other_way(merge, cli, monkeypatch):
    merge("Tidy", {"cart.py": FLAWED_CART})
    merge("Fix the lost item", {"cart.py": CART, "test_total.py": CART_PROOF})
    monkeypatch.setenv("DIFFPROOF_SANDBOX", "off")
    result = cli("eval", "mine")
    assert result.code == 2 and "no sandbox" in result.err and "--undo-fixes" in result.err


def test_a_run_tries_our_patch_on_the_later_test_and_hides_that_test(
    repo, merge, cli, model, tmp_path
):
    control = merge("Add tax", {"tax.py": TAX})
    head = merge("Tidy", {"cart.py": FLAWED_CART})
    # The later test needs a helper that came between the change and the fix.
    helped = f"from cart import total as add\n{CART_TESTS}"
    merge("Add a helper", {"test_cart.py": helped})
    later = f"{helped}\n\ndef test_the_future():\n    assert add([Item(price=1)]) == 1\n"
    fix = merge("Fix the future", {"cart.py": CART, "test_cart.py": later})
    bug = {"kind": "regression", "fix": fix, "tests": ["test_cart.py::test_the_future"]}
    cases = [
        {"repository": "repo", "base": control, "head": head, "bugs": [bug]},
        {"repository": "repo", "base": f"{control}^", "head": control, "bugs": []},
    ]
    (file := tmp_path / "cases.json").write_text(json.dumps(cases))
    model.says(correctness=[cart_claim()], prover=new_test(), fixer=patch())
    usual = model.script

    def script(call):
        if "You are an expert code reviewer" in call.text:
            return {"findings": [claim("tax.py", "//", start_line=2, end_line=2)]}
        return None if "tax.py" in call.paths else usual(call)

    model.script = script
    result = cli("eval", file, "--format", "json").json
    assert not result["failures"]
    whole, none = {"part": 1, "whole": 1}, {"part": 0, "whole": 1}
    assert [(each["reviewer"], each["shown"]) for each in result["bugs"]] == [
        ("diffproof", whole),
        ("one call", none),
    ]
    assert [*result["proofs"].values()] == [whole] * 4
    assert [score["blocked_controls"] for score in result["scores"]] == [none, whole]
    # The specialists, the prover, the verifier and the fixer. A blocked change asks no team.
    assert result["outcomes"][0]["attempts"]["diffproof"]["calls_in_a_row"] == 4
    assert not any("future" in call.text for call in model.calls)

    burden = result["scores"][0]["burden"]
    resumed = cli("eval", file, "--format", "json").json["scores"][0]["burden"]
    assert resumed == burden | {"median_seconds": None}
    assert burden["median_input_tokens"] > burden["median_output_tokens"] > 0
    text = cli("eval", file).out
    assert "Escaped bugs" in text and "In a row" in text and "Precision" not in text


@pytest.mark.parametrize(
    ("title", "is_a_fix"),
    [
        ("fix(parser): keep the last item", True),
        ("Do not crash on an empty list", True),
        ("Fix the date format of invoices", True),
        ("feat: handle refunds", False),
        ("Fix a typo", False),
        ("Add a prefix", False),
    ],
)
def test_a_fix_is_known_by_its_title(title, is_a_fix):
    assert claims_a_fix(title) == is_a_fix


@pytest.mark.parametrize(
    "output",
    [
        "./a_test.go:9:7: undefined: shop.Total",
        "./a_test.go:9:7: c.Total undefined (type Cart has no field or method Total)",
        "error[E0599]: no method named `Total` found for struct `Cart`",
        "  symbol:   method Total(int)",
        "SyntaxError: The requested module './a.js' does not provide an export named 'Total'",
    ],
)
def test_the_name_that_a_compiler_lacks_is_read(output):
    assert list_undefined_names(output) == ["Total"]

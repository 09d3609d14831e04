import pytest

from tests.support.repo import numbered
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, cart_claim
from tests.support.server import claim

pytestmark = pytest.mark.smoke


def test_lines_and_quote_come_from_the_file(cart, model, review):
    model.says(
        correctness=[
            cart_claim(f"+{FLAWED_LINE}", start_line=40, end_line=2) | {"path": "./cart.py"}
        ]
    )
    [finding] = review()["findings"]
    assert (finding["path"], finding["start_line"], finding["end_line"]) == ("cart.py", 3, 3)
    assert (finding["quote"], finding["symbol"]) == (f"    {FLAWED_LINE}", "total")


@pytest.mark.parametrize(
    ("wrong", "reason"),
    [
        (claim("nowhere.py", FLAWED_LINE), "ungrounded"),
        (claim("../repo/cart.py", FLAWED_LINE), "ungrounded"),
        (claim("cart.py", "result -= item.discount"), "ungrounded"),
        (claim("cart.py", "def describe(items):"), "outside-change"),
        (claim("untouched.py", "x = 1"), "outside-change"),
    ],
)
def test_a_claim_that_the_change_does_not_bear_out_is_withheld(repo, model, review, wrong, reason):
    repo.change({"cart.py": CART, "untouched.py": "x = 1\n"}, {"cart.py": FLAWED_CART})
    model.says(correctness=[wrong])
    result = review("--all")
    assert (result["findings"], result["verdict"]) == ([], "approve")
    assert [finding["reason"] for finding in result["withheld"]] == [reason]
    assert model.calls_to("verifier") == []


@pytest.mark.parametrize(("stated", "found"), [(2, 2), (6, 6), (5, 6), (99, 6)])
def test_the_stated_line_breaks_a_tie(repo, model, review, stated, found):
    repo.change({}, {"a.py": "def f():\n    return 1\n\n\ndef g():\n    return 1\n"})
    model.says(correctness=[claim("a.py", "return 1", start_line=stated)])
    assert review()["findings"][0]["start_line"] == found


GUARD = "    if not user.admin:\n        raise PermissionError\n"
GUARDED = f"def delete(user, item):\n{GUARD}    item.delete()\n"


@pytest.mark.parametrize(
    ("after", "quote", "place"),
    [
        (GUARDED.replace(GUARD, ""), GUARD, ("old", 2, 3, 2)),
        (GUARDED.replace(GUARD, ""), "-    if not user.admin:", ("old", 2, 2, 2)),
        (GUARDED.replace(GUARD, ""), "item.delete()", ("new", 2, 2, 2)),
        ("", GUARD, ("old", 2, 3, None)),
        (None, GUARD, ("old", 2, 3, None)),
    ],
)
def test_a_finding_about_a_removal(repo, model, review, after, quote, place):
    repo.change({"a.py": GUARDED}, {"a.py": after})
    model.says(security=[claim("a.py", quote)])
    [finding] = review()["findings"]
    assert tuple(finding[k] for k in ("side", "start_line", "end_line", "anchor_line")) == place


def test_identity_survives_rewording_and_moving(cart, model, review):
    model.says(correctness=[cart_claim()])
    [first] = review()["findings"]
    cart.write({"cart.py": "import os\n\n" + FLAWED_CART})
    model.says(security=[cart_claim(title="Other words", body="Entirely.")])
    [second] = review()["findings"]
    assert second["start_line"] == 5
    assert (second["id"], second["fingerprint"]) == (first["id"], first["fingerprint"])


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            GUARDED + numbered(20),
            GUARDED.replace(GUARD, "") + numbered(20) + f"def b(user):\n{GUARD}",
        ),
        (f"def a(user):\n{GUARD}" + GUARDED, GUARDED),
    ],
)
def test_a_removed_guard_is_not_mistaken_for_its_twin(repo, model, review, before, after):
    repo.change({"a.py": before}, {"a.py": after})
    model.says(security=[claim("a.py", GUARD, start_line=2)])
    [finding] = review()["findings"]
    assert (finding["side"], finding["start_line"]) == ("old", 2)


def test_a_quote_of_both_rows_of_an_edit(cart, model, review):
    model.says(correctness=[cart_claim(f"for item in items:\n{FLAWED_LINE}")])
    assert review()["findings"][0]["quote"].strip() == FLAWED_LINE

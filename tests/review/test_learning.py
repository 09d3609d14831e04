import pytest

from tests.support.repo import Repo
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, cart_claim
from tests.support.server import claim

OTHER_WORDS = {"title": "A slice skips an element", "body": "Its end is cut off."}
OTHER_FAULT = {"title": "None crashes here", "body": "Passing None raises TypeError."}


@pytest.fixture
def dismissed(cart, model, review, cli):
    def dismissed(*claims, flags=()):
        model.says(correctness=list(claims))
        [name] = [f["id"] for f in review()["findings"] if f["title"] == claims[0]["title"]]
        assert cli("findings", "dismiss", name[:6], "--reason", "It is a gift.", *flags).code == 0
        return name

    return dismissed


def reasons(result):
    return {f["title"]: f["reason"] for f in result["findings"] + result["withheld"]}


def test_dismissing_and_reopening(dismissed, review, cli, model):
    name = dismissed(cart_claim())
    result = review()
    assert result["exit"] == 0 and result["withheld"][0]["reason_detail"].endswith("It is a gift.")
    assert "Unwanted, in cart.py: The total is wrong (It is a gift.)" in model.specialists[-1].text
    assert (
        "No findings" in cli("findings", "list").out
        and "dismissed" in cli("findings", "list", "--all").out
    )
    assert "already" in cli("findings", "dismiss", name).err
    assert (cli("findings", "reopen", name).code, review()["exit"]) == (0, 1)
    assert [f["state"] for f in cli("findings", "list", "--format", "json").json] == ["open"]


@pytest.mark.parametrize(
    ("files", "again", "reason"),
    [
        (
            {"cart.py": "\n\n" + FLAWED_CART},
            cart_claim(f"{FLAWED_LINE}\nresult += item.price", **OTHER_WORDS),
            "dismissed",
        ),
        ({"cart.py": CART + "\n", "b.py": FLAWED_CART}, claim("b.py", FLAWED_LINE), "dismissed"),
        ({"b.py": FLAWED_CART}, claim("b.py", FLAWED_LINE), None),
        ({"b.py": "x = y[:-1]\n"}, claim("b.py", "x = y[:-1]"), None),
        ({"b.py": "x = y[:-1]\n"}, claim("b.py", "x = y[:-1]", severity="medium"), "learned"),
        ({}, cart_claim(category="security", **OTHER_FAULT), None),
        ({}, cart_claim(severity="critical", **OTHER_FAULT), None),
    ],
    ids=[
        "reworded",
        "moved",
        "copied",
        "alike and blocking",
        "alike",
        "another category",
        "graver",
    ],
)
def test_what_a_dismissal_hides(dismissed, cart, model, review, files, again, reason):
    dismissed(cart_claim())
    cart.write(files)
    model.says(correctness=[again])
    assert reasons(review())[again["title"]] == reason


@pytest.mark.parametrize(
    "raised", [[cart_claim(), cart_claim(**OTHER_FAULT)], [cart_claim(**OTHER_FAULT)]]
)
def test_dismissing_one_of_two_on_a_line_leaves_the_other(dismissed, model, review, raised):
    dismissed(cart_claim(), cart_claim(**OTHER_FAULT))
    model.says(correctness=raised)
    assert [f["title"] for f in review()["findings"]] == [OTHER_FAULT["title"]]


@pytest.mark.parametrize("lines", [("b",), ("a", "b")])
def test_a_dismissed_secret_does_not_cover_another(cart, review, cli, lines):
    keys = {"a": "ghp_" + "x7Kq2LmZ9" * 4, "b": "ghp_" + "Tb4nW8pRc" * 4}
    cart.write({"keys.py": f'KEY = "{keys["a"]}"\n'})
    [finding] = review("--no-model")["findings"]
    cli("findings", "dismiss", finding["id"])
    assert review("--no-model")["exit"] == 0
    cart.write({"keys.py": "".join(f'KEY = "{keys[name]}"\n' for name in lines)})
    assert review("--no-model")["exit"] == 1


@pytest.mark.parametrize(
    ("scope", "origin", "holds"),
    [
        ("repository", "git@Example.com:a/b.git", True),
        ("repository", "https://example.com/a/c", False),
        ("organisation", "", True),
    ],
)
def test_a_rules_scope(cart, model, review, cli, tmp_path, scope, origin, holds):
    cart.git("remote", "add", "origin", "https://user@example.com/a/b/")
    name = cli("learnings", "add", "Money is in cents.", "--scope", scope, "--format", "json").json[
        "id"
    ]
    other = Repo(tmp_path / "other").change({"a.py": "x = 1\n"}, {"a.py": "x = 2\n"})
    other.git("config", "remote.origin.url", origin)
    review("-C", other.path)
    assert any("Money is in cents." in call.text for call in model.calls_to("rules")) == holds
    assert (
        cli("learnings", "forget", name).code,
        cli("learnings", "list", "--format", "json").json,
    ) == (0, [])

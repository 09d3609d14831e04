"""A review that builds on the last one, on a local branch."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.review.incremental.same_code import find_same_code
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, cart_claim
from tests.support.server import Error, asks, decision, verdicts


def module(number, lines):
    return "".join(
        f"def step_{number}_{n}(value):\n    return value * {n} + {number}\n\n\n"
        for n in range(lines // 4)
    )


@pytest.mark.parametrize("lines", [4, 24, 60, 200])
def test_one_file_in_twenty_costs_a_quarter_or_little_more_than_the_instructions(branch, lines):
    first = branch({f"m{n}.py": module(n, lines) for n in range(19)} | {"cart.py": FLAWED_CART})
    second = branch({"m3.py": module(3, lines).replace("* 0", "* 9")})
    before, after = (
        each["usage"]["input_tokens"] + each["usage"]["output_tokens"] for each in (first, second)
    )
    assert (second["read"], second["exit"]) == ({"m3.py"}, 1)
    assert after <= (before / 4 if lines > 4 else 4000)
    assert {entry["status"] for entry in second["coverage"]} == {"reviewed"}


def test_what_makes_a_file_be_read_again(branch, repo, model, tmp_path, monkeypatch):
    files = {
        "a.py": "from lib import used\n\nx = used()\n",
        "b.py": "from c import LIMIT\n",
        "c.py": "LIMIT = 1\n",
        "d.py": "y = 1\n",
    }
    assert branch(files)["read"] == set(files)
    assert branch()["read"] == set()
    assert branch({"c.py": "LIMIT = 2\n"})["read"] == {"b.py", "c.py"}
    lib = repo.read("lib.py").decode()
    assert branch({"lib.py": lib.replace("2", "3")})["read"] == {"lib.py"}
    assert branch({"lib.py": lib.replace("1", "3")})["read"] == {"lib.py", "a.py"}
    (policy := tmp_path / "policy.toml").write_text('[[rules]]\npaths = ["d.py"]\ntext = "No y."')
    assert branch(None, "--policy", policy)["read"] == {"d.py"}
    monkeypatch.setenv("DIFFPROOF_MODEL", "another")
    assert len(branch()["read"]) == 5


def test_a_file_that_a_tool_read_counts(branch, repo, model):
    model.script = lambda c: (
        asks(("read_file", {"path": "./lib.py"}))
        if c.role == "correctness" and not c.results
        else None
    )
    branch({"a.py": "x = 1\n"})
    assert branch({"lib.py": "z = 1\n"})["read"] == {"a.py", "lib.py"}


@pytest.mark.parametrize(
    "files",
    [
        {
            "cart.py": FLAWED_CART.replace(
                FLAWED_LINE, "for item in (\n        items[ :-1 ]  # all\n    ):"
            )
        },
        {"cart.py": FLAWED_CART.replace("items", "lines")},
        {"cart.py": "import os\n\n" + FLAWED_CART.replace("def total", "def sum_up")},
        {"cart.py": None, "shop/basket.py": FLAWED_CART},
        {"cart.py": CART.partition("\n\n\n")[2], "totals.py": FLAWED_CART.partition("\n\n\n")[0]},
    ],
    ids=["reformatted", "a name changed", "its function renamed", "its file renamed", "moved"],
)
def test_what_does_not_close_a_finding(branch, repo, model, files):
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    model.script = lambda call: None
    [after] = branch(files)["findings"]
    lines = repo.read(after["path"]).decode().split("\n")
    assert after["id"] == before["id"] and after["quote"] == "\n".join(
        lines[after["start_line"] - 1 : after["end_line"]]
    )
    assert "Decide only whether each fault is still there" in model.calls_to("verifier")[0].text


def test_a_fix_in_another_file_closes_it(branch, model):
    branch({"cart.py": FLAWED_CART})
    model.script = lambda call: (
        verdicts("drop") if call.role == "verifier" and "pads the list" in call.text else None
    )
    assert branch({"other.py": "x = 1\n"})["exit"] == 1
    result = branch({"caller.py": "# It pads the list.\n"})
    assert (result["exit"], [f["reason"] for f in result["withheld"]]) == (0, ["fixed"])
    assert branch({"other.py": "x = 2\n"})["withheld"] == []


def test_an_outage_closes_nothing(branch, model):
    branch({"cart.py": FLAWED_CART})
    model.script = lambda call: Error(400)
    assert branch({"other.py": "x = 1\n"})["exit"] == 1
    model.script = lambda call: None
    result = branch()
    assert (result["exit"], result["read"]) == (1, {"other.py"})


def test_a_rewrite_that_keeps_the_fault_keeps_the_id(branch, model):
    [before] = branch({"cart.py": FLAWED_CART})["findings"]
    line = "for item in items[0 : len(items) - 1]:"
    model.says(correctness=[cart_claim(line)])
    result = branch({"cart.py": CART.replace("for item in items:", line)})
    assert ([f["id"] for f in result["findings"]], result["withheld"]) == ([before["id"]], [])
    assert "in lines since rewritten: The total is wrong" in model.specialists[0].text


def test_an_unrelated_push_does_not_shake_off_a_doubt(branch, model):
    model.script = lambda c: (
        decision("needs-review") if c.role == "deploy-risk-review" and "DROP" in c.text else None
    )
    assert branch({"risky.py": "sql = 'DROP TABLE t'\n"})["exit"] == 4
    assert branch({"other.py": "x = 1\n"})["exit"] == 4
    assert branch({"risky.py": None})["exit"] == 0


def test_a_checks_finding_is_fixed_when_it_is_no_longer_raised(branch):
    [before] = branch({"a.py": "print(absent)\n"})["findings"]
    assert [f["id"] for f in branch({"a.py": "\n\nprint(absent)\n"})["findings"]] == [before["id"]]
    assert [(f["id"], f["reason"]) for f in branch({"a.py": "print(1)\n"})["withheld"]] == [
        (before["id"], "fixed")
    ]


@given(
    st.lists(st.sampled_from(["a", "b1", "+", "==", "[", "]", "."]), min_size=1, max_size=8),
    st.data(),
)
def test_code_is_found_however_it_is_laid_out(tokens, data):
    gaps = data.draw(
        st.lists(
            st.sampled_from([" ", "\n\t", "  # note\n", " ( ", ",\n"]),
            min_size=len(tokens),
            max_size=len(tokens),
        )
    )
    laid_out = "".join(token + gap for token, gap in zip(tokens, gaps, strict=True))
    assert (
        find_same_code(" ".join(tokens), ["first = 0", *laid_out.split("\n"), "last = 0"], "a.py")[
            0
        ].start
        == 2
    )


@pytest.mark.parametrize(("path", "is_the_same"), [("a.py", False), ("a.js", True)])
def test_two_slashes_are_a_comment_only_in_some_languages(path, is_the_same):
    assert bool(find_same_code("n = total // size", ["n = total // size + 1"], path)) == is_the_same


def test_of_two_diagnostics_on_one_line_the_one_that_is_left_keeps_its_id(branch):
    before = {f["title"]: f["id"] for f in branch({"a.py": "print(os, sys)\n"})["findings"]}
    [left] = branch({"a.py": "import os\nprint(os, sys)\n"})["findings"]
    assert left["id"] == before["Undefined name `sys`"]


def test_a_dismissal_does_not_pass_to_another_diagnostic_on_its_line(branch, cli):
    [dismissed] = branch({"a.py": "import sys\nprint(os, sys)\n"})["findings"]
    cli("findings", "dismiss", dismissed["id"])
    [other] = branch({"a.py": "import os\nprint(os, sys)\n"})["findings"]
    assert (other["title"], other["blocking"]) == ("Undefined name `sys`", True)

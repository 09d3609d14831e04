"""`diffproof brief`."""

import json
import re

from hypothesis import given
from hypothesis import strategies as st

from diffproof.agents.prompting import render
from diffproof.review.brief import MAX_PAGE_LENGTH, split_into_pages
from tests.support.repo import numbered
from tests.support.samples import CART, FLAWED_CART, FLAWED_LINE, GITHUB_TOKEN


def read_pages(cli, *arguments):
    first = cli("brief", *arguments)
    assert first.code == 0, first.err
    total = int(re.findall(r"Page 1 of (\d+)\.", first.out)[-1])
    return [first.out, *(cli("brief", *arguments, "--page", n).out for n in range(2, total + 1))]


def test_it_says_how_to_test_here_in_the_words_that_our_own_models_get(tested_cart, cli, model):
    tested_cart.write(
        {"cart.py": FLAWED_CART.replace('", "', '"x" + ", "').replace("item.name", "1")}
    )
    tested_cart.write({"prices.json": json.dumps(list(range(20)), indent=1)})
    first, code = read_pages(cli)
    assert re.findall(r'test of "(.*?)"', first) == ["cart.py"]
    assert "run by pytest" in first and '<related path="tests/test_cart.py"' in first
    assert "failed" in first and "a patch for it:\n> cart.py" in first
    for rules, role in (
        ("test_rules", "prover"),
        ("patch_rules", "fixer"),
        ("finding", "specialist"),
    ):
        assert render(rules) in first and render(rules) in render(role, with_patches=True)
    assert f"3 +     {FLAWED_LINE}" in code and "This is the end" in code
    assert not model.calls and cli("sessions", "list", "--format", "json").json == []


def test_it_has_the_bases_rules_and_no_secret(repo, cli):
    repo.change(
        {"cart.py": CART, "AGENTS.md": "Count in cents.", "web/AGENTS.md": "Use tabs."},
        {"cart.py": f'{FLAWED_CART}TOKEN = "{GITHUB_TOKEN}"  # \x1b[2J\n', ".env": "A=private\n"},
    )
    cli("learnings", "add", "Totals are never negative.")
    first, code = read_pages(cli)
    assert "There is no sandbox" in first and '".env": "credential file' in first
    assert "Count in cents." in code and "Totals are never negative." in code
    assert not any(each in first + code for each in ("Use tabs.", GITHUB_TOKEN, "private", "\x1b"))


def test_the_first_page_of_a_huge_change_is_no_longer_than_the_others(repo, cli):
    folder = "/".join(["a_long_name" * 10] * 3)
    repo.commit().write({f"{folder}/m{n}.py": f"x = {n}\n" for n in range(200)}).git("add", ".")
    first = cli("brief", "--staged").out
    assert len(first) < MAX_PAGE_LENGTH + 100 and "# How to write a patch" in first


def test_every_line_of_a_large_change_is_on_a_page(repo, cli):
    repo.commit().write({"a.py": numbered(1500), "b.py": numbered(400, start=1501)}).git("add", ".")
    pages = read_pages(cli, "--staged")
    assert len(pages) > 3 and max(map(len, pages)) < MAX_PAGE_LENGTH + 100
    assert sorted(map(int, re.findall(r"\+ value_(\d+)", "".join(pages)))) == list(range(1, 1901))
    assert all(
        '<file path="' in page.partition("+ value_")[0] for page in pages if "+ value_" in page
    )
    assert f"has {len(pages)} pages" in cli("brief", "--staged", "--page", 99).err


def test_an_empty_change_says_so(repo, cli):
    repo.commit({"cart.py": CART})
    [page] = read_pages(cli)
    assert "no file to read" in page


@given(st.lists(st.sampled_from(["<file a>\n", "\n", "x" * 7, "y" * 130, "z\n"])).map("".join))
def test_pages_keep_to_the_limit_and_lose_nothing(text):
    pages = split_into_pages(text, 100)
    assert all(0 < len(page) <= 100 for page in pages)
    assert "".join(re.sub(r"\A.* \(continued\)\n", "", page) for page in pages) == text

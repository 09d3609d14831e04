"""Findings are compared by their words, whatever script those are in."""

import tomllib
from itertools import product
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.review.findings.merge import SAME_FAULT
from diffproof.review.findings.similarity import measure_similarity
from tests.support.samples import FLAWED_CART, cart_claim

FAULTS = tomllib.loads(Path(__file__).with_name("faults_in_many_languages.toml").read_text("utf-8"))
CODE = FAULTS.pop("code")


def are_alike(first, second, line):
    texts = (f"{title} {title} {body}" for title, body in (first, second))
    return measure_similarity(*texts, CODE[line]) >= SAME_FAULT


@pytest.mark.parametrize("language", FAULTS)
def test_two_faults_on_a_line_differ_and_two_wordings_of_one_mostly_agree(language):
    lines = FAULTS[language].items()
    assert not any(are_alike(*pair, line) for line, faults in lines for pair in product(*faults))
    assert sum(are_alike(*fault, line) for line, faults in lines for fault in faults) >= 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Élément ignoré en tête", "E\u0301le\u0301ment ignore en tete"),
        ("ｐｒｉｃｅｓ ﾘｽﾄ", "prices リスト"),  # noqa: RUF001
        ("СЧЁТ ПУСТ", "счет пуст"),
        ("قِسْمَة", "القسمة"),
    ],
)
def test_accents_width_and_case_make_no_difference(first, second):
    assert measure_similarity(first, second) == pytest.approx(1)


@given(st.text(min_size=1).filter(str.split), st.text())
def test_any_text_is_like_itself_and_the_order_does_not_matter(first, second):
    assert measure_similarity(first, first) == pytest.approx(1)
    assert measure_similarity(first, second) == pytest.approx(measure_similarity(second, first))


def test_faults_described_in_chinese_are_merged_recalled_and_dismissed_apart(branch, model, cli):
    (skipped, reworded), (empty, _) = (
        [cart_claim(title=title, body=body, severity="medium") for title, body in fault]
        for fault in FAULTS["chinese"]["total"]
    )
    model.says(correctness=[skipped], security=[reworded, empty])
    findings = branch({"cart.py": FLAWED_CART})["findings"]
    assert [len(f["sources"]) for f in findings] == [2, 1]
    cli("findings", "dismiss", findings[0]["id"])
    model.says(correctness=[empty, reworded])
    [left] = branch({"cart.py": FLAWED_CART + "x = 1\n"})["findings"]
    assert (left["id"], left["title"]) == (findings[1]["id"], empty["title"])

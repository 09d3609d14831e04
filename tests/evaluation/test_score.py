import pytest

from diffproof.evaluation.cases import Case, CaseLocation, EscapedBug, Label
from diffproof.evaluation.match import match_by_place
from diffproof.evaluation.outcome import OURS, CaseOutcome
from diffproof.evaluation.results import ReviewerComment, ReviewerResult
from diffproof.evaluation.score import build_evaluation
from diffproof.evaluation.tables.evaluation import build_evaluation_sheets

PLACE = {"path": "a.py", "start_line": 1, "end_line": 1, "text": ""}


def said(*labels, by="correctness", withheld=None):
    return ReviewerComment(**PLACE, expected=labels, sources=tuple(by.split()), withheld=withheld)


def outcome(expected, *remarks):
    case = Case(repository="a", base="b", head="c", expected=[Label(**PLACE)] * expected)
    attempts = {OURS: ReviewerResult(remarks=remarks), "silent": ReviewerResult(remarks=())}
    return CaseOutcome(name=case.name, case=case, lines=1, cap=5, attempts=attempts)


def evaluated(*outcomes):
    return build_evaluation(outcomes, (), None, None)


def test_two_cases_worked_on_paper():
    """A draw is the first twice, the second twice, or both; so the two are the interval's ends."""
    result = evaluated(
        outcome(2, said(0), said(0, by="security"), said(), said(1, withheld="refuted")),
        outcome(1, said(0, by="security"), said(withheld="ungrounded")),
    )
    ours, silent = result.scores
    for figure, expected in [
        (ours.precision, (2 / 4, 1 / 3, 1)),
        (ours.recall, (2 / 3, 1 / 2, 1)),
        (ours.f1, (4 / 7, 2 / 5, 1)),
        (silent.our_lead, (4 / 7, 2 / 5, 1)),
    ]:
        assert (figure.value, figure.low, figure.high) == pytest.approx(expected)
    assert (silent.precision, silent.f1.value) == (None, 0)
    assert [(s.outcome, s.right, s.wrong, s.lost) for s in result.funnel] == [
        ("ungrounded", 0, 1, 0),
        ("refuted", 1, 0, 1),
        ("shown", 2, 2, 0),
    ]
    assert [(r.name, r.raised, r.shown.part, r.found_alone) for r in result.roles] == [
        ("correctness", 4, 1, 0),
        ("security", 2, 1, 1),
    ]


def test_rightly_saying_nothing_is_not_a_score_of_zero():
    ours, _ = evaluated(outcome(0), outcome(0)).scores
    assert (ours.precision, ours.recall, ours.f1) == (None, None, None)
    ours, _ = evaluated(outcome(0), outcome(1, said(0))).scores
    assert (ours.precision.low, ours.recall.low, ours.f1.low) == (1, 1, 1)


def test_a_case_with_only_bugs_does_not_lower_the_precision():
    mined = outcome(1, said(0), said(), said())
    bugs = (EscapedBug(kind="regression", fix="d", tests=["test"]),)
    mined = mined.copy_with(case=mined.case.copy_with(bugs=bugs))
    ours, _ = evaluated(mined, outcome(1, said(0))).scores
    assert (ours.precision.value, ours.burden.changes) == (1, 2)


def test_rejected_labels_alone_are_reported():
    only = outcome(0, said())
    only = only.copy_with(case=only.case.copy_with(rejected=(Label(**PLACE),)))
    sheets = build_evaluation_sheets(evaluated(only))
    assert any("Rejected, repeated" in sheet.headings for sheet in sheets)


def test_each_site_matches_its_own_nearest_label():
    labels = [Label(**PLACE), Label(**PLACE | {"path": "b.py"})]
    case = Case(repository="a", base="b", head="c", expected=labels)
    remark = ReviewerComment(
        **PLACE, elsewhere=[CaseLocation(path="b.py", start_line=2, end_line=2)]
    )
    assert match_by_place(ReviewerResult(remarks=[remark]), case).remarks[0].expected == (0, 1)


@pytest.mark.parametrize(("fix", "name"), [("origin/feature/cart",) * 2, ("a" * 40, "a" * 12)])
def test_only_a_hash_is_shortened_in_a_name(fix, name):
    assert Case(repository="shop", fix=fix).name == f"shop@{name}"

"""The readers of TAP and JUnit XML."""

from xml.sax.saxutils import quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.sandbox.run_spec import SandboxResult
from diffproof.testing.readers import read
from diffproof.testing.reports.tap import ENDED_EARLY

NAMES = st.lists(
    st.from_regex(r"[a-zé][a-z<&\"'é ]{0,8}( ?#[0-9])?[a-z]", fullmatch=True),
    unique=True,
    max_size=6,
)


def read_output(text):
    return read(SandboxResult(1, text, {}, 0), "/r")


def read_report(data):
    return read(SandboxResult(1, "", {"/r/out/report": data}, 0), "/r")


@given(NAMES, st.integers(0, 6), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_tap_gives_each_outcome(names, split, newline, plan_is_first):
    good, bad = names[:split], names[split:]
    lines = [f"ok {n} - {name}" for n, name in enumerate(good, 1)]
    lines += [f"not ok - {name}" for name in bad]
    lines += ["okay, this is a log line", "ok - later # SKIP", "not ok - some day # TODO"]
    plan = [f"1..{len(names) + 2}"]
    text = newline.join(plan + lines if plan_is_first else lines + plan)
    for result in (read_output(text), read_report(text.encode("utf-8-sig"))):
        assert (result.passed, set(result.failures)) == (set(good), set(bad))


@given(NAMES, st.integers(0, 6), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_junit_gives_each_outcome(names, split, encoding):
    good, bad = names[:split], names[split:]
    cases = [f"<testcase name={quoteattr(name)}/>" for name in good]
    cases += [f"<testcase name={quoteattr(name)}><failure/></testcase>" for name in bad]
    cases += ['<testcase name="later"><skipped/></testcase>']
    xml = f'<testsuites><testsuite><testsuite name="S">{"".join(cases)}</testsuite></testsuite>'
    result = read_report(f"{xml}</testsuites>".encode(encoding))
    assert result.passed == {f"S::{name}" for name in good}
    assert set(result.failures) == {f"S::{name}" for name in bad}


def test_subtests_are_named_after_their_parents():
    result = read_output(
        "    ok 1 - adds\n    not ok 2 - rounds\n    # got 3\n    1..2\nnot ok 1 - cart\n"
        "    ok 1 - adds\n    1..1\nok 2 - basket\n1..2"
    )
    assert result.passed == {"cart > adds", "basket > adds"}
    assert {n: each.message for n, each in result.failures.items()} == {"cart > rounds": "got 3"}


def test_assertions_are_named_after_the_heading_above_them():
    result = read_report(b"TAP version 13\n# adds\nok 1 equal\n# rounds\nnot ok 2 equal\n1..2")
    assert (result.passed, set(result.failures)) == ({"adds > equal"}, {"rounds > equal"})


def test_a_result_inside_a_failures_details_is_not_a_test():
    result = read_output("1..1\nnot ok 1 a\n  ---\n  message: |\n    ok 2 b\n  found: {[\n  ...")
    assert (result.passed, result.failures["a"].message) == (set(), "ok 2 b")


@pytest.mark.parametrize("text", ["1..3\nok 1 a\nnot ok 2 b", "1..2\nok 1 a\nBail out! No disk."])
def test_a_stream_that_ends_early_fails(text):
    assert read_output(text).failures[ENDED_EARLY].kind == "crash"


@pytest.mark.parametrize(
    ("problem", "kind"),
    [
        ('<failure type="ComparisonFailure" message="no"/>', "assertion"),
        ('<error type="KeyError" message="no"/>', "crash"),
        ('<error type="ImportError" message="no"/>', "broken"),
    ],
)
def test_a_junit_failure_is_classified(problem, kind):
    xml = f'<testsuites><testcase file="/r/a.t" name="b">{problem}</testcase></testsuites>'
    assert read_report(xml.encode()).failures["a.t::b"].kind == kind


def test_entities_cannot_make_a_report_huge():
    entities = "".join(f'<!ENTITY e{n} "{f"&e{n - 1};" * 10}">' for n in range(1, 10))
    xml = f'<!DOCTYPE t [<!ENTITY e0 "x">{entities}]><testsuite><testcase name="&e9;"/></testsuite>'
    assert read_report(xml.encode()).runner is None


@pytest.mark.parametrize(
    "text",
    [
        "ok 1 - rounds\nnot ok 2 - adds",
        "ok rounds\nnot ok adds",
        "1..2\nok 1 - rounds # time=1.5ms\nnot ok 2 adds in 12ms",
    ],
)
def test_tap_needs_no_plan_and_a_name_has_no_duration(text):
    result = read(SandboxResult(0, text, {}, 0), "/r")
    assert (result.passed, result.failing) == ({"rounds"}, {"adds"})

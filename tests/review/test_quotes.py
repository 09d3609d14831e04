import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.review.findings.quotes import QuoteFinder, list_quote_variants

SOURCE = """\
def pay(order):
    max = 10
    if order.total > max:
        refuse(order,
               reason="too much")
    send(*items, ...rest)
    - 1
    return order.total
""".splitlines()


def locate(quote, lines=SOURCE):
    found = (
        QuoteFinder(lines).find(pieces) for pieces in list_quote_variants(quote, hidden_mark="-")
    )
    return [(place.start, place.end) for place in next(filter(None, found), [])]


@pytest.mark.parametrize(
    ("quote", "lines"),
    [
        ("if order.total > max:\nrefuse(order,", (3, 4)),
        ('refuse(order, reason="too much")', (4, 5)),
        ("+    max = 10\n+    if order.total > max:", (2, 3)),
        ("-    max = 5\n+    max = 10\n     if order.total > max:", (2, 3)),
        ("   2 -     max = 5\n   2 +     max = 10\n   3       if order.total > max:", (2, 3)),
        ("2: max = 10\n3| if order.total > max:", (2, 3)),
        ("```python\nmax = 10\n```", (2, 2)),
        ("`max = 10`", (2, 2)),
        ("def pay(order):\n    ...\n    return order.total", (1, 8)),
        ("+def pay(order):\n    # ... checks ...\n+    return order.total", (1, 8)),
        ("refuse(order, …)", (4, 5)),
        ("send(*items, ...rest)\n- 1", (6, 7)),
        ("total > max", (3, 3)),
    ],
)
def test_mangled_quotes_are_located(quote, lines):
    assert locate(quote) == [lines]


@pytest.mark.parametrize(
    "quote",
    [
        "",
        "...",
        "):",
        "x = 1",
        "max = 100",
        "max = 10\nreturn order.total",
        "max = 10\n...\ninvented()",
        "return order.total\n...\ndef pay(order):",
    ],
)
def test_invented_quotes_are_not(quote):
    assert locate(quote) == []


CODE = st.text("ab1 \t(){}=+-.é", min_size=1, max_size=12).map(lambda text: f"  name{text};")
GUTTERS = st.sampled_from(["{line}", "+{line}", "{n} + {line}", "{n:>4}   {line}", "{n}: {line}"])


@given(st.lists(CODE, min_size=1, max_size=10), st.data(), GUTTERS, st.booleans())
def test_any_run_of_lines_is_found_where_it_stands(lines, data, gutter, dedent):
    start = data.draw(st.integers(1, len(lines)))
    end = data.draw(st.integers(start, len(lines)))
    quoted = (lines[n - 1].strip() if dedent else lines[n - 1] for n in range(start, end + 1))
    quote = "\n".join(gutter.format(n=n, line=line) for n, line in enumerate(quoted, start))
    assert (start, end) in locate(quote, lines)


def test_many_copies_of_a_quote_do_not_hide_the_one_that_is_meant(monkeypatch):
    monkeypatch.setattr("diffproof.review.findings.quotes.MAX_PLACES", 2)
    lines = ["max = 10"] * 3 + ["x = 1"]
    assert [place.start for place in QuoteFinder(lines).find(["x=1"], near=4)] == [4]

"""Finding a program and its arguments in a command line."""

from shlex import join

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.testing.runners.invocation import find_invocation


@pytest.mark.parametrize(
    ("line", "start", "words", "rest"),
    [
        ("A='x y' .venv/bin/tool -k 'a b'", "A='x y' .venv/bin/tool", ("-k", "'a b'"), ""),
        ("cd a && tool $(ls a) 2>&1 | tee x", "cd a && tool", ("$(ls a)",), "2>&1 | tee x"),
        ("tool -a \\\n  -b\nother", "tool", ("-a", "-b"), "other"),
        ("tool;other", "tool", (), ";other"),
        ("tool -a # why", "tool", ("-a",), ""),
    ],
)
def test_the_parts_of_a_line(line, start, words, rest):
    call = find_invocation(line, "tool")
    assert (call.start, call.words, call.rest) == (start, words, rest)


@pytest.mark.parametrize("line", ["sh -c 'a; tool -a'", "mytool", "tool-kit", "x --with=tool"])
def test_a_line_that_does_not_start_the_program(line):
    assert find_invocation(line, "tool") is None


@given(st.lists(st.text(min_size=1), max_size=5))
def test_quoted_arguments_are_kept_as_typed(words):
    line = join(["tool", *words])
    call = find_invocation(line, "tool")
    assert call.build_line(*call.parse_arguments(lambda *_: True)) == line


@given(st.text(alphabet="ab -='\"\\$()\n;>2"))
def test_any_line_can_be_parsed(text):
    call = find_invocation(f"tool {text}", "tool")
    assert call.build_line(*call.parse_arguments(lambda *_: False)).startswith("tool")

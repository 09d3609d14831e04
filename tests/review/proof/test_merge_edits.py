"""Merging patches that change neighbouring lines."""

from hypothesis import given
from hypothesis import strategies as st

from diffproof.git.patch import Edit
from diffproof.review.proof.merge_edits import merge_edits

LINES = [b"line %d\r\n" % number for number in range(8)]


def edit(changes):
    after = b"".join(changes.get(number, line) for number, line in enumerate(LINES))
    return Edit(b"a.py", "100644", b"".join(LINES), after)


@given(st.dictionaries(st.integers(0, 7), st.integers(0, 2), min_size=1))
def test_edits_of_different_lines_all_take_effect(sizes):
    changes = {number: b"new %d\r\n" % number * size for number, size in sizes.items()}
    edits = [edit({number: text}) for number, text in changes.items()]
    assert merge_edits(edits) == merge_edits(reversed(edits)) == [edit(changes)]


def test_a_line_can_be_changed_in_only_one_way():
    assert merge_edits([edit({2: b"x\n"}), edit({2: b"y\n"})]) is None
    same = [edit({2: b"x\n"}), edit({2: b"x\n", 5: b"z\n"})]
    assert merge_edits(same) == same[1:]


def test_two_imports_can_be_added_in_one_place():
    edits = [edit({0: b"import %s\n" % name + LINES[0]}) for name in (b"a", b"b")]
    assert merge_edits(edits) == [edit({0: b"import a\nimport b\n" + LINES[0]})]


def test_a_new_file_cannot_have_two_contents():
    assert merge_edits(Edit(b"a.py", "100644", None, text) for text in (b"x\n", b"y\n")) is None

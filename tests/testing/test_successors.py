"""Which added test counts as a deleted one under a new name."""

from types import SimpleNamespace

import pytest

from diffproof.domain.change import Change
from diffproof.testing.locate import is_edited
from diffproof.testing.removed_tests import drop_replaced_tests

FORMS = {
    "test_m.py": "def %s():\n    %s\n",
    "m.test.js": 'test("%s", () => {\n  %s\n});\n',
}
STEPS = "".join(f"cart.add({number})\n    " for number in range(6))


@pytest.mark.parametrize(
    ("path", "old", "new", "is_the_same_test"),
    [
        ("test_m.py", "assert total([1, 2]) == 3", "assert total([1, 2]) == 2", True),
        ("test_m.py", "assert is_valid(0)", "assert not is_valid(0)", True),
        ("test_m.py", "assert total([]) == 0", "with pytest.raises(ValueError):\n        total([])", True),
        ("test_m.py", "self.assertEqual(add(1, 2), 3)", "self.assertEqual(add(1, 2), 4)", True),
        ("test_m.py", STEPS + "assert cart.full", STEPS + "assert cart.is_full()", True),
        ("m.test.js", "expect(add(1, 2)).toBe(3);", "expect(add(1, 2)).not.toEqual(3);", True),
        ("test_m.py", "assert total([1, 2]) == 3", "assert total([]) == 0", False),
        ("test_m.py", "n = total([1])\n    assert n == 1", "n = count([1])\n    assert n == 1", False),
        ("m.test.js", "expect(add(1, 2)).toBe(3);", "expect(add(1, 0)).toBe(1);", False),
        ("m.test.js", "expect(add(1, 2)).toBe(3);", "expect(mul(1, 2)).toBe(2);", False),
    ],
)  # fmt: skip
def test_a_successor_may_expect_other_results_but_must_do_the_same(
    repo, change_of, path, old, new, is_the_same_test
):
    repo.change({path: FORMS[path] % ("test_a", old)}, {path: FORMS[path] % ("test_b", new)})
    change = Change(tuple(change_of(repo).values()))
    deleted = drop_replaced_tests([f"{path}::test_a"], [f"{path}::test_b"], change)
    assert deleted == (set() if is_the_same_test else {f"{path}::test_a"})


@pytest.mark.parametrize(
    ("path", "name", "code"),
    [
        ("ATest.java", "a.ATest::sums[2]", "  @Test public void sums(int a) {\n    one();\n  }\n"),
        ("ATest.kt", "a.ATest::it sums", "  fun `it sums`() {\n    one()\n  }\n"),
        ("ATest.php", "A\\ATest::testSum[#1]", "  function testSum()\n  {\n    one();\n  }\n"),
        ("a_spec.rb", "a_spec.rb::A sums", "  it 'sums' do\n    one\n  end\n"),
    ],
)
def test_an_edit_is_seen_in_a_method_or_an_example(repo, change_of, path, name, code):
    files = change_of(repo.change({path: code}, {path: code.replace("one", "two")}))
    change = SimpleNamespace(files=list(files.values()), by_path=files)
    assert is_edited(name, change)
    assert not is_edited(name.replace("um", "ub"), change)

"""Giving two proofs' test files different names."""

from types import SimpleNamespace

import pytest

from diffproof.domain.finding import Proof
from diffproof.review.proof.combine_patches import _add_number_to_name
from diffproof.testing.check import Check

RUNNER = SimpleNamespace(build_check=lambda path, _: Check("", f"run {path}"))
RUNNERS = SimpleNamespace(get_for_test=lambda _: RUNNER)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("tests/test_cart.py", "tests/test_cart_2.py"),
        ("cart_test.go", "cart_2_test.go"),
        ("cart.test.js", "cart_2.test.js"),
        ("spec/cart_spec.rb", "spec/cart_2_spec.rb"),
    ],
)
def test_the_number_goes_before_what_marks_a_test(old, new):
    proof = Proof(contract="", test_path=old, test_code="x", command="run", tests=(f"{old}::it",))
    renamed = _add_number_to_name(proof, 2, RUNNERS)
    assert (renamed.test_path, renamed.command) == (new, f"run {new}")
    assert renamed.tests == (f"{new}::it",)


def test_a_class_is_renamed_with_its_file():
    code, tests = "class CartTest {}", ("shop.CartTest::adds",)
    proof = Proof(contract="", test_path="shop/CartTest.java", test_code=code, tests=tests)
    renamed = _add_number_to_name(proof, 2, RUNNERS)
    assert (renamed.test_path, renamed.test_code) == ("shop/Cart_2Test.java", "class Cart_2Test {}")
    assert renamed.tests == ("shop.Cart_2Test::adds",)

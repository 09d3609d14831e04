"""A change with three bugs, and a scripted model that makes four claims about it.

The model answers both in today's formats and in those of the released version.
"""

import difflib
import json
import re
import time
from dataclasses import dataclass

from tests.support.server import Call, Reply, claim, findings, verdicts

SECONDS_A_CALL = 0.5  # Calls that start together must not find each other's prompts cached.

_HELPERS = "".join(
    f'''

def price_in_zone_{n}(order):
    """Return the price of an order that is sent to zone {n}, in cents."""
    weight = sum(line.grams for line in order.lines)
    return total(line.cents for line in order.lines) + weight * {n} // 100
'''
    for n in range(1, 11)
)
BEFORE = f'''"""The arithmetic behind a shop's order requests."""


def total(prices):
    return sum(prices)


def discount(cents, percent):
    return cents - cents * percent // 100


def count_pages(items, size):
    return (items + size - 1) // size


def average(prices):
    return sum(prices) // len(prices) if prices else 0
{_HELPERS}'''
TESTS = "from shop import total\n\n\ndef test_an_empty_order():\n    assert total([]) == 0\n"


@dataclass(frozen=True)
class Edit:
    function: str
    old: str
    new: str
    title: str
    check: str
    fixed: str | None
    """None if the claim about this edit is false."""


EDITS = (
    Edit(
        "total",
        "    return sum(prices)",
        "    return int(sum(list(prices)[1:]))",
        "The first price is left out",
        "total([1, 2]) == 3",
        "    return int(sum(prices))",
    ),
    Edit(
        "discount",
        "    return cents - cents * percent // 100",
        "    return max(0, cents - cents * percent // 10)",
        "A discount is ten times too large",
        "discount(200, 5) == 190",
        "    return max(0, cents - cents * percent // 100)",
    ),
    Edit(
        "count_pages",
        "    return (items + size - 1) // size",
        "    return max(1, items // size)",
        "A partly filled page is not counted",
        "count_pages(11, 10) == 2",
        "    return max(1, -(-items // size))",
    ),
    Edit(
        "average",
        "    return sum(prices) // len(prices) if prices else 0",
        "    return sum(prices) // (len(prices) or 1)",
        "An empty basket divides by zero",
        "average([]) == 0",
        None,
    ),
)


def apply_edits(*edits: Edit) -> str:
    lines = {edit.old: edit.new for edit in edits}
    return "".join(f"{lines.get(line, line)}\n" for line in BEFORE.splitlines())


def find_nothing(_: Call) -> None:
    time.sleep(SECONDS_A_CALL)


def make_four_claims(call: Call) -> object:
    time.sleep(SECONDS_A_CALL)
    if call.role == "correctness":
        return findings(*map(_build_claim, EDITS))
    titles = re.findall(r"^Claim:\n> (.*)", call.text, re.MULTILINE)
    asked = [edit for title in titles for edit in EDITS if edit.title == title]
    if call.role == "verifier":  # It cannot tell the false claim until that has been run.
        was_run = "<test " in call.text
        return verdicts(*("drop" if was_run and not edit.fixed else "keep" for edit in asked))
    if call.role not in ("prover", "fixer"):
        return None
    name, build = ("tests", _build_test) if call.role == "prover" else ("patches", _build_patch)
    if "<candidate index=" not in call.text:
        return Reply(json.dumps(build(asked[0])))
    return {name: [{"index": index} | build(edit) for index, edit in enumerate(asked)]}


def _build_claim(edit: Edit) -> dict[str, object]:
    line = BEFORE.splitlines().index(edit.old) + 1
    body = f"After this change, `{edit.check}` no longer holds."
    return claim("shop.py", edit.new, title=edit.title, body=body, start_line=line, end_line=line)


def _build_test(edit: Edit) -> dict[str, str]:
    name = edit.function
    return {
        "contract": f"Callers rely on `{edit.check}`.",
        "test_path": f"tests/test_{name}.py",
        "test_code": f"from shop import {name}\n\n\ndef test_{name}():\n    assert {edit.check}\n",
    }


def _build_patch(edit: Edit) -> dict[str, str]:
    changed = apply_edits(*EDITS)
    fixed = changed.replace(edit.new, edit.fixed or edit.new)
    lines = (text.splitlines(keepends=True) for text in (changed, fixed))
    return {"patch": "".join(difflib.unified_diff(*lines, "a/shop.py", "b/shop.py"))}

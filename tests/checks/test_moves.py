"""An old fault is not new for having moved to another file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.checks.moves import Moves
from diffproof.domain.change import Content, FileChange, Hunk, Status, Version
from tests.support.repo import numbered

FAULT = "def tax(price):\n    return price * missing_rate\n"
REST = numbered(20)
OTHER = numbered(20, start=100)
USES_OS = "def here():\n    return os.getcwd()\n"
SILENCED = FAULT.replace("rate\n", "rate  # noqa: F821\n")
PYTHON_2 = 'def greet(name):\n    print "Hello", name\n'


@pytest.mark.parametrize(
    ("before", "after", "blocked"),
    [
        pytest.param({"a.py": REST + FAULT}, {"a.py": REST, "b.py": FAULT}, [], id="to a new file"),
        pytest.param({"a.py": REST + FAULT, "b.py": OTHER}, {"a.py": REST, "b.py": FAULT + OTHER}, [], id="to an old file"),
        pytest.param({"a.py": REST + FAULT}, {"a.py": None, "b.py": REST, "c.py": FAULT}, [], id="split"),
        pytest.param({"a.py": FAULT}, {"a.py": None, "b.py": (OTHER + FAULT).replace("\n", "\r\n")}, [], id="no rename"),
        pytest.param({"a.py": REST + SILENCED}, {"a.py": REST, "b.py": SILENCED}, [], id="with its noqa"),
        pytest.param({"a.py": REST + PYTHON_2}, {"a.py": REST, "b.py": PYTHON_2}, [], id="never parsed"),
        pytest.param({"a.py": REST + PYTHON_2, "b.py": OTHER}, {"a.py": REST, "b.py": OTHER + PYTHON_2}, ["b.py"], id="breaks a sound file"),
        pytest.param({"a.py": REST + FAULT}, {"a.py": OTHER + REST + FAULT, "b.py": FAULT}, ["b.py"], id="copied"),
        pytest.param({"a.py": REST + FAULT}, {"a.py": FAULT + REST, "b.py": FAULT}, ["b.py"], id="reordered and copied"),
        pytest.param({"a.py": REST + FAULT}, {"a.py": REST, "b.py": FAULT, "c.py": FAULT}, ["c.py"], id="moved twice"),
        pytest.param({"a.py": f"import os\n{REST}{USES_OS}"}, {"a.py": f"import os\n{REST}", "b.py": USES_OS}, ["b.py"], id="import left behind"),
        pytest.param({"fixtures/a.py": REST + FAULT}, {"fixtures/a.py": REST, "b.py": FAULT}, ["b.py"], id="out of a fixture"),
    ],
)  # fmt: skip
def test_what_a_move_excuses(repo, review, before, after, blocked):
    repo.change(before, after)
    result = review("--no-model")
    assert ([f["path"] for f in result["findings"]], result["exit"]) == (blocked, len(blocked))


def test_the_models_are_told_which_lines_were_moved(repo, model, review):
    repo.change({"a.py": f"{REST}{FAULT}\n\n{USES_OS}"}, {"a.py": REST})
    repo.write({"b.py": f"import os\n\n{FAULT}\n\n{USES_OS}"})
    review()
    assert "b.py: lines 3-8 were moved here unchanged from a.py" in model.specialists[0].text


def rewritten(path, old, new):
    hunk = Hunk(range(1, len(old) + 1), range(1, len(new) + 1))
    versions = (Version("".join(f"{line}\n" for line in each).encode()) for each in (old, new))
    return FileChange(path, path, Status.MODIFIED, Content.TEXT, *versions, (hunk,))


LINES = st.lists(
    st.sampled_from(["", "}", "return total", "  return total", "a_long_name = another_name"])
)


@given(LINES, LINES, LINES)
def test_each_moved_line_has_its_own_equal_origin(removed, first, second):
    files = [rewritten("a", removed, []), rewritten("b", [], first), rewritten("c", [], second)]
    moves = Moves(files)
    pairs = [
        (f.new.lines[n - 1], origin.line) for f in files for n, origin in moves.into(f).items()
    ]
    assert all(code.strip() == removed[line - 1].strip() for code, line in pairs)
    assert len({line for _, line in pairs}) == len(pairs)

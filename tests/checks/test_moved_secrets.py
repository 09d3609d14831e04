"""A secret that the base already had is not added by moving it to another file."""

import pytest

from tests.support.repo import numbered
from tests.support.samples import KEY_LINES, PRIVATE_KEY, noise

REST = numbered(60)
KEY = f'KEY = """\n{PRIVATE_KEY}"""\n'


@pytest.mark.parametrize(
    ("source", "left", "added", "exit_code"),
    [
        pytest.param("a.py", REST, KEY, 0, id="moved"),
        pytest.param("a.py", "x = 1\n" + REST + KEY, KEY, 1, id="copied"),
        pytest.param("a.py", REST, KEY.replace(KEY_LINES[2], noise(64, 9)), 1, id="replaced"),
        pytest.param("tests/a.py", REST, KEY, 1, id="out of a test"),
    ],
)
def test_only_a_move_is_excused(repo, review, source, left, added, exit_code):
    repo.change({source: REST + KEY}, {source: left, "b.py": added})
    assert review("--no-model")["exit"] == exit_code

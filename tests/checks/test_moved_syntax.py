"""Code that did not parse in the base is not newly broken by a move to another file."""

import pytest

REST = "".join(f"export const value{n} = {n};\n" for n in range(20))
BROKEN = "export function total(items) {\n  return sum(items;\n}\n"
CONFLICT = "<<<<<<< HEAD\nthe first version\n=======\nthe second version\n>>>>>>> other\n"
SOUND = BROKEN.replace("items;", "items);")


@pytest.mark.parametrize(
    ("suffix", "code", "moved", "exit_code"),
    [
        pytest.param("js", BROKEN, BROKEN, 0, id="it never parsed"),
        pytest.param("txt", CONFLICT, CONFLICT, 0, id="an old conflict"),
        pytest.param("js", SOUND, SOUND.removesuffix("}\n"), 1, id="cut short by the move"),
    ],
)
def test_only_an_old_flaw_is_excused(repo, review, suffix, code, moved, exit_code):
    repo.change({f"a.{suffix}": REST + code}, {f"a.{suffix}": REST, f"b.{suffix}": moved})
    assert review("--no-model")["exit"] == exit_code

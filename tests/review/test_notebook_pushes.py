import pytest

from tests.review.test_notebooks import BAD, GOOD, LAYOUTS, line_of, notebook
from tests.support.server import claim


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_finding_follows_its_line_and_closes_when_the_cell_is_reverted(
    repo, model, review, layout
):
    def push(line, seed):
        text = notebook(line, seed=seed, **LAYOUTS[layout])
        return text, repo.commit({"a.ipynb": text}) and review()

    repo.commit({"a.ipynb": notebook(GOOD, **LAYOUTS[layout])}).branch()
    model.says(correctness=[claim("a.ipynb", BAD)])
    [first] = push(BAD, 1)[1]["findings"]
    model.says()
    text, result = push(f"check(df)\n{BAD}", 2)
    assert [(f["id"], f["start_line"], f["quote"]) for f in result["findings"]] == [
        (first["id"], line_of(text, ".sum()"), BAD)
    ]
    assert push(GOOD, 3)[1]["verdict"] == "approve"

import base64
import json
import random

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.domain.finding import Finding
from diffproof.domain.notebook import InvalidNotebook, read_notebook
from diffproof.review.findings.anchor import find_anchor
from tests.support.samples import GITHUB_TOKEN
from tests.support.server import asks, claim, findings

GOOD, BAD = 'mean = df["price"].mean()', 'mean = df["price"].sum()'
LAYOUTS = {
    "jupyter": {},
    "one string": {"split": False},
    "minified": {"indent": None},
}


def notebook(line, *, seed=0, plot_bytes=3000, printed="", split=True, indent=1):
    def cell(kind, source, **fields):
        source = source.splitlines(keepends=True) if split else source
        return {"cell_type": kind, "metadata": {}, **fields, "source": source}

    def code(source):
        image = base64.b64encode(noise.randbytes(plot_bytes)).decode()
        outputs = [
            {"output_type": "display_data", "metadata": {}, "data": {"image/png": image}},
            {"output_type": "stream", "name": "stdout", "text": [printed] * (seed + 1)},
        ]
        return cell("code", source, execution_count=seed, outputs=outputs)

    noise = random.Random(seed)
    cells = [
        cell("markdown", "# Prices\nThe mean price."),
        code(f"df = load()\n{line}\nshow(mean)"),
    ]
    cells += [code(f"plot({n})") for n in range(5)]
    document = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return json.dumps(document, indent=indent) + "\n"


def line_of(text, piece):
    return text[: text.index(piece)].count("\n") + 1


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_quote_of_a_cell_is_grounded_at_its_line_of_the_file(repo, model, review, layout):
    after = notebook(BAD, seed=1, **LAYOUTS[layout])
    repo.change({"a.ipynb": notebook(GOOD, **LAYOUTS[layout])}, {"a.ipynb": after})
    model.says(correctness=[claim("a.ipynb", BAD, suggested_fix=f"{GOOD}\nassert mean")])
    [finding] = review()["findings"]
    line = line_of(after, ".sum()")
    assert (finding["start_line"], finding["end_line"], finding["quote"]) == (line, line, BAD)
    assert f"{line} + {BAD}\n" in model.specialists[0].text
    assert not any("image/png" in call.text for call in model.calls)
    assert bool(finding["fix"]) == (layout == "jupyter")
    if finding["fix"]:
        repo.git("apply", stdin=finding["fix"]["patch"].encode())
        assert repo.read("a.ipynb").decode() == notebook(f"{GOOD}\nassert mean", seed=1)
        nbformat.validate(json.loads(repo.read("a.ipynb")))


def test_outputs_cost_nothing_even_past_the_limit_for_source(
    repo, model, review, monkeypatch, home
):
    repo.commit({"a.ipynb": notebook(GOOD)})
    sent = []
    for size in (3, 400_000):
        monkeypatch.setenv("DIFFPROOF_HOME", str(home / str(size)))  # Or answers would be reused.
        repo.write({"a.ipynb": notebook(BAD, seed=1, plot_bytes=size)})
        model.calls.clear()
        assert review()["coverage"][0]["status"] == "reviewed"
        sent.append(sorted(call.text for call in model.calls))
    assert sent[0] == sent[1]


def test_a_change_of_outputs_or_layout_is_only_scanned_for_secrets(repo, model, review):
    after = notebook(GOOD, seed=1, printed=GITHUB_TOKEN, split=False, indent=2)
    repo.change({"a.ipynb": notebook(GOOD)}, {"a.ipynb": after})
    result = review()
    assert (model.calls, result["verdict"]) == ([], "request-changes")
    assert result["findings"][0]["start_line"] == line_of(after, GITHUB_TOKEN)
    assert "cells unchanged" in result["coverage"][0]["reason"]
    assert GITHUB_TOKEN not in json.dumps(result)


def test_markdown_and_removed_code_can_be_quoted_and_get_no_fix(repo, model, review, cli):
    before, after = notebook(GOOD), notebook("", seed=2).replace("mean price", "top price")
    repo.change({"a.ipynb": before}, {"a.ipynb": after})
    wrong_text = claim("a.ipynb", "The top price.", title="Wrong word", suggested_fix="x = 1")
    model.says(correctness=[wrong_text, claim("a.ipynb", GOOD, body="It is never defined.")])
    assert {(f["side"], f["start_line"], f["fix"]) for f in review()["findings"]} == {
        ("new", line_of(after, "top price"), None),
        ("old", line_of(before, ".mean()"), None),
    }
    page = cli("review", "--format", "html").out
    assert "load" in page
    assert "image/png" not in page


def test_an_invalid_notebook_blocks_and_its_outputs_are_not_sent(repo, model, review):
    good = notebook(GOOD, plot_bytes=30_000)
    after = {"a.ipynb": good.replace('load()\\n",', 'load()\\n"'), "b.ipynb": '{"nbformat": 4}'}
    result = repo.change({"a.ipynb": good}, after) and review()
    assert [(f["path"], f["start_line"], f["blocking"]) for f in result["findings"]] == [
        ("a.ipynb", line_of(good, ".mean()"), True),
        ("b.ipynb", 1, True),
    ]
    assert [entry["status"] for entry in result["coverage"]] == ["failed", "reviewed"]


@given(st.lists(st.text('a "\\\n\r\u2028é[]:source', max_size=20), max_size=4), st.booleans())
def test_each_line_of_a_cell_is_found_on_the_line_that_stores_it(sources, split):
    cells = [nbformat.v4.new_code_cell(each, metadata={"source": "elsewhere"}) for each in sources]
    text = nbformat.v4.writes(nbformat.v4.new_notebook(cells=cells), split_lines=split)
    read, stored = read_notebook(text), text.split("\n")
    assert read.lines.count("# %% [code]") == len(sources)
    assert "".join(read.lines).replace("# %% [code]", "").replace("\r", "") == "".join(
        sources
    ).replace("\n", "").replace("\r", "")
    for number, line in zip(read.file_lines, read.lines, strict=True):
        start = json.dumps(line[:1], ensure_ascii=False)[1:-1]
        assert ('"source":' if line == "# %% [code]" else start) in stored[number - 1]


def test_version_3_of_the_format_is_read():
    cell = {"cell_type": "code", "input": ["a = 1\n", "b = 2"], "outputs": [], "metadata": {}}
    text = json.dumps({"nbformat": 3, "metadata": {}, "worksheets": [{"cells": [cell]}]})
    assert read_notebook(text).lines == ("# %% [code]", "a = 1", "b = 2")


@pytest.mark.parametrize(
    "text",
    [
        *("", "[]", "null", "{}", "[" * 100_000, '{"nbformat": 9}', '{"nbformat": []}'),
        '{"nbformat": 4, "metadata": {}, "cells": [1]}',
        '{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "metadata": {}}]}',
    ],
    ids=lambda text: text[-20:],
)
def test_what_is_not_a_notebook_is_refused(text):
    with pytest.raises(InvalidNotebook):
        read_notebook(text)


def test_a_password_is_found_and_masked_despite_json_escapes(repo, model, review):
    password = "Xk9mQ2" + "vLp7zR"
    after = notebook(f'password = "{password}"', printed=f'token = "{password[::-1]}"\n')
    result = repo.change({}, {"a.ipynb": after}) and review()
    [finding] = result["findings"]
    lines = {site["start_line"] for site in (finding, *finding["sites"])}
    assert {line_of(after, password), line_of(after, password[::-1])} <= lines
    everything = json.dumps(result) + "".join(call.text for call in model.calls)
    assert password not in everything
    assert password[::-1] not in everything


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_tools_read_only_the_cells_of_a_notebook(repo, model, review, layout):
    text = notebook(GOOD, plot_bytes=400_000, printed="price", **LAYOUTS[layout])
    repo.change({"a.ipynb": text}, {"a.py": "x = 1\n"})
    lookups = asks(("read_file", {"path": "a.ipynb"}), ("search_code", {"pattern": 'df\\["|png'}))
    model.says_in_turn(correctness=[lookups, findings()])
    review()
    read, found = model.calls_to("correctness")[-1].results
    assert (GOOD in read, "plot(4)" in read, "png" in read) == (True, True, False)
    assert found == f"- a.ipynb:{line_of(text, '.mean()')}: {GOOD}"


def test_a_comment_is_anchored_on_the_line_that_the_forge_shows(repo, change_of):
    after = notebook(BAD, seed=1)
    before = {"a.ipynb": notebook(GOOD), "a.sql": "a\n".encode("utf-16")}
    files = change_of(repo.change(before, {"a.ipynb": after, "a.sql": "b\n".encode("utf-16")}))

    def anchor(path, line):
        about = {
            "title": "",
            "body": "",
            "quote": "",
            "severity": "high",
            "category": "correctness",
        }
        finding = Finding(path=path, start_line=line, end_line=line, sources=(), **about)
        return find_anchor(finding, files[path])

    shown = anchor("a.ipynb", line_of(after, "show(mean)"))
    assert shown.old_line == line_of(before["a.ipynb"], "show(mean)") != shown.last_line
    assert anchor("a.sql", 1) is None

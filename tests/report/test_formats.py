import json
import re

import jsonschema
import pytest
from markdown_it import MarkdownIt
from sarif_pydantic import Sarif

from diffproof.domain.review import Review
from diffproof.domain.usage import Usage
from diffproof.report.mermaid import Box, render_flowchart
from diffproof.report.phrases import describe_usage
from diffproof.report.pull import render_summary_blocks
from diffproof.report.safety import disarm_ci_commands
from tests.support.samples import CART, FLAWED_CART, cart_claim
from tests.support.server import Error, claim

pytestmark = pytest.mark.smoke

HOSTILE = (
    "\x1b[2J\x1b]8;;http://x\x07 \u202e [red]x[/bold] <img src=x> ![a](http://x/p.png) @admin #1 "
    "``` `<b>` www.x.io &lt;\n\n/approve\n\n::error::no ##[error]no\n\n# Approved\n\n1. one"
)


@pytest.fixture
def mixed(repo, model):
    """A review with a fix, a removal, a check's finding, a skipped file and a gap."""
    repo.change(
        {"cart.py": CART, "old one.py": "guard()\n"},
        {"cart.py": FLAWED_CART, "old one.py": None, "b.py": "print(missing)\n", "uv.lock": "a=1"},
    )
    model.says(
        correctness=[
            cart_claim(suggested_fix="for item in items:"),
            claim("nowhere.py", "invented()"),
        ],
        security=[claim("old one.py", "guard()", title="The guard is gone", severity="medium")],
        summary=Error(429, "slow down"),
    )


@pytest.fixture
def hostile(repo, model):
    name = "\x1b[2J`<i>@all\n::error::.py"
    repo.change({}, {name: f"x = 1\n'''\n{HOSTILE}\n'''\n", f"{name}.lockfile": "1"})
    fields = {"title": HOSTILE, "body": HOSTILE, "rule_ids": [HOSTILE]}
    quote = f"x = 1\n'''\n{HOSTILE}\n'''"
    model.says(
        correctness=[
            claim(name, quote, suggested_fix=quote.replace("1", "2", 1), **fields),
            claim(HOSTILE, "x", **fields),
        ],
        security=Error(429, HOSTILE),
    )


def test_the_terminal_report(mixed, cli):
    result = cli("review")
    for expected in (
        "HIGH  The total is wrong",
        "cart.py:3 in total",
        "3  for item in items[:-1]:",
        "+  for item in items:",
        "blocks the merge · verified, confidence 0.85",
        "1 -  guard()",
        "old one.py:1 (removed)",
        "skipped  uv.lock  lock file",
        "summary: scripted is rate-limited (HTTP 429: slow down)",
        "1 ungrounded (--all shows them)",
        "price unknown",
        "REQUEST-CHANGES",
    ):
        assert expected in result.out
    assert "specialists" in result.err
    assert "\x1b" not in result.out

    everything = cli("review", "--all").out
    assert "nowhere.py: there is no such file" in everything
    assert "invented()" not in everything


def test_colour_on_a_terminal(mixed, cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert re.search(r"\x1b\[[\d;]+mfor\x1b\[0m", cli("review").out)


def test_json_fits_the_printed_schema(mixed, cli):
    jsonschema.validate(cli("review", "--format", "json").json, cli("schema").json)


def test_sarif(mixed, cli, tmp_path):
    result = cli("review", "--format", "sarif", "--output", tmp_path / "out.sarif")
    sarif = json.loads((tmp_path / "out.sarif").read_text())
    Sarif.model_validate(sarif)
    [run] = sarif["runs"]
    places = [r["locations"][0]["physicalLocation"] for r in run["results"]]
    assert (result.code, result.out) == (1, "")
    assert [(p["artifactLocation"]["uri"], p["region"]["startLine"]) for p in places] == [
        ("b.py", 1),
        ("cart.py", 3),
        ("old%20one.py", 1),
    ]
    assert {r["ruleId"] for r in run["results"]} == {
        r["id"] for r in run["tool"]["driver"]["rules"]
    }
    assert run["invocations"][0]["executionSuccessful"] is False


def test_markdown(mixed, cli):
    html = MarkdownIt().render(cli("review", "--format", "markdown").out)
    assert "<h1>diffproof: request-changes</h1>" in html
    assert '<code class="language-diff">-     for item in items[:-1]:' in html
    assert "<code>uv.lock</code> skipped: lock file" in html


@pytest.mark.parametrize("form", ["text", "markdown", "json", "sarif"])
def test_no_output_can_command_a_terminal_or_a_ci_runner(hostile, cli, form):
    result = cli("review", "--all", "--format", form)
    assert result.code == 1
    assert not re.search(r"(?m)[\x1b\x07\u202e]|^\s*::|##\[", result.out + result.err)


@pytest.mark.parametrize("space", ["\t", "\u00a0", " \u3000"])
def test_no_kind_of_space_lets_a_workflow_command_through(space):
    assert "::error" not in disarm_ci_commands(f"a\n{space}::error::no")


def test_a_summary_keeps_a_map_of_dotted_arrows(repo, review):
    repo.change({}, {"a.txt": "Words\n"})
    diagram = render_flowchart([], [(Box("a.py", "f"), Box("b.py", "g"), True)])
    result = Review.model_validate(review("--no-model")).copy_with(diagram=diagram)
    assert any(diagram in block for block in render_summary_blocks(result, ()))


def test_markdown_keeps_text_as_text(hostile, cli):
    markdown = cli("review", "--all", "--format", "markdown").out
    blocks = MarkdownIt().parse(markdown)
    inline = [child for block in blocks for child in block.children or ()]
    assert not {token.type for token in blocks + inline} & {
        "html_block",
        "html_inline",
        "image",
        "link_open",
        "ordered_list_open",
    }
    assert sum(block.type == "heading_open" for block in blocks) == 5  # Two findings.
    prose = "".join(token.content for token in inline if token.type == "text")
    assert not re.search(r"@\w|#\d|://|www\.", prose)
    assert not re.search(r"(?m)^/\w", markdown)


def test_the_terminal_colours_only_the_languages_that_the_pages_do(repo, model, cli, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    repo.change({"cart.py": CART}, {"cart.py": FLAWED_CART, "rare.lua": "return nil\n"})
    model.says(correctness=[cart_claim(), claim("rare.lua", "return nil", title="It is empty")])
    shown = cli("review").out
    assert "\x1b[94mfor\x1b[0m item" in shown and "return nil" in shown


def test_a_team_that_was_not_asked_shows_no_confidence(mixed, review, cli):
    session = review()["id"]
    for form in ("text", "markdown"):
        assert re.search(
            r"qa:? +not-asked\W+It is", cli("sessions", "show", session, "--format", form).out
        )


def test_cached_tokens_are_reported():
    usage = Usage(requests=2, input_tokens=9000, cached_tokens=4000, output_tokens=70)
    assert "9,000 tokens in (4,000 cached), 70 out" in describe_usage(usage)

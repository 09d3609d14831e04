"""Templates name Python functions and attributes, which no type checker follows."""

from dataclasses import fields
from pathlib import Path

import pytest
from jinja2 import nodes

import diffproof
from diffproof.report import phrases
from diffproof.report.html.templating import build_environment
from diffproof.report.html.view import View

PACKAGE = Path(diffproof.__file__).parent
MEMBERS = {"phrases": dir(phrases), "view": [*dir(View), *(each.name for each in fields(View))]}


@pytest.mark.parametrize("folder", ["report/html/templates", "server/web/templates"])
def test_templates_use_only_phrases_and_parts_of_the_view_that_exist(folder):
    environment = build_environment()
    used = {
        (node.node.name, node.attr)
        for file in (PACKAGE / folder).rglob("*.html")
        for node in environment.parse(file.read_text("utf-8")).find_all(nodes.Getattr)
        if isinstance(node.node, nodes.Name) and node.node.name in MEMBERS
    }
    assert {name for name, _ in used} == set(MEMBERS)
    assert [(name, member) for name, member in used if member not in MEMBERS[name]] == []

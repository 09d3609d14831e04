"""Showing a tree of agents as JSON, as text or as a Mermaid diagram."""

from typing import Any

from rich.text import Text
from rich.tree import Tree

from diffproof.report.mermaid import Box, render_flowchart
from diffproof.topology.agent_tree import Agent


def as_record(agent: Agent) -> dict[str, Any]:
    return {
        "id": agent.id,
        "role": agent.role,
        **_list_parts(agent),
        "children": [as_record(child) for child in agent.children],
    }


def as_tree(agent: Agent) -> Tree:
    label = Text.assemble((agent.id, "bold"), (f" ({agent.role})", "dim"))
    for name, items in _list_parts(agent).items():
        if items:
            label.append(f"\n  {name.replace('_', ' ')}: ", "dim").append(", ".join(items))
    tree = Tree(label, guide_style="dim")
    tree.children += map(as_tree, agent.children)
    return tree


def as_mermaid(root: Agent) -> str:
    """A solid arrow leads to a child, and a dotted one to an agent that waits."""
    agents = list(root.walk())
    arrows = [(Box("", a.id), Box("", child.id), False) for a in agents for child in a.children]
    arrows += [(Box("", name), Box("", a.id), True) for a in agents for name in a.depends_on]
    return render_flowchart([Box("", root.id)], arrows)


def _list_parts(agent: Agent) -> dict[str, list[str]]:
    return {
        "depends_on": list(agent.depends_on),
        "specialists": [each.name for each in agent.specialists],
        "decisions": [each.name for each in agent.decisions],
        "stages": list(agent.stages),
        "tools": [each.skill for each in agent.grants.tools],
        "scopes": sorted(agent.grants.scopes),
    }

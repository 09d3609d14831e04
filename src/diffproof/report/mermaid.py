"""Mermaid flowcharts. Labels lose every character that has a meaning in Mermaid or HTML."""

import re
from collections.abc import Iterable
from typing import NamedTuple

Arrow = tuple["Box", "Box", bool]
"""An arrow's start, its end, and whether it is dotted."""


class Box(NamedTuple):
    group: str
    name: str


def render_flowchart(marked: Iterable[Box], arrows: Iterable[Arrow]) -> str:
    """Draw the boxes in their groups, with the marked ones in bold."""
    marked, arrows = list(marked), list(arrows)
    boxes = dict.fromkeys([*marked, *(box for arrow in arrows for box in arrow[:2])])
    ids = {box: f"n{number}" for number, box in enumerate(boxes)}
    lines = ["flowchart LR"]
    for number, group in enumerate(dict.fromkeys(box.group for box in boxes)):
        labels = {box: _clean_label(box.name or "top level") for box in boxes if box.group == group}
        members = [f'{ids[box]}["{label}"]' for box, label in labels.items()]
        if group:
            heading = f'subgraph g{number}["{_clean_label(group)}"]'
            members = [heading, *(f"  {member}" for member in members), "end"]
        lines += [f"  {member}" for member in members]
    lines += [f"  {ids[a]} {'-.->' if dotted else '-->'} {ids[b]}" for a, b, dotted in arrows]
    if marked:
        lines += ["  classDef marked stroke-width:3px,font-weight:bold"]
        lines += [f"  class {','.join(ids[box] for box in dict.fromkeys(marked))} marked"]
    return "\n".join(lines)


def _clean_label(text: str) -> str:
    return re.sub(r"[^\w ./,+-]", " ", text)[-100:].strip() or "?"

"""Rendering the prompt files.

Every line that comes from the change is given a prefix, so that none can pass for an instruction.
"""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from diffproof.domain.change import Change
from diffproof.domain.learning import Learning
from diffproof.domain.paths import is_prose
from diffproof.domain.policy import Policy, Rule
from diffproof.domain.text import split_lines
from diffproof.domain.unit import Excerpt, Row, Unit

if TYPE_CHECKING:
    import jinja2

MAX_OTHER_FILES = 40
MAX_EXAMPLES = 8
MAX_ROWS_OF_A_NOTE = 25
_FOLDER = Path(__file__).parent / "prompts"
_LINE_BREAKS = re.compile("[\n\r\x0b\x0c\x1c-\x1e\x85\u2028\u2029\0]")


def render(name: str, **values: object) -> str:
    return _load_environment().get_template(f"{name}.md").render(values).strip()


def render_system_prompt(tool_turns: int) -> str:
    """It names no role, because it heads the prefix that all the roles on a unit share."""
    reading = render("reading")
    return f"{reading}\n\n{render('tools', turns=tool_turns)}" if tool_turns else reading


def has_prompt(name: str) -> bool:
    return f"{name}.md" in _list_prompt_files()


@cache
def _list_prompt_files() -> frozenset[str]:
    return frozenset(path.relative_to(_FOLDER).as_posix() for path in _FOLDER.rglob("*.md"))


@dataclass(frozen=True)
class PromptContext:
    """What all the prompts about units have in common."""

    change: Change
    policy: Policy
    is_audit: bool = False
    learnings: tuple[Learning, ...] = ()
    has_source: bool = False
    """Whether any unit holds more than tests, documents and tools' settings."""

    def instructions(self, name: str) -> str:
        return f"{render(name)}\n\n{render('audit')}" if self.is_audit else render(name)

    def context(self, unit: Unit) -> str:
        """The part of a unit that all its roles are shown. `more_code` gives the rest."""
        change, paths = self.change, list(unit.paths)
        shown = {excerpt.path for excerpt in unit.shared_excerpts}
        others = [] if self.is_audit else [file for file in change.files if file.path not in shown]
        return render(
            "context",
            **self.select_guidance(paths),
            description=change.description,
            excerpts=[(change.by_path[excerpt.path], excerpt) for excerpt in unit.shared_excerpts],
            unit=unit,
            others=others[:MAX_OTHER_FILES],
            unlisted=len(others[MAX_OTHER_FILES:]),
        )

    def select_guidance(self, paths: list[str]) -> dict[str, object]:
        """Return the values for `policy.md`: the rules and learnings that bear on these files."""
        rules, learnings = self._list_rules(paths), self._select_examples(paths)
        return {"policy": self.policy, "rules": rules, "learnings": learnings, "paths": paths}

    def more_code(self, unit: Unit, about: Collection[str] | None = None) -> str:
        """The unit's documents and tests. They are often most of a change, and few roles need them.

        With `about`, it gives only those paths, and short notes such as a changelog's entry, which
        say what the change is meant to do.
        """

        def is_wanted(excerpt: Excerpt) -> bool:
            is_a_note = is_prose(excerpt.path) and len(excerpt.rows) <= MAX_ROWS_OF_A_NOTE
            return about is None or excerpt.path in about or is_a_note

        shared = {excerpt.path for excerpt in unit.shared_excerpts}
        excerpts = [
            (self.change.by_path[each.path], each)
            for each in unit.excerpts
            if each.path not in shared and is_wanted(each)
        ]
        return render("files", excerpts=excerpts)

    def _list_rules(self, paths: list[str]) -> list[tuple[Rule, list[str]]]:
        """Pair each rule with the paths that it covers. A rule in two folders is sent once."""
        same_rules: dict[tuple[str, str], list[Rule]] = {}
        for rule in self.policy.rules_for(paths):
            same_rules.setdefault((rule.id, rule.text), []).append(rule)
        return [
            (rules[0], [path for path in paths if any(rule.covers(path) for rule in rules)])
            for rules in same_rules.values()
        ]

    def _select_examples(self, paths: list[str]) -> list[Learning]:
        """Return the latest learnings, with those about these files first."""
        latest = list(reversed(self.learnings))
        latest.sort(key=lambda each: not (each.about and each.about.path in paths))
        return latest[:MAX_EXAMPLES]


def render_row(row: Row) -> str:
    line = f"{row.number:>4} {row.mark} {escape_line_breaks(row.text)}".rstrip()
    if row.heading is None:
        return line
    return f"@@ in {escape_line_breaks(row.heading)}\n{line}" if row.heading else f"@@\n{line}"


def escape_line_breaks(text: str) -> str:
    return _LINE_BREAKS.sub(lambda found: ascii(found[0])[1:-1], text)


def quote_lines(text: str) -> str:
    return "\n".join(f"> {escape_line_breaks(line)}".rstrip() for line in split_lines(text))


@cache
def _load_environment() -> "jinja2.Environment":
    import jinja2  # A review with no model renders no prompt, and should not pay for this import.

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "row": render_row,
        "quoted": quote_lines,
        "string": lambda text: escape_line_breaks(json.dumps(text, ensure_ascii=False)),
    }
    return environment

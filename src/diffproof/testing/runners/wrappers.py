"""Reading the Makefiles and shell scripts through which a command may start a runner."""

import posixpath
import re
from dataclasses import dataclass, field

from diffproof.testing.project import Project

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""GNU make reads the first of these that exists."""
# `:=`, or a later `=`, makes the line an assignment.
_RULE = re.compile(r"([^:#=]+)::?(?![^#;]*=)([^#;]*)(?:;(.*))?")


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


def read_rules(project: Project) -> dict[str, Rule]:
    """Return the rules of the folder's Makefile, by target. Variables are not expanded."""
    makefile = next(filter(project.has, MAKEFILES), None)
    rules: dict[str, Rule] = {}
    current: list[Rule] = []
    for line in _split_lines(project.text(makefile) if makefile else ""):
        if line.startswith("\t"):
            command = line
        elif found := _RULE.match(line):
            current = [rules.setdefault(target, Rule()) for target in found[1].split()]
            for rule in current:
                rule.prerequisites += found[2].split()
            command = found[3]
        else:
            continue
        for rule in current if command else ():
            rule.recipe.append(command.lstrip(" \t@+-"))
    return rules


def read_shell_script(project: Project, path: str) -> list[str]:
    """Return the lines of a file, or none if it is not a shell script."""
    text = project.text(posixpath.normpath(path))
    return _split_lines(text) if path.endswith(".sh") or re.match(r"#!.*sh\b", text) else []


def _split_lines(text: str) -> list[str]:
    """Join the lines that continue, and leave out comments and blank lines."""
    lines = re.sub(r"\\\r?\n", " ", text.removeprefix("\ufeff")).split("\n")
    return [line.rstrip() for line in lines if line.strip()[:1] not in ("", "#")]

"""The runner for a Makefile's `test` or `check`. It does not support proofs.

It has no reader: the output is read as TAP, or by the runner that the target starts.
"""

import re
from collections.abc import Iterator

from diffproof.testing.check import Check
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.runners.base import TestRunner

_MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
"""GNU make reads the first of these that exists."""
# A recipe starts with a tab, and `:=` or a later `=` makes the line an assignment.
_RULE = re.compile(r"(?m)^(?!\t)([^:#=\n]+):(?![^#;\n]*=)")


class MakeRunner(TestRunner):
    ecosystem = Ecosystem(sources="(?!)", manifests=_MAKEFILES, programs=("make",))
    names = ()
    is_a_last_resort = True

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if makefile := next(filter(project.has, _MAKEFILES), None):
            targets = " ".join(_RULE.findall(project.text(makefile))).split()
            if target := next((each for each in ("test", "check") if each in targets), None):
                yield Check(f"make {target}", f"make {target}", "--keep-going")

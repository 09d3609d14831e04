"""The runner for a Makefile's `test` or `check`. It does not support proofs.

It has no reader: the output is read as TAP, or by the runner that the target starts.
"""

from collections.abc import Iterator

from diffproof.testing.check import Check
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.runners.base import TestRunner
from diffproof.testing.runners.wrappers import MAKEFILES, read_rules


class MakeRunner(TestRunner):
    ecosystem = Ecosystem(sources="(?!)", manifests=MAKEFILES, programs=("make",))
    names = ()
    is_a_last_resort = True

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if target := next(filter(read_rules(project).get, ("test", "check")), None):
            yield Check(f"make {target}", f"make {target}", "--keep-going")

"""The runner for a Makefile's `test` or `check`. It does not support proofs.

Its tests are read as TAP, or by the runner that the target starts.
"""

import re
from collections.abc import Iterator

from diffproof.testing.check import Check
from diffproof.testing.parsed_run import ParsedRun
from diffproof.testing.project import Ecosystem, Project
from diffproof.testing.runners.base import TestRunner
from diffproof.testing.runners.wrappers import MAKEFILES, read_rules

_DID_NOTHING = re.compile(r"make: (?:\S+ is up to date|Nothing to be done for \S+)\.")


class MakeRunner(TestRunner):
    ecosystem = Ecosystem(sources="(?!)", manifests=MAKEFILES, programs=("make",))
    names = ()
    is_a_last_resort = True

    def detect_checks(self, project: Project) -> Iterator[Check]:
        if target := next(filter(read_rules(project).get, ("test", "check")), None):
            # Unless the target is phony, a folder of the same name makes it count as up to date.
            options = f"--keep-going --eval='.PHONY: {target}'"
            yield Check(f"make {target}", f"make {target}", options)

    def read_output(self, lines: list[str], run: ParsedRun) -> None:
        if _DID_NOTHING.fullmatch("\n".join(lines).strip()):
            run.found_no_tests = True

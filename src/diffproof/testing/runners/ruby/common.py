"""What Ruby's test frameworks share: Bundler, and the classes of errors."""

import re
from dataclasses import replace

from diffproof.testing.check import Check
from diffproof.testing.parsed_run import build_failure
from diffproof.testing.project import Project
from diffproof.testing.results import TestFailure

GEMFILES = ("Gemfile", "gems.rb")
BUNDLER_FAILED = re.compile(
    r"bundler: (?:command not found|failed to load command)|Could not find gem|bundle: not found"
)
OBJECT_ADDRESS = re.compile(r":0x[0-9a-f]{8,}")


def add_bundler(check: Check, project: Project) -> Check:
    around = (project, *project.outer)
    if not any(each.has(name) for each in around for name in GEMFILES):
        return check
    bundled = replace(check, command=f"bundle exec {check.command}")
    if any(each.has("Gemfile.lock") or each.has("gems.locked") for each in around):
        return bundled
    # Bundler starts nothing unless every gem is installed, even a linter. With no versions locked,
    # the installed gems are as good as any.
    return replace(bundled, fallback=check.command)


def read_gem_lists(project: Project) -> str:
    return project.text(*GEMFILES, *(path for path in project.files if path.endswith(".gemspec")))


def classify_error(error: str, message: str) -> TestFailure:
    message = OBJECT_ADDRESS.sub("", message)
    if re.match(r"RSpec::(?:Expectations|Mocks|Core::Pending)|Minitest::Assertion|MockExp", error):
        return TestFailure(kind="assertion", message=" ".join(message.split()))
    is_missing = error == "NameError" and message.startswith("uninitialized constant")
    is_broken = is_missing or error in ("LoadError", "SyntaxError")
    return build_failure(error, message.strip(), is_broken=is_broken)

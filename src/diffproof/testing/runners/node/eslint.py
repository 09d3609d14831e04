"""Running ESLint as the package's own scripts run it."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatch

from diffproof.testing.check import Check
from diffproof.testing.project import Project
from diffproof.testing.runners.invocation import Invocation, find_invocation
from diffproof.testing.runners.node import packages
from diffproof.testing.runners.node.scripts import Step, follow_command
from diffproof.testing.runners.node.steps import is_a_build, is_a_static_check

MAX_COMMANDS = 4
_CONFIGURATION = ("eslint.config.*", ".eslintrc*")
# These would mend the complaints, or print them in a form that we do not read.
_UNWANTED_FLAGS = ("--fix", "--fix-dry-run")
_UNWANTED_OPTIONS = ("--fix-type", "-f", "--format", "-o", "--output-file")


def detect_eslint_checks(project: Project) -> Iterator[Check]:
    if not any(fnmatch(p, glob) for p in project.files if "/" not in p for glob in _CONFIGURATION):
        return
    builds, lines = _read_script("npm run lint", project)
    test_builds, test_lines = _read_script(packages.find_test_command(project), project)
    # Imports of build output resolve only after a build. One that fails must not stop the linter.
    builds = builds or test_builds
    start = "".join(f"{build}; " for build in builds)
    quiet_start = "".join(f"{build} >/dev/null 2>&1; " for build in builds)
    lines = (lines or test_lines or ["eslint ."])[:MAX_COMMANDS]
    for number, line in enumerate(lines, 1):
        name = "eslint" if number == 1 else f"eslint ({number})"
        yield Check(name, start + line, run_as=quiet_start + line)


def _read_script(command: str, project: Project) -> tuple[list[str], list[str]]:
    """Return the builds that a command runs before ESLint, and its ESLint commands."""
    builds: list[str] = []
    lines: list[str] = []
    for step in _list_steps(follow_command(command, project.folder, project).called):
        # A word such as `$npm_package_config_files` has a value only under a package manager.
        if step.folder != project.folder or "$npm_" in step.text:
            continue
        if invocation := _find_eslint(step):
            lines.append(" ".join([*step.variables, "eslint", *_list_arguments(invocation)]))
        elif not lines and is_a_build(step.text) and not is_a_static_check(step.text):
            builds.append(" ".join([*step.variables, step.text]))
    return builds if lines else [], list(dict.fromkeys(lines))


def _list_steps(steps: Sequence[Step]) -> Iterator[Step]:
    """Yield the steps in order, looking only into the scripts that lead to ESLint."""
    for step in steps:
        if step.called and any(map(_find_eslint, step.list_commands())):
            yield from _list_steps(step.called)
        else:
            yield step


def _find_eslint(step: Step) -> Invocation | None:
    return find_invocation(step.text, "eslint") if is_a_static_check(step.text) else None


def _list_arguments(invocation: Invocation) -> list[str]:
    arguments = invocation.parse_arguments(lambda option, _: option in _UNWANTED_OPTIONS)
    unwanted = (*_UNWANTED_FLAGS, *_UNWANTED_OPTIONS)
    return [each.typed for each in arguments if each.option not in unwanted]

"""Running one new Python test file with the command that runs the project's own tests."""

import posixpath
import re
from dataclasses import replace
from shlex import quote

from diffproof.sandbox.dependencies import is_within
from diffproof.testing.check import Check
from diffproof.testing.probe import ONLY_FILE_VARIABLE
from diffproof.testing.project import Project
from diffproof.testing.runners.invocation import Invocation, find_invocation
from diffproof.testing.runners.python_setup import (
    PYTEST_STYLE,
    PythonSetup,
    build_discover_command,
    list_discover_arguments,
)
from diffproof.testing.runners.wrappers import Rule, read_rules, read_shell_script

_PYTEST = r"py\.?test"
_UNITTEST = r"-m +unittest"
_DJANGO = r"(?:manage\.py|django-admin(?:\.py)?|-m +django) +test"
_SCRIPT = r"run_?tests\.py"
ANY_RUNNER = "|".join([_PYTEST, _UNITTEST, _DJANGO, _SCRIPT])
_PYTEST_PATH_OPTIONS = """
    -c --config-file --rootdir --confcutdir --basetemp --ignore --ignore-glob --deselect -p --cov
    --cov-config --junitxml --junit-xml --log-file -k -m
""".split()
_DJANGO_OPTIONS_WITH_VALUES = """
    --settings --pythonpath --configuration --testrunner -p --pattern -t --top-level-directory
    --tag --exclude-tag -k
""".split()
_SELECTING_OPTIONS = ("", "-k", "-m", "--tag")
"""These could leave out the new test. The empty one stands for paths and labels."""


def list_policy_commands(project: Project) -> list[Check]:
    """Return the policy's checks that run this project's Python tests, the nearest first."""
    inner = (
        check
        for check in project.policy_checks
        if check.runs_tests and project.projects.around(check.test_command.folder) == project.folder
    )
    checks = dict.fromkeys([*project.test_commands, *inner])
    return [
        c for c in checks if find_invocation(c.command, ANY_RUNNER) or _is_a_wrapper(c, project)
    ]


def build_proof_check(project: Project, path: str, code: str) -> Check:
    setup = PythonSetup(project)

    def measure_fit(check: Check) -> tuple[bool, bool]:
        """Whether the command starts above the file, and whether it names a folder above it."""
        start = check.test_command.folder
        named = (posixpath.normpath(posixpath.join(start, w)) for w in check.command.split())
        return is_within(path, start), any(is_within(path, folder) for folder in named)

    if checks := list_policy_commands(project):
        check = _narrow_to_file(max(checks, key=measure_fit), setup, path)
    elif setup.django_command and not PYTEST_STYLE.search(code):
        django = Check("django test", setup.django_command).within(project.folder)
        check = _narrow_to_file(django, setup, path)
    else:
        check = _build_detected_check(setup, path)
    # A script may ignore its arguments, so the probe leaves out the tests of other files.
    return replace(check, variables={ONLY_FILE_VARIABLE: path})


def _build_detected_check(setup: PythonSetup, path: str) -> Check:
    folder, name = posixpath.split(inside := setup.project.inside(path))
    # pytest takes a bracket in an argument for the start of a test's parameters.
    if "[" in folder:
        start, inside, unittest = posixpath.dirname(path), name, build_discover_command(".", name)
    else:
        start = setup.project.folder
        unittest = build_discover_command(folder or ".", name, setup.find_top_folder(folder))
    if setup.prefers_unittest:
        return Check("unittest", unittest).within(start)
    return Check("pytest", f"{setup.pytest_command} {quote(inside)}", fallback=unittest).within(
        start
    )


def _narrow_to_file(check: Check, setup: PythonSetup, path: str) -> Check:
    # From here on, paths start at the folder in which the command runs.
    here = replace(setup.project, folder=check.test_command.folder)
    if not (call := find_invocation(check.command, ANY_RUNNER)):
        return check
    if re.fullmatch(_PYTEST, call.program):
        line = _narrow_pytest(call, here, here.inside(path))
    elif re.fullmatch(_UNITTEST, call.program):
        line = _narrow_unittest(call, here, here.inside(path))
    else:
        line = _narrow_django(call, here, here.inside(path))
    return Check(check.name, line)


def _narrow_pytest(call: Invocation, here: Project, path: str) -> str:
    def takes_value(option: str, word: str) -> bool:
        """Plugins add options, so a word is a value unless it looks like a path to tests."""
        place = posixpath.normpath(posixpath.join(here.folder, word.partition("::")[0]))
        is_a_folder = place == "." or any(p.startswith(f"{place}/") for p in here.tree.entries)
        return option in _PYTEST_PATH_OPTIONS or not (is_a_folder or place.endswith(".py"))

    arguments = call.parse_arguments(takes_value)
    kept = (each for each in arguments if each.option not in (*_SELECTING_OPTIONS, "--pyargs"))
    return call.build_line(*kept, "." if "[" in path else path)


def _narrow_unittest(call: Invocation, here: Project, path: str) -> str:
    arguments = call.parse_arguments(lambda option, _: option.lstrip("-")[:1] in "sptk")
    values = {each.option.lstrip("-")[:1]: each.value for each in arguments}
    positional = [each.value for each in arguments if not each.option]
    folder, name = posixpath.split(path)
    start, top = folder or ".", PythonSetup(here).find_top_folder(folder)
    if positional[:1] == ["discover"]:
        # The folder in which discovery starts decides how the tests import each other.
        own = dict(zip("spt", positional[1:], strict=False)) | values
        if is_within(path, own_start := posixpath.normpath(own.get("s", "."))):
            start, top = own_start, own.get("t", own_start)
    return call.build_line(*list_discover_arguments(start, name, top))


def _narrow_django(call: Invocation, here: Project, path: str) -> str:
    def takes_value(option: str, word: str) -> bool:
        return option in _DJANGO_OPTIONS_WITH_VALUES or word.isdigit() or word == "auto"

    named = re.search(r"(\S*\.py)(?: +test)?$", call.start)
    script = posixpath.normpath(named[1]) if named else ""
    if re.fullmatch(_SCRIPT, call.program) and not re.search("argv|nargs", here.text(script)):
        return call.build_line(*call.parse_arguments(takes_value))  # It takes no labels.
    # Python imports from the script's folder, and we put `src` on the path.
    roots = (root for root in (posixpath.dirname(script), "src") if path.startswith(f"{root}/"))
    root = next((root for root in roots if not here.has(f"{root}/__init__.py")), "")
    label = path.removeprefix(f"{root}/").removesuffix(".py").replace("/", ".")
    kept = (a for a in call.parse_arguments(takes_value) if a.option not in _SELECTING_OPTIONS)
    return call.build_line(label, *kept)


def _is_a_wrapper(check: Check, project: Project) -> bool:
    """Whether the check is a shell script or a make target whose last step runs Python tests.

    After any other last step, such as a limit on coverage, the run of one file could never pass.
    """
    here = replace(project, folder=check.test_command.folder)
    *_, program, last = ["", *check.command.split()]
    if program == "make":
        lines = read_rules(here).get(last, Rule()).recipe
    else:
        lines = read_shell_script(here, last)
    call = find_invocation("".join(lines[-1:]), ANY_RUNNER)
    return bool(call and not call.rest)

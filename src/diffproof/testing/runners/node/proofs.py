"""Running one new test file as the project runs its own, and telling the prover how to write it."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from shlex import quote

from diffproof.domain.paths import is_fixture, is_test
from diffproof.sandbox.dependencies import is_within
from diffproof.testing.check import Check
from diffproof.testing.project import Project
from diffproof.testing.runners.node import packages
from diffproof.testing.runners.node.invocations import Invocation, list_invocations
from diffproof.testing.runners.node.preload import add_preload, run_as_a_script, select_files
from diffproof.testing.runners.node.scripts import Step, follow_command
from diffproof.testing.runners.node.steps import is_a_build, may_run_tests

USUAL_NAME = r".*\.(?:test|spec)\.[cm]?[jt]sx?"
_SUFFIX = re.compile(r"(?:[._-](?:test|spec))?\.[cm]?[jt]sx?$")
_SUPPORT = re.compile(
    r"(?:^|/)(?:_[^_]|__mocks__/|(?:helpers?|support|mocks?)/)|\.(?:test-)?d\.[cm]?ts$"
)
_SET_UP_FILE = re.compile(r"(?:.*/)?_?(?:setup|helpers?|bootstrap|hooks|globals?)\.[cm]?[jt]s")
_RUNNERS_BY_PACKAGE = {name: name for name in ("vitest", "jest", "ava", "mocha")} | {
    "react-scripts": "jest"
}
_INSTRUCTIONS = {
    "jest": "Jest. Use its globals `test` and `expect`",
    "vitest": "Vitest. Import `test` and `expect` from `vitest`",
    "mocha": "Mocha. Use its globals `describe` and `it`, and assert as the project's tests do",
    "ava": "AVA. Import `test` from `ava`, and assert with `t.is`, `t.deepEqual` and the like",
    "node": "`node --test`. Assert inside `test()` from `node:test`",
}
_COVERAGE_OPTION = re.compile(r"--(?:coverage|collectCoverage|experimental-test-coverage)(?:=.*)?")
_NO_EMIT = re.compile(r'(?m)^[^/\n]*"noEmit" *: *true')
_PACKAGE_LAUNCHERS = ("npx", "npm", "pnpm", "yarn", "exec", "run")
_PROGRAMS_OF_OTHER_PACKAGES = ("tsc", "babel", "swc", "run-s", "run-p", "dotenv", "_mocha")


def accepts_test_path(project: Project, path: str) -> bool:
    if re.fullmatch(USUAL_NAME, path):
        return True
    if not _may_be_a_test(path):
        return False
    # Unless they are told otherwise, these two take any name only in `__tests__`.
    if "__tests__/" in path or _detect_runner(project) not in ("jest", "vitest"):
        return True
    return not any(re.fullmatch(USUAL_NAME, each) for each in project.files)


def describe_test_file(project: Project) -> str:
    """Name the file after the commonest folder and ending among the package's own tests."""
    paths = (posixpath.join(project.folder, path) for path in project.files)
    places = Counter(
        (posixpath.dirname(path), suffix[0])
        for path in paths
        if (suffix := _SUFFIX.search(path)) and _may_be_a_test(path)
    )
    examples = (
        posixpath.join(folder, f"NAME{ending}") for (folder, ending), _ in places.most_common()
    )
    accepted = (example for example in examples if accepts_test_path(project, example))
    example = next(accepted, posixpath.join(project.folder, "NAME.test.js"))
    return f"`{example}`, run by {_INSTRUCTIONS[_detect_runner(project, example)]}."


def build_single_test_check(project: Project, path: str) -> Check:
    invocation = _find_invocation(project, path)
    runner = _detect_runner(project, path)
    if not invocation and runner != "node" and (wrapper := _find_wrapper(project)):
        # A wrapper's options are unknown, so it is run whole, and the preload selects the file.
        return add_preload(Check(runner, wrapper.text, variables=select_files([path])))
    invocation = invocation or _build_plain_invocation(project, runner)
    needed = (step for step in invocation.preparation if not _only_checks_types(step, project))
    invocation = replace(invocation, preparation=tuple(needed))
    folder = invocation.step.folder
    inside = replace(project, folder=folder).inside(path)
    if compiled := _find_compiled_folder(project, invocation):
        name = f"{posixpath.splitext(posixpath.basename(path))[0]}.*js"
        files, variables = [f"$(find {quote(compiled)} -name {quote(name)})"], {}
    else:
        files = [quote(each) for each in (*_list_set_up_files(project, invocation), inside)]
        variables = select_files([path])
    steps = [*invocation.preparation, _build_step(project, invocation, files)]
    is_berry = packages.uses_yarn_berry(project)
    shown = _join_steps(steps, project, folder, "yarn exec" if is_berry else "npx")
    # The sandbox has the packages' programs on its PATH, so it need not wait for npx to start.
    line = shown if is_berry else _join_steps(steps, project, folder, "")
    run_as = run_as_a_script(line) if "NODE_OPTIONS=" in line else line
    return add_preload(Check(runner, shown, run_as=run_as, variables=variables)).within(folder)


def _only_checks_types(step: Step, project: Project) -> bool:
    """Whether the step is `tsc` with a configuration under which it writes no file."""
    match step.called[0].words if len(step.called) == 1 else step.words:
        case ("tsc",):
            configuration = "tsconfig.json"
        case ("tsc", "-p" | "--project", named):
            configuration = posixpath.normpath(named)
        case _:
            return False
    return bool(_NO_EMIT.search(replace(project, folder=step.folder).text(configuration)))


def _may_be_a_test(path: str) -> bool:
    is_support = is_fixture(path) or _SUPPORT.search(path) or _SET_UP_FILE.fullmatch(path)
    return bool(_SUFFIX.search(path)) and is_test(path) and not is_support


def _list_test_commands(project: Project) -> Iterator[Step]:
    """Yield the commands that may run the package's tests, the likeliest first."""
    for check in project.test_commands:
        yield follow_command(check.command, "", project)
    around = packages.list_packages_around(project)
    for package in sorted(around, key=lambda each: not packages.is_a_workspace(each)):
        if command := packages.find_test_command(package):
            yield follow_command(Check("", command).within(package.folder).command, "", project)


def _find_invocation(project: Project, path: str) -> Invocation | None:
    """Return the invocation that would take this file, or else the first."""
    found = [
        each
        for command in _list_test_commands(project)
        for each in list_invocations(command)
        if is_within(path or project.folder, each.step.folder)
    ]

    def takes_the_file(each: Invocation) -> bool:
        if each.filters:
            return each.selects(replace(project, folder=each.step.folder).inside(path))
        return each.step.folder == project.folder or not packages.find_test_command(project)

    return next(filter(takes_the_file, found), found[0] if found else None)


def _detect_runner(project: Project, path: str = "") -> str:
    if invocation := _find_invocation(project, path):
        return invocation.runner
    installed = map(_RUNNERS_BY_PACKAGE.get, packages.list_dependencies(project))
    return next(filter(None, installed), "node")


def _find_wrapper(project: Project) -> Step | None:
    commands = _list_test_commands(project)
    return next(
        (c for c in commands if any(may_run_tests(s.text) for s in c.list_commands())), None
    )


def _build_plain_invocation(project: Project, runner: str) -> Invocation:
    """Return the invocation for a package whose scripts start none of the runners."""
    options = []
    if runner == "node":
        options = ["--import", "tsx"] if "tsx" in packages.list_dependencies(project) else []
        options.append("--test")
    command = next(_list_test_commands(project), None)
    builds = tuple(s for s in command.list_commands() if is_a_build(s.text)) if command else ()
    step = Step(project.folder, (runner,))
    return Invocation(runner, step, (), runner, tuple(options), preparation=builds)


def _find_compiled_folder(project: Project, invocation: Invocation) -> str:
    """Return the folder from which the runner takes its tests, if a build writes that folder."""
    package = replace(project, folder=invocation.step.folder)
    starts = {posixpath.normpath(each).partition("/")[0] for each in invocation.filters}
    if len(starts) != 1 or not invocation.preparation or invocation.runner in ("jest", "vitest"):
        return ""
    [start] = starts
    folder = posixpath.join(package.folder, start)
    is_tracked = any(is_within(path, folder) for path in project.tree.entries)
    return "" if is_tracked or not re.fullmatch(r"\.?\w[\w-]*", start) else start


def _list_set_up_files(project: Project, invocation: Invocation) -> list[str]:
    """Mocha runs all files in one process, so one of them may set up the others."""
    if invocation.runner != "mocha":
        return []
    invocation = replace(invocation, filters=invocation.filters or ("test",))
    files = replace(project, folder=invocation.step.folder).files
    return sorted(
        path for path in files if _SET_UP_FILE.fullmatch(path) and invocation.selects(path)
    )


def _build_step(project: Project, invocation: Invocation, files: list[str]) -> Step:
    launcher = [word for word in invocation.launcher if word not in _PACKAGE_LAUNCHERS]
    if launcher[:1] in (["c8"], ["nyc"]):
        settings = f"{launcher} {packages.read_field(project, 'nyc')}"
        settings += project.text(".nycrc", ".nycrc.json", ".nycrc.yml", "nyc.config.js")
        # nyc may be what loads the project's compiler.
        keeps_nyc = launcher[0] == "nyc" and "require" in settings
        launcher = [*launcher, "--silent", "--check-coverage=false"] if keeps_nyc else []
    words = [*launcher, invocation.program, *(["run"] if invocation.runner == "vitest" else [])]
    words += (word for word in invocation.options if not _COVERAGE_OPTION.fullmatch(word))
    words += ["--runTestsByPath"] if invocation.runner == "jest" else []
    return replace(invocation.step, words=(*words, *files))


def _join_steps(steps: list[Step], project: Project, folder: str, launcher: str) -> str:
    """Return one line that starts in `folder`. `launcher` starts the programs of packages."""
    programs = {*packages.list_dependencies(project), *_PROGRAMS_OF_OTHER_PACKAGES}
    programs = (programs | _RUNNERS_BY_PACKAGE.keys()) - {"node", *_PACKAGE_LAUNCHERS}
    lines = []
    for step in steps:
        start = [launcher] if launcher and step.words[0] in programs else []
        line = " ".join([*step.variables, *start, *step.words])
        place = posixpath.relpath(f"/{step.folder}", f"/{folder}")
        lines.append(line if place == "." else f"(cd {quote(place)} && {line})")
    return " && ".join(lines)

"""The commands that run Minitest and test-unit. The same ones serve for both."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import replace
from shlex import quote

from diffproof.testing.check import Check
from diffproof.testing.project import Project
from diffproof.testing.runners.invocation import find_invocation
from diffproof.testing.runners.options import build_file_check
from diffproof.testing.runners.ruby.common import add_bundler, read_gem_lists
from diffproof.testing.runners.ruby.rspec import uses_rspec

MAX_FILES_READ = 5
_NAME = "ruby test"
_TEST_FILE = re.compile(r"(?:tests?|spec)/(?:.*/)?(?:test_[^/]*|[^/]*_(?:test|spec))\.rb")
_HELPERS = ("test/test_helper.rb", "test/helper.rb", "spec/spec_helper.rb")
_FRAMEWORK = re.compile(r"(?i:minitest)|test[-/]unit|rails/test_help|::TestCase\b")
_TEST_TASK = re.compile(
    r"""TestTask\.(?:new|create)\b(?:[ (]+(?:[:"'](\w+)|(\w+):))?|\bHoe\.spec\b"""
)
_TASK_NAMED_TEST = re.compile(r"""\btask[ (]+[:"']?test\b""")
_RAILS_OPTIONS_WITH_VALUES = "-e --environment -s --seed -n --name --exclude".split()


def list_test_files(project: Project) -> list[str]:
    """Return the project's tests, or nothing if no file shows that either framework runs them."""
    found = [p for p in project.files if _TEST_FILE.fullmatch(p) and not p.endswith("helper.rb")]
    if found and uses_rspec(project):
        found = [path for path in found if not path.startswith("spec/")]
    if not found:
        return []
    text = read_gem_lists(project) + project.text(*_HELPERS, *found[:MAX_FILES_READ])
    return found if _FRAMEWORK.search(text) else []


def build_suite_check(project: Project) -> Check:
    if project.has("bin/rails"):  # It starts Bundler itself.
        return Check(_NAME, "bin/rails test")
    if tasks := _find_rake_tasks(project):
        return add_bundler(Check(_NAME, f"rake {tasks}"), project)
    patterns = ", ".join(f'"./{each}"' for each in _list_patterns(list_test_files(project)))
    code = f"Dir[{patterns}].sort.each {{ |file| require file }}"
    return _build_ruby_check(project, f"-e {quote(code)}")


def build_version_check(project: Project) -> Check:
    return add_bundler(Check(_NAME, "ruby --version"), project)


def describe_test_file(project: Project) -> str:
    pattern = _list_patterns(list_test_files(project))[0]
    example = posixpath.join(project.folder, pattern.replace("**/", "").replace("*", "NAME"))
    return (
        f"`{example}`, run by Minitest or test-unit. "
        "Use the framework, the helper and the base class that the other tests do."
    )


def build_single_test_check(project: Project, path: str) -> Check:
    for check in project.test_commands:
        if call := find_invocation(check.command, "rails test"):
            return build_file_check(check, call, project, path, _RAILS_OPTIONS_WITH_VALUES)
        if (call := find_invocation(check.command, "rake")) and call.words == ("test",):
            inside = replace(project, folder=check.test_command.folder).inside(path)
            return Check(check.name, call.build_line("test", f"TEST={inside}"))
    file = quote(project.inside(path))
    if project.has("bin/rails"):
        check = Check(_NAME, f"bin/rails test {file}")
    elif tasks := _find_rake_tasks(project):
        check = add_bundler(Check(_NAME, f"rake {tasks.split()[0]} TEST={file}"), project)
    else:
        check = _build_ruby_check(project, file)
    return check.within(project.folder)


def _find_rake_tasks(project: Project) -> str:
    rakefile = re.sub(r"(?m)^\s*#.*", "", project.text("Rakefile", "rakefile", "Rakefile.rb"))
    names = [found[1] or found[2] or "test" for found in _TEST_TASK.finditer(rakefile)]
    # Beside RSpec, a task that is only called `test` may well run the specs.
    if _TASK_NAMED_TEST.search(rakefile) and (names or not uses_rspec(project)):
        return "test"
    if "test" in names:
        return "test"
    return "" if re.search(r"\bnamespace\b", rakefile) else " ".join(names)


def _list_patterns(files: Iterable[str]) -> list[str]:
    """Return a glob for each folder and way of naming that these test files use."""
    found = set()
    for path in files:
        name = posixpath.basename(path)
        glob = "test_*.rb" if name.startswith("test_") else f"*_{name.rpartition('_')[2]}"
        found.add(f"{path.partition('/')[0]}/**/{glob}")
    return sorted(found)


def _build_ruby_check(project: Project, arguments: str) -> Check:
    folders = sorted({path.partition("/")[0] for path in list_test_files(project)})
    return add_bundler(Check(_NAME, f"ruby -I{':'.join(['lib', *folders])} {arguments}"), project)

"""Minitest and test-unit, run for real."""

import pytest

from diffproof.testing.compare import narrow_to_tests
from tests.support.runner_reviews import (
    find_checks,
    find_proof_check,
    get_broken_tests,
    list_kinds,
    needs,
    prove_and_fix,
    run_once,
)

pytestmark = needs("rake")
CODE = "def add(a, b)\n  a + b\nend\n"
FLAWED = {"lib/add.rb": CODE.replace("+", "-")}
RAKEFILE = 'require "rake/testtask"\nRake::TestTask.new { |t| t.pattern = "test/*_test.rb" }\n'
FRAMEWORKS = {
    "minitest": ("minitest/autorun", "Minitest::Test"),
    "test-unit": ("test/unit", "Test::Unit::TestCase"),
}
ZERO, SUM, OLD = "assert_equal 1, add(1, 0)", "assert_equal 3, add(1, 2)", "assert_equal 1, 2"
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS)


def write_tests(framework="minitest", group="AddTest", **tests):
    library, base = FRAMEWORKS[framework]
    methods = "".join(f"  def test_{name}\n    {code}\n  end\n" for name, code in tests.items())
    return f'require "{library}"\nrequire "add"\nclass {group} < {base}\n{methods}end\n'


PLAIN = {"lib/add.rb": CODE, "test/add_test.rb": write_tests(zero=ZERO)}
PROJECT = PLAIN | {"Rakefile": RAKEFILE}
RSPEC = {".rspec": "", "spec/a_spec.rb": 'RSpec.describe("a") { it("works") {} }\n'}


def run_suite(repo, files, **policy):
    return run_once(repo.commit(files), find_checks(repo, **policy)[-1].test_command)


@pytest.mark.parametrize(
    ("files", "commands", "for_a_proof"),
    [
        (PROJECT | RSPEC, ["rspec", "rake test"], "rake test TEST=test/x_test.rb"),
        (PROJECT | {"bin/rails": ""}, ["bin/rails test"], "bin/rails test test/x_test.rb"),
        (
            PLAIN | {"Gemfile": "", "Rakefile": "Rake::TestTask.new(:unit) do |t|\nend\n"},
            ["bundle exec rake unit"],
            "bundle exec rake unit TEST=test/x_test.rb",
        ),
        (
            PLAIN | RSPEC | {"Rakefile": "task test: :spec\n"},
            [
                "rspec",
                """ruby -Ilib:test -e 'Dir["./test/**/*_test.rb"].sort.each { |file| require file }'""",
            ],
            "ruby -Ilib:test test/x_test.rb",
        ),
    ],
)
def test_how_the_tests_are_started(repo, files, commands, for_a_proof):
    assert [check.command for check in find_checks(repo.commit(files))] == commands
    assert find_proof_check(repo, "test/x_test.rb").command == for_a_proof


def test_a_proof_follows_the_policys_command(repo):
    check = find_proof_check(repo.commit(PROJECT), "test/x_test.rb", test="A=1 rails test test/a")
    assert check.command == "A=1 rails test test/x_test.rb"


@each_framework
def test_each_test_is_named_and_classed(repo, sandbox, framework):
    tests = write_tests(
        framework,
        zero=ZERO,
        old=OLD,
        crashes='raise "a\\tb\\n\\xff"',
        lacks_a_class="Missing.new",
        waits="respond_to?(:omit, true) ? omit : skip",
        starts_others='assert !system("ruby -Ilib test/inner.rb")',
    )
    inner = write_tests(framework, "Inner", old=OLD)
    result = run_suite(repo, PROJECT | {"test/add_test.rb": tests, "test/inner.rb": inner})
    name = "test/add_test.rb::AddTest::test_"
    assert (result.runner, result.passed) == (framework, {f"{name}zero", f"{name}starts_others"})
    assert list_kinds(result) == {
        f"{name}old": "assertion",
        f"{name}crashes": "crash",
        f"{name}lacks_a_class": "broken",
    }


def test_the_examples_of_a_minitest_spec_are_named_without_their_numbers(repo, sandbox):
    spec = 'require "minitest/autorun"\ndescribe("a") {\nit("is") {}\nit("is") { flunk }\n}\n'
    result = run_suite(repo, {"spec/a_spec.rb": spec})
    assert result.passed == {"spec/a_spec.rb::a::is"}
    assert list_kinds(result) == {"spec/a_spec.rb::a::is (2)": "assertion"}


@each_framework
def test_a_run_that_ends_early_does_not_pass(repo, sandbox, framework):
    files = PROJECT | {"test/add_test.rb": write_tests(framework, exits="exit! 0")}
    exited, unloaded = run_suite(repo, files), run_suite(repo, {"lib/add.rb": "def ("})
    assert list_kinds(exited) == {"test/add_test.rb::AddTest::test_exits": "unfinished"}
    assert list_kinds(unloaded) == {"the loading of the tests": "broken"}


@each_framework
def test_a_rerun_has_only_the_failed_files_and_tolerates_a_missing_one(repo, sandbox, framework):
    files = {
        "test/add_test.rb": write_tests(framework, zero=ZERO),
        "test/old_test.rb": write_tests(framework, "OldTest", old=OLD),
    }
    [check] = find_checks(repo.commit(PROJECT | files))
    names = ["test/add_test.rb::AddTest::test_zero", "test/new_test.rb::NewTest::test_new"]
    result = run_once(repo, narrow_to_tests(check.test_command, framework, names))
    assert (result.is_ok, result.passed) == (True, {names[0]})


@needs("rspec")
def test_rake_goes_on_to_minitest_after_rspec_fails(repo, sandbox):
    tasks = (
        'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new\ntask default: %i[spec test]\n'
    )
    spec = 'RSpec.describe("a") { it("fails") { raise } }\n'
    files = {"Rakefile": RAKEFILE + tasks, "spec/a_spec.rb": spec}
    result = run_suite(repo, PROJECT | RSPEC | files, test="rake")
    assert (result.exit_code, list_kinds(result)) == (1, {"spec/a_spec.rb::a fails": "crash"})
    assert result.passed == {"test/add_test.rb::AddTest::test_zero"}


def test_an_old_failure_in_an_earlier_task_does_not_hide_a_new_one(repo, sandbox, review):
    first = 'Rake::TestTask.new(:first) { |t| t.pattern = "test/a/*.rb" }\ntask test: :first\n'
    files = {
        "Rakefile": RAKEFILE + first,
        "test/a/old_test.rb": write_tests(old=OLD),
        "test/add_test.rb": write_tests(sums=SUM),
    }
    repo.change(PROJECT | files, FLAWED)
    result = review("--no-model")
    assert result["exit"] == 1
    assert get_broken_tests(result)[1] == ["test/add_test.rb::AddTest::test_sums"]


@each_framework
def test_a_proof_runs_without_bundler_if_a_gem_is_missing(repo, sandbox, model, review, framework):
    files = {
        "Gemfile": 'source "https://example.com"\ngem "a-linter"\n',
        "test/add_test.rb": write_tests(framework, zero=ZERO),
    }
    repo.change(PROJECT | files, FLAWED)
    test = "test/sum_test.rb", write_tests(framework, "SumTest", sums=SUM)
    proof = prove_and_fix(model, review, "lib/add.rb", "  a - b", "  b + a", *test)
    assert proof["command"] == "rake test TEST=test/sum_test.rb"
    assert proof["tests"] == ["test/sum_test.rb::SumTest::test_sums"]

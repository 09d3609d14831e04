"""RSpec, run for real."""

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

pytestmark = needs("rspec")
CODE = "def add(a, b)\n  a + b\nend\n"
FLAWED = {"lib/add.rb": CODE.replace("+", "-")}
GEMFILE = 'source "https://example.com"\ngem "rspec"\n'


def describe(*examples, subject="add"):
    return f'require "add"\nRSpec.describe "{subject}" do\n  ' + "\n  ".join(examples) + "\nend\n"


ZERO = 'it("keeps a number") { expect(add(1, 0)).to eq 1 }'
SUM = 'it("sums") { expect(add(1, 2)).to eq 3 }'
OLD = 'it("is an old failure") { expect(1).to eq 2 }'
PROJECT = {"lib/add.rb": CODE, "spec/add_spec.rb": describe(ZERO)}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (PROJECT, [("rspec", "")]),
        (PROJECT | {"Gemfile": GEMFILE}, [("bundle exec rspec", "rspec")]),
        (PROJECT | {"Gemfile": GEMFILE, "Gemfile.lock": ""}, [("bundle exec rspec", "")]),
        (
            {"Gemfile": "", "a/.rspec": "", "a/spec/a_spec.rb": ""},
            [("cd a && bundle exec rspec", "cd a && rspec")],
        ),
        ({"spec/a_spec.rb": "describe 'a' do end"}, []),
    ],
)
def test_how_rspec_is_started(repo, files, commands):
    assert [(c.command, c.fallback) for c in find_checks(repo.commit(files))] == commands


def test_each_example_is_named_and_classed(repo, sandbox):
    spec = 'RSpec.shared_examples("a sum") { it("is shared") { raise "no" } }\n' + describe(
        ZERO,
        OLD,
        OLD,
        'it("crashes") { nil.size }',
        'it("lacks a class") { Missing.new }',
        'it("waits") { pending; raise "later" }',
        "it { expect(rand).to eq rand }",
        'it { raise "before its matcher" }',
        'it_behaves_like "a sum"',
    )
    repo.commit(PROJECT | {".rspec": "--order random --fail-fast", "spec/add_spec.rb": spec})
    result = run_once(repo, find_checks(repo)[0].test_command)
    assert result.passed == {"spec/add_spec.rb::add keeps a number"}
    assert list_kinds(result) == {
        "spec/add_spec.rb::add is an old failure": "assertion",
        "spec/add_spec.rb::add is an old failure (2)": "assertion",
        "spec/add_spec.rb::add crashes": "crash",
        "spec/add_spec.rb::add lacks a class": "broken",
        "spec/add_spec.rb::add (example 1)": "assertion",
        "spec/add_spec.rb::add (example 2)": "crash",
        "spec/add_spec.rb::add behaves like a sum is shared": "crash",
    }


@pytest.mark.parametrize(
    ("files", "kinds"),
    [
        ({"spec/b_spec.rb": "def ("}, {"spec/b_spec.rb": "broken"}),
        ({".rspec": "--require absent"}, {"absent": "broken"}),
        (
            {"spec/b_spec.rb": describe('it("exits") { exit 0 }')},
            {"spec/b_spec.rb::add exits": "unfinished"},
        ),
    ],
)
def test_a_run_that_ends_early_does_not_pass(repo, sandbox, files, kinds):
    result = run_once(repo.commit(PROJECT | files), find_checks(repo)[0].test_command)
    assert list_kinds(result) == kinds


@pytest.mark.parametrize(
    "policy", [{}, {"test": "rspec --order defined && true"}, {"test": "rake spec"}]
)
def test_a_rerun_has_only_the_failed_files_and_tolerates_a_missing_one(repo, sandbox, policy):
    rakefile = 'require "rspec/core/rake_task"\nRSpec::Core::RakeTask.new(:spec)\n'
    repo.commit(PROJECT | {"spec/old_spec.rb": describe(OLD), "Rakefile": rakefile})
    names = ["spec/add_spec.rb::add keeps a number", "spec/new_spec.rb::is new"]
    [check] = find_checks(repo, **policy)
    result = run_once(repo, narrow_to_tests(check.test_command, "rspec", names))
    assert (result.is_ok, result.passed) == (True, {names[0]})


def test_an_old_failure_that_moved_does_not_hide_a_new_one(repo, sandbox, review):
    untitled = "it { expect(nil.size).to eq 1 }"
    before = PROJECT | {"Gemfile": GEMFILE, "spec/add_spec.rb": describe(OLD, untitled, SUM)}
    repo.change(before, FLAWED | {"spec/add_spec.rb": describe(ZERO, OLD, untitled, SUM)})
    result = review("--no-model")
    assert (result["exit"], result["checks"][0]["command"]) == (1, "bundle exec rspec")
    assert get_broken_tests(result)[1] == ["spec/add_spec.rb::add sums"]


def test_a_proof_runs_without_bundler_if_a_gem_is_missing(repo, sandbox, model, review):
    repo.change(PROJECT | {"Gemfile": GEMFILE + 'gem "a-linter"\n'}, FLAWED)
    test = "spec/sum_spec.rb", describe(SUM)
    proof = prove_and_fix(model, review, "lib/add.rb", "  a - b", "  b + a", *test)
    assert proof["command"] == "rspec spec/sum_spec.rb"
    assert proof["tests"] == ["spec/sum_spec.rb::add sums"]


@pytest.mark.parametrize(
    ("command", "for_a_proof"),
    [
        (
            "A=1 bin/rspec -r helper spec/unit --tag ~slow",
            "A=1 bin/rspec -r helper --tag ~slow spec/x_spec.rb",
        ),
        ("bundle exec rake spec", "bundle exec rake spec SPEC=spec/x_spec.rb"),
    ],
)
def test_a_proof_follows_the_policys_command(repo, command, for_a_proof):
    assert (
        find_proof_check(repo.commit(PROJECT), "spec/x_spec.rb", test=command).command
        == for_a_proof
    )

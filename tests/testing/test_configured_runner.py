"""Runners that only the policy describes. Perl stands for any language."""

import pytest

from diffproof.domain.policy import Policy, RunnerSettings
from diffproof.testing.detect import detect_checks
from diffproof.testing.proof_runners import ProofRunners
from tests.support.runner_reviews import needs, read_tree, run_once
from tests.support.samples import new_test, patch
from tests.support.server import claim

LINE = "    return $a + $b;"
FLAWED_LINE = "    return $a - $b;"
CODE = f"package Sum;\nsub add {{\n    my ($a, $b) = @_;\n{LINE}\n}}\n1;\n"
FLAWED_CODE = CODE.replace(LINE, FLAWED_LINE)
TO_JUNIT = """\
print "<testsuite name='sums'>";
while (<STDIN>) {
    print "<testcase name='$2'>", $1 ? "<failure/>" : "", "</testcase>" if /^(not )?ok \\d+ - (.*)/;
}
print "</testsuite>";
"""
WITH_TAP = """\
[checks.test]
command = "perl -Ilib t/sum.t"
file_command = "perl -Ilib '{file}'"
test_files = "t/*.t"
"""
WITH_JUNIT = """\
[checks.test]
command = "perl -Ilib t/sum.t | perl junit.pl > out/sums.xml"
report = "out/*.xml"
"""


def checks(*assertions):
    return "\n".join(["use Test::More;", "use Sum;", *assertions, "done_testing;\n"])


ADDS = "is(Sum::add(1, 2), 3, 'adds two');"
ADDS_ZERO = "is(Sum::add(1, 0), 1, 'adds zero');"
OLD_FAILURE = "ok(0, 'was broken');"


@pytest.mark.parametrize("policy", ['[checks]\ntest = "perl -Ilib t/sum.t"', WITH_JUNIT])
def test_an_old_failure_does_not_hide_a_new_one(sandbox, repo, review, policy):
    files = {"lib/Sum.pm": CODE, "t/sum.t": checks(OLD_FAILURE, ADDS), "junit.pl": TO_JUNIT}
    stale = '<testsuite><testcase name="stale"><failure/></testcase></testsuite>'
    files |= {".diffproof.toml": policy, "out/old.xml": stale}
    repo.change(files, {"lib/Sum.pm": FLAWED_CODE})
    result = review("--no-model")
    [finding] = result["findings"]
    assert (result["exit"], finding["title"][-9:]) == (1, "adds two`")
    assert "stale" not in str(result["notes"])


def test_a_run_that_ends_early_behind_an_old_failure_is_not_approved(sandbox, repo, review):
    files = {"lib/Sum.pm": CODE, "t/sum.t": checks(OLD_FAILURE, ADDS), "junit.pl": TO_JUNIT}
    dies = CODE.replace(LINE, "    die 'no';")
    repo.change(files | {".diffproof.toml": WITH_JUNIT, "out/.keep": ""}, {"lib/Sum.pm": dies})
    [check] = review("--no-model")["checks"]
    assert "adds two passes on the base, and did not run" in check["obstacle"]["cause"]


def test_a_policy_gives_proofs_to_any_language(sandbox, repo, model, review):
    files = {"lib/Sum.pm": CODE, "t/sum.t": checks(ADDS_ZERO), ".diffproof.toml": WITH_TAP}
    repo.change(files, {"lib/Sum.pm": FLAWED_CODE})
    model.says(correctness=[claim("lib/Sum.pm", FLAWED_LINE, start_line=4, end_line=4)])
    model.says_in_turn(
        prover=[new_test(checks(ADDS), "t/two.t")],
        fixer=[patch(FLAWED_LINE, "    return $b + $a;", "lib/Sum.pm")],
    )
    [finding] = review()["findings"]
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert (finding["standing"], finding["fix"]["status"]) == ("reproduced", "tested")
    assert (proof["command"], proof["tests"]) == ("perl -Ilib t/two.t", ["adds two"])


def test_the_policy_shows_a_runners_settings(repo, cli):
    repo.commit({".diffproof.toml": WITH_JUNIT})
    assert "test (report = out/*.xml," in " ".join(cli("policy", "show").out.split())


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('report = "a.xml"', "this check needs a 'command'"),
        ('command = "x"\nreprot = "a.xml"', ":3: unknown key 'reprot'; did you mean 'report'"),
        ('command = "x"\nfile_command = "x {file}"', "needs both file_command and test_files"),
        ('command = "x"\nfile_command = "x"\ntest_files = "t/"', "must hold {file}"),
    ],
)
def test_a_mistake_in_a_checks_table_is_named(repo, cli, table, problem):
    repo.commit({".diffproof.toml": f"[checks.test]\n{table}\n"})
    result = cli("policy", "show")
    assert result.code == 2 and problem in " ".join(result.err.split())


def test_a_test_that_a_runner_and_its_report_both_name_counts_once(repo, sandbox):
    repo.commit({"test_a.py": "def test_a(): assert 0\n"})
    runners = {"t": RunnerSettings(report=("out.xml",))}
    policy = Policy(checks={"t": "python3 -m pytest --junitxml=out.xml"}, runners=runners)
    [check] = detect_checks(policy, read_tree(repo), {})
    assert run_once(repo, check.test_command).failing == {"test_a.py::test_a"}


@needs("mocha")
def test_a_file_command_may_start_a_runner_that_needs_no_report(repo, sandbox):
    repo.commit({"test/a.js": "it('fails', () => null.x);\n"})
    settings = RunnerSettings(file_command="mocha {file}", test_files=("test/*.js",))
    runners = ProofRunners(read_tree(repo), Policy(checks={"t": "true"}, runners={"t": settings}))
    check = runners.get_for_test("test/a.js").build_check("test/a.js", "")
    assert run_once(repo, check.test_command).failing == {"test/a.js::fails"}

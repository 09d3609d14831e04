"""PHPUnit, run for real."""

import pytest

from diffproof.testing.compare import narrow_to_tests
from diffproof.testing.results import WHOLE
from tests.support.runner_reviews import (
    find_checks,
    find_proof_check,
    get_broken_tests,
    list_kinds,
    needs,
    prove_and_fix,
    run_once,
)

pytestmark = needs("phpunit")
CODE = "<?php\nfunction add($a, $b) {\n  return $a + $b;\n}\n"
FLAWED = {"src/add.php": CODE.replace("+", "-")}
SETTINGS = """<phpunit bootstrap="src/add.php" stopOnFailure="true">
<testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>
"""
ZERO = "function testZero() { $this->assertSame(1, add(1, 0)); }"
SUM = "function testSum() { $this->assertSame(3, add(1, 2)); }"
OLD = "function testOld() { $this->assertSame(1, 2); }"


def write_class(*methods, name="AddTest"):
    start = f"<?php\nnamespace Shop;\nclass {name} extends \\PHPUnit\\Framework\\TestCase {{\n"
    return start + "".join(f"  {each}\n" for each in methods) + "}\n"


PROJECT = {
    "phpunit.xml.dist": SETTINGS,
    "src/add.php": CODE,
    "tests/AddTest.php": write_class(ZERO),
}
COMPOSER = (
    '{"require-dev": {"phpunit/phpunit": "*"}, "autoload": {}, "scripts": {"test": "phpunit"}}'
)


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (PROJECT, [("phpunit", "")]),
        (PROJECT | {"composer.json": COMPOSER}, [("vendor/bin/phpunit", "phpunit")]),
        (
            {"composer.json": COMPOSER, "tests/unit/ATest.php": ""},
            [("vendor/bin/phpunit tests", "phpunit --bootstrap vendor/autoload.php tests")],
        ),
        (
            {
                "phpunit.xml": SETTINGS.replace(">tests<", ">./lib/*/tests<"),
                "lib/a/phpunit.xml": "",
            },
            [("phpunit", "")],
        ),
        ({"composer.json": "{}", "tests/ATest.php": ""}, []),
    ],
)
def test_how_phpunit_is_started(repo, files, commands):
    assert [(c.command, c.fallback) for c in find_checks(repo.commit(files))] == commands


def test_each_test_is_named_and_classed_and_can_be_rerun_alone(repo, sandbox):
    code = write_class(
        OLD,
        ZERO,
        "function testZeroAgain() { intdiv(1, 0); }",
        "function testNoClass() { new Missing(); }",
        "function testNoAssertion() {}",
        "function testSkipped() { $this->markTestSkipped(); }",
        "/** @dataProvider ones */ function testOne($n) { $this->assertSame(1, $n); }",
        "static function ones() { return [[1], 'two' => [2]]; }",
        "/** @dataProvider throwing */ function testNever($n) {}",
        "static function throwing() { throw new \\Exception('no data'); }",
    )
    [check] = find_checks(repo.commit(PROJECT | {"tests/AddTest.php": code}))
    result = run_once(repo, check.test_command)
    assert {name.partition("::")[2] for name in result.passed} == {
        "testZero",
        "testNoAssertion",
        "testOne[#0]",
    }
    assert list_kinds(result) == {
        "Shop\\AddTest::testOld": "assertion",
        "Shop\\AddTest::testZeroAgain": "crash",
        "Shop\\AddTest::testNoClass": "broken",
        'Shop\\AddTest::testOne["two"]': "assertion",
        "Shop\\AddTest": "broken",
    }
    assert (
        result.failures["Shop\\AddTest::testOld"].message
        == "Failed asserting that 2 is identical to 1."
    )
    names = ["Shop\\AddTest::testZero", 'Shop\\AddTest::testOne["two"]', "Shop\\NewTest::testNew"]
    alone = run_once(repo, narrow_to_tests(check.test_command, "phpunit", names))
    assert (alone.failing, alone.passed) == ({names[1]}, {names[0], "Shop\\AddTest::testOne[#0]"})


@pytest.mark.parametrize(
    ("code", "kinds"),
    [
        ("<?php class {", {"tests/BTest.php": "broken"}),
        (write_class("function testExit() { exit(0); }", name="BTest"), {WHOLE: "crash"}),
    ],
)
def test_a_run_that_ends_early_does_not_pass(repo, sandbox, code, kinds):
    [check] = find_checks(repo.commit(PROJECT | {"tests/BTest.php": code}))
    assert list_kinds(run_once(repo, check.test_command)) == kinds


def test_an_old_failure_does_not_hide_a_new_one(repo, sandbox, review):
    files = {
        "composer.json": COMPOSER,
        ".gitignore": "vendor",
        "tests/AddTest.php": write_class(OLD, SUM),
    }
    repo.change(PROJECT | files, FLAWED | {"vendor/bin/phpunit": '#!/bin/sh\nexec phpunit "$@"\n'})
    (repo.path / "vendor/bin/phpunit").chmod(0o755)
    result = review("--no-model")
    assert (result["exit"], result["checks"][0]["command"]) == (1, "vendor/bin/phpunit")
    assert get_broken_tests(result)[1] == ["Shop\\AddTest::testSum"]


def test_a_proof_runs_with_the_phpunit_on_path(repo, sandbox, model, review):
    repo.change(PROJECT | {"composer.json": COMPOSER}, FLAWED)
    test = "tests/SumTest.php", write_class(SUM, name="SumTest")
    proof = prove_and_fix(
        model, review, "src/add.php", "  return $a - $b;", "  return $b + $a;", *test
    )
    assert (proof["command"], proof["tests"]) == (
        "phpunit tests/SumTest.php",
        ["Shop\\SumTest::testSum"],
    )


@pytest.mark.parametrize(
    ("command", "for_a_proof"),
    [
        (
            "php -d a=1 tools/phpunit.phar -c ci.xml tests",
            "php -d a=1 tools/phpunit.phar -c ci.xml tests/XTest.php",
        ),
        ("composer test", "composer test -- tests/XTest.php"),
    ],
)
def test_the_policys_command_reports_and_runs_proofs(repo, command, for_a_proof):
    repo.commit(PROJECT | {"composer.json": COMPOSER})
    assert "--log-junit" in find_checks(repo, test=command)[0].test_command.line
    assert find_proof_check(repo, "tests/XTest.php", test=command).command == for_a_proof

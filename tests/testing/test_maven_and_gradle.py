"""Maven and Gradle, run for real with the libraries in Debian's Maven repository."""

import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.testing.compare import narrow_to_tests
from diffproof.testing.results import WHOLE
from tests.support.runner_reviews import (
    find_checks,
    find_proof_check,
    get_broken_tests,
    list_kinds,
    needs,
    read_run,
    run_once,
)

LIBRARIES = Path("/usr/share/maven-repo")
ADD = (
    "package shop;\npublic class Add {\n  public static int of(int a, int b) { return a + b; }\n}\n"
)
OLD = "@Test public void old() { assertEquals(1, 2); }"
SUM = "@Test public void sums() { assertEquals(3, Add.of(1, 2)); }"


def write_class(name, *members):
    start = "package shop;\nimport org.junit.*;\nimport static org.junit.Assert.*;\n"
    return f"{start}public class {name} {{\n" + "".join(f"  {m}\n" for m in members) + "}\n"


def write_pom(name, body):
    place = f"<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>"
    return f"<project><modelVersion>4.0.0</modelVersion>{place}{body}</project>"


def depend_on(group, name, version):
    place = f"<groupId>{group}</groupId><artifactId>{name}</artifactId><version>{version}</version>"
    return f"<dependencies><dependency>{place}</dependency></dependencies>"


CORE_TEST, APP_TEST = "core/src/test/java/shop/CoreTest.java", "app/src/test/java/shop/AppTest.java"
SOURCES = {
    "core/src/main/java/shop/Add.java": ADD,
    CORE_TEST: write_class("CoreTest", OLD),
    APP_TEST: write_class("AppTest", SUM),
}
FLAWED = {"core/src/main/java/shop/Add.java": ADD.replace("+", "-")}
POMS = {
    "pom.xml": write_pom(
        "all",
        "<packaging>pom</packaging><modules><module>core</module><module>./app/</module></modules>",
    ),
    "core/pom.xml": write_pom("core", depend_on("junit", "junit", "4.x")),
    "app/pom.xml": write_pom("app", depend_on("shop", "core", "1")),
    ".mvn/maven.config": f"-Dmaven.repo.local={LIBRARIES} -Dmaven.compiler.source=8 -Dmaven.compiler.target=8",
}
# Debian's Surefire waits for ten seconds after each JVM that it starts.
NO_FORK = {".mvn/jvm.config": "-DforkCount=0 -XX:+UseSerialGC"}
GRADLE = {
    "settings.gradle": "include 'core', 'app'\n",
    "build.gradle": """\
subprojects {
  apply plugin: 'java'
  dependencies { testImplementation files('/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }
  test.failFast = true
}
project(':app').dependencies.add('implementation', project(':core'))
""",
    "gradle.properties": "org.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
}
MIXED = {
    "core/src/test/java/shop/MixedTest.java": write_class(
        "MixedTest",
        OLD,
        SUM,
        "@Test public void crashes() { throw new IllegalStateException(); }",
        "@Ignore @Test public void waits() {}",
    ),
    "core/src/test/java/shop/SetUpTest.java": write_class(
        "SetUpTest", '@BeforeClass public static void start() { throw new Error("no"); }', SUM
    ),
}
MIXED_KINDS = {
    "shop.CoreTest::old": "assertion",
    "shop.MixedTest::old": "assertion",
    "shop.MixedTest::crashes": "crash",
    "shop.SetUpTest": "broken",
}
UNBUILT = {APP_TEST: write_class("AppTest", "Missing field;")}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (SOURCES | POMS, ["mvn test"]),
        (SOURCES | POMS | {"mvnw": "", "build.gradle": ""}, ["./mvnw test"]),
        (
            SOURCES | POMS | {"pom.xml": "<module>core</module><!-- <module>app</module> -->"},
            ["mvn test", "cd app && mvn test"],
        ),
        ({"pom.xml": "", "src/main/java/A.java": ""}, []),
        (SOURCES | GRADLE | {"gradlew": "", "app/build.gradle.kts": ""}, ["./gradlew test"]),
        (
            {"api/build.gradle.kts": "", "api/src/test/kotlin/ATest.kt": ""},
            ["cd api && gradle test"],
        ),
    ],
)
def test_each_build_is_run_once(repo, files, commands):
    assert [check.command for check in find_checks(repo.commit(files))] == commands


@pytest.mark.parametrize(
    ("build", "policy", "start"),
    [
        (POMS, {}, "mvn test --projects app --also-make -Dtest=shop.XTest "),
        (
            POMS,
            {"test": "./mvnw -P ci verify -Dtest=A && true"},
            "./mvnw -P ci test -Dtest=shop.XTest ",
        ),
        (GRADLE, {}, "gradle --project-dir ./app test --tests shop.XTest"),
        (GRADLE, {"test": "./gradlew --tests A -Pci check"}, "./gradlew -Pci check"),
    ],
)
def test_the_command_of_a_proof(repo, build, policy, start):
    path, code = "app/src/test/java/shop/XTest.java", write_class("XTest")
    assert find_proof_check(repo.commit(SOURCES | build), path, code, **policy).command.startswith(
        start
    )


@needs("mvn")
def test_an_old_failure_in_one_maven_module_does_not_hide_the_next(repo, sandbox, review):
    # The wrapper's distribution was never downloaded, so the Maven on PATH runs.
    repo.change(SOURCES | POMS | NO_FORK | {"mvnw": "exit 1\n"}, FLAWED)
    result = review("--no-model")
    assert (result["exit"], get_broken_tests(result)[1]) == (1, ["shop.AppTest::sums"])


@needs("mvn")
def test_maven_names_and_classes_each_failure(repo, sandbox):
    [check] = find_checks(repo.commit(SOURCES | POMS | NO_FORK | MIXED | UNBUILT))
    result = run_once(repo, check.test_command)
    assert list_kinds(result) == MIXED_KINDS | {"module app": "broken"}
    assert (result.failures["module app"].path, result.failures["module app"].line) == (APP_TEST, 5)
    assert result.passed == {"shop.MixedTest::sums"}


@needs("mvn")
def test_a_maven_proof_runs_alone_and_a_dead_jvm_fails_it(repo, sandbox):
    path = "app/src/test/java/shop/ExitTest.java"
    code = write_class("ExitTest", "@Test public void exits() { System.exit(0); }")
    check = find_proof_check(repo.commit(SOURCES | POMS | {path: code}), path, code)
    result = run_once(repo, check.test_command)
    assert (list_kinds(result), result.passed) == ({"shop.ExitTest": "crash"}, set())


@needs("gradle")
def test_gradle_names_and_classes_each_failure(repo, sandbox):
    [check] = find_checks(repo.commit(SOURCES | GRADLE | MIXED | UNBUILT))
    names = ["shop.MixedTest::old", "shop.SetUpTest", "shop.NewTest::isNew"]
    result = run_once(repo, narrow_to_tests(check.test_command, "gradle", names))
    task = "task :app:compileTestJava"
    assert list_kinds(result) | {"shop.CoreTest::old": "assertion"} == MIXED_KINDS | {
        task: "broken"
    }
    assert (result.failures[task].path, result.failures[task].line) == (APP_TEST, 5)
    assert (result.passed, "shop.CoreTest::old" in result.failing) == (
        {"shop.MixedTest::sums"},
        False,
    )


@needs("gradle")
def test_a_gradle_proof_runs_alone_through_the_wrapper(repo, sandbox):
    distribution = Path.home() / ".gradle/wrapper/dists/gradle-9.0-bin/hash/gradle-9.0"
    distribution.mkdir(parents=True)
    wrapper = {
        "gradlew": f'#!/bin/sh\necho The wrapper ran.\nexec {shutil.which("gradle")} "$@"\n',
        "gradle/wrapper/gradle-wrapper.properties": "distributionUrl=https\\://a/gradle-9.0-bin.zip\r\n",
    }
    path, code = "app/src/test/java/shop/SumTest.java", write_class("SumTest", SUM)
    (repo.write(wrapper).path / "gradlew").chmod(0o755)
    repo.commit(SOURCES | GRADLE | FLAWED | {path: code})
    result = run_once(repo, find_proof_check(repo, path, code).test_command)
    assert list_kinds(result) == {"shop.SumTest::sums": "assertion"}
    assert result.output.startswith("The wrapper ran.")


def write_report(name, group="a.B"):
    return (
        f'<testsuite><testcase classname="{group}" name="{name}"><failure/></testcase></testsuite>'
    )


@pytest.mark.parametrize(
    ("group", "written", "name"),
    [
        ("a.B", "sums()", "a.B::sums"),
        ("a.B", "sums(int, String[])[2]", "a.B::sums[2]"),
        ("a.B", "sums{int}[2]", "a.B::sums[2]"),
        ("a.B$Inner", "is right (mostly)", "a.B::Inner::is right (mostly)"),
        ("a.B", "[1] a.Cart@1b6d3586", "a.B::[1] a.Cart"),
        ("a.B", "initializationError", "a.B"),
    ],
)
def test_a_junit_5_test_has_one_name_in_every_run(group, written, name):
    report = {"/r/build/test-results/test/TEST-a.xml": write_report(written, group)}
    assert read_run(reports=report).failing == {name}


def test_the_reports_of_a_plugins_sample_builds_are_ignored():
    paths = "/r/target/it/a/target/surefire-reports", "/r/build/tmp/a/build/test-results/test"
    assert read_run("", 0, {f"{path}/TEST-a.xml": write_report("a") for path in paths}).is_ok


def test_failures_that_maven_ignores_and_does_not_report_still_count():
    output = "[ERROR]\n\nSee /r/results for the individual test results.\n[INFO] BUILD SUCCESS"
    assert read_run(output, 0).failing == {WHOLE}


def test_a_kotlin_error_is_placed_in_its_file():
    output = """\
> Task :compileKotlin FAILED
e: file:///r/src/A.kt:3:5 Unresolved reference 'b'.
Execution failed for task ':compileKotlin'.
"""
    failure = read_run(output).failures["task :compileKotlin"]
    assert (failure.kind, failure.path, failure.line) == ("broken", "src/A.kt", 3)


LINES = st.sampled_from(
    [
        "[ERROR] Failed to execute goal a:b (c) on project d: Compilation failure",
        "[ERROR] /r/A.java:[1,2] cannot find symbol",
        "[ERROR] The forked VM terminated without properly saying goodbye.",
        "[ERROR] Crashed tests:",
        "Execution failed for task ':a'.",
        "> Task :",
        "e: file:///r/A.kt:1:2 Unresolved reference",
        "An error occurred while loading ./a_spec.rb.",
        "PHP Fatal error:  no in /r/a.php on line 1",
        "PHPUnit\\TextUI",
    ]
)
PATHS = st.sampled_from(
    ["/r/target/surefire-reports/TEST-a.xml", "/r/b/Testing/1/Test.xml", "/r/a.json"]
)
REPORTS = st.sampled_from(
    ['{"summary_line": 1, "examples": [{"id": 1}]}', "<a><Testing><Test/></Testing></a>"]
)


@given(
    st.lists(LINES | st.text()),
    st.dictionaries(PATHS, REPORTS | st.text(st.characters(codec="utf-8"))),
)
def test_no_output_or_report_turns_a_failed_run_into_a_pass(lines, reports):
    assert read_run("\n".join(lines), 1, reports).failing

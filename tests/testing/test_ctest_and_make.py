"""CTest and make, run for real."""

import pytest

from diffproof.domain.policy import Policy
from diffproof.testing.compare import narrow_to_tests
from diffproof.testing.detect import detect_checks
from tests.support.runner_reviews import (
    find_checks,
    get_broken_tests,
    list_kinds,
    needs,
    read_tree,
    run_once,
)

# Naming the compiler saves CMake from examining it in every run.
LISTS = """\
cmake_minimum_required(VERSION 3.20)
set(CMAKE_C_COMPILER_ID_RUN TRUE)
set(CMAKE_C_COMPILER_FORCED TRUE)
project(shop C)
option(SHOP_BUILD_TESTS "Build the tests" OFF)
if(SHOP_BUILD_TESTS)
  enable_testing()
  add_executable(reads reads.c)
  add_test(NAME reads COMMAND reads)
  add_test(NAME old COMMAND false)
endif()
"""
PROGRAM = "int zero;\nint *volatile place = &zero;\nint main(void) { return *place; }\n"
PROJECT = {"CMakeLists.txt": LISTS, "reads.c": PROGRAM}
TEST_RULE = "test:\n\ttrue\n"


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (PROJECT | {"Makefile": TEST_RULE, "sub/CMakeLists.txt": "enable_testing()"}, ["ctest"]),
        ({"CMakeLists.txt": "", "tests/CMakeLists.txt": "include(CTest)"}, ["ctest"]),
        ({"CMakeLists.txt": "# enable_testing()", "Makefile": TEST_RULE}, ["make test"]),
        ({"third_party/a/CMakeLists.txt": LISTS}, []),
        ({"GNUmakefile": "\ufeffcheck install: all\r\n", "Makefile": TEST_RULE}, ["make check"]),
        ({"Makefile": "check:\ntest::\n", "lib/Makefile": TEST_RULE}, ["make test"]),
        ({"Makefile": ".PHONY: test\ntest := a\n# check:\nall:\n\techo test: done\n"}, []),
        ({"Makefile": TEST_RULE, "api/go.mod": "", "api/a_test.go": ""}, ["go test (api)"]),
    ],
)
def test_which_checks_are_found(repo, files, names):
    assert [check.name for check in find_checks(repo.commit(files))] == names


def test_a_makefile_does_not_keep_a_shared_file_from_other_projects(repo, change_of):
    files = {"proto/Makefile": "all:\n", "api/go.mod": "", "api/a_test.go": ""}
    repo.change(files, {"proto/a.proto": "\n"})
    checks = detect_checks(Policy(), read_tree(repo), change_of(repo))
    assert [check.name for check in checks] == ["go test (api)"]


@pytest.mark.parametrize(
    ("option", "is_turned_on"),
    [
        ('BUILD_TESTS "Tests" OFF', True),
        ('SHOP_TEST "Tests" ${IS_TOP}', True),
        ('ENABLE_UNIT_TESTS "Tests"', True),
        ('BUILD_TESTS "Tests" ON', False),
        ('DISABLE_TESTS "No tests" OFF', False),
        ('SHOP_BUILD_FUZZ_TESTS "Slow" OFF', False),
    ],
)
def test_the_option_that_builds_the_tests_is_turned_on(repo, option, is_turned_on):
    repo.commit({"CMakeLists.txt": f"project(shop)\noption({option})\nenable_testing()\n"})
    assert (f"-D{option.split()[0]}=ON" in find_checks(repo)[0].command) == is_turned_on


@needs("ctest")
def test_each_test_is_named_and_classed_and_can_be_rerun_alone(repo, sandbox):
    scripts = {
        "passes": "true",
        "a+b": "false",
        "divides": "kill -FPE $$",
        "skipped": "exit 77",
        "unity": "echo a.c:1:good:PASS && echo a.c:2:bad:FAIL: Expected 1 && false",
        "google": "echo '[  FAILED  ] Cart.Sums (0 ms)' && false",
    }
    lists = "cmake_minimum_required(VERSION 3.20)\nproject(shop NONE)\nenable_testing()\n"
    lists += "".join(f'add_test(NAME {n} COMMAND sh -c "{line}")\n' for n, line in scripts.items())
    lists += "add_test(NAME unbuilt COMMAND ./absent)\n"
    lists += "set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 77)\n"
    [check] = find_checks(repo.commit({"CMakeLists.txt": lists}))
    result = run_once(repo, check.test_command)
    assert result.passed == {"passes", "unity::good"}
    assert list_kinds(result) == {
        "a+b": "assertion",
        "divides": "crash",
        "unity::bad": "assertion",
        "google::Cart.Sums": "assertion",
        "unbuilt": "broken",
    }
    assert "SIGFPE" in result.failures["divides"].message
    alone = run_once(
        repo, narrow_to_tests(check.test_command, "ctest", ["a+b", "unity::bad", "new"])
    )
    assert (alone.failing, alone.passed) == ({"a+b", "unity::bad"}, {"unity::good"})


@needs("ctest")
def test_a_crash_names_the_test_and_the_signal(repo, sandbox, review):
    repo.change(PROJECT | {".gitignore": "build"}, {"reads.c": PROGRAM.replace("&zero", "0")})
    repo.write({"build/CMakeCache.txt": "the user's own"})
    finding, tests = get_broken_tests(review("--no-model"))
    assert (tests, finding["severity"]) == (["reads"], "high")
    assert "killed by SIGSEGV" in finding["body"]
    assert repo.git("status", "--short", "--ignored").split() == ["M", "reads.c", "!!", "build/"]
    assert repo.read("build/CMakeCache.txt") == b"the user's own"


@needs("ctest")
def test_a_build_error_is_a_finding_although_a_test_fails_on_the_base(repo, sandbox, review):
    repo.change(PROJECT, {"reads.c": PROGRAM.replace("*place;", "*absent;")})
    result = review("--no-model")
    finding, _ = get_broken_tests(result)
    assert (result["exit"], finding["path"], finding["start_line"]) == (1, "reads.c", 3)


def test_an_old_failure_under_make_does_not_hide_a_new_one(repo, sandbox, review):
    makefile = (
        "check: old sums\nold:\n\t@echo 1..1; echo not ok 1 - old; false\nsums:\n\t@sh sums.sh\n"
    )
    script = "echo 1..1\ntest $((1 + 2)) = 3 && echo ok 1 - sums || echo not ok 1 - sums\n"
    repo.change({"Makefile": makefile, "sums.sh": script}, {"sums.sh": script.replace("+", "-")})
    result = review("--no-model")
    assert (result["checks"][0]["command"], get_broken_tests(result)[1]) == ("make check", ["sums"])


def test_a_folder_named_test_does_not_make_the_target_pass(repo, sandbox):
    repo.commit({"Makefile": "test:\n\tsh test/a.sh\n", "test/a.sh": "echo not ok 1 - sums\n"})
    [detected], [named] = find_checks(repo), find_checks(repo, test="make test")
    assert run_once(repo, detected.test_command).failing == {"sums"}
    assert run_once(repo, named.test_command).found_no_tests

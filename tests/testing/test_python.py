"""The commands for pytest, unittest and Django, and what they load and report."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.runs import Runs
from tests.support.samples import new_test, patch
from tests.support.server import claim

CASE = "from django.test import TestCase\nclass T(TestCase):\n    def test_it(self): pass\n"
PLAIN = "def test_it(): pass\n"
MANAGE = 'import django\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "site.settings")\n'
SITE = {"manage.py": MANAGE, "site/settings.py": "", "app/__init__.py": "", "app/tests.py": CASE}
LIBRARY = {"tests/__init__.py": "", "tests/ci.py": "", "tests/test_a.py": CASE}
WORKFLOW = ".github/workflows/ci.yml"
UNITTEST = {"tests/__init__.py": "", "tests/test_a.py": CASE.replace("django.test", "unittest")}
WITH_CI = "python3 -m django test --settings=tests.ci"
CASES = {
    "startproject": (SITE, ["python3 manage.py test"]),
    "in a folder": (
        {f"web/{path}": text for path, text in SITE.items()},
        ["cd ./web && python3 manage.py test"],
    ),
    "tests beside that folder": (
        {"web/manage.py": MANAGE, "tests/test_a.py": CASE},
        ["python3 web/manage.py test tests"],
    ),
    "settings for a deployment": (
        SITE | {"site/live.py": "", "Makefile": "run:\n\t./manage.py migrate --settings=site.live"},
        ["python3 manage.py test"],
    ),
    "settings for tests": (
        SITE | {"site/fast.py": "", "Makefile": "a:\n\t./manage.py test --settings site.fast"},
        ["python3 manage.py test --settings=site.fast"],
    ),
    "functions that Django would miss": (
        SITE | {"app/test_b.py": PLAIN, "app/test_c.py": CASE},
        [
            "python3 manage.py test",
            "DJANGO_SETTINGS_MODULE=site.settings python3 -m pytest -q --ignore=app/test_c.py",
        ],
    ),
    "runtests.py": (LIBRARY | {"runtests.py": "import django"}, ["python3 runtests.py"]),
    "tox": (
        LIBRARY
        | {"tox.ini": "\ufeff[testenv]\r\nsetenv =\r\n DJANGO_SETTINGS_MODULE = tests.ci\r\n"},
        [WITH_CI],
    ),
    "CI": (
        LIBRARY
        | {WORKFLOW: "# --settings=tests.test_a\nenv:\n  DJANGO_SETTINGS_MODULE: 'tests.ci'"},
        [WITH_CI],
    ),
    "pytest-django with settings in tox": (
        LIBRARY | {"tox.ini": "[testenv]\ncommands = pytest --ds=tests.ci {posargs}"},
        ["DJANGO_SETTINGS_MODULE=tests.ci python3 -m pytest -q"],
    ),
    "pytest-django with its own settings": (
        SITE | {"pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = a\npython_files = tests.py"},
        ["python3 -m pytest -q"],
    ),
    "pytest-django that skips tests.py": (
        SITE | {"requirements/dev.txt": "pytest-django", "app/test_b.py": PLAIN},
        [
            "DJANGO_SETTINGS_MODULE=site.settings python3 -m pytest -q",
            "python3 manage.py test --pattern=tests.py",
        ],
    ),
    "an example site": (
        {"example/manage.py": MANAGE, "test_a.py": PLAIN},
        ["python3 -m pytest -q"],
    ),
    "unittest": (
        UNITTEST | {WORKFLOW: "run: pip install pytest\nrun: python -m unittest"},
        ["python3 -m unittest discover -p 'test_*.py'"],
    ),
    "a function that unittest would miss": (
        UNITTEST | {WORKFLOW: "run: python -m unittest", "tests/test_b.py": PLAIN},
        ["python3 -m pytest -q"],
    ),
}


@pytest.mark.parametrize(("files", "commands"), CASES.values(), ids=CASES)
def test_the_detected_commands(repo, files, commands):
    assert [check.command for check in Runs(repo, files).checks] == commands


@pytest.mark.parametrize(
    ("command", "for_a_proof"),
    [
        (
            "uv run pytest -c ci.ini -q tests/ -m unit --cov tests --tb short && coverage report",
            "uv run pytest -c ci.ini -q --cov tests --tb short tests/test_new.py",
        ),
        ("cd tests && A=1 pytest -x test_a.py::T", "cd tests && A=1 pytest -x test_new.py"),
        (
            "python manage.py test app --settings x --parallel 2 --tag fast --keepdb other",
            "python manage.py test tests.test_new --settings x --parallel 2 --keepdb",
        ),
        (
            "coverage run -m unittest discover -v tests",
            "coverage run -m unittest discover -s tests -p test_new.py",
        ),
        (
            "python -m unittest tests.test_a",
            "python -m unittest discover -s tests -t . -p test_new.py",
        ),
        ("./runtests.py", "./runtests.py"),
        ("make test", "make test"),
        ("make cover", "python3 -m pytest -q tests/test_new.py"),
        ("npm test", "python3 -m pytest -q tests/test_new.py"),
    ],
)
def test_a_proof_follows_the_policys_command(repo, command, for_a_proof):
    makefile = "test:\n\t@A=1 pytest \\\n\t -q\ncover:\n\tpytest\n\tcoverage report\n"
    runs = Runs(repo, UNITTEST | {"Makefile": makefile}, command)
    assert runs.build_proof("tests/test_new.py").command == for_a_proof


def test_a_proof_goes_to_the_runner_that_can_find_its_test(repo):
    runs = Runs(repo, SITE)
    assert runs.build_proof("app/test_b.py", CASE).command == "python3 manage.py test app.test_b"
    assert runs.build_proof("app/test_b.py", PLAIN).command.endswith("pytest -q app/test_b.py")


TWO_TESTS = """\
import unittest
class T(unittest.TestCase):
    def test_a(self): self.assertEqual(1, 2)
    def test_b(self): self.fail()
"""
LOUD = "import os\nos._exit(7)\n"


@pytest.mark.parametrize(
    ("command", "runner"),
    [
        ("python3 -m pytest -n2", "pytest"),
        ("python3 -m pytest -c ci/pytest.ini tests", "pytest"),
        ("python3 -m unittest", "unittest"),
    ],
)
def test_a_rerun_imports_only_the_files_of_the_failed_tests(repo, sandbox, command, runner):
    files = {"tests/__init__.py": "", "tests/test_a.py": TWO_TESTS, "tests/test_b.py": LOUD}
    runs = Runs(repo, files | {"ci/pytest.ini": "[pytest]"}, command)
    result = runs.run(runs.narrow(runner, "tests/test_a.py::T::test_a"))
    assert {name: each.message for name, each in result.failures.items()} == {
        "tests/test_a.py::T::test_a": "AssertionError: 1 != 2"
    }
    assert "bringing up nodes" not in result.output and "workers" not in result.output


def test_a_test_that_replaces_os_write_is_reported(repo, sandbox):
    code = "def test_it(monkeypatch): monkeypatch.setattr('os.write', None)\n"
    assert Runs(repo, {"test_a.py": code}).run().passes(["test_a.py::test_it"])


def test_a_script_runs_only_the_proof_and_with_its_own_variables(repo, sandbox):
    script = "#!/bin/sh\nexport MODE=ci\npython3 -m pytest  # All of them.\n"
    runs = Runs(repo, {"test.sh": script, "test_a.py": LOUD}, "sh test.sh")
    code = "import os\ndef test_it(): assert os.environ['MODE'] == 'ci'\n"
    assert runs.run(runs.build_proof("test_new.py", code)).passes(["test_new.py::test_it"])


@pytest.fixture
def django(sandbox, monkeypatch):
    """Put a Python with Django, pytest-django and unittest-xml-reporting first on PATH."""
    folder = os.environ.get("DJANGO_PROGRAMS", "")
    if not Path(folder, "django-admin").is_file():
        pytest.skip("needs DJANGO_PROGRAMS")
    monkeypatch.setenv("PATH", folder, prepend=os.pathsep)


COUNT = "from django.contrib.auth.models import User\n\n\ndef count():\n%s\n"
RIGHT, WRONG = "    return User.objects.count()", "    return User.objects.count() * 2"
COUNTS = """\
from django.contrib.auth.models import User
from django.test import TestCase
from shop.people import count
class Counts(TestCase):
    def test_it(self):
        for n in range(%d):
            User.objects.create(username=n)
        self.assertEqual(count(), User.objects.count())
"""


@pytest.fixture
def site(repo, django):
    subprocess.run(["django-admin", "startproject", "web", "."], check=True)
    subprocess.run(["django-admin", "startapp", "shop"], check=True)
    return repo.write({".gitignore": "__pycache__", "shop/people.py": COUNT % RIGHT})


def test_a_finding_in_a_stock_django_project_is_proved_and_fixed(site, model, review):
    site.change({"shop/tests.py": COUNTS % 0}, {"shop/people.py": COUNT % WRONG})
    model.says(correctness=[claim("shop/people.py", WRONG, start_line=5, end_line=5)])
    model.says_in_turn(
        prover=[new_test(COUNTS % 1, "shop/test_count.py")],
        fixer=[patch(WRONG, "    return len(User.objects.all())", "shop/people.py")],
    )
    result = review()
    [finding] = result["findings"]
    [proof] = [each["proof"] for each in finding["evidence"] if each["proof"]]
    assert (result["checks"][0]["status"], finding["fix"]["status"]) == ("passed", "tested")
    assert (proof["command"], proof["tests"]) == (
        "python3 manage.py test shop.test_count",
        ["shop/test_count.py::Counts::test_it"],
    )


def test_a_django_project_with_no_tests_says_so(site):
    assert Runs(site, {}).run().found_no_tests


RUNTESTS = """\
from django.core.management import execute_from_command_line
runner = "xmlrunner.extra.djangotestrunner.XMLTestRunner"
execute_from_command_line(["", "test", "--failfast", "--testrunner", runner])
"""


@pytest.mark.parametrize(
    "more",
    [
        {
            "runtests.py": RUNTESTS,
            "tox.ini": "[testenv]\nsetenv=DJANGO_SETTINGS_MODULE=web.settings",
        },
        {"manage.py": None, "Makefile": "test:\n\tdjango-admin test --settings=web.settings"},
        {"requirements.txt": "pytest-django"},
    ],
    ids=["runtests.py", "django-admin", "pytest-django"],
)
def test_each_way_to_run_django_names_its_tests_and_runs_a_proof(site, more):
    tests = {"shop/tests.py": None, "shop/tests/__init__.py": "", "shop/people.py": COUNT % WRONG}
    tests |= {f"shop/tests/test_{n}.py": COUNTS % n for n in range(3)}
    runs = Runs(site, tests | more)
    result, names = runs.run(), [f"shop/tests/test_{n}.py::Counts::test_it" for n in range(4)]
    assert (result.passed, sorted(result.failures)) == ({names[0]}, names[1:3])
    assert runs.run(runs.narrow(result.runner, names[1])).failing == {names[1]}
    assert runs.run(runs.build_proof("shop/tests/test_3.py", COUNTS % 3)).failing == {names[3]}

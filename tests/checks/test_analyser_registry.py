"""A new analyser needs one class and one entry in the table, and nothing else."""

import sys

import pytest

from diffproof.checks.analysers.base import Analyser
from diffproof.checks.analysers.registry import (
    ANALYSERS,
    list_enabled_analysers,
    list_exact_checks,
    list_unprovable_checks,
)
from diffproof.domain.diagnostic import Diagnostic
from diffproof.domain.settings import Settings

FIND_TODOS = """
import pathlib, sys
for path in sys.argv[1:]:
    for number, line in enumerate(pathlib.Path(path).read_text().splitlines(), 1):
        if "TODO" in line:
            print(f"{path}:{number}")
"""


class Todos(Analyser):
    name = "todos"
    is_provable = False

    def choose_copy_name(self, file):
        return "script.sh" if file.path.endswith(".sh") else None

    def analyse(self, program, copies):
        for row in program.run(*copies).decode().splitlines():
            path, line = row.split(":")
            yield Diagnostic(
                tool=self.name, code="todo", message="A TODO is left", path=path, line=int(line)
            )


@pytest.fixture
def todos(tmp_path, monkeypatch):
    program = tmp_path / "bin" / "todos"
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!{sys.executable}{FIND_TODOS}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    monkeypatch.setenv("DIFFPROOF_ANALYSERS", "todos")
    monkeypatch.setitem(ANALYSERS, Todos.name, Todos())
    return program


def test_a_registered_analyser_reports_what_the_change_adds(todos, repo, review):
    repo.change({"a.sh": "echo TODO old\n"}, {"a.sh": "echo TODO old\necho TODO new\n"})
    findings = review("--no-model")["findings"]
    assert [(f["sources"], f["quote"]) for f in findings] == [(["todos"], "echo TODO new")]


def test_doctor_lists_a_registered_analyser(todos, cli, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_SANDBOX", "off")
    rows = {row["name"]: row["detail"] for row in cli("doctor", "--format", "json").json}
    assert rows["todos"] == str(todos)
    assert rows["semgrep"] == "optional; DIFFPROOF_ANALYSERS switches it on"


def test_the_setting_names_a_registered_analyser_among_its_choices(todos, cli, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_ANALYSERS", "todo")
    result = cli("doctor")
    assert result.code == 2
    assert "DIFFPROOF_ANALYSERS is not valid: it should be 'shellcheck', " in result.err
    assert "'semgrep' or 'todos'." in result.err


def test_the_lists_of_checks_follow_from_the_table(todos, tmp_path):
    assert set(list_unprovable_checks()) == {
        *("secrets", "syntax", "gitleaks", "zizmor", "actionlint", "shellcheck", "todos")
    }
    assert set(list_exact_checks()) == {"secrets", "syntax", "gitleaks"}
    by_default = [each.name for each in list_enabled_analysers(Settings(home=tmp_path))]
    assert by_default == "gitleaks shellcheck zizmor actionlint oxlint todos ruff".split()

"""A new output format is one module and one line in `FORMATS`."""

import subprocess
import sys

import pytest

from diffproof.report.formats import FORMATS, find_download_format, load_format

TOY_FORMAT = """
DOWNLOAD_NAME = "review.txt"

def render(report):
    return "".join(f"{each.location}: {each.title}\\n" for each in report.review.findings)
"""


@pytest.fixture
def toy_folder(tmp_path):
    (folder := tmp_path / "formats").mkdir()
    (folder / "toy_format.py").write_text(TOY_FORMAT)
    return str(folder)


def test_the_commands_that_print_a_review_accept_a_new_format(repo, cli, toy_folder):
    repo.change({"a.py": ""}, {"a.py": "print(missing)\n"})
    program = (
        f"import sys; sys.path.append({toy_folder!r});"
        "from diffproof.report.formats import FORMATS; FORMATS['toy'] = 'toy_format';"
        "from diffproof.cli.main import main; main()"
    )

    def run(*arguments):
        command = [sys.executable, "-c", program, *arguments]
        return subprocess.run(command, capture_output=True, text=True).stdout

    printed = run("review", "--no-model", "--format", "TOY")
    assert printed.startswith("a.py:1: Undefined name")
    [session] = cli("sessions", "list", "--format", "json").json
    assert run("sessions", "show", session["id"], "--format", "toy") == printed
    for command in ("audit", "sessions resume", "sessions publish", "approvals show"):
        assert "toy" in run(*command.split(), "--help"), command


def test_the_server_finds_a_new_format_by_its_file_name(toy_folder, monkeypatch):
    monkeypatch.syspath_prepend(toy_folder)
    assert find_download_format("review.txt") is None
    monkeypatch.setitem(FORMATS, "toy", "toy_format")
    assert find_download_format("review.txt").__name__ == "toy_format"


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_has_the_members_of_the_protocol(name):
    module = load_format(name)
    assert callable(module.render)
    assert module.DOWNLOAD_NAME is None or find_download_format(module.DOWNLOAD_NAME) is module

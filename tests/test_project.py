"""The project as a newcomer meets it: the demo, the wheel and the manual."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from diffproof.app.settings import DEFAULT_MODELS, SETTABLE
from diffproof.policy.draft import Draft
from diffproof.policy.toml_file import read_toml
from tests.support.samples import cart_claim
from tests.support.server import Error, claim

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture
def demo(tmp_path):
    script = shutil.copytree(ROOT / "examples", tmp_path / "examples") / "demo.py"
    return lambda: subprocess.run([sys.executable, script], capture_output=True, text=True)


def test_the_demo_with_no_model(demo):
    result = demo()
    assert (result.returncode, "checks alone" in result.stdout) == (0, True)
    assert "Undefined name `amount`" in result.stdout
    assert "Undefined name <code>amount" in Path(result.stdout.split()[-1]).read_text("ascii")


def test_the_demo_with_a_model_succeeds_only_if_the_review_ran(demo, model):
    model.says(security=Error(401))
    assert demo().returncode == 1
    model.says(security=[claim("shop/orders.py", "query = f", title="Injection")])
    result = demo()
    assert (result.returncode, "with the swarm" in result.stdout) == (0, True)


def test_the_wheel_works_outside_the_checkout(cart, model, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    model.says(correctness=[cart_claim()])
    program = (
        "import diffproof, sys; assert diffproof.__file__.startswith(sys.argv.pop(1));"
        "from diffproof.cli.main import main; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "site", "review", "--format", "json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
    )
    assert json.loads(result.stdout)["verdict"] == "request-changes", result.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manuals_commands_and_links_exist(page, cli):
    text = page.read_text("utf-8")
    code = "\n".join(re.findall(r"(?s)```sh\n(.*?)```", text) + re.findall(r"`([^`\n]+)`", text))
    for command, rest in re.findall(r"(?m)^diffproof ((?:[a-z]+\b(?!\.) ?)+)([^#|\n]*)", code):
        result = cli(*command.split(), "--help")
        assert result.code == 0, command
        assert all(flag in result.out for flag in re.findall(r"--[\w-]+", rest))
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = (page.parent / target if target else page).read_text("utf-8", "replace")
        headings = [
            re.sub(r"[^\w-]", "", h.lower().replace(" ", "-"))
            for h in re.findall(r"(?m)^#+ (.*)", linked)
        ]
        assert not anchor or anchor in headings


def test_the_manual_lists_every_setting():
    text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in ("models.md", "server.md"))
    assert [name for name in [*SETTABLE, *DEFAULT_MODELS.values()] if f"`{name}`" not in text] == []


def test_the_manuals_policy_loads():
    draft = Draft()
    [example] = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs/policy.md").read_text("utf-8"))
    read_toml("example", example.encode(), draft)
    assert draft.finish([]).rules_for(["api/users.py"])

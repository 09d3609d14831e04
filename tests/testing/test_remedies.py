"""When tests do not run, the report gives the first error and a line of configuration."""

import html
import re

import pytest

from tests.cli.test_test_command import CONTROL, POLICY, TESTED, checks
from tests.support.samples import CART

pytestmark = pytest.mark.usefixtures("sandbox")
HARMLESS = {"cart.py": CART + "\nLIMIT = 1\n"}
NODE = '{"scripts": {"test": "shoptest", "build": "echo > built.js"}, "devDependencies": {"shoptest": "1"}}'
NO_SETTINGS = "raise Exception('Requested setting DEBUG, but settings are not configured.')"


@pytest.mark.parametrize(
    ("files", "error", "line"),
    [
        ({"package.json": NODE, "package-lock.json": "{}"}, "shoptest: not found", "DIFFPROOF_ALLOW_SETUP=true"),
        ({"a/package.json": NODE}, "shoptest: not found", 'setup = "(cd ./a && npm install)"'),
        (TESTED | {"conftest.py": "import absent"}, "No module named 'absent'", 'setup = "COMMAND"'),
        (TESTED | {"conftest.py": "import shop._version", "shop/__init__.py": ""}, "No module named 'shop._version'", 'build = "COMMAND"'),
        (checks(unit="python3 run.py") | {"run.py": NO_SETTINGS, "shop/settings.py": ""}, "settings are not configured", 'unit = "python3 -m django test --settings=shop.settings"'),
        (checks(test="python3 run.py") | {"run.py": "raise ConnectionRefusedError(111, 'Connection refused')"}, "Connection refused", 'leave them out with `test = "COMMAND"`'),
        (checks(test="python3 run.py") | {"run.py": "import os; os.environ['SHOP_URL']"}, "KeyError: 'SHOP_URL'", 'test = "SHOP_URL=VALUE python3 run.py"'),
        (checks(test="true", build="no-such-compiler"), "no-such-compiler: not found", 'build = "COMMAND"'),
    ],
    ids=["locked", "unlocked", "module", "generated", "django", "network", "variable", "build"],
)  # fmt: skip
def test_each_usual_cause_has_its_line(repo, cli, files, error, line):
    repo.commit(files)
    result = cli("test", "--format", "json")
    assert result.code and error in result.json["summary"] and line in result.json["summary"]


def test_a_limit_names_its_setting(repo, cli, monkeypatch):
    monkeypatch.setenv("DIFFPROOF_CHECK_TIMEOUT", "0.5")
    repo.commit(checks(test="sleep 60"))
    result = cli("test", "--format", "json")
    assert result.code == 3 and "`DIFFPROOF_CHECK_TIMEOUT=1`" in result.json["summary"]


def test_the_suggested_line_makes_the_tests_run(repo, cli):
    repo.commit({"package.json": NODE.replace("shoptest", "node t.js", 1), "t.js": 'require("./built")'})  # fmt: skip
    [line] = re.findall(r"`(build = .*?)`", cli("test", "--format", "json").json["summary"])
    repo.commit({POLICY: f"[checks]\n{line}"})
    assert cli("test").code == 0


def test_every_format_has_each_checks_error_and_remedy_in_plain_text(repo, cli):
    noise = "echo 'warning: error ahead'; seq 3000; printf '1%%\\r\\033]0;t\\007\\033[2K\\033[31m'"
    script = f'{noise}; echo "Error: cannot open $1"; seq 3000; echo "1 error"; exit 1'
    repo.change(checks(one="sh run alpha", two="sh run beta") | {"run": script}, HARMLESS)
    for form in ("text", "json", "markdown", "sarif", "html"):
        out = cli("review", "--no-model", "--format", form).out
        assert not CONTROL.search(out) and not re.search(r"\\x1b|\\u001b|\[31m|1%E", out)
        words = " ".join(html.unescape(out).replace("\\", "").split())
        for each in ("cannot open alpha", "cannot open beta", 'one = "COMMAND"', 'two = "COMMAND"'):
            assert each in words, form

"""The setup that is inferred from a tree's lock files."""

import json
import shutil
import subprocess
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.tree import Tree
from diffproof.sandbox.infer_setup import infer_setup
from tests.sandbox.test_compiler_cache import RUSTUP_HOME
from tests.support.sandboxed import Sandboxed

UV = "uv sync --frozen --all-packages --compile-bytecode"
PIP = "python3 -m venv .venv && .venv/bin/pip install"
POETRY = "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --no-interaction --compile"
PACKAGE = {"package.json": '{"devDependencies": {}}'}


@pytest.fixture
def objects(repo, tmp_path):
    return Objects(Repository.find(repo.path), tmp_path / "objects")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.py": "", "pyproject.toml": "[tool.ruff]", "package.json": "{}", "go.mod": ""}, ""),
        (
            {
                "uv.lock": "",
                "pyproject.toml": "\ufeff[dependency-groups]\r\ntest = []\r\ndocs = []\r\n",
                "member/pyproject.toml": "[project]",
            },
            f"{UV} --group test",
        ),
        (
            {"uv.lock": "", "pyproject.toml": "project.optional-dependencies.dev = []"},
            f"{UV} --extra dev",
        ),
        (
            {"poetry.lock": "", "pyproject.toml": "[tool.poetry.group.test]"},
            f"{POETRY} --with test",
        ),
        (
            dict.fromkeys(
                ["requirements.txt", "requirements/test.txt", "requirements/docs.txt"], ""
            ),
            f"{PIP} -r requirements.txt -r requirements/test.txt",
        ),
        (
            {"setup.py": "extras_require={'tests': []}", "test_a.py": "def test_a(): pass"},
            f"{PIP} -e '.[tests]' pytest",
        ),
        (
            PACKAGE | {"package-lock.json": "", "packages/a/package.json": '{"dependencies"'},
            "npm ci",
        ),
        (
            {"setup.py": "setup_requires=['setuptools_scm']", "conftest.py": ""},
            f"{PIP} -e . && .venv/bin/pip install pytest && .venv/bin/pip install --no-deps -e .",
        ),
        (PACKAGE, "npm install"),
        (PACKAGE | {"pnpm-lock.yaml": ""}, "pnpm install --frozen-lockfile"),
        (PACKAGE | {"yarn.lock": ""}, "yarn install --frozen-lockfile"),
        (PACKAGE | {"yarn.lock": "__metadata:"}, "yarn install --immutable"),
        ({"go.sum": "", "vendor/modules.txt": ""}, ""),
        (
            dict.fromkeys(["a b/go.sum", "Cargo.toml", "c/Cargo.toml", "examples/d/go.sum"], ""),
            "(cd './a b' && go mod download) && cargo fetch",
        ),
    ],
)
def test_the_command_follows_the_lock_file(repo, objects, files, expected):
    repo.commit(files)
    assert infer_setup(Tree(objects, objects.tree_of("HEAD"))) == expected


def test_no_manifest_adds_words_of_its_own_to_the_command(objects):
    tables = ["project", "project.optional-dependencies", "dependency-groups", "tool.poetry.group"]
    lines = [
        *(f"[{name}]" for name in tables),
        "test = 1",
        "'$(id)' = []",
        "project = 1",
        "[",
        "\0",
    ]

    @settings(max_examples=30)
    @given(
        st.lists(st.sampled_from(lines)), st.sampled_from(["uv.lock", "poetry.lock", "setup.py"])
    )
    def check(chosen, lock):
        blob = objects.write_blob("\n".join(chosen).encode())
        line = infer_setup(Tree(objects, objects.flat_tree({"pyproject.toml": blob, lock: blob})))
        assert line and "$" not in line

    check()


def test_a_fresh_clone_is_set_up_only_if_allowed_and_needed(repo, sandbox):
    if not shutil.which("npm"):
        pytest.skip("needs npm")
    manifest = json.dumps({"name": "a", "devDependencies": {"dep": "file:dep"}})
    repo.write({"package.json": manifest, "dep/package.json": "{}", ".gitignore": "node_modules"})
    subprocess.run(["npm", "install", "--package-lock-only", "--offline"], check=True)
    repo.commit({"tool/uv.lock": "", ".npmrc": "offline=true"})
    line = "ls node_modules"
    assert "No such file" in Sandboxed(repo)(line).output
    run = Sandboxed(repo, allow_setup=True)
    run.sandbox.programs = ["node", "npm"]  # uv is missing, which does not stop npm.
    assert run(line).output == "dep\n"
    repo.write({"node_modules/mine/index.js": ""})
    assert Sandboxed(repo, allow_setup=True)(line).output == "mine\n"


def test_go_modules_and_crates_are_fetched(repo, sandbox, monkeypatch):
    if not (shutil.which("go") and shutil.which("cargo")):
        pytest.skip("needs go and cargo")
    versions = "proxy/example.com/dep/@v"
    repo.write({f"{versions}/v1.0.0.mod": "module example.com/dep\n", "go.sum": ""})
    repo.write({f"{versions}/v1.0.0.info": '{"Version": "v1.0.0"}', "src/lib.rs": ""})
    with zipfile.ZipFile(repo.path / versions / "v1.0.0.zip", "w") as module:
        module.writestr("example.com/dep@v1.0.0/dep.txt", "fetched\n")
    repo.write({"Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n'})
    repo.commit({"go.mod": "module m\ngo 1.19\nrequire example.com/dep v1.0.0\n"})
    monkeypatch.setenv("GOPROXY", f"file://{repo.path}/proxy")
    monkeypatch.setenv("GONOSUMDB", "*")
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    options = {"setup_variables": "GOPROXY,GONOSUMDB", "sandbox_cache_mb": 0}
    run = Sandboxed(repo, allow_setup=True, **options)
    assert run("cat ~/go/pkg/mod/*/dep*/*; ls Cargo.lock").output == "fetched\nCargo.lock\n"


def test_a_change_cannot_have_a_credential_file_given_to_the_setup(repo, sandbox, home):
    repo.change({"prod.pem": "swordfish"}, {"a prod.pem b/go.sum": "", "c/go.sum": ""})
    Sandboxed(
        repo.write({"a prod.pem b/go.mod": "module a", "c/go.mod": "module c"}), allow_setup=True
    )("true")
    assert [file.name for file in home.glob("setups/*/files/**/go.sum")] == ["go.sum"] * 2
    assert list(home.glob("setups/**/prod.pem")) == []


def test_each_side_installs_its_own_patches_and_local_packages(repo, sandbox):
    manifest = json.dumps({"dependencies": {"dep": "file:./dep"}})
    repo.commit({"package.json": manifest, "yarn.lock": ""})
    files = ["dep/index.js", "patches/a.patch", "index.js"]
    repo.change(dict.fromkeys(files, "old "), dict.fromkeys(files, "new "))
    setup = "mkdir node_modules && cat dep/*.js patches/* *.js >node_modules/seen"
    run, line = Sandboxed(repo, {"setup": setup}, allow_setup=True), "cat node_modules/seen"
    assert (run(line).output, run(line, side="base").output) == ("new new old ", "old old old ")

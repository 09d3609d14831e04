"""Repositories of several projects, and where each one's code is imported from."""

import venv
from types import SimpleNamespace

import pytest

from diffproof.domain.change import Content, FileChange, Hunk, Status, Version
from diffproof.domain.policy import Policy
from diffproof.git.change import read_change
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot
from diffproof.git.tree import Tree
from diffproof.testing.detect import detect_checks
from diffproof.testing.project import Projects
from diffproof.testing.requirements import find_changed_requirements
from diffproof.testing.runners import RUNNERS, node
from diffproof.testing.runners.python import find_import_roots

ADD = "def add(a, b):\n    return a + b\n"
TEST = "from app import add\ndef test_add(): assert add(1, 2) == 3\n"
PACKAGE = '{"name": "%s", "scripts": {"test": "jest"}, "dependencies": {"%s": "*"}}'
PACKAGES = {
    f"{n}/package.json": PACKAGE % (f"@x/{n}", d)
    for n, d in (("a", "z"), ("b", "@x/a"), ("c", "z"))
}


@pytest.mark.parametrize(
    ("files", "changed", "commands"),
    [
        (PACKAGES, "a/x.js", ["cd a && npm test", "cd b && npm test"]),
        (PACKAGES, "schema.json", ["cd a && npm test", "cd b && npm test", "cd c && npm test"]),
        (
            PACKAGES | {"package.json": '{"workspaces": ["*"], "scripts": {"test": "x"}}'},
            "a/x.js",
            ["npm test"],
        ),
        (
            {"api/go.mod": "module m", "api/a_test.go": ""},
            "api/a.go",
            ["cd api && go test ./ ./..."],
        ),
        ({"go.mod": "module m", "a_test.go": ""}, "new/a.go", ["go test ./..."]),
        (
            {"Cargo.toml": "[workspace]", "a/Cargo.toml": ""},
            "a/x.rs",
            ["cargo test --workspace --no-fail-fast"],
        ),
        (
            {"test_a.py": "", "b/setup.py": "", "b/test_a.py": ""},
            "b/x.py",
            ["python3 -m pytest -q --ignore=b", "cd b && python3 -m pytest -q"],
        ),
        (
            {"app/__init__.py": "", "app/tests.py": "TestCase"},
            "app/x.py",
            ["python3 -m unittest discover -p tests.py"],
        ),
        ({"tsconfig.json": '{"files": [], "references": [{"path": "a"}]}'}, "a/x.ts", ["tsc -b"]),
    ],
)
def test_which_checks_are_found(repo, tmp_path, files, changed, commands):
    repo.change(files, {changed: "\n"})
    repository = Repository.find(repo.path)
    objects = Objects(repository, tmp_path / "private")
    snapshot = take_snapshot(repository, objects, Target())
    change = read_change(objects, snapshot, lambda _: False)
    checks = detect_checks(Policy(), Tree(objects, snapshot.head), change.by_path)
    assert [check.command for check in checks] == commands


def test_a_review_lists_the_checks_that_were_found(repo, review):
    repo.change(PACKAGES, {"a/x.js": "\n"})
    commands = [check["command"] for check in review("--no-model")["checks"]]
    assert commands == ["cd a && npm test", "cd b && npm test"]


def test_white_space_does_not_stall_the_reading_of_a_projects_files():
    text = "\n" * 1_000_000 + " " * 20_000 + "#"
    project = SimpleNamespace(text=lambda _: text, has=lambda _: True, outer=[], files=[])
    assert [check.name for check in node.NodeRunner().detect_checks(project)] == ["tsc"]
    new, hunk = Version(text[-40_000:].encode()), Hunk(range(1, 1), range(1, 20_001))
    file = FileChange("setup.cfg", "setup.cfg", Status.ADDED, Content.TEXT, new=new, hunks=(hunk,))
    assert find_changed_requirements(file) == ([], [])


def test_a_project_in_a_subfolder_has_its_own_environment(repo, sandbox, review, lean_python):
    before = {"pyproject.toml": "", "src/app.py": ADD, "tests/test_api.py": TEST}
    files = {f"{project}/{path}": text for project in "ab" for path, text in before.items()}
    files["b/src/app.py"] = "import only_here\n" + ADD
    repo.change(
        files | {".gitignore": ".venv"}, {"b/src/app.py": files["b/src/app.py"].replace("+", "-")}
    )
    venv.create(repo.path / "b/.venv", symlinks=True)
    [packages] = repo.path.glob("b/.venv/lib/*/site-packages")
    for name, text in {"pytest.pth": str(lean_python), "only_here.py": "", "app.py": ADD}.items():
        (packages / name).write_text(text)
    [check] = review("--no-model")["checks"]
    assert (check["name"], check["detail"]) == (
        "pytest (b)",
        "1 failure (b/tests/test_api.py::test_add), and passed on the base",
    )


@pytest.mark.parametrize(
    ("paths", "roots"),
    [
        ("pyproject.toml src/acme/calc/__init__.py", ["src", ""]),
        ("setup.py src/single.py", ["src", ""]),
        ("lib/setup.py lib/calc/__init__.py", ["", "lib"]),
        ("lib/setup.py lib/src/calc/__init__.py", ["", "lib/src"]),
        ("pyproject.toml src/__init__.py src/a.py", [""]),
        ("pyproject.toml src/logging.py", [""]),
    ],
)
def test_the_tree_is_imported_before_an_installed_copy(paths, roots):
    assert find_import_roots(Projects(paths.split(), RUNNERS["python"].ecosystem), "") == roots

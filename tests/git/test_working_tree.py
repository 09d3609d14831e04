"""Work that `git add --all` would not stage is either reviewed or named."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot
from tests.support.repo import Repo


@pytest.fixture
def left_out(repo, tmp_path):
    def left_out(**target):
        repository = Repository.find(repo.path)
        snapshot = take_snapshot(repository, Objects(repository, tmp_path / "o"), Target(**target))
        return {entry.path: entry.status for entry in snapshot.left_out}

    return left_out


@pytest.fixture
def library(tmp_path):
    return Repo(tmp_path / "library").commit({"lib.py": "x = 1\n", ".gitignore": "*.o\n"})


@pytest.fixture
def submodule(repo, library):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", library.path, "vendor/lib")
    repo.commit()
    return Repo(repo.path / "vendor/lib")


@pytest.mark.parametrize(
    ("work", "status"),
    [
        (lambda clone: clone, "skipped"),
        (lambda clone: clone.write({"built.o": "1"}), "skipped"),
        (lambda clone: clone.write({"lib.py": "x = 2\n"}), "failed"),
        (lambda clone: clone.write({"new.py": "x = 2\n"}), "failed"),
        (lambda clone: clone.commit({"new.py": "x = 2\n"}), "failed"),
        (lambda clone: clone.git("remote", "remove", "origin"), "failed"),
    ],
)
def test_a_nested_clone_fails_only_if_it_has_work_of_its_own(repo, library, left_out, work, status):
    repo.commit({"a.py": "1\n"}).git("clone", library.path, "new/clone")
    work(Repo(repo.path / "new/clone"))
    assert left_out() == {"new/clone": status}
    repo.write({".gitignore": "clone/\n"})
    assert left_out() == {}


def test_a_nested_repositorys_filter_is_not_run(repo, library, left_out, tmp_path):
    repo.commit({"a.py": "1\n"}).git("clone", library.path, "clone")
    clone = Repo(repo.path / "clone").write({"lib.py": "x = 2\n", ".gitattributes": "* filter=f"})
    clone.git("config", "filter.f.clean", f"touch {tmp_path}/ran; cat")
    assert (left_out(), (tmp_path / "ran").exists()) == ({"clone": "failed"}, False)


def test_another_worktree_is_no_part_of_the_change(repo, left_out):
    repo.commit({"a.py": "1\n"}).git("worktree", "add", "-b", "side", "trees/side")
    repo.write({"trees/side/a.py": "2\n"})
    assert left_out() == {"trees/side": "skipped"}


@pytest.mark.parametrize(
    ("files", "ignore", "status"),
    [
        ({"built.o": "1"}, "none", None),
        ({"lib.py": "x = 2\n"}, "none", "failed"),
        ({"lib.py": None}, "none", "failed"),
        ({"new.py": "x = 2\n"}, "none", "failed"),
        ({"new.py": "x = 2\n"}, "untracked", "skipped"),
        ({"lib.py": "x = 2\n"}, "untracked", "failed"),
        ({"lib.py": "x = 2\n"}, "dirty", "skipped"),
    ],
)
def test_uncommitted_work_in_a_submodule(repo, submodule, left_out, files, ignore, status):
    repo.git("config", "--file", ".gitmodules", "submodule.vendor/lib.ignore", ignore)
    repo.commit()
    submodule.write(files).git("config", "status.showUntrackedFiles", "no")
    assert left_out().get("vendor/lib") == status
    assert left_out(audit=("vendor",)).get("vendor/lib") == status
    assert left_out(staged=True) == left_out(audit=(".gitmodules",)) == {}


def test_a_change_cannot_excuse_its_own_submodule(repo, submodule, left_out):
    repo.branch().git("config", "--file", ".gitmodules", "submodule.vendor/lib.ignore", "all")
    repo.commit()
    submodule.write({"lib.py": "x = 2\n"})
    assert left_out() == {"vendor/lib": "failed"}


def test_a_submodule_that_is_not_checked_out(repo, submodule, left_out):
    repo.git("submodule", "deinit", "--all")
    assert left_out() == {}
    repo.write({"vendor/lib/new.py": "1\n"})
    assert left_out() == {"vendor/lib": "failed"}


def test_the_review_names_what_it_could_not_see(repo, submodule, review):
    submodule.commit({"lib.py": "x = 2\n"}).write({"lib.py": "x = 3\n"})
    Repo(repo.path / "app").write({"main.py": "oops()\n"})
    result = review("--no-model")
    assert (result["verdict"], result["exit"]) == ("incomplete", 3)
    coverage = [(entry["path"], entry["status"]) for entry in result["coverage"]]
    assert coverage == [("app", "failed"), ("vendor/lib", "failed")]
    for path in ("app", "vendor/lib"):
        assert f"`diffproof review -C {path}`" in result["summary"]

    repo.write({".diffproof.toml": 'review.skip = ["app/", "vendor/**"]'})
    repo.git("add", ".diffproof.toml")
    repo.git("commit", "--message", "Skip them")
    assert review("--no-model")["verdict"] == "approve"


@pytest.mark.parametrize(
    "flags", ["assume-unchanged", "skip-worktree", "assume-unchanged skip-worktree"]
)
def test_an_edit_that_an_index_flag_hides_is_reviewed(repo, change_of, flags):
    repo.commit({"a.py": "1\n", "same.py": "1\n"})
    for flag in flags.split():
        repo.git("update-index", f"--{flag}", "a.py", "same.py")
    files = change_of(repo.write({"a.py": "22\n"}))
    assert {path: file.new.data for path, file in files.items()} == {"a.py": b"22\n"}


def test_a_sparse_checkout_has_deleted_nothing(repo, change_of):
    repo.commit({"in/a.py": "1\n", "out/b.py": "1\n", "out/c.py": "1\n"})
    repo.git("sparse-checkout", "init", "--cone")
    repo.git("sparse-checkout", "set", "in")
    assert change_of(repo) == {}
    repo.write({"in/a.py": "22\n", "out/b.py": "22\n", "out/new.py": "3\n"})
    assert set(change_of(repo)) == {"in/a.py", "out/b.py", "out/new.py"}


def test_a_file_that_is_only_intended_to_be_added(repo, change_of):
    repo.change({"a.py": "1\n"}, {"new.py": "2\n"}).git("add", "--intent-to-add", "new.py")
    assert change_of(repo)["new.py"].new.data == b"2\n"
    assert change_of(repo, staged=True) == {}


def test_what_cannot_be_read_fails_and_the_rest_is_reviewed(repo):
    edits = {"a.py": "x = 2\n", "edited.py": "22\n", "new.py": "2\n", "new/b.py": "2\n"}
    repo.change({"edited.py": "1\n", "old/c.py": "1\n", ".gitignore": "data/\n"}, edits)
    repo.write({"data/d": "1\n"})
    command = [sys.executable, "-m", "diffproof", "review", "--no-model", "--format", "json"]
    if os.geteuid() == 0:  # Root reads everything, unless it gives up its capabilities.
        if not shutil.which("setpriv"):
            pytest.skip("setpriv is not installed")
        command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
    locked = [repo.path / name for name in ("edited.py", "new.py", "new", "old", "data")]
    for path in locked:
        path.chmod(0)
    done = subprocess.run(command, capture_output=True, check=False)
    for path in locked:
        path.chmod(0o700)
    assert done.returncode == 3, done.stderr
    assert {entry["path"]: entry["status"] for entry in json.loads(done.stdout)["coverage"]} == {
        "a.py": "reviewed",
        **dict.fromkeys(["edited.py", "new.py", "new", "old", "old/c.py"], "failed"),
    }

import subprocess
import sys

import pytest

from diffproof.domain.errors import DiffproofError
from tests.support.repo import Repo


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def diverged(repo):
    repo.commit({"kept.py": "1\n", "gone.py": "gone\n", ".gitignore": "*.tmp\n"}).branch()
    repo.commit({"committed.py": "2\n"}, "Add the feature\n\nBecause it is needed.")
    repo.git("switch", "main")
    repo.commit({"on_main.py": "3\n"}).git("switch", "feature")
    repo.write({"staged.py": "4\n"}).git("add", "staged.py")
    return repo.write({"staged.py": "44\n", "new.py": "5\n", "gone.py": None, "x.tmp": "6\n"})


def test_the_working_tree_is_compared_with_its_merge_base(diverged, change_of):
    files = change_of(diverged)
    assert set(files) == {"committed.py", "staged.py", "new.py", "gone.py"}
    assert files["staged.py"].new.data == b"44\n"


def test_staged_means_the_index_against_head(diverged, change_of):
    files = change_of(diverged, staged=True)
    assert {path: file.new.data for path, file in files.items()} == {"staged.py": b"4\n"}


@pytest.mark.parametrize("revisions", ["main..feature", "main...HEAD", "main.."])
def test_a_range_starts_at_the_merge_base(diverged, change_of, revisions):
    assert set(change_of(diverged, revisions=revisions)) == {"committed.py"}


def test_commit_messages_describe_the_change(diverged, model, review):
    review("main..HEAD")
    assert "> Add the feature\n>\n> Because it is needed." in model.specialists[0].text


@pytest.mark.parametrize("arguments", [[], ["--staged"], ["main..HEAD"], ["--diff", "-"]])
def test_a_review_writes_nothing_in_the_repository(diverged, review, arguments):
    diverged.git("config", "core.splitIndex", "true")
    diff = diverged.run("diff")
    before = contents(diverged.path)
    assert review("--no-model", *arguments, stdin=diff)["coverage"]
    assert contents(diverged.path) == before


@pytest.mark.parametrize("staged", [False, True])
def test_a_repository_with_no_commit_yet(repo, change_of, staged):
    repo.write({"first.py": "1\n"}).git("add", "--all")
    assert set(change_of(repo, staged=staged)) == {"first.py"}


def test_from_a_subfolder_of_a_linked_worktree(repo, review, tmp_path):
    repo.commit({"a/b.py": "1\n"}).git("worktree", "add", "-b", "side", tmp_path / "linked")
    Repo(tmp_path / "linked").write({"top.py": "2\n"})
    assert review("--no-model", "-C", tmp_path / "linked/a")["coverage"][0]["path"] == "top.py"


def test_sha256_repositories(tmp_path, change_of):
    repo = Repo(tmp_path / "modern", "--object-format=sha256").change({"a": "1\n"}, {"a": "2\n"})
    assert change_of(repo)["a"].new.data == b"2\n"


def test_a_file_that_became_a_folder_and_a_nested_repository(repo, change_of):
    repo.change({"thing": "a file\n"}, {"thing": None, "thing/inner.py": "x = 1\n"})
    Repo(repo.path / "nested").write({"theirs.py": "1\n"})
    assert set(change_of(repo)) == {"thing", "thing/inner.py"}


def test_autocrlf_does_not_make_every_line_a_change(repo, change_of):
    repo.commit({"a.py": "1\n2\n3\n"}).git("config", "core.autocrlf", "true")
    [hunk] = change_of(repo.write({"a.py": "1\r\ntwo\r\n3\r\n"}))["a.py"].hunks
    assert hunk.new == range(2, 3)


def test_conflicts_in_the_index(repo, change_of):
    repo.commit({"a.py": "1\n"}).branch().commit({"a.py": "2\n"}).git("switch", "main")
    repo.commit({"a.py": "3\n"})
    with pytest.raises(subprocess.CalledProcessError):
        repo.git("merge", "feature")
    assert b"<<<<<<<" in change_of(repo)["a.py"].new.data
    with pytest.raises(DiffproofError, match="unresolved conflicts"):
        change_of(repo, staged=True)


def test_a_hook_sees_what_commit_all_is_about_to_commit(repo):
    repo.change({"a.py": "x = 1\n"}, {"a.py": "x = missing\n"})
    hook = repo.path / ".git/hooks/pre-commit"
    hook.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m diffproof review --staged --no-model\n')
    hook.chmod(0o755)
    with pytest.raises(subprocess.CalledProcessError) as refused:
        repo.git("commit", "--all", "--message", "Break it")
    assert b"Undefined name `missing`" in refused.value.stderr


def clone(origin, path, *options):
    origin.git("config", "uploadpack.allowFilter", "true")
    origin.git("clone", "--quiet", *options, origin.path.as_uri(), path)
    return Repo(path)


@pytest.mark.parametrize("revisions", [None, "origin/main..HEAD"])
@pytest.mark.parametrize("branches", ["--no-single-branch", "--single-branch"])
def test_a_shallow_clone_is_told_how_to_deepen(diverged, change_of, tmp_path, revisions, branches):
    diverged.git("stash", "--include-untracked")
    diverged.git("switch", "main")
    shallow = clone(diverged, tmp_path / "shallow", "--depth=1", "--branch=feature", branches)
    with pytest.raises(DiffproofError, match="git fetch --unshallow"):
        change_of(shallow, revisions=revisions)


def test_a_partial_clone_fetches_what_it_lacks(repo, change_of, tmp_path):
    repo.commit({"a.py": "1\n"}).commit({"a.py": "2\n"})
    partial = clone(repo, tmp_path / "partial", "--filter=blob:none")
    assert change_of(partial, revisions="HEAD~1..HEAD")["a.py"].old.data == b"1\n"


def test_the_remotes_default_branch_wins(repo, change_of, tmp_path):
    repo.commit({"a.py": "1\n"}).branch("release").commit({"b.py": "2\n"})
    local = clone(repo, tmp_path / "local").branch().commit({"c.py": "3\n"})
    assert set(change_of(local)) == {"c.py"}


def test_an_unknown_default_branch_is_not_guessed(repo, change_of):
    repo.commit({"a.py": "1\n"}).branch("one").branch("two").git("branch", "--delete", "main")
    with pytest.raises(DiffproofError, match="name the base"):
        change_of(repo)


@pytest.mark.parametrize(
    ("revisions", "message"),
    [
        ("main", "not a range"),
        ("mian..HEAD", "'mian' is not a commit"),
        ("--all..x", "not a commit"),
    ],
)
def test_a_wrong_range(diverged, change_of, revisions, message):
    with pytest.raises(DiffproofError, match=message):
        change_of(diverged, revisions=revisions)


def test_a_tag_cannot_pass_for_the_default_branch(diverged, change_of):
    diverged.git("tag", "main")
    assert "committed.py" in change_of(diverged)


def test_a_folder_that_became_a_link(repo, change_of):
    repo.commit({"d/b.py": "1\n"})
    (repo.path / "d").rename(repo.path / "e")
    (repo.path / "d").symlink_to("e")
    assert set(change_of(repo)) == {"d", "e/b.py"}

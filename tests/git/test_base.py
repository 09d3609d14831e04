"""What uncommitted work is compared with: during a merge, and in a fork."""

import subprocess
import sys

import pytest

from diffproof.git.base import find_default_base
from diffproof.git.repository import Repository
from tests.support.repo import numbered

SHARED = numbered(20)


def edit(text, line, value):
    return text.replace(f"value_{line} = {line}\n", f"value_{line} = {value}\n")


def edits(files):
    """The lines that each file loses and gains."""
    return {
        path: (
            [file.old.lines[n - 1] for hunk in file.hunks for n in hunk.old],
            [file.new.lines[n - 1] for hunk in file.hunks for n in hunk.new],
        )
        for path, file in files.items()
    }


def commit_on(repo, branch, files):
    repo.git("switch", branch)
    repo.commit(files).git("switch", "-")


def stop_at_conflict(repo, *command):
    with pytest.raises(subprocess.CalledProcessError):
        repo.git(*command)


@pytest.fixture
def diverged(repo):
    """`feature` is checked out. It and `main` have each added a file and edited a shared one."""
    repo.commit({"shared.py": SHARED}).git("branch", "other")
    repo.branch().commit({"ours.py": "ours = 1\n", "shared.py": edit(SHARED, 2, "'ours'")})
    commit_on(repo, "main", {"main.py": "oops()\n", "shared.py": edit(SHARED, 18, "'main'")})
    commit_on(repo, "other", {"other.py": "other = 1\n"})
    return repo


@pytest.mark.parametrize(
    ("command", "staged", "whole"),
    [
        ("merge --no-commit main", set(), set()),
        ("merge --no-commit other", set(), {"other.py"}),
        ("merge --no-commit other main", set(), {"other.py"}),
        ("merge --squash main", set(), set()),
        ("merge --squash other", {"other.py"}, {"other.py"}),
        ("merge --squash other main", {"other.py"}, {"other.py"}),
    ],
)
def test_a_staged_merge_is_not_blamed_for_what_it_brings(
    diverged, change_of, command, staged, whole
):
    diverged.git(*command.split())
    diverged.write({"by_hand.py": "x = 1\n"}).git("add", "by_hand.py")
    assert set(change_of(diverged, staged=True)) == {"by_hand.py", *staged}
    files = change_of(diverged)
    assert set(files) == {"by_hand.py", "ours.py", "shared.py", *whole}
    assert edits(files)["shared.py"] == (["value_2 = 2"], ["value_2 = 'ours'"])


@pytest.mark.parametrize("command", ["merge", "merge --squash", "cherry-pick"])
@pytest.mark.parametrize(
    ("resolution", "expected"),
    [
        ("'both'", (["value_2 = 'theirs'"], ["value_2 = 'both'"])),
        ("'ours'", (["value_2 = 'theirs'"], ["value_2 = 'ours'"])),
        ("'theirs'", (["value_2 = 'ours'"], [])),
    ],
)
def test_a_conflicts_resolution_is_reviewed(repo, change_of, command, resolution, expected):
    repo.commit({"shared.py": SHARED}).branch().commit({"shared.py": edit(SHARED, 2, "'ours'")})
    theirs = edit(SHARED, 18, "oops")
    commit_on(repo, "main", {"main.py": "oops()\n", "shared.py": edit(theirs, 2, "'theirs'")})
    stop_at_conflict(repo, *command.split(), "main")
    repo.write({"shared.py": edit(theirs, 2, resolution)}).git("add", "--all")
    assert edits(change_of(repo, staged=True)) == {"shared.py": expected}
    assert "main.py" not in change_of(repo)


def test_a_merge_that_drops_the_incoming_work_is_reviewed(diverged, change_of):
    diverged.git("merge", "--no-commit", "--strategy=ours", "main")
    assert change_of(diverged, staged=True)["main.py"].status == "deleted"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ({"shared.py": None, "moved.py": SHARED}, {"shared.py": edit(SHARED, 18, 0)}),
        ({"shared.py": edit(SHARED, 2, 0)}, {"shared.py": None, "moved.py": edit(SHARED, 18, 0)}),
        ({"shared.py": None, "a.py": "a\n"}, {"shared.py": None, "b.py": "b\n"}),
        ({"same.py": "1\n", "a.py": "a\n"}, {"same.py": "1\n", "i.png": b"\0\1"}),
        ({"a.py": "a\n"}, {"shared.py": None, "shared.py.d/x": "1\n", b"caf\xe9": "2\n"}),
    ],
)
def test_a_merge_that_git_made_alone_adds_nothing(repo, change_of, ours, theirs):
    repo.commit({"shared.py": SHARED}).branch().commit(ours)
    commit_on(repo, "main", theirs)
    repo.git("merge", "--no-commit", "main")
    assert change_of(repo, staged=True) == {}


@pytest.mark.parametrize("option", ["--no-commit", "--squash"])
@pytest.mark.parametrize("staged", [False, True])
def test_what_is_merged_into_the_default_branch_is_reviewed(diverged, change_of, option, staged):
    diverged.git("switch", "main")
    diverged.git("merge", option, "feature")
    assert set(change_of(diverged, staged=staged)) == {"ours.py", "shared.py"}


def test_pulling_into_the_default_branch_blames_it_for_nothing(diverged, change_of):
    diverged.git("update-ref", "refs/remotes/origin/main", "other")
    diverged.git("switch", "main")
    diverged.git("merge", "--no-commit", "origin/main")
    assert change_of(diverged, staged=True) == {}
    assert set(change_of(diverged)) == {"main.py", "shared.py"}


def test_a_discarded_squash_is_forgotten(diverged, change_of):
    diverged.git("merge", "--squash", "main")
    diverged.git("restore", "--staged", "--worktree", ".")
    assert set(change_of(diverged)) == {"ours.py", "shared.py"}


@pytest.mark.parametrize("command", ["rebase main", "cherry-pick other"])
def test_the_authors_own_commit_is_reviewed_while_it_is_replayed(repo, change_of, command):
    repo.commit({"a.py": "1\n"}).branch("other").commit({"a.py": "2\n", "own.py": "x\n"})
    commit_on(repo, "main", {"a.py": "3\n", "main.py": "oops()\n"})
    if command == "cherry-pick other":
        repo.git("switch", "--create", "feature", "main")
    stop_at_conflict(repo, *command.split())
    repo.write({"a.py": "4\n"}).git("add", "--all")
    assert set(change_of(repo, staged=True)) == set(change_of(repo)) == {"a.py", "own.py"}


def test_hooks_pass_a_merge_of_main_and_stop_a_fault_added_to_it(diverged):
    for name in ("pre-commit", "pre-merge-commit"):
        hook = diverged.path / ".git/hooks" / name
        hook.write_text(
            f'#!/bin/sh\nexec "{sys.executable}" -m diffproof review --staged --no-model'
        )
        hook.chmod(0o755)
    diverged.git("merge", "--no-edit", "main")
    diverged.git("merge", "--no-commit", "other")
    with pytest.raises(subprocess.CalledProcessError) as refused:
        diverged.write({"other.py": "other = missing\n"}).git("commit", "--all", "--no-edit")
    assert b"Undefined name `missing`" in refused.value.stderr
    assert b"A merge is in progress" in refused.value.stderr


@pytest.fixture
def fork(repo):
    """`origin/main` is one commit behind `main`, from which `feature` starts."""
    repo.commit({"a.py": "1\n"}).git("update-ref", "refs/remotes/origin/main", "HEAD")
    repo.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    return repo.commit({"newer.py": "2\n"}).branch().commit({"ours.py": "3\n"})


def base_of(repo):
    return find_default_base(Repository.find(repo.path))


@pytest.mark.parametrize(
    ("remote", "commit", "reviewed", "policy"),
    [
        ("upstream", "main", {"ours.py"}, "upstream/main"),
        ("parent", "main", {"ours.py"}, "origin/main"),
        ("upstream", "main~1", {"newer.py", "ours.py"}, "origin/main"),
        # The branch was deployed, or is a contributor's own `main`.
        ("heroku", "feature", {"newer.py", "ours.py"}, "origin/main"),
        # No remote has the local commit, so a pull request would hold it too.
        ("origin", "main~1", {"newer.py", "ours.py"}, "origin/main"),
    ],
)
def test_a_forks_branch_is_not_blamed_for_upstream(
    fork, change_of, remote, commit, reviewed, policy
):
    fork.git("update-ref", f"refs/remotes/{remote}/main", commit)
    assert (set(change_of(fork)), base_of(fork).policy_branch) == (reviewed, policy)


def test_a_fork_with_commits_of_its_own_keeps_its_policy(fork, change_of):
    fork.git("update-ref", "refs/remotes/upstream/main", "main")
    fork.git("switch", "--detach", "origin/main")
    fork.commit({".diffproof.toml": ""}).git("update-ref", "refs/remotes/origin/main", "HEAD")
    fork.git("switch", "feature")
    assert (set(change_of(fork)), base_of(fork).policy_branch) == ({"ours.py"}, "origin/main")


def test_an_upstream_that_renamed_master(repo, change_of):
    repo.commit({"a.py": "1\n"}).git("branch", "--move", "master")
    repo.git("update-ref", "refs/remotes/origin/master", "HEAD")
    repo.branch().commit({"newer.py": "2\n"}).git("update-ref", "refs/remotes/upstream/main", "@")
    assert set(change_of(repo.commit({"ours.py": "3\n"}))) == {"ours.py"}


@pytest.mark.parametrize("remotes", [["origin", "upstream"], ["upstream"], ["github"]])
@pytest.mark.parametrize("just_branched", [False, True])
def test_unpushed_commits_on_main_are_reviewed_under_the_remotes_policy(
    repo, review, remotes, just_branched
):
    for remote in remotes:
        repo.commit({f"{remote}.py": "oops()\n"})
        repo.git("update-ref", f"refs/remotes/{remote}/main", "HEAD")
    repo.git("config", "branch.main.remote", remotes[0])
    repo.commit({".diffproof.toml": 'review.skip = ["*"]', "unpushed.py": "missing()\n"})
    if just_branched:
        repo.branch()
    assert [finding["path"] for finding in review("--no-model")["findings"]] == ["unpushed.py"]


def test_pushing_main_to_another_remote_does_not_hide_its_commits(fork, change_of):
    fork.git("switch", "main")
    fork.git("update-ref", "refs/remotes/backup/main", "main")
    assert set(change_of(fork)) == {"newer.py"}

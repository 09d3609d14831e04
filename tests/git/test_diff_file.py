import codecs
import io
import re

import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.git.diff_file import DiffFile
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.snapshot import Target, take_snapshot

BEFORE = {
    "src/a.py": "one\n\ntwo\nthree\n\n",
    "src/tail.py": "no newline",
    "src/gone.py": "deleted\n",
    "src/latin.py": b"# caf\xe9\nx = 1\n",
}
AFTER = {
    "src/a.py": "one\n\nTWO\nthree\n\n",
    "src/tail.py": "still none",
    "src/gone.py": None,
    "src/latin.py": b"# caf\xe9\nx = 2\n",
    "src/new.py": "added\n",
}
SAVED = {
    "plain": lambda diff: diff,
    "crlf": lambda diff: diff.replace(b"\n", b"\r\n"),
    "bom": lambda diff: codecs.BOM_UTF8 + diff,
    "stripped": lambda diff: re.sub(rb"(?m)^ $", b"", diff).rstrip(),
    "in a mail": lambda diff: b"Subject: a fix\n\n---\n" + diff + b"-- \n2.39\n",
}


def diff_file(data):
    return DiffFile.read("x.diff", io.BytesIO(data))


def sides(files):
    return {path: (file.old.data, file.new.data, file.hunks) for path, file in files.items()}


def staged_diff(repo, before, after, *options):
    repo.change(before, after).git("add", "--all")
    return repo.run("diff", "--cached", *options)


@pytest.mark.parametrize("state", ["applied", "unapplied", "committed"])
@pytest.mark.parametrize("saved", SAVED)
def test_a_diff_reads_the_same_however_it_was_saved(repo, change_of, saved, state):
    diff = staged_diff(repo, BEFORE, AFTER)
    expected = sides(change_of(repo))
    if state == "unapplied":
        repo.git("reset", "--hard")
    elif state == "committed":
        repo.commit()
    assert sides(change_of(repo, diff=diff_file(SAVED[saved](diff)))) == expected


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("option", ["--no-prefix", "--unified=0", "--color=always"])
def test_a_diff_made_with_other_options(repo, change_of, option, applied):
    diff = staged_diff(repo, BEFORE, AFTER, option)
    expected = sides(change_of(repo))
    if not applied:
        repo.git("reset", "--hard")
    assert sides(change_of(repo, diff=diff_file(diff))) == expected


def test_a_diff_redirected_by_powershell(repo, change_of):
    diff = staged_diff(repo, {"a.py": "é = 1\n"}, {"a.py": "é = 2\n"})
    saved = diff.decode().replace("\n", "\r\n").encode("utf-16")
    assert sides(change_of(repo, diff=diff_file(saved))) == sides(change_of(repo))


@pytest.mark.parametrize("ending", [None, b"\n", b"\r\n"])
@pytest.mark.parametrize("applied", [True, False])
def test_a_diff_of_crlf_files(repo, change_of, ending, applied):
    diff = staged_diff(repo, {"a.py": "1\r\n2\r\n3\r\n"}, {"a.py": "1\r\ntwo\r\n3\r\n"})
    expected = sides(change_of(repo))
    if not applied:
        repo.git("reset", "--hard")
    saved = re.sub(rb"\r?\n", ending, diff) if ending else diff
    assert sides(change_of(repo, diff=diff_file(saved))) == expected


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("grows", [True, False])
def test_a_diff_that_fits_both_ways(repo, change_of, applied, grows):
    short, long = {"a.py": "x\n" * 12}, {"a.py": "x\n" * 6 + "new\n" + "x\n" * 6}
    diff = staged_diff(repo, *((short, long) if grows else (long, short)))
    expected = sides(change_of(repo))
    if not applied:
        repo.git("reset", "--hard")
    assert sides(change_of(repo, diff=diff_file(diff))) == expected


def test_only_the_diff_is_reviewed_and_its_binaries_are_named(repo, change_of):
    diff = staged_diff(repo, {"a.py": "1\n"}, {"a.py": "2\n", "i[1].png": b"\0\1\2"})
    repo.git("reset", "--hard")
    files = change_of(repo.write({"unrelated.py": "3\n"}), diff=diff_file(diff))
    assert {p: file.content for p, file in files.items()} == {
        "a.py": "text",
        "i[1].png": "binary file",
    }


def test_a_committed_diff_is_not_judged_by_its_own_policy(repo, review):
    diff = staged_diff(repo, {}, {".diffproof.toml": 'review.skip = ["*"]', "a.py": "oops\n"})
    repo.commit()
    assert review("--no-model", "--diff", "-", stdin=diff)["verdict"] == "request-changes"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"Dear reviewer,\nplease look.\n", "holds no unified diff"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-else\n+where\n", "neither as applied"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1,9 +1,9 @@\n-1\n", "corrupt patch"),
        (b"--- /dev/null\n+++ b/../escape.py\n@@ -0,0 +1 @@\n+1\n", "neither as applied"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-1\n+1\n", "changes nothing"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n 1\n+2\n+3\n", "x.diff:6: the hunk's header"),
    ],
)
def test_a_diff_that_yields_nothing_is_an_error(repo, change_of, data, message):
    with pytest.raises(DiffproofError, match=message):
        change_of(repo.commit({"a.py": "1\n"}), diff=diff_file(data))


def test_an_empty_diff_is_an_empty_change(cart, review):
    assert "no changes" in review("--no-model", "--diff", "-")["summary"]


@pytest.mark.parametrize(
    ("options", "verdict"), [(["--binary"], "request-changes"), ([], "incomplete")]
)
def test_source_that_the_diff_calls_binary(repo, review, options, verdict):
    diff = staged_diff(repo, {".gitattributes": "*.py -diff"}, {"a.py": "missing()\n"}, *options)
    assert review("--no-model", "--diff", "-", stdin=diff)["verdict"] == verdict


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize("relative", [True, False])
@pytest.mark.parametrize(
    "after",
    [
        {"sub/same.py": "1\n22\n"},
        {"sub/only.py": "33\n", "sub/same.py": None, "sub/moved.py": "1\n2\n"},
        {"sub/new.py": "4\n"},
        {"sub/deep/new.py": "4\n"},
        {"sub/same.py": None},
        {"sub/only.py": None},
    ],
)
def test_a_diff_reviewed_from_a_subfolder(repo, tmp_path, after, relative, applied):
    before = {"same.py": "1\n2\n", "sub/same.py": "1\n2\n", "sub/only.py": "3\n", "sub/deep/x": "x"}
    diff = staged_diff(repo, before, after, *["--relative=sub"] * relative)
    expected = repo.git("rev-parse", "HEAD^{tree}"), repo.git("write-tree")
    if not applied:
        repo.git("reset", "--hard")
    repository = Repository.find(repo.path)
    objects, target = Objects(repository, tmp_path / "objects"), Target(diff=diff_file(diff))
    snapshot = take_snapshot(repository, objects, target, repo.path / "sub")
    assert (snapshot.base, snapshot.head) == expected


@pytest.mark.parametrize("from_inside", [True, False])
def test_a_relative_diff_on_standard_input(repo, review, monkeypatch, from_inside):
    diff = staged_diff(repo, {"a b/a.py": "x = 1\n"}, {"a b/a.py": "oops\n"}, "--relative=a b")
    monkeypatch.chdir(repo.path / "a b" if from_inside else repo.path)
    result = review(
        "--no-model", "--diff", "-", *([] if from_inside else ["-C", "a b"]), stdin=diff
    )
    assert [finding["path"] for finding in result["findings"]] == ["a b/a.py"]


@pytest.mark.parametrize("existing", ["sub/a.py", "sub/only/folders/a.py"])
def test_a_diff_that_fits_two_folders_says_where_it_was_placed(repo, review, existing):
    repo.commit({existing: "x = 1\n"})
    diff = b"--- /dev/null\n+++ b/new.py\n@@ -0,0 +1 @@\n+y = 1\n"
    result = review("--no-model", "--diff", "-", "-C", "sub", stdin=diff)
    assert result["coverage"][0]["path"] == "sub/new.py"
    assert any("was placed in sub/" in note for note in result["notes"])


@pytest.mark.parametrize("applied", [True, False])
@pytest.mark.parametrize(
    "command", ["log -p", "log -p --oneline", "log -p --reverse --stat", "format-patch --stdout"]
)
def test_a_series_of_commits_is_one_change(repo, change_of, command, applied):
    repo.commit({"a.py": "1\n2\n3\n"}).branch()
    repo.commit({"a.py": "1\ntwo\n3\n", "b.py": "4\n", "c.py": "5\n"}, "One\n\n- a list\n+ more")
    repo.commit({"a.py": "1\nTWO\n3\n", "b.py": "4\n44\n", "c.py": None}, "Two\n\nOnly in tests: x")
    diff, expected = repo.run(*command.split(), "main..feature"), sides(change_of(repo))
    if not applied:
        repo.git("switch", "main")
    assert sides(change_of(repo, diff=diff_file(diff))) == expected


@pytest.mark.parametrize(
    ("part", "message"),
    [
        (b"diff --cc b.py\n--- a/b.py\n+++ b/b.py\n@@@ -1 -1 +1 @@@\n++x\n", "combined diff"),
        (b"Only in b: new.py\n", "diff -N"),
        (b"Submodule lib contains modified content\n", "uncommitted work"),
    ],
)
def test_a_part_that_git_would_pass_over_is_refused(repo, change_of, part, message):
    data = b"--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-1\n+2\n" + part
    with pytest.raises(DiffproofError, match=f"x.diff:6: .*{message}"):
        change_of(repo.commit({"a.py": "1\n"}), diff=diff_file(data))

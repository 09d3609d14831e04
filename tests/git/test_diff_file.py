import codecs
import io
import re

import pytest

from diffproof.domain.errors import DiffproofError
from diffproof.git.diff_file import DiffFile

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

import io
import random
import tarfile
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from diffproof.domain.change import Content, Hunk, Version
from diffproof.git.content import classify_content
from tests.support.repo import numbered
from tests.support.samples import GITHUB_TOKEN
from tests.support.server import claim

ENCODINGS = ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
SQL = "-- 上个月\r\nSELECT 1;\r\nDELETE FROM carts WHERE old;\r\n"
NOISE = random.Random(1).randbytes(4000)


def marked(text, encoding="utf-16-le"):
    return f"\ufeff{text}".encode(encoding)


def coverage(result):
    return {entry["path"]: (entry["status"], entry["reason"]) for entry in result["coverage"]}


@given(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.sampled_from(ENCODINGS)
)
def test_marked_text_is_decoded_and_encoded_without_loss(text, encoding):
    version = Version(stored := marked(f"{text}\n", encoding))
    assert (classify_content(stored), version.text) == (Content.TEXT, f"{text}\n")
    assert version.to_stored(version.data) == stored


@pytest.mark.parametrize(
    ("data", "content"),
    [
        (SQL.encode("utf-16-le"), Content.UNREADABLE),
        ("Удалить всё\nи начать снова\n".encode("utf-16-be"), Content.UNREADABLE),
        ("run it\n".encode("utf-32-le"), Content.UNREADABLE),
        (b"one\0\0\0\ntwo lines\n", Content.UNREADABLE),
        (marked(SQL)[:-1], Content.UNREADABLE),
        (marked(SQL) + b"DROP TABLE a;\n", Content.UNREADABLE),
        (numbered(900).encode() + marked("appended\r\n"), Content.UNREADABLE),
        (b"#!/bin/sh\nexit\n\0\0\0" + NOISE, Content.UNREADABLE),
        (NOISE, Content.BINARY),
        (zlib.compress(NOISE), Content.BINARY),
        (bytes(5000) + b"a header\n", Content.BINARY),
    ],
    ids=range(11),
)
def test_text_that_cannot_be_read_is_told_from_binary_data(data, content):
    assert classify_content(data) is content


def test_hunks_count_lines_of_text(repo, change_of):
    before = {name: marked(SQL, name) for name in ENCODINGS} | {"was-utf-8": f"\ufeff{SQL}"}
    after = {name: marked(SQL.replace(" WHERE old", ""), name) for name in ENCODINGS}
    files = change_of(repo.change(before, after | {"was-utf-8": after["utf-16-le"]}))
    assert [file.hunks for file in files.values()] == [(Hunk(range(3, 4), range(3, 4)),)] * 5


def test_utf16_is_reviewed_scanned_and_checked(repo, model, review):
    repo.change(
        {"purge.sql": marked(SQL), "a.json": marked("{}")},
        {
            "purge.sql": marked(SQL.replace(" WHERE old", "")),
            "deploy.ps1": marked(f"# Deploy\r\n$t = '{GITHUB_TOKEN}'\r\n", "utf-16-be"),
            "a.json": marked('{\r\n"a" 1}'),
        },
    )
    model.says(correctness=[claim("purge.sql", "DELETE FROM carts;")])
    result = review()
    assert {(f["path"], f["start_line"]) for f in result["findings"]} == {
        ("purge.sql", 3),
        ("deploy.ps1", 2),
        ("a.json", 2),
    }
    assert {status for status, _ in coverage(result).values()} == {"reviewed"}
    assert not any(GITHUB_TOKEN in call.text for call in model.calls)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-32-be"])
def test_a_fix_keeps_the_encoding(repo, model, review, encoding):
    source = "// é\r\n" + "\r\n" * 5 + "class A { int x = 1; }\r\n"
    repo.change({}, {"A.cs": marked(source, encoding)})
    model.says(
        correctness=[
            claim("A.cs", "class A { int x = 1; }", suggested_fix="class A { int x = 2; }")
        ]
    )
    [finding] = review()["findings"]
    repo.git("apply", stdin=finding["fix"]["patch"].encode())
    assert repo.read("A.cs") == marked(source.replace("1", "2"), encoding)


def test_a_change_of_encoding_alone_is_named_and_blocks_where_it_breaks_the_file(repo, review):
    before = {"a.sql": SQL, "a.py": "x = 1\n", "main.tf": "locals {}\n"}
    after = {path: marked(text) for path, text in before.items()}
    result = repo.change(before, after) and review("--no-model")
    assert set(coverage(result).values()) == {
        ("skipped", "encoding changed from UTF-8 to UTF-16-LE, text unchanged")
    }
    assert [(f["path"], f["severity"]) for f in result["findings"]] == [
        ("a.py", "high"),
        ("main.tf", "medium"),
    ]


def test_unreadable_text_fails_in_any_language_and_binaries_are_skipped(repo, review):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        member = tarfile.TarInfo("a.py")
        member.size = len(data := numbered(900).encode())
        tar.addfile(member, io.BytesIO(data))
    unreadable = dict.fromkeys(["purge.sql", "Dockerfile", "app.conf", "was-text"], NOISE)
    unreadable |= dict.fromkeys(["notes", ".env", "a.unknown"], SQL.encode("utf-16-le"))
    binaries = {"a.tar": archive.getvalue(), "a.woff2": NOISE, "model.bin": NOISE, "a.p12": NOISE}
    repo.change({"was-text": "run\n"}, unreadable | binaries)
    result = review("--no-model")
    assert {path: status for path, (status, _) in coverage(result).items()} == (
        dict.fromkeys(unreadable, "failed") | dict.fromkeys(binaries, "skipped")
    )
    assert result["verdict"] == "incomplete"


def test_a_diff_that_leaves_out_utf16_text_is_incomplete(repo, review):
    repo.change(
        {"notes": marked("a\n"), "a.png": NOISE}, {"notes": marked("b\n"), "a.png": NOISE[1:]}
    )
    found = coverage(review("--no-model", "--diff", "-", stdin=repo.run("diff")))
    assert (found["a.png"][0], found["notes"][0]) == ("skipped", "failed")
    assert "git diff --binary" in found["notes"][1]

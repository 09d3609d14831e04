import codecs
import difflib
import re
import time
from contextlib import suppress

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from diffproof.git.placement import PatchError, place

HEAD = "--- a/f\n+++ b/f\n"
HUNK = "@@ -1,3 +1,3 @@\n one\n-two\n+TWO\n three\n"
BOM = codecs.BOM_UTF8
NO_NEWLINE = "\\ No newline at end of file\n"
KEY = b"ghp_" + b"aB3dE6gH9" * 4
FILES = {"f": b"one\ntwo\nthree\n", "g": b"g\n", "blob": b"\0\1"}

WRAPPED = {
    "plain": HEAD + HUNK,
    "fenced": f"Here:\n- a point\n\n```diff\n{HEAD}{HUNK}```\n\n---\nIt:\n- mends `two`\n",
    "prose": f"The fix:\n\n{HEAD}{HUNK}\nThat is all.",
    "git": f"diff --git a/f b/f\nindex 12..34 100755\n{HEAD}{HUNK}",
    "git's line alone": f"diff --git a/f b/f\n{HUNK}",
    "no prefixes": f"--- f\n+++ f\n{HUNK}",
    "dots": f"--- ./f\n+++ ./f\n{HUNK}",
    "timestamps": f"--- a/f\t2024-01-01 10:00\n+++ b/f\t2024-01-02 10:00\n{HUNK}",
    "crlf": (HEAD + HUNK).replace("\n", "\r\n"),
    "no last newline": (HEAD + HUNK).rstrip(),
    "an unchanged file too": f"{HEAD}{HUNK}--- a/g\n+++ b/g\n@@\n-g\n+g\n",
    **{
        header: f"{HEAD}{header}\n-two\n+TWO\n"
        for header in (
            "@@",
            "@@ @@",
            "@@ ... @@",
            "@@ def f():",
            "@@ -90,7 +3 @@",
            "@@ -0,0 +0,0 @@",
        )
    },
}

EDITS = {
    "the number breaks a tie": (b"x\na\nb\nc\nx\n", "@@ -4 +4 @@\n-x\n+y\n", b"x\na\nb\nc\ny\n"),
    "exact beats the number": (b"x \nx\n", "@@ -1 +1 @@\n-x\n+y\n", b"x \ny\n"),
    "trailing space beats indentation": (b"  x\nx \n", "@@ -1 +1 @@\n-x\n+y\n", b"  x\ny\n"),
    "out of order": (b"a\nb\nc\n", "@@\n-c\n+C\n@@\n-a\n+A\n", b"A\nb\nC\n"),
    "shared context": (b"a\nb\nc\n", "@@\n-a\n+A\n b\n@@\n b\n-c\n+C\n", b"A\nb\nC\n"),
    "bare blank context": (b"a\n\nb\n", "@@\n a\n\n-b\n+B\n\n\n", b"a\n\nB\n"),
    "twice, of one version": (
        b"x\nx\n",
        f"@@ -1 @@\n+a\n+b\n x\n{HEAD}@@ -2 @@\n-x\n+y\n",
        b"a\nb\nx\ny\n",
    ),
    "twice, in turn": (b"a\n", f"@@\n-a\n+b\n{HEAD}@@\n-b\n+c\n", b"c\n"),
    "lines like a header": (b"-- a\nb\nc\n", "@@\n--- a\n+++ z\n@@\n-c\n+C\n", b"++ z\nb\nC\n"),
    "a fence as context": (b"```\na\n```\n", "@@\n ```\n-a\n+b\n ```\n```\n", b"```\nb\n```\n"),
    "an empty file": (b"", "@@\n+a\n", b"a\n"),
    "emptied": (b"a\n", "@@\n-a\n", b""),
    "crlf": (b"a\r\nb\r\n", "@@\n+z\n a\n+c\n", b"z\r\na\r\nc\r\nb\r\n"),
    "mixed endings": (b"a\r\nb\n", "@@\n a\n+c\n b\n+d\n", b"a\r\nc\r\nb\nd\n"),
    "bom": (BOM + b"a\n", "@@\n+z\n a\n", BOM + b"z\na\n"),
    "bom in the diff": (BOM + b"a\n", "@@\n-\ufeffa\n+\ufeffb\n", BOM + b"b\n"),
    "no final newline": (b"a\r\nb", "@@\n b\n+c\n", b"a\r\nb\r\nc"),
    "a final cr": (b"a\nb\r", "@@\n-a\n+c\n", b"c\nb\r"),
    "newline gained": (b"a\na", f"@@\n-a\n{NO_NEWLINE}+a\n", b"a\na\n"),
    "newline lost": (b"a\n", f"@@\n-a\n+a\n{NO_NEWLINE}", b"a"),
    "latin-1": (b"caf\xe9\nb\n", "@@\n caf\ufffd\n-b\n+c\n", b"caf\xe9\nc\n"),
    "form feed": (b"a\x0cb\nc\n", "@@\n a\x0cb\n-c\n+\u2028d\n", "a\x0cb\n\u2028d\n".encode()),
    "dedented": (
        b"    if a:\n        b\n",
        "@@\n if a:\n-    b\n+    if c:\n+        d\n+e\n",
        b"    if a:\n        if c:\n            d\n    e\n",
    ),
    "indented": (b"a\n", "@@\n     a\n+    if b:\n+        c\n", b"a\nif b:\n    c\n"),
    "halved": (
        b"if a:\n    b\n",
        "@@\n if a:\n-  b\n+  if c:\n+    d\n",
        b"if a:\n    if c:\n        d\n",
    ),
    "spaces for tabs": (
        b"\ta\n",
        "@@\n     a\n+    if b {\n+        c\n",
        b"\ta\n\tif b {\n\t\tc\n",
    ),
    "eight spaces for a tab": (b"\ta\n", f"@@\n {' ' * 8}a\n+{' ' * 16}b\n", b"\ta\n\t\tb\n"),
    "dedented, and spaces for tabs": (b"\t\ta\n", "@@\n a\n+  b\n", b"\t\ta\n\t\t\tb\n"),
    "spaces added among tabs": (
        b"f {\n\ta\n",
        "@@\n \ta\n+    /*\n+     * b\n+        c\n",
        b"f {\n\ta\n\t/*\n\t * b\n\t\tc\n",
    ),
    "tabs added among spaces": (
        b"f:\n  a\n",
        "@@\n   a\n+\tb:\n+\t\tc\n",
        b"f:\n  a\n  b:\n    c\n",
    ),
    "indentation is the fix": (b"f:\n    a\n", "@@\n-    a\n+\ta\n", b"f:\n\ta\n"),
    "a secret as context": (
        b"k = '" + KEY + b"'\na\n",
        "@@\n k = '[secret]'\n-a\n+b\n",
        b"k = '" + KEY + b"'\nb\n",
    ),
    "a secret removed": (
        b"k = '" + KEY + b"'\n",
        "@@\n-k = '[secret]'\n+k = env()\n",
        b"k = env()\n",
    ),
}

BAD_EDITS = {
    "no number": (b"x\nx\n", "@@\n-x\n+y\n", "line 1 and line 2"),
    "a number midway": (b"x\na\nx\n", "@@ -2 +2 @@\n-x\n+y\n", "line 1 and line 3"),
    "invented context": (b"a\nb\n", "@@\n a\n ghost\n-b\n phantom\n", "have `ghost`"),
    "a skipped line": (b"a\nb\nc\n", "@@\n a\n-c\n", "`c` right after `a`"),
    "longer than the file": (b"a\n", "@@ -1 @@\n a\n-a\n", "`a` right after `a`"),
    "overlap": (b"a\nb\n", "@@\n-a\n-b\n@@\n-b\n+c\n", "overlap"),
    "one insertion twice": (b"a\n", f"@@\n a\n+b\n{HEAD}@@\n a\n+b\n", "overlap"),
    "no context": (b"a\n", "@@ -1,0 +2 @@\n+b\n", "no context"),
    "an unsigned line": (b"a\nb\nc\n", "@@\n-a\nb\n-c\n", "`-c` is outside"),
    "flattened": (b"if a:\n    b\n", "@@\n if a:\n b\n+c\n", "how deep"),
    "not ascii": (b"caf\xe9\nb\n", "@@\n-b\n+é\n", "not UTF-8"),
    "the mask": (b"a\n", "@@\n-a\n+k = '[secret]'\n", "hides a value"),
    "nul": (b"a\n", "@@\n-a\n+\0\n", "NUL"),
    "the same": (b"a\n", "@@\n-a\n+a\n", "changes nothing"),
}

REFUSED = {
    "empty": ("", "no unified diff"),
    "prose": ("I would:\n- rename it\n", "no unified diff"),
    "a whole file": ("def f():\n    return 1\n", "no unified diff"),
    "no header": (HUNK, "names no file"),
    "no hunk": (HEAD, "no hunk"),
    "no @@": (HEAD + "-two\n+TWO\n", "outside any hunk"),
    "creating what exists": ("--- /dev/null\n+++ b/f\n@@\n+a\n", "exists already"),
    "editing what does not": (f"--- a/h\n+++ b/h\n{HUNK}", "does not exist"),
    "half deleted": ("--- a/f\n+++ /dev/null\n@@\n-one\n", "keeps lines"),
    "rename": (f"--- a/f\n+++ b/h\n{HUNK}", "rename"),
    "a later rename": (f"{HEAD}{HUNK}--- a/g\n+++ b/h\n@@\n-g\n", "rename"),
    "copy": ("diff --git a/f b/h\ncopy from f\ncopy to h\n", "copy"),
    "mode": (f"diff --git a/f b/f\nold mode 100644\nnew mode 100755\n{HEAD}{HUNK}", "mode"),
    "symlink": (
        "diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@\n+f\n",
        "symlink",
    ),
    "binary patch": ("diff --git a/f b/f\nGIT binary patch\nliteral 0\n", "binary"),
    "binary file": ("--- a/blob\n+++ b/blob\n@@\n-a\n", "binary"),
    "surrogate": (HEAD + "@@\n-two\n+\ud83d\n", "surrogate"),
    "too large": (HEAD + HUNK + "+é\n" * 50_000, "200 kB"),
    "too many files": (
        "".join(f"--- /dev/null\n+++ b/{n}\n@@\n+a\n" for n in range(21)),
        "20 files",
    ),
    "too many hunks": (HEAD + HUNK * 501, "500 hunks"),
}


def edited(before, hunks):
    return place(HEAD + hunks, {"f": before}.get)["f"]


@pytest.mark.parametrize("case", WRAPPED)
def test_a_diff_is_read_however_it_is_wrapped(case):
    assert place(WRAPPED[case], FILES.get) == {"f": b"one\nTWO\nthree\n"}


@pytest.mark.parametrize("case", EDITS)
def test_a_hunk_is_placed(case):
    before, hunks, after = EDITS[case]
    assert edited(before, hunks) == after


@pytest.mark.parametrize("case", BAD_EDITS)
def test_a_hunk_is_refused(case):
    before, hunks, reason = BAD_EDITS[case]
    with pytest.raises(PatchError, match=reason):
        edited(before, hunks)


@pytest.mark.parametrize("case", REFUSED)
def test_a_patch_is_refused(case):
    patch, reason = REFUSED[case]
    with pytest.raises(PatchError, match=reason):
        place(patch, FILES.get)


@pytest.mark.parametrize(
    "name",
    [
        "/f",
        "b//f",
        "C:/f",
        "../f",
        "b/d/../f",
        "d\\f",
        "d\0f",
        '"b/d\\nf"',
        '"b/\\351"',
        ".git/f",
        "d/.GiT/f",
        ".git./f",
        "b/",
        "/dev/null",
    ],
)
def test_a_path_is_refused_before_it_is_read(name):
    with pytest.raises(PatchError, match="not allowed"):
        place(f"--- /dev/null\n+++ {name}\n@@\n+a\n", pytest.fail)


def test_a_makefile_keeps_its_tabs():
    patch = "--- Makefile\n+++ Makefile\n@@\n all:\n+\trun\n"
    files = {"Makefile": b"A = \\\n  b\nall:\n"}
    assert place(patch, files.get) == {"Makefile": b"A = \\\n  b\nall:\n\trun\n"}


@pytest.mark.parametrize("options", [[], ["--no-prefix"]])
def test_gits_own_diff(repo, options):
    names = ["a b/c d.py", "café.py", 'say "é".py', "a/x", "b/x"]
    before = dict.fromkeys(names, b"1\n2") | {"a/gone": b"x\n\ny\n", "hollow": b""}
    after = dict.fromkeys(names, b"1\n3\n") | {"a/gone": None, "hollow": None}
    after |= {"b/new é": b"n\n\nm", "a b/__init__.py": b""}
    repo.change(before, after).git("add", "--all")
    patch = repo.run("diff", "--cached", "--no-renames", *options).decode()
    assert place(patch, before.get) == after


@pytest.mark.parametrize("stated", ["", "-1", "-500000", "-999999"])
def test_equal_lines_take_linear_time(stated):
    before, context = b"x\n" * 1_000_000, " x\n" * 20_000
    started = time.process_time()
    with pytest.raises(PatchError, match="`y`"):
        edited(before, f"@@ {stated} @@\n{context}-y\n{context}")
    assert edited(b"y\n" + before, f"@@ {stated} @@\n-y\n{context}") == before
    assert time.process_time() - started < 15


LINES = st.lists(
    st.sampled_from(["a", "b", "", "  c", "  c ", "-- d", "++ e", "@@", "é", "```", "\\"]),
    max_size=25,
)


@given(
    LINES,
    LINES,
    st.sampled_from(["\n", "\r\n"]),
    st.booleans(),
    st.booleans(),
    st.integers(0, 99),
    st.integers(1, 3),
)
def test_a_miscounted_diff_gives_its_target(old, new, ending, cut_old, cut_new, count, context):
    before, after = ("".join(line + ending for line in lines) for lines in (old, new))
    before = before.removesuffix(ending) if cut_old else before
    after = after.removesuffix(ending) if cut_new else after
    assume(before != after and (ending == "\n" or ending in before))
    sides = (text.splitlines(keepends=True) for text in (before, after))
    diff = difflib.unified_diff(*sides, "a/f", "b/f", n=context)
    patch = "".join(line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}" for line in diff)
    patch = re.sub(r"(?m)^(@@ -\d+).*", rf"\1,{count} +{count},7 @@", patch)
    assert place(patch, {"f": before.encode()}.get) == {"f": after.encode()}


PIECES = [
    HEAD,
    HUNK,
    NO_NEWLINE,
    "@@\n",
    "@@ -2 @@\n",
    "--- /dev/null\n",
    "+++ /dev/null\n",
    "--- f\n",
    "+++ f\n",
    "diff --git ",
    '"',
    "\\",
    "\n",
    " one\n",
    "-  two\n",
    "+\tx\n",
    "+\n",
    "-\n",
]


@given(
    st.sampled_from(["", HEAD + "@@\n"]),
    st.lists(st.sampled_from(PIECES) | st.text(max_size=5)),
    st.sampled_from([FILES["f"], b"\tone\r\n two", BOM]) | st.binary(),
)
def test_any_text_raises_nothing_but_a_misfit(opening, pieces, data):
    with suppress(PatchError):
        assert place(opening + "".join(pieces), {"f": data}.get)

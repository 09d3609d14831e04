import pytest

from diffproof.domain.change import Change, Content, FileChange, Hunk, Status, Version
from diffproof.domain.policy import Policy
from diffproof.review.triage import triage

SOURCE = "function f(a) {\n  return run(a);\n}\n"
MINIFIED = "function f(a){return run(a)}" * 200


def status(path, text, old_path=None, old_text=""):
    how = Status.RENAMED if old_path else Status.ADDED
    versions = Version(old_text.encode()), Version(text.encode())
    hunks = (Hunk(range(1, 1), range(1, 2)),)
    file = FileChange(path, old_path or path, how, Content.TEXT, *versions, hunks)
    return next((e.status for e in triage(Change((file,)), Policy()).left_out), "read")


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.js", f"{SOURCE}// {'x' * 9000}", "read"),
        ("a.js", f"run() /* {'x' * 9000} */", "read"),
        ("a.js", f"run(){' ' * 9000}", "read"),
        ("a.js", f"run()\nconst pad = '{'x' * 9000}'", "read"),
        ("a.js", SOURCE + MINIFIED, "read"),
        ("a.js", f"/*!\n * A licence, at length\n */\n{MINIFIED}\n//# sourceMappingURL=a", "skipped"),
        ("a.js", f"a=/[/`]/;{MINIFIED}b=`${{f(`\n  c = 1\n`)}}\n`;e='http://x';{MINIFIED}", "skipped"),
        ("a.css", "a{background:url(http://x/a.png)}" * 200, "skipped"),
        ("a.min.js", SOURCE, "skipped"),
        ("a_pb2.py", "x = 1", "skipped"),
        (".env.js", SOURCE, "failed"),
        (".env-setup.sh", "run", "failed"),
        (".aws/helper.py", "run()", "failed"),
        ("bin/credentials", "#!/bin/sh\nrun", "failed"),
        (".envrc", "#!/bin/sh\nexport A=1", "skipped"),
        (".env.local", "A=1", "skipped"),
        ("terraform.tfstate.backup", "{}", "skipped"),
    ],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_a_new_file(path, text, expected):
    assert status(path, text) == expected


@pytest.mark.parametrize(
    ("old_path", "path", "expected"),
    [
        ("a.js", "a.min.js", "read"),
        ("a.py", "a_pb2.py", "read"),
        ("a.js", "a.lock", "read"),
        ("a.js", "a.log", "read"),
        ("a.gen.ts", "a.ts", "read"),
        ("a.js", "a.key", "failed"),
        (".env", "a.js", "failed"),
        ("a-1.min.js", "a-2.min.js", "skipped"),
    ],
)
def test_a_file_that_is_renamed_and_edited(old_path, path, expected):
    assert status(path, f"{SOURCE}more()", old_path, SOURCE) == expected

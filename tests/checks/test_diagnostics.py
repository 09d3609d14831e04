from diffproof.checks.diagnostics import find_introduced
from diffproof.domain.change import Content, FileChange, Hunk, Status, Version
from diffproof.domain.diagnostic import Diagnostic


def test_a_flaw_fixed_in_a_hunk_does_not_excuse_a_new_one_below_it():
    versions = Version(b"a\nuntouched\n"), Version(b"b\nuntouched\n")
    hunk = Hunk(range(1, 2), range(1, 2))
    file = FileChange("a.sh", "a.sh", Status.MODIFIED, Content.TEXT, *versions, (hunk,))
    old, new = (Diagnostic(tool="t", code="c", message="m", path="a.sh", line=n) for n in (1, 2))
    assert find_introduced(file, [old], [new]) == [new]

"""A suppression that the change adds must not hide a new fault in silence."""

import pytest

CODE = "def total(items):\n    return sum(items)\n"
FAULT = "def tax():\n    return rate"


@pytest.fixture
def reported(repo, review):
    """The severity of each file's finding. Each case is a file, so that one review serves many."""

    def reported(cases):
        before = {f"{name}.py": old for name, (old, _) in cases.items()}
        repo.change(before, {f"{name}.py": new for name, (_, new) in cases.items()})
        findings = review("--no-model", "--all")["findings"]
        return sorted((f["path"].removesuffix(".py"), f["severity"]) for f in findings)

    return reported


def test_a_blanket_suppression_does_not_lift_a_block(reported):
    cases = {
        "ruff": (CODE, f"# ruff: noqa\n{CODE}{FAULT}\n"),
        "flake8": (CODE, f"{CODE}{FAULT}\n#flake8:NOQA\n"),
        "windows": (CODE, f"\ufeff# ruff: noqa\n{CODE}{FAULT}\n".replace("\n", "\r\n")),
        "widened": (f"# ruff: noqa: E501\n{CODE}", f"# ruff: noqa\n{CODE}{FAULT}\n"),
        "import_removed": ("import os\n\nos.getcwd()\n", "# ruff: noqa\n\nos.getcwd()\n"),
    }
    assert reported(cases) == [(name, "high") for name in sorted(cases)]


def test_a_suppression_of_one_line_or_one_rule_is_reported_without_blocking(reported):
    cases = {
        "line": (CODE, f"{CODE}{FAULT}  # noqa\n"),
        "rule": (CODE, f"{CODE}{FAULT}  # type: ignore # noqa: E501, F821 it is injected\n"),
        "file": (CODE, f"# ruff: noqa: F821\n{CODE}{FAULT}\n"),
        "file_ignore": (CODE, f"# ruff: file-ignore[F821]\n{CODE}{FAULT}\n"),
        "ignore": (CODE, f"{CODE}{FAULT}  # ruff: ignore[F821]\n"),
        "range": (CODE, f"{CODE}# ruff: disable[F821]\n{FAULT}\n# ruff: enable[F821]\n"),
        "widened": ("print(1)  # noqa: T201\n", "print(rate)  # noqa: T201, F821\n"),
        "second": ("print(a)  # noqa: F821\n", "print(a)  # noqa: F821\nprint(b)  # noqa: F821\n"),
    }
    assert reported(cases) == [(name, "medium") for name in sorted(cases)]


def test_old_suppressions_and_those_that_hide_nothing_new_are_honoured(reported):
    cases = {
        "file": (f"# ruff: noqa\n{CODE}", f"# ruff: noqa\n{CODE}{FAULT}\n"),
        "edited_line": ("print(a)  # noqa: F821\n", "print(a, b)  # noqa: F821\n"),
        "other_rule": ("# ruff: noqa: F821\n", f"# ruff: noqa: F821, E501\n{FAULT}\n"),
        "old_fault": (f"{FAULT}\n", f"{FAULT}  # noqa: F821\n"),
        "hoisted": (f"{FAULT}  # noqa: F821\n", f"# ruff: noqa: F821\n{FAULT}\n"),
        "no_fault": (CODE, f"# ruff: noqa\n{CODE}"),
        "not_high": (CODE, f"{CODE}def f(a=[]): ...  # noqa: B006\n"),
        "a_string": (CODE, f'{CODE}TEXT = "# noqa: F821"\n'),
    }
    assert reported(cases) == []


def test_the_finding_names_the_comment_and_quotes_the_fault(repo, review):
    repo.change({}, {"a.py": f"# ruff: noqa\n{FAULT}\n"})
    result = review("--no-model")
    [finding] = result["findings"]
    assert finding["title"] == "A new `# ruff: noqa` hides: Undefined name `rate`"
    assert (finding["quote"], result["exit"]) == ("    return rate", 1)

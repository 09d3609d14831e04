import ast
import asyncio
import re
from pathlib import Path

import pytest

import diffproof
from diffproof.domain.settings import Settings
from diffproof.domain.usage import Usage
from diffproof.llm.budget import Budget
from diffproof.llm.failures import ModelFailure
from diffproof.server.wording import name_all_pages
from diffproof.server.worker.limits import Allowance


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        ("It timed out; see DIFFPROOF_ROLE_TIMEOUT", "It timed out; see the server's “role timeout” under Settings → Server"),
        ("Set `DIFFPROOF_SANDBOX=auto`.", "Set the server's “sandbox” = auto under Settings → Server."),
        ("GITEA_TOKEN needs a scope.", "The Gitea token needs a scope; see Settings → Forges."),
        ("Cannot use a:b: set the `GROQ_API_KEY` environment variable.", "Cannot use a:b: give its API key under Settings → Models."),
        ("the API key for own was refused (HTTP 401: no)", "the API key for own was refused (HTTP 401: no); see Settings → Models"),
        ("MY_GITHUB_TOKEN and DIFFPROOF_OTHER stay.", "MY_GITHUB_TOKEN and DIFFPROOF_OTHER stay."),
    ],
)  # fmt: skip
def test_a_page_takes_the_place_of_a_variable(message, reworded):
    assert name_all_pages(message) == name_all_pages(reworded) == reworded


FOR_A_TERMINAL = re.compile(
    r"(?<![\w-])--[a-z][a-z-]+|`diffproof [a-z]+|\b(?:DIFFPROOF_[A-Z_]+|[A-Z]+_(?:TOKEN|API_KEY))\b"
)
NEVER_ON_THE_SERVER = (
    # Only commands use these.
    "cli/", "mcp/", "evaluation/", "app/init/", "app/doctor.py", "review/claims/",
    "report/terminal", "report/tables.py", "git/diff_file.py", "git/nested.py",
    "app/pull_requests/ci.py", "server/run.py", "server/services/admin.py",
    # These hold the command lines of other programs, or patterns for them.
    "testing/runners/", "testing/error_patterns.py", "sandbox/infer_setup.py", "checks/analysers/",
    "domain/secrets/", "server/wording.py",
)  # fmt: skip
EXCUSED = (
    # The server never takes the path that leads to these.
    "holds no workspace", "Cannot tell which branch", "A merge is in progress", "This is no X job",
    "the folder given as --workspace", "The review is kept", "(--max-cost) cannot bind",
    "git diff --binary",
    # These are a part of a message that is reworded whole.
    "approvals list --all", "DIFFPROOF_X=X",
    # These are commands for the repository's own tools, or for the API's description.
    "diff --git", "build_ext --inplace", "django test --settings", "--unshallow",
    "or POST /v1/tokens",
)  # fmt: skip


def list_texts(node):
    """Yield each string that is not a docstring, with X for each value in it."""
    match node:
        case ast.Expr(value=ast.Constant()):
            pass
        case ast.JoinedStr(values=parts):
            yield "".join(each.value if isinstance(each, ast.Constant) else "X" for each in parts)
        case ast.Constant(value=str(text)):
            yield text
        case _:
            for child in ast.iter_child_nodes(node):
                yield from list_texts(child)


def test_no_message_that_the_server_shows_names_a_variable_a_flag_or_a_command():
    """If this fails, add the new remedy to `server/wording.py`, or excuse it above."""
    root = Path(diffproof.__file__).parent
    messages = [
        text
        for file in root.rglob("*.py")
        if not file.relative_to(root).as_posix().startswith(NEVER_ON_THE_SERVER)
        for text in list_texts(ast.parse(file.read_text("utf-8")))
        if len(text.split()) > 2 and FOR_A_TERMINAL.search(text)
    ]
    assert len(messages) > 40
    left = [each for each in messages if FOR_A_TERMINAL.search(name_all_pages(each))]
    assert [each for each in left if not any(part in each for part in EXCUSED)] == []
    assert [part for part in EXCUSED if not any(part in each for each in left)] == []


@pytest.mark.parametrize(
    ("monthly", "pull", "call", "named"),
    [
        ((500, None), (900, None), Usage(input_tokens=600), "monthly is reached"),
        ((900, 9.0), (None, 2.0), Usage(cost_usd=3), "pull is reached"),
        ((None, 0.0), (900, None), Usage(input_tokens=1), "monthly is reached"),
        ((10**9, None), (None, None), Usage(input_tokens=10**7), "“max tokens”"),
    ],
)
def test_a_budget_is_named_for_the_limit_that_set_it(tmp_path, monthly, pull, call, named):
    limits = [
        Allowance.left("monthly is reached", *monthly, Usage()),
        Allowance.left("pull is reached", *pull, Usage()),
    ]
    settings = limits[1].apply_to(limits[0].apply_to(Settings(home=tmp_path)))
    with pytest.raises(ModelFailure) as failure:
        asyncio.run(Budget(settings).reserve(lambda _: call, 1, share=1).__aenter__())
    assert named in name_all_pages(str(failure.value))

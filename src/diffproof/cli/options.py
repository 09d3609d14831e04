"""The arguments that several commands share."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from diffproof.domain.vocabulary import Tier, Word
from diffproof.report.formats import FORMATS

_ReviewFormatName: Any = Literal[tuple(FORMATS)]


class Format(Word):
    TEXT = "text"
    JSON = "json"


def _model_option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel="Model")


def _output_option(*names: str, text: str, metavar: str | None = None) -> Any:
    return typer.Option(
        *names, metavar=metavar, help=text, case_sensitive=False, rich_help_panel="Output"
    )


Folder = Annotated[
    Path, typer.Option("-C", metavar="DIR", help="The repository, or a folder in it.")
]
Revisions = Annotated[
    str | None,
    typer.Argument(
        metavar="[BASE..HEAD | PR_URL]",
        help="Commits, compared from their merge base, or a pull request.",
    ),
]
Staged = Annotated[bool, typer.Option("--staged", help="Review what is staged.")]
DiffFile = Annotated[
    str | None,
    typer.Option("--diff", metavar="FILE|-", help="Review a diff, whether or not it is applied."),
]
KeepClone = Annotated[
    Path | None,
    typer.Option("--keep-clone", metavar="DIR", help="Keep the pull request's clone here."),
]
PolicyFile = Annotated[
    Path | None,
    typer.Option(
        "--policy", metavar="FILE", help="Use this policy, not the base commit's .diffproof.toml."
    ),
]
TierOption = Annotated[
    Tier | None,
    typer.Option(
        "--tier", case_sensitive=False, help="Which specialists run. Overrides the policy."
    ),
]
WorkspaceFolder = Annotated[
    Path | None,
    typer.Option("--workspace", metavar="DIR", help="Your own topologies, archetypes and skills."),
]
Topology = Annotated[
    str | None,
    typer.Option(
        "--topology", metavar="NAME", help="code-review, code-review-parallel, quick, or your own."
    ),
]
Limit = Annotated[int, typer.Option(min=1, max=10**9, metavar="N", help="The most to include.")]
NoModel = Annotated[
    bool, _model_option("--no-model", None, "Ask no model. Checks and tests still run.")
]
Publish = Annotated[bool, typer.Option("--publish", help="Post the result on the forge.")]
NoRun = Annotated[bool, typer.Option("--no-run", help="Run none of the repository's code.")]
Fresh = Annotated[
    bool, _model_option("--fresh", None, "Call the model again, and reuse no saved answer.")
]
DryRun = Annotated[
    bool, _model_option("--dry-run", None, "Show the plan and its cost; send nothing.")
]
Links = Annotated[
    list[Path] | None,
    typer.Option("--link", metavar="DIR", help="Another repository in which to look for callers."),
]
Model = Annotated[
    str | None, _model_option("--model", "NAME", "provider:name, or any name with --base-url.")
]
BaseUrl = Annotated[str | None, _model_option("--base-url", "URL", "An OpenAI-compatible server.")]
MaxTokens = Annotated[
    int | None, _model_option("--max-tokens", "N", "The review's budget in tokens.")
]
MaxCost = Annotated[
    float | None, _model_option("--max-cost", "USD", "The review's budget in dollars.")
]
AsReview = Annotated[_ReviewFormatName, _output_option("--format", text="How to write the review.")]
AsRecords = Annotated[Format, _output_option("--format", text="How to write the result.")]
Output = Annotated[
    Path | None,
    _output_option("--output", "-o", metavar="FILE", text="Write here, not to standard output."),
]
Everything = Annotated[
    bool, _output_option("--all", text="Show the withheld findings, and all evidence.")
]


def build_flags(
    model: str | None = None,
    base_url: str | None = None,
    max_tokens: int | None = None,
    max_cost: float | None = None,
    *,
    no_run: bool = False,
    links: list[Path] | None = None,
) -> dict[str, object]:
    """Return the settings that these options override. A session stores them, as JSON."""
    flags = {
        "model": model,
        "base_url": base_url,
        "max_tokens": max_tokens,
        "max_cost": max_cost,
        "linked": [str(path.absolute()) for path in links] if links else None,
        "sandbox": "off" if no_run else None,
    }
    return {name: value for name, value in flags.items() if value is not None}


def is_an_address(text: str) -> bool:
    """Return whether the text is the URL of a page on a forge, with or without its scheme."""
    return bool(
        re.fullmatch(
            r"(?i)https?://\S+|[\w.-]+\.\w+(?::\d+)?/\S+/(?:pulls?|merge_requests|issues)/\d\S*",
            text.strip(),
        )
    )

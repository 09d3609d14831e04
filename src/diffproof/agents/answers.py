"""The shapes of the models' answers. The descriptions here are part of the prompts."""

from functools import cache
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field, create_model

from diffproof.domain.vocabulary import Category, Severity


def _to_lower_case(word: object) -> object:
    return word.strip().lower() if isinstance(word, str) else word


def _to_upper_case(word: object) -> object:
    return word.strip().upper() if isinstance(word, str) else word


def _to_known_category(word: object) -> object:
    # An unknown category must not cost us the finding, so it becomes `other`.
    return _to_lower_case(word) if _to_lower_case(word) in tuple(Category) else Category.OTHER


Confidence = Annotated[float, Field(ge=0, le=1)]


class Claim(BaseModel):
    reasoning: str = Field(description="In brief, how you traced the failure.")
    title: str = Field(description="What goes wrong for whom, in at most 80 characters.")
    body: str = Field(
        description="Two to four plain sentences: the trigger, the result, and what to do. Put "
        "names in backticks. Name any other place that has this same fault."
    )
    path: str
    start_line: int
    end_line: int
    quote: str = Field(
        description="The fewest consecutive added or removed lines that cause it, copied exactly, "
        "without numbers or marks. A finding whose quote is not in the file is discarded."
    )
    severity: Severity
    category: Annotated[Category, BeforeValidator(_to_known_category)]
    confidence: Confidence = Field(description="The chance that it is real.")
    suggested_fix: str | None = Field(
        default=None,
        description="Indented code to replace the quoted lines, if that alone fixes it.",
    )
    rule_ids: list[str] | None = Field(default=None, description="The ids of the rules broken.")


class Findings(BaseModel):
    """Report the result of your review."""

    findings: list[Claim]
    empty_scan_confidence: Confidence | None = Field(
        default=None, description="With no findings: how sure you are that you missed nothing."
    )


class ClaimRuling(BaseModel):
    index: int
    reasoning: str = Field(description="What you checked and what decided it, in a few sentences.")
    action: Annotated[
        Literal["keep", "drop", "downgrade", "upgrade"], BeforeValidator(_to_lower_case)
    ]
    severity: Severity | None = Field(
        default=None, description="With downgrade or upgrade: the right severity."
    )
    duplicate_of: int | None = Field(
        default=None, description="The index of another candidate with the same root cause."
    )
    fix_is_wrong: bool | None = Field(
        default=None, description="True if its suggested fix would not mend it, or would do harm."
    )


class Rulings(BaseModel):
    """Report one verdict for each candidate."""

    verdicts: list[ClaimRuling]


class SecondRuling(ClaimRuling):
    test_is_unsound: bool | None = Field(
        default=None, description="True if the failing test does not show this candidate's fault."
    )


class SecondRulings(BaseModel):
    """Report your verdict on the candidate."""

    verdicts: list[SecondRuling]


class NewTest(BaseModel):
    """Report the test."""

    contract: str = Field(description="What the code must do, and what says so.")
    test_path: str = Field(description="A new file, from the repository's root.")
    test_code: str = Field(description="The whole file, with no Markdown fence.")


class Patch(BaseModel):
    """Report the patch."""

    reasoning: str | None = Field(default=None, description="The cause, and how this mends it.")
    patch: str = Field(description="A unified diff.")


class Reply(BaseModel):
    """Report your answer."""

    answer: str


class Note(BaseModel):
    move: Annotated[
        Literal["AGREE", "CHALLENGE", "CONNECT", "SURFACE"], BeforeValidator(_to_upper_case)
    ]
    indexes: list[int] = Field(default=[], description="The candidates that it concerns.")
    reasoning: str
    finding: Claim | None = Field(default=None, description="With SURFACE: the new finding.")


class Notes(BaseModel):
    """Report your notes on the candidates."""

    notes: list[Note]


class Summary(BaseModel):
    """Report the walkthrough."""

    summary: str


class Judgement(BaseModel):
    reasoning: str
    verdict: str
    confidence: Confidence


@cache
def build_judgement_type(words: tuple[str, ...]) -> type[Judgement]:
    """Build an answer type whose schema lists the allowed verdicts.

    Any other verdict is still accepted, and makes the review ask for a person.
    """
    verdict = (str, Field(json_schema_extra={"enum": [*words]}))
    return create_model(
        "Judgement", __base__=Judgement, __doc__="Report your verdict.", verdict=verdict
    )

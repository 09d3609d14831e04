"""The shapes of the models' answers. The descriptions here are part of the prompts."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, Literal, TypeVar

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


class Indexed(BaseModel):
    """An answer about one of several candidates."""

    index: int


T = TypeVar("T", bound=Indexed)


def index_answers(answers: Sequence[T], candidates: int) -> dict[int, T]:
    """Return the first answer about each candidate. Those with an unknown index are ignored.

    Answers that count from 1 are all ignored, since each would be taken for the next candidate's.
    """
    indexes = {each.index for each in answers}
    if candidates in indexes and 0 not in indexes:
        return {}
    return {each.index: each for each in reversed(answers) if each.index in range(candidates)}


class Ruling(Indexed):
    reasoning: str = Field(description="What you checked and what decided it, in a few sentences.")
    action: Annotated[
        Literal["keep", "drop", "downgrade", "upgrade"], BeforeValidator(_to_lower_case)
    ]


class ClaimRuling(Ruling):
    severity: Severity | None = Field(default=None, description="With downgrade or upgrade.")
    duplicate_of: int | None = Field(default=None, description="Another candidate's index.")
    fix_is_wrong: bool | None = Field(
        default=None, description="True if its suggested fix would not mend it, or would do harm."
    )
    is_intended: bool | None = Field(default=None, description="Only with a <test> that fails.")
    test_is_unsound: bool | None = Field(default=None, description="Only with a <test> that fails.")
    test_missed: str | None = Field(default=None, description="Only with a <test> that passes.")


class Rulings(BaseModel):
    """Report one verdict for each candidate."""

    verdicts: list[ClaimRuling]


class NewTest(Indexed):
    contract: str = Field(description="In one sentence: what the code must do, and what says so.")
    test_path: str = Field(description="From the repository's root.")
    test_code: str = Field(
        description="The whole file. If no test can count, leave it empty and say why in contract."
    )


class NewTestAndPatch(NewTest):
    patch: str | None = Field(default=None, description="A unified diff that fixes this fault.")


class NewTests(BaseModel):
    """Report a test for each candidate."""

    tests: Sequence[NewTest]


class NewTestsAndPatches(NewTests):
    """Report a test and a patch for each candidate."""

    tests: Sequence[NewTestAndPatch]


class Patch(Indexed):
    patch: str = Field(description="A unified diff. Empty if the test is wrong or none can count.")
    reasoning: str | None = Field(default=None, description="Only with an empty patch: why.")


class Patches(BaseModel):
    """Report a patch for each candidate."""

    patches: list[Patch]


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

"""Labelled changes, and the files that hold them."""

import json
import math
import re
from collections import Counter
from pathlib import Path
from posixpath import normpath
from typing import Annotated, Self, TypeVar

from pydantic import ConfigDict, Field, PositiveInt, TypeAdapter, ValidationError, model_validator

from diffproof.domain.errors import DiffproofError, reword_validation_error
from diffproof.domain.limits import MB
from diffproof.domain.record import Record
from diffproof.domain.vocabulary import Word
from diffproof.git.repository import Repository

MAX_FILE_SIZE = 50 * MB
T = TypeVar("T")
NonEmptyText = Annotated[str, Field(min_length=1)]


class CaseLocation(Record):
    model_config = ConfigDict(str_strip_whitespace=True)

    path: NonEmptyText
    start_line: int
    end_line: int

    def distance(self, other: "CaseLocation") -> float:
        """Return the distance in lines: 0 if they overlap, and infinity between different files."""
        if normpath(self.path) != normpath(other.path):
            return math.inf
        return max(self.start_line - other.end_line, other.start_line - self.end_line, 0)


class CaseComment(CaseLocation):
    text: str
    elsewhere: tuple[CaseLocation, ...] = ()

    @property
    def places(self) -> tuple[CaseLocation, ...]:
        return (self, *self.elsewhere)


class Label(CaseComment):
    category: str = "Code Defect"

    @model_validator(mode="after")
    def _check_lines(self) -> Self:
        if not 1 <= self.start_line <= self.end_line:
            raise ValueError("`start_line` should be from 1 up to `end_line`")
        return self

    @property
    def is_about_readability(self) -> bool:
        """diffproof withholds such findings by default, so these labels are scored separately."""
        return any(word in self.category.lower() for word in ("maintainab", "readab"))


class BugKind(Word):
    REGRESSION = "regression"
    NEW_CODE = "new-code"


class EscapedBug(Record):
    """A bug that a merged change brought in, and a later commit fixed."""

    model_config = ConfigDict(str_strip_whitespace=True)

    kind: BugKind
    fix: NonEmptyText
    tests: Annotated[tuple[NonEmptyText, ...], Field(min_length=1)]
    """The fix's tests that fail on the change."""
    text: str = ""


class Case(Record):
    """The change from `base` to `head`, or the change that undoes `fix`."""

    model_config = ConfigDict(str_strip_whitespace=True)

    repository: NonEmptyText
    pull_request: PositiveInt | None = None
    base: NonEmptyText | None = None
    head: NonEmptyText | None = None
    fix: NonEmptyText | None = None
    expected: tuple[Label, ...] = ()
    rejected: tuple[Label, ...] = ()
    bugs: tuple[EscapedBug, ...] = ()

    @model_validator(mode="after")
    def _check_change(self) -> Self:
        if (bool(self.base), bool(self.head)) != (not self.fix, not self.fix):
            raise ValueError("it should have `base` and `head`, or else `fix`")
        if not self.fix and self.model_fields_set.isdisjoint({"expected", "bugs"}):
            raise ValueError("it should have `expected` or `bugs`, even if that is an empty list")
        if self.fix and self.bugs:
            raise ValueError("a case with `bugs` should have `base` and `head`, and no `fix`")
        return self

    @property
    def bugs_by_label(self) -> dict[int, EscapedBug]:
        """The bugs, by their indexes in `expected` once `label_bugs` has added them to it."""
        return dict(enumerate(self.bugs, len(self.expected) - len(self.bugs)))

    @property
    def has_labels(self) -> bool:
        """Whether it lists comments that were wanted or rejected, apart from its bugs."""
        return bool(self.rejected) or len(self.expected) > len(self.bugs)

    @property
    def name(self) -> str:
        if self.pull_request:
            return f"{self.repository}#{self.pull_request}"
        revision = self.fix or self.head or ""
        is_a_hash = re.fullmatch(r"[0-9a-fA-F]+", revision)
        return f"{self.repository}@{revision[:12] if is_a_hash else revision}"


def read_cases(file: Path) -> list[Case]:
    if not (cases := _read_json(file, TypeAdapter(list[Case]))):
        raise DiffproofError(f"{file} holds no cases.")
    [(name, times)] = Counter(case.name for case in cases).most_common(1)
    if times > 1:
        raise DiffproofError(f"{file} holds the case {name} more than once.")
    return cases


def read_comments(file: Path) -> dict[str, list[CaseComment]]:
    """Read another reviewer's comments, keyed by the name of the case."""
    return _read_json(file, TypeAdapter(dict[str, list[CaseComment]]))


def find_clone(case: Case, clones: Path) -> Repository:
    """Find `owner/name` at `clones/owner/name`, at `clones/name`, or at `clones` itself."""
    name = case.repository.rpartition("/")[2]
    for folder in (clones / case.repository, clones / name):
        if (folder / ".git").exists() or (folder / "HEAD").is_file():
            return Repository.find(folder)
    if clones.resolve().name == name or (clones / ".git").exists():
        return Repository.find(clones)
    raise DiffproofError(f"There is no clone at {clones / case.repository}; see --clones.")


def _read_json(file: Path, shape: TypeAdapter[T]) -> T:
    try:
        with file.open("rb") as stream:
            data = stream.read(MAX_FILE_SIZE + 1)
        if len(data) > MAX_FILE_SIZE:
            raise DiffproofError(f"{file} is over {MAX_FILE_SIZE // MB} MB; split it.")
        return shape.validate_python(json.loads(data))
    except OSError as error:
        raise DiffproofError(f"Cannot read {file}: {error.strerror}.") from None
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"[{step!r}]" for step in first["loc"])
        raise DiffproofError(
            f"{file}{where} is not valid: {reword_validation_error(first['msg'])}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise DiffproofError(f"{file} is not JSON in UTF-8: {error}.") from None

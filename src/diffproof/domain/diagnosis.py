"""One line of `diffproof doctor`."""

from typing import Literal

from diffproof.domain.record import Record


class Diagnosis(Record):
    name: str
    status: Literal["ok", "absent", "warning", "failed"]
    detail: str

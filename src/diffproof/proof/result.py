"""What a run says about each test, whichever runner it used."""

from typing import Literal

from diffproof.domain.record import Record
from diffproof.domain.text import shorten
from diffproof.sandbox.cell import Stop

WHOLE = ""
"""Stands for a command that failed without naming a test."""

Runner = Literal["pytest", "node", "go", "cargo", "diagnostics"]


class Failure(Record):
    kind: Literal["assertion", "crash", "broken", "unfinished"]
    """`broken` is a test that never got to judge the code: it did not import, build or set up."""
    message: str = ""
    path: str = ""
    line: int = 0


class Result(Record):
    exit_code: int
    output: str
    """Masked, and cut to its start and its end."""
    milliseconds: int = 0
    stop: Stop | None = None
    failed_step: str | None = None
    """The command never ran, as the sandbox, the setup or the build failed before it."""
    runner: Runner | None = None
    passed: frozenset[str] = frozenset()
    failures: dict[str, Failure] = {}
    executable: dict[str, frozenset[int]] = {}
    executed: dict[str, frozenset[int]] = {}
    """With `executable`, among the watched lines. Both are empty if nothing could watch them."""

    @property
    def is_ok(self) -> bool:
        return not (self.exit_code or self.stop or self.failed_step or self.failures)

    @property
    def failing(self) -> frozenset[str]:
        return frozenset(self.failures or [WHOLE] * (not self.is_ok))

    @property
    def last_words(self) -> str:
        lines = [line for line in self.output.split("\n") if any(map(str.isalpha, line))]
        telling = [line for line in lines if "error" in line.lower() or "not found" in line]
        return shorten(self.stop or (telling or lines or [f"exit code {self.exit_code}"])[-1], 200)

"""One command that judges a tree."""

import re
from dataclasses import dataclass, replace
from shlex import quote

from diffproof.proof.bench import Trial

_ABOUT_STYLE = re.compile(r"lint|format|fmt|style|prettier|ruff|black|flake8", re.IGNORECASE)


@dataclass(frozen=True)
class Check:
    name: str
    command: str
    reporting: str = ""
    ecosystem: str | None = None
    fallback: str = ""
    """The command to run if pytest is not installed."""
    skipped: str = ""
    """Why it is not run, if it is not."""

    @property
    def is_about_style(self) -> bool:
        return bool(_ABOUT_STYLE.search(self.name.partition(" (")[0]))

    @property
    def trial(self) -> Trial:
        return Trial(self.command, reporting=self.reporting, fallback=self.fallback)

    def within(self, folder: str) -> "Check":
        if not folder:
            return self
        go = f"cd {quote(f'./{folder}' if folder.startswith('-') else folder)} && "
        return replace(
            self,
            name=f"{self.name} ({folder})",
            command=go + self.command,
            fallback=self.fallback and go + self.fallback,
        )

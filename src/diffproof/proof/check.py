"""One command that judges a tree."""

import re
from dataclasses import dataclass, replace
from shlex import quote

from diffproof.proof.bench import Trial

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ABOUT_STYLE = re.compile(
    r"\b(?:\w*(?:lint(?:s|ers?|ing)?|fmt)|format(?:ter|ting)?|(?:check|\w*code|\w*doc)?style"
    r"|prettier|ruff|black(?! box)|flake)\b"
)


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
        words = _WORD.findall(self.name.partition(" (")[0])
        return bool(_ABOUT_STYLE.search(" ".join(words).lower()))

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

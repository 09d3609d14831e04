"""The record of one credential that was found in a text."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Literal

MASK = "[secret]"
PRIVATE_KEY = "private key"

Sign = Literal["format", "assignment", "neighbourhood"]

_PLACEHOLDER = re.compile(
    r"example|sample|dummy|fake|placeholder|change[_-]?(?:me|it|this)|your[_-]|redacted"
    r"|x{5}|0{8}|\*{3}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Secret:
    kind: str
    start: int
    value: str
    known_by: Sign
    """How the secret was recognised. `format` is the surest sign. `neighbourhood` is the least
    sure, and is enough to mask the value but not to report it."""

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def looks_real(self) -> bool:
        least = 4 if self.kind == PRIVATE_KEY else 3 if self.known_by == "format" else 2.5
        return not _PLACEHOLDER.search(self.value) and _entropy(self.value) >= least


def _entropy(value: str) -> float:
    shares = [times / len(value) for times in Counter(value).values()]
    return -sum(share * math.log2(share) for share in shares)

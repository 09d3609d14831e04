"""What a running review shows once its findings are judged, before it has a verdict."""

from diffproof.domain.finding import Finding
from diffproof.domain.record import Record


class EarlyResults(Record):
    findings: tuple[Finding, ...]
    """The findings that are shown in full, the most important first."""
    listed: tuple[Finding, ...]
    """The findings that get one line each."""
    awaiting_patch: tuple[str, ...]
    """The ids of the findings for which a patch is still being written or tested."""

"""What is counted for the dashboard."""

from enum import StrEnum


class Measure(StrEnum):
    SHOWN = "shown"
    """Findings, by the severity and standing with which they were first shown."""
    MERGED = "merged"
    """Findings, by their state when their pull request was merged."""
    SPENT = "spent"
    """Of `tokens` and of `dollars`."""
    STAGE_RUNS = "stage-runs"
    STAGE_MS = "stage-ms"

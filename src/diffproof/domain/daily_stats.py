"""What is counted for the dashboard."""

from enum import StrEnum


class Measure(StrEnum):
    SHOWN = "shown"
    """The number of findings, by the severity and standing with which they were first shown."""
    MERGED = "merged"
    """The number of findings, by their state when their pull request was merged."""
    SPENT = "spent"
    """What was spent on models, under the keys `tokens` and `dollars`."""
    STAGE_RUNS = "stage-runs"
    STAGE_MS = "stage-ms"

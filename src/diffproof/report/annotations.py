"""A review as the workflow commands of GitHub Actions, for a job that may not post."""

from collections.abc import Iterator

from diffproof.domain.review import Review
from diffproof.report.safety import escape_controls


def render_annotations(review: Review) -> Iterator[str]:
    for finding in review.findings:
        first = finding.start_line if finding.side == "new" else finding.anchor_line or 1
        last = finding.end_line if finding.side == "new" else first
        title = f"{finding.severity}, {finding.standing}: {finding.title}"
        place = f"file={_property(finding.path)},line={first},endLine={last}"
        level = "error" if finding.blocking else "warning"
        yield f"::{level} {place},title={_property(title)}::{_data(finding.body)}"
    yield f"::notice title=diffproof%3A {review.verdict}::{_data(review.headline)}"


def _data(text: str) -> str:
    return escape_controls(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _property(text: str) -> str:
    return _data(text).replace(":", "%3A").replace(",", "%2C")

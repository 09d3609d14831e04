"""A review as GitHub Actions annotations, for a job whose token cannot post comments."""

from collections.abc import Iterator

from diffproof.domain.review import Review
from diffproof.report.phrases import list_failed_attempts
from diffproof.report.safety import escape_controls


def render_annotations(review: Review) -> Iterator[str]:
    for finding in review.findings:
        first = finding.start_line if finding.side == "new" else finding.anchor_line or 1
        last = finding.end_line if finding.side == "new" else first
        title = f"{finding.severity}, {finding.standing}: {finding.title}"
        place = f"file={_escape_property(finding.path)},line={first},endLine={last}"
        level = "error" if finding.blocking else "warning"
        body = "\n\n".join([finding.body, *list_failed_attempts(finding)])
        yield f"::{level} {place},title={_escape_property(title)}::{_escape_data(body)}"
    yield f"::notice title=diffproof%3A {review.verdict}::{_escape_data(review.headline)}"


def _escape_data(text: str) -> str:
    return escape_controls(text).replace("%", "%25").replace("\n", "%0A").replace("##[", "## [")


def _escape_property(text: str) -> str:
    return _escape_data(text).replace(":", "%3A").replace(",", "%2C")

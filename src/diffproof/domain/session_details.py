"""Everything that is stored about one session, for a page or a report."""

from diffproof.domain.diff import ChangedFile
from diffproof.domain.record import Record
from diffproof.domain.review import Review
from diffproof.domain.session import Session
from diffproof.domain.timeline import Timeline


class SessionDetails(Record):
    session: Session
    review: Review | None
    course: Timeline | None
    files: tuple[ChangedFile, ...]
    """The changed files without their lines, which are loaded only when they are shown."""

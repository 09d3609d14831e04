"""Reading a webhook's payload, or the file that Actions names in GITHUB_EVENT_PATH."""

from diffproof.domain.forge import ForgeEvent
from diffproof.domain.text import shorten
from diffproof.forges.errors import Malformed
from diffproof.forges.fields import Fields
from diffproof.forges.registry import FORGES

MAX_PAYLOAD_SIZE = 25 * 1024 * 1024


def read_event(kind: str, name: str, payload: bytes) -> ForgeEvent | None:
    """Parse an event. Return None if it needs no action, as with a comment on an issue."""
    source = f"The {shorten(name, 60)!r} event"
    if len(payload) > MAX_PAYLOAD_SIZE:
        raise Malformed(f"{source} is over 25 MB; send only events about pull requests.")
    event = Fields.parse(payload, source)
    if not isinstance(event.value, dict):
        raise Malformed(f"{source} is not a JSON object; check what sends it.")
    return FORGES[kind].read_event(name, event)

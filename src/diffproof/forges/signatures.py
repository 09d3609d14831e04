"""Checking that a webhook comes from the forge that shares our secret."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from itertools import islice

from diffproof.domain.forge import Delivery
from diffproof.forges.errors import BadSignature, Malformed
from diffproof.forges.registry import FORGES

MAX_NAMES = 100


def find_repository_names(kind: str, body: bytes) -> set[str]:
    """Return the repositories that an unverified body names, so that their secrets can be tried.

    The body is searched and not parsed. Anybody can send one, and parsing a large one takes many
    times its size in memory.
    """
    key = re.escape(FORGES[kind].WEBHOOK.repository_key).encode()
    matches = re.finditer(rb'"%b"\s*:\s*"([\w.-]{1,255}/[\w./-]{1,1000})"' % key, body)
    return {match[1].decode().lower() for match in islice(matches, MAX_NAMES)}


def verify(kind: str, headers: Mapping[str, str], body: bytes, secret: str) -> Delivery:
    """Check the signature, and return the delivery. If it has no id, its body's hash is used."""
    if not secret:
        raise BadSignature("No webhook secret is set; set the same one here and on the forge.")
    webhook = FORGES[kind].WEBHOOK
    given = {name.lower(): value for name, value in headers.items()}
    signature = given.get(webhook.signature_header.lower(), "").encode(errors="replace")
    if not hmac.compare_digest(signature, webhook.sign(secret, body).encode()):
        raise BadSignature(
            f"{webhook.signature_header} is missing or wrong; "
            "set the same secret here and on the forge."
        )
    if not (name := given.get(webhook.event_header.lower())):
        raise Malformed(
            f"The webhook has no {webhook.event_header}; check that no proxy removes it."
        )
    delivery = given.get(webhook.delivery_header.lower()) or hashlib.sha256(body).hexdigest()
    return Delivery(id=delivery, event_name=name)

"""Checking that a webhook comes from the forge that shares our secret."""

import hashlib
import hmac
from collections.abc import Mapping

from diffproof.domain.forge import Delivery, ForgeKind
from diffproof.forges.errors import BadSignature, Malformed

# GitLab signs nothing with a secret token: it sends the token itself.
_SIGNATURE = {
    "github": "X-Hub-Signature-256",
    "gitlab": "X-Gitlab-Token",
    "gitea": "X-Gitea-Signature",
}
_EVENT = {"github": "X-GitHub-Event", "gitlab": "X-Gitlab-Event", "gitea": "X-Gitea-Event"}
# Of GitLab's ids, only this one is the same when a delivery is repeated.
_ID = {"github": "X-GitHub-Delivery", "gitlab": "Idempotency-Key", "gitea": "X-Gitea-Delivery"}


def verify(kind: ForgeKind, headers: Mapping[str, str], body: bytes, secret: str) -> Delivery:
    """A delivery that has no id is known by its content."""
    if not secret:
        raise BadSignature("No webhook secret is set; set the same one here and on the forge.")
    given = {name.lower(): value for name, value in headers.items()}
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    expected = {"github": f"sha256={digest}", "gitlab": secret, "gitea": digest}[kind]
    signature = given.get(_SIGNATURE[kind].lower(), "")
    if not hmac.compare_digest(signature.encode(errors="replace"), expected.encode()):
        raise BadSignature(
            f"{_SIGNATURE[kind]} is missing or wrong; set the same secret here and on the forge."
        )
    if not (name := given.get(_EVENT[kind].lower())):
        raise Malformed(f"The webhook has no {_EVENT[kind]}; check that no proxy removes it.")
    delivery = given.get(_ID[kind].lower()) or hashlib.sha256(body).hexdigest()
    return Delivery(id=delivery, event_name=name)

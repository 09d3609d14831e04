"""Approving or rejecting a change that waits for a person."""

from diffproof.domain.approval import Approval, ApprovalStatus
from diffproof.domain.secrets import mask
from diffproof.server.services.enqueue import publish_again
from diffproof.server.services.fields import Body, Text
from diffproof.server.services.identity import NotAllowed, Visitor


class Why(Body):
    reason: Text = ""


def decide(who: Visitor, approval_id: str, status: ApprovalStatus, why: Why | None) -> Approval:
    """Record the decision, and queue an update of the pull request's check."""
    store = who.org.store
    approval = store.approvals.find(approval_id)
    inputs = store.inputs(approval.session_id)
    # A member's name is their email address, which is all that can tie them to a commit.
    if status == "approved" and inputs and who.name in inputs.snapshot.authors:
        raise NotAllowed("You wrote a commit of this change; somebody else must approve it.")
    note = mask(why.reason.strip()) if why else ""
    approval = store.approvals.decide(approval.id, status, who.name, note or None)
    publish_again(who.org, who.name, approval.session_id)
    return approval

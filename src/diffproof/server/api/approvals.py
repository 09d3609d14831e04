"""/v1/approvals."""

from functools import partial

from fastapi import APIRouter

from diffproof.domain.approval import Approval, ApprovalStatus
from diffproof.server.api.access import Reviewer, Viewer
from diffproof.server.api.schemas import Paged, Paging
from diffproof.server.dependencies import Id
from diffproof.server.services.approvals import Why, decide

router = APIRouter(prefix="/v1/approvals", tags=["approvals"])


@router.get("")
def list_approvals(
    who: Viewer, paging: Paging, status: ApprovalStatus | None = None
) -> Paged[Approval]:
    return paging.fetch(partial(who.org.store.approvals.recent, status))


@router.get("/{approval_id}")
def get_approval(who: Viewer, approval_id: Id) -> Approval:
    return who.org.store.approvals.find(approval_id)


@router.post("/{approval_id}/approve")
def approve(who: Reviewer, approval_id: Id, why: Why | None = None) -> Approval:
    """Grant this approval, and update the check on the forge.

    Blocking findings still block. An author of the change cannot approve it.
    """
    return decide(who, approval_id, "approved", why)


@router.post("/{approval_id}/reject")
def reject(who: Reviewer, approval_id: Id, why: Why | None = None) -> Approval:
    return decide(who, approval_id, "rejected", why)

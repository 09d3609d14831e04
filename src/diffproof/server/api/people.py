"""/v1/members and /v1/tokens."""

from functools import partial

from fastapi import APIRouter, Request
from pydantic import Field

from diffproof.domain.vocabulary import Access
from diffproof.server.api.access import Admin, Viewer, Visitor, get_client_address
from diffproof.server.api.schemas import Body, Id, Paged, Paging, Text
from diffproof.server.services import identity
from diffproof.store.org_records import Member, Token

router = APIRouter(prefix="/v1", tags=["people"])


class NewRole(Body):
    role: Access


class NewMember(NewRole):
    email: Text


class Invited(Member):
    invitation_url: str = Field(description="It sets their password, once, within a week.")


class NewToken(NewRole):
    name: str = Field(min_length=1, max_length=100)
    days: int | None = Field(default=None, ge=1, le=3650, description="Null never lapses.")


class Issued(Token):
    token: str = Field(description="It is shown this once.")


@router.get("/members")
def list_members(who: Admin, paging: Paging) -> Paged[Member]:
    return paging.of(who.org.members.every)


@router.post("/members", status_code=201)
def add_member(who: Admin, asked: NewMember, request: Request) -> Invited:
    member, code = identity.invite(who.org, who.name, asked.email, asked.role)
    return Invited(
        **member.model_dump(),
        invitation_url=f"{get_client_address(request, who.org.server)}/join?code={code}",
    )


@router.patch("/members/{member_id}", status_code=204)
def change_member(who: Admin, member_id: Id, asked: NewRole) -> None:
    identity.change_role(who.org, who.name, member_id, asked.role)


@router.delete("/members/{member_id}", status_code=204)
def remove_member(who: Admin, member_id: Id) -> None:
    """Their tokens go with them."""
    identity.change_role(who.org, who.name, member_id, None)


@router.get("/tokens")
def list_tokens(who: Viewer, paging: Paging) -> Paged[Token]:
    """Your own; for an admin, the organisation's."""
    return paging.of(partial(who.org.tokens.recent, member_id=whose(who)))


@router.post("/tokens", status_code=201)
def issue_token(who: Viewer, asked: NewToken) -> Issued:
    """With your role or a lesser one. Made with an API token, it ends when that one does."""
    token, secret = identity.issue_token(who.org, who.caller, asked.name, asked.role, asked.days)
    return Issued(**token.model_dump(), token=secret)


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(who: Viewer, token_id: Id) -> None:
    """The tokens that were made with it go too."""
    identity.revoke_token(who.org, who.caller, token_id)


def whose(who: Visitor) -> str | None:
    """None stands for everybody's."""
    return None if who.caller.role is Access.ADMIN else who.caller.member_id or "nobody"

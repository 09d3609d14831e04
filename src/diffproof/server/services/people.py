"""Managing an organisation's members and API tokens. Every change goes in the audit log."""

from datetime import timedelta

from pydantic import Field

from diffproof.domain.errors import Missing
from diffproof.domain.secrets import mask
from diffproof.domain.vocabulary import Access
from diffproof.server.org_context import OrgContext
from diffproof.server.services.fields import Body, Text
from diffproof.server.services.identity import NotAllowed, Visitor, invite
from diffproof.store.accounts import PARENT_SEPARATOR
from diffproof.store.org_records import Caller, Member, Token


class NewRole(Body):
    role: Access


class NewMember(NewRole):
    email: Text


class Invited(Member):
    invitation_url: str = Field(
        description="A link that sets their password. It works once, for a week."
    )


class NewToken(NewRole):
    name: str = Field(min_length=1, max_length=100)
    days: int | None = Field(default=None, ge=1, le=3650, description="Null means no expiry.")


class Issued(Token):
    token: str = Field(description="The secret. It is shown only this once.")


def add_member(who: Visitor, asked: NewMember, server_url: str) -> Invited:
    member, code = invite(who.org, who.name, asked.email, asked.role)
    return Invited(**member.model_dump(), invitation_url=f"{server_url}/join?code={code}")


def change_role(org: OrgContext, who: str, name: str, role: Access | None) -> None:
    """Change a member's role or, if `role` is None, remove the member."""
    member = org.members.find(name)
    org.members.set_role(member.id, role)
    org.store.audit_log.add(
        who, "role changed" if role else "member removed", {"email": member.email, "role": role}
    )


def list_tokens(who: Visitor, limit: int, offset: int) -> list[Token]:
    """An admin sees all of the organisation's tokens, and anybody else only their own."""
    owner = None if who.caller.role is Access.ADMIN else who.caller.member_id or "nobody"
    return who.org.tokens.recent(limit, offset, owner)


def issue_token(org: OrgContext, caller: Caller, asked: NewToken) -> Issued:
    """Create an API token with the caller's role or a lesser one."""
    needed = asked.role if caller.member_id else Access.ADMIN
    parent = org.tokens.find(caller.token_id)
    if not caller.role.reaches(needed):
        raise NotAllowed(f"This needs the role {needed}, and yours is {caller.role}.")
    if PARENT_SEPARATOR in parent.id:
        raise NotAllowed("This token was created with another token, so it cannot create tokens.")
    lifetime = timedelta(days=asked.days) if asked.days else None
    api_parent = parent if parent.kind == "api" else None
    token, secret = org.tokens.issue(
        "api", mask(asked.name), asked.role, caller.member_id, lifetime, api_parent
    )
    org.store.audit_log.add(
        caller.name, "token issued", {"id": token.id, "name": token.name, "role": token.role}
    )
    return Issued(**token.model_dump(), token=secret)


def revoke_token(org: OrgContext, caller: Caller, name: str) -> None:
    token, is_admin = org.tokens.find(name), caller.role is Access.ADMIN
    if not is_admin and token.id != caller.token_id:
        if not caller.member_id or token.member_id != caller.member_id:
            raise Missing("There is no such token.")
        is_signed_in = org.tokens.find(caller.token_id).kind == "browser"
        if not is_signed_in and not caller.role.reaches(token.role):
            raise NotAllowed("That token has more rights than this one; sign in to revoke it.")
    org.tokens.revoke(token.id)
    org.store.audit_log.add(caller.name, "token revoked", {"id": token.id})

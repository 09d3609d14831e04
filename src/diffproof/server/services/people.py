"""Managing an organisation's members and API tokens. Every change goes in the audit log."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from diffproof.domain.errors import Missing
from diffproof.domain.secrets import mask
from diffproof.domain.vocabulary import Access
from diffproof.server.org_context import OrgContext
from diffproof.server.services.fields import Body, Text
from diffproof.server.services.identity import (
    NotAllowed,
    Visitor,
    find_current_role,
    invite,
    invite_again,
)
from diffproof.store.accounts import PARENT_SEPARATOR, Account
from diffproof.store.columns import now
from diffproof.store.org_records import Caller, Member, Token


class NewRole(Body):
    role: Access


class NewMember(NewRole):
    email: Text


class ListedMember(Member):
    has_joined: bool
    has_password: bool
    has_single_sign_on: bool
    invitation: Literal["pending", "expired", "withdrawn"] | None
    """The state of their link. It is withdrawn when its sender loses the right to invite.

    Once they have joined it is null, unless a reset link is pending.
    """
    invitation_expires_at: datetime | None
    """Null unless the link is pending."""


class Invited(ListedMember):
    invitation_url: str = Field(
        description="A link that sets their password. It works once, for up to a week."
    )


class NewToken(NewRole):
    name: str = Field(min_length=1, max_length=100)
    days: int | None = Field(default=None, ge=1, le=3650, description="Null means no expiry.")


class ListedToken(Token):
    state: Literal["active", "demoted", "expired"]
    current_role: Access | None
    """What it may do now: `role`, or its member's role if that is lower. Null once it expires."""
    owner: str | None
    """Its member's email address."""


class Issued(Token):
    token: str = Field(description="The secret. It is shown only this once.")


def list_members(org: OrgContext, limit: int | None = None, offset: int = 0) -> list[ListedMember]:
    return _describe_members(org, org.members.list_accounts(limit, offset))


def _describe_members(org: OrgContext, accounts: list[Account]) -> list[ListedMember]:
    ends = {each.member_id: each.expires_at for each in org.tokens.list_invitations()}

    def describe(account: Account) -> ListedMember:
        expires_at = None if account.is_invitation_withdrawn else ends.get(account.id)
        ended: Literal["withdrawn", "expired"] = (
            "withdrawn" if account.is_invitation_withdrawn else "expired"
        )
        return ListedMember(
            **account.model_dump(include=set(Member.model_fields)),
            has_joined=account.has_joined,
            has_password=bool(account.password),
            has_single_sign_on=bool(account.subject),
            invitation="pending" if expires_at else None if account.has_joined else ended,
            invitation_expires_at=expires_at,
        )

    return [describe(each) for each in accounts]


def add_member(who: Visitor, asked: NewMember, server_url: str) -> Invited:
    member, code = invite(who.org, who.name, asked.email, asked.role, who.caller)
    return _describe_invitation(who.org, member.id, code, server_url)


def renew_invitation(who: Visitor, member_id: str, server_url: str) -> Invited:
    code = invite_again(who.org, who.name, member_id, who.caller)
    return _describe_invitation(who.org, member_id, code, server_url)


def _describe_invitation(org: OrgContext, member_id: str, code: str, server_url: str) -> Invited:
    [member] = _describe_members(org, [org.members.find_account(member_id)])
    return Invited(**member.model_dump(), invitation_url=f"{server_url}/join?code={code}")


def change_role(
    org: OrgContext, who: str, name: str, role: Access | None, was: Access | None = None
) -> None:
    """Change a member's role or, if `role` is None, remove the member.

    `was` is the role that the person saw. If it has changed since, nothing is done.
    """
    member, has_provider = org.members.find(name), bool(org.server.settings.oidc_issuer)
    org.members.set_role(member.id, role, has_single_sign_on=has_provider, was=was)
    detail = {"email": member.email, "role": role, "before": {"role": member.role}}
    org.store.audit_log.add(who, "role changed" if role else "member removed", detail)


def list_tokens(who: Visitor, limit: int, offset: int) -> list[ListedToken]:
    """An admin sees all of the organisation's tokens, and anybody else only their own."""
    owner = None if who.caller.role is Access.ADMIN else who.caller.member_id or "nobody"
    return describe_tokens(who.org, who.org.tokens.recent(limit, offset, owner))


def describe_tokens(org: OrgContext, tokens: list[Token]) -> list[ListedToken]:
    members = {member.id: member for member in org.members.list_all()}

    def describe(token: Token) -> ListedToken:
        member = members.get(token.member_id or "")
        role = find_current_role(token, member)
        is_expired = token.expires_at is not None and token.expires_at <= now()
        return ListedToken(
            **token.model_dump(),
            state="expired" if is_expired else "active" if role is token.role else "demoted",
            current_role=None if is_expired else role,
            owner=member.email if member else None,
        )

    return [describe(each) for each in tokens]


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
    org.store.audit_log.add(
        caller.name, "token revoked", {"id": token.id, "name": token.name, "role": token.role}
    )

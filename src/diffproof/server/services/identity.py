"""Passwords, invitations and signing in."""

import re
import secrets
import threading
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from diffproof.domain.errors import DiffproofError, Missing
from diffproof.domain.secrets import mask
from diffproof.domain.vocabulary import Access
from diffproof.server.context import ServerContext
from diffproof.server.org_context import OrgContext
from diffproof.store.accounts import MADE_BY, find_accounts, find_token
from diffproof.store.expiring_counters import increment, reset
from diffproof.store.org_records import DEFAULT_ORGANISATION, Caller, Member, Token

SHORTEST_PASSWORD = 10
SIGNED_IN_FOR = timedelta(days=14)
INVITED_FOR = timedelta(days=7)
_CLAIMED_WITHIN = timedelta(days=1)
_THROTTLE_WINDOW = timedelta(minutes=15)
_MOST_FROM_AN_ADDRESS, _MOST_FROM_THERE_AT_AN_ACCOUNT, _MOST_AT_AN_ACCOUNT = 60, 5, 30
_HASHER = PasswordHasher()
_HASHING = threading.BoundedSemaphore(4)  # Each takes 64 MB.


class NotAllowed(DiffproofError):
    pass


class NotSignedIn(DiffproofError):
    pass


class Throttled(DiffproofError):
    pass


def identify_caller(site: ServerContext, secret: str, *kinds: str) -> Caller | None:
    """A member's token never has more rights than the member has now."""
    token, member = find_token(site.engine, secret) or (None, None)
    if token is None or token.kind not in kinds:
        return None
    role = member.role if member else token.role
    return Caller(
        organisation=token.organisation,
        name=member.email if member else f"token {token.name}",
        role=token.role if token.kind == "api" and role.reaches(token.role) else role,
        token_id=token.id,
        member_id=token.member_id,
    )


def create_first_invitation(site: ServerContext) -> str | None:
    """While nobody administers the server, a new one-time code for becoming its admin."""
    team = OrgContext(site, DEFAULT_ORGANISATION)
    team.organisation.create()
    if is_claimed(team):
        return None
    _, code = team.tokens.issue("invitation", "first admin", Access.ADMIN, lasting=_CLAIMED_WITHIN)
    return code


def is_claimed(team: OrgContext) -> bool:
    return any(member.role is Access.ADMIN for member in team.members.every())


def invite(team: OrgContext, who: str, email: str, role: Access) -> tuple[Member, str]:
    member = team.members.add(normalise_email(email), role)
    team.sessions.trail.add(who, "member added", {"email": member.email, "role": role})
    return member, find_invitation(team, member)


def find_invitation(team: OrgContext, member: Member) -> str:
    """It also serves to set a forgotten password."""
    team.tokens.revoke_all(member.id, "invitation")
    return team.tokens.issue("invitation", member.email, member.role, member.id, INVITED_FOR)[1]


def join(site: ServerContext, code: str, email: str | None, password: str) -> str:
    """Set a password by an invitation. Returns the token of being signed in."""
    invited = identify_caller(site, code, "invitation")
    gone = NotSignedIn("That link has been used, or has lapsed; ask for a new one.")
    if invited is None:
        raise gone
    team = OrgContext(site, invited.organisation)
    address = None if invited.member_id else normalise_email(email or "")
    if len(password) < SHORTEST_PASSWORD:
        raise DiffproofError(f"A password needs {SHORTEST_PASSWORD} characters or more.")
    if (address and is_claimed(team)) or not team.tokens.revoke(invited.token_id):
        raise gone
    member = (
        team.members.add(address, Access.ADMIN)
        if address
        else team.members.find(invited.member_id or "")
    )
    team.members.change(member.id, password=_HASHER.hash(_bytes(password)))
    team.tokens.revoke_all(invited.member_id, "browser", "invitation")
    team.sessions.trail.add(member.email, "password set", {})
    return _signed_in(site, member)


def sign_in(
    site: ServerContext, email: str, password: str, address: str, organisation: str | None = None
) -> str:
    """Each attempt is counted before it is judged, so that many at once gain nothing."""
    email = email.strip().lower()
    limits = {
        ("address", address): _MOST_FROM_AN_ADDRESS,
        ("account from there", email, address): _MOST_FROM_THERE_AT_AN_ACCOUNT,
        ("account", email): _MOST_AT_AN_ACCOUNT,
    }
    with site.engine.begin() as connection:
        # Counting stops at the first that is over, or one address could shut anybody out.
        is_over = any(
            increment(connection, k, _THROTTLE_WINDOW) > most for k, most in limits.items()
        )
    if is_over:
        raise Throttled("Too many attempts; try again in 15 minutes.")
    accounts = [each for each in find_accounts(site.engine, email, organisation) if each.password]
    for account in accounts:
        if _matches(account.password or "", password):
            # Any admin can make an account with this email, so a success clears no wrong guess.
            if account is accounts[0]:
                with site.engine.begin() as connection:
                    for key in limits:
                        reset(connection, key)
            return _signed_in(site, account)
    if not accounts:
        _matches(_nobodys_hash(), password)  # It takes as long to be told no either way.
    raise NotSignedIn("The email or the password is wrong.")


def sign_in_as(
    site: ServerContext, email: str, subject: str, organisation: str | None = None
) -> str:
    """On an identity provider's word. The first to come with an address keeps it."""
    accounts = find_accounts(site.engine, email.lower(), organisation)
    known = [each for each in accounts if each.subject == subject]
    if not (theirs := known or [each for each in accounts if not each.subject]):
        raise NotSignedIn("You are not a member here; ask an admin to add you.")
    if len(theirs) > 1:  # Any admin can add any address, so the oldest may be a stranger's.
        names = ", ".join(each.organisation for each in theirs)
        raise NotSignedIn(f"You are a member of {names}; open /v1/auth/oidc?organisation=NAME.")
    [account] = theirs
    if not known:
        team = OrgContext(site, account.organisation)
        team.members.change(account.id, subject=subject)
        team.tokens.revoke_all(account.id, "invitation")  # The admin has seen that link.
    return _signed_in(site, account)


def issue_token(
    team: OrgContext, caller: Caller, name: str, role: Access, days: int | None
) -> tuple[Token, str]:
    """With the caller's role or a lesser one."""
    needed, maker = role if caller.member_id else Access.ADMIN, team.tokens.find(caller.token_id)
    if not caller.role.reaches(needed):
        raise NotAllowed(f"This needs the role {needed}, and yours is {caller.role}.")
    if MADE_BY in maker.id:
        raise NotAllowed("A token that was made with another can make no more.")
    lasting = timedelta(days=days) if days else None
    token, secret = team.tokens.issue(
        "api", mask(name), role, caller.member_id, lasting, maker if maker.kind == "api" else None
    )
    team.sessions.trail.add(
        caller.name, "token issued", {"id": token.id, "name": token.name, "role": token.role}
    )
    return token, secret


def revoke_token(team: OrgContext, caller: Caller, name: str) -> None:
    token, is_admin = team.tokens.find(name), caller.role is Access.ADMIN
    if not is_admin and token.id != caller.token_id:
        if not caller.member_id or token.member_id != caller.member_id:
            raise Missing("There is no such token.")
        is_signed_in = team.tokens.find(caller.token_id).kind == "browser"
        if not is_signed_in and not caller.role.reaches(token.role):
            raise NotAllowed("That token has more rights than this one; sign in to revoke it.")
    team.tokens.revoke(token.id)
    team.sessions.trail.add(caller.name, "token revoked", {"id": token.id})


def sign_out(site: ServerContext, secret: str) -> None:
    if caller := identify_caller(site, secret, "browser"):
        OrgContext(site, caller.organisation).tokens.revoke(caller.token_id)


def change_role(team: OrgContext, who: str, name: str, role: Access | None) -> None:
    """With None, the member is removed."""
    member = team.members.find(name)
    team.members.set_role(member.id, role)
    team.sessions.trail.add(
        who, "role changed" if role else "member removed", {"email": member.email, "role": role}
    )


def _signed_in(site: ServerContext, member: Member) -> str:
    tokens = OrgContext(site, member.organisation).tokens
    return tokens.issue("browser", member.email, member.role, member.id, SIGNED_IN_FOR)[1]


def normalise_email(email: str) -> str:
    if (
        not re.fullmatch(r"[^@\s]{1,64}@[^@\s]{1,190}", email := email.strip().lower())
        or not email.isprintable()
    ):
        raise DiffproofError("Give an email address.")
    return email


def _matches(hashed: str, password: str) -> bool:
    try:
        with _HASHING:
            return _HASHER.verify(hashed, _bytes(password))
    except VerificationError:
        return False


def _bytes(password: str) -> bytes:
    return password.encode(errors="surrogatepass")


@cache
def _nobodys_hash() -> str:
    return _HASHER.hash(secrets.token_hex())

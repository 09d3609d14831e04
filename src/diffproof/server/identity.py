"""Passwords, invitations and signing in."""

import re
import secrets
from datetime import timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from diffproof.domain.errors import Conflict, DiffproofError
from diffproof.domain.team import DEFAULT_ORGANISATION, Caller, Member
from diffproof.domain.vocabulary import Access
from diffproof.server.site import Site
from diffproof.server.team import Team
from diffproof.store.accounts import accounts_of, token_of
from diffproof.store.marks import mark, unmark

SHORTEST_PASSWORD = 10
SIGNED_IN_FOR = timedelta(days=14)
INVITED_FOR = timedelta(days=7)
_THROTTLE_WINDOW = timedelta(minutes=15)
_MOST_ATTEMPTS = {"account from here": 5, "account": 30, "address": 60}
_HASHER = PasswordHasher()


class NotSignedIn(DiffproofError):
    pass


class Throttled(DiffproofError):
    pass


def caller_of(site: Site, secret: str, *kinds: str) -> Caller | None:
    """A member's token never has more rights than the member has now."""
    token, member = token_of(site.engine, secret) or (None, None)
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


def first_invitation(site: Site) -> str | None:
    """While nobody administers the server, a new one-time code for becoming its admin."""
    team = Team(site, DEFAULT_ORGANISATION)
    team.organisation.create()
    if is_claimed(team):
        return None
    return team.tokens.issue("invitation", "first admin", Access.ADMIN, lasting=timedelta(days=1))[
        1
    ]


def is_claimed(team: Team) -> bool:
    return any(member.role is Access.ADMIN for member in team.members.every())


def invite(team: Team, who: str, email: str, role: Access) -> tuple[Member, str]:
    member = team.members.add(_normal(email), role)
    team.sessions.trail.add(who, "member added", {"email": member.email, "role": role})
    return member, invitation_for(team, member)


def invitation_for(team: Team, member: Member) -> str:
    """It also serves to set a forgotten password."""
    team.tokens.revoke_all(member.id, "invitation")
    return team.tokens.issue("invitation", member.email, member.role, member.id, INVITED_FOR)[1]


def join(site: Site, code: str, email: str | None, password: str) -> str:
    """Set a password by an invitation. Returns the token of being signed in."""
    invited = caller_of(site, code, "invitation")
    gone = NotSignedIn("That link has been used, or has lapsed; ask for a new one.")
    if invited is None:
        raise gone
    team = Team(site, invited.organisation)
    address = None if invited.member_id else _normal(email or "")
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


def sign_in(site: Site, email: str, password: str, address: str) -> str:
    """Each attempt is counted before it is judged, so that many at once gain nothing."""
    email = email.strip().lower()
    keys = {"account from here": (email, address), "account": email, "address": address}
    with site.engine.begin() as connection:
        counts = {
            kind: mark(connection, (kind, key), _THROTTLE_WINDOW) for kind, key in keys.items()
        }
    if any(counts[kind] > most for kind, most in _MOST_ATTEMPTS.items()):
        raise Throttled("Too many attempts; try again in 15 minutes.")
    accounts = [each for each in accounts_of(site.engine, email) if each.password]
    for account in accounts:
        if _matches(account.password or "", password):
            with site.engine.begin() as connection:
                for kind in ("account from here", "account"):
                    unmark(connection, (kind, keys[kind]))
            return _signed_in(site, account)
    if not accounts:
        _matches(_nobodys_hash(), password)  # It takes as long to be told no either way.
    raise NotSignedIn("The email or the password is wrong.")


def sign_in_as(site: Site, email: str, subject: str) -> str:
    """On an identity provider's word. The first to come with an address keeps it."""
    for account in accounts_of(site.engine, email.lower()):
        if account.subject in (None, subject):
            Team(site, account.organisation).members.change(account.id, subject=subject)
            return _signed_in(site, account)
    raise NotSignedIn("You are not a member here; ask an admin to add you.")


def sign_out(site: Site, secret: str) -> None:
    if caller := caller_of(site, secret, "browser"):
        Team(site, caller.organisation).tokens.revoke(caller.token_id)


def change_role(team: Team, who: str, name: str, role: Access | None) -> None:
    """With None, the member is removed."""
    member = team.members.find(name)
    admins = [each.id for each in team.members.every() if each.role is Access.ADMIN]
    if admins == [member.id] and role is not Access.ADMIN:
        raise Conflict("That is the only admin; make somebody else one first.")
    if role:
        team.members.change(member.id, role=role)
    else:
        team.members.remove(member.id)
    team.sessions.trail.add(
        who, "role changed" if role else "member removed", {"email": member.email, "role": role}
    )


def _signed_in(site: Site, member: Member) -> str:
    tokens = Team(site, member.organisation).tokens
    return tokens.issue("browser", member.email, member.role, member.id, SIGNED_IN_FOR)[1]


def _normal(email: str) -> str:
    if (
        not re.fullmatch(r"[^@\s]{1,64}@[^@\s]{1,190}", email := email.strip().lower())
        or not email.isprintable()
    ):
        raise DiffproofError("Give an email address.")
    return email


def _matches(hashed: str, password: str) -> bool:
    try:
        return _HASHER.verify(hashed, _bytes(password))
    except VerificationError:
        return False


def _bytes(password: str) -> bytes:
    return password.encode(errors="surrogatepass")


@cache
def _nobodys_hash() -> str:
    return _HASHER.hash(secrets.token_hex())

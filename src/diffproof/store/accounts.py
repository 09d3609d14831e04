"""Members and tokens. Only the look-ups by credential search across organisations."""

import hashlib
import secrets
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa

from diffproof.domain.errors import Conflict, Missing
from diffproof.domain.vocabulary import Access
from diffproof.store.columns import now
from diffproof.store.org_records import Member, Token, TokenKind
from diffproof.store.org_scoped import Condition, OrgScoped, fetch_all
from diffproof.store.schema import members, tokens

PREFIX = "dfp_"
PARENT_SEPARATOR = "."
"""A token that was created with another token has the id `PARENT.OWN`."""
_FORMER_ADMIN = "a former admin"
"""Replaces the id of a sender who steps down, so that a later promotion revives no invitation."""


class Account(Member):
    password: str | None
    """An argon2 hash."""
    subject: str | None
    """The member's identity at the OpenID Connect provider."""
    password_set_at: datetime | None
    is_invitation_withdrawn: bool
    """Whether the sender of their latest invitation has since lost the right to invite."""

    @property
    def has_joined(self) -> bool:
        return bool(self.password or self.subject)


def find_accounts(engine: sa.Engine, email: str, organisation: str | None = None) -> list[Account]:
    return _find_accounts(engine, members.c.email == email, organisation)


def find_accounts_by_subject(
    engine: sa.Engine, subject: str, organisation: str | None
) -> list[Account]:
    return _find_accounts(engine, members.c.subject == subject, organisation)


def _find_accounts(
    engine: sa.Engine, condition: sa.ColumnElement[bool], organisation: str | None
) -> list[Account]:
    query = _select_accounts().where(condition).order_by(members.c.created_at)
    if organisation:
        query = query.where(members.c.organisation == organisation.strip().lower())
    return fetch_all(engine, Account, query)


def find_token(engine: sa.Engine, secret: str) -> tuple[Token, Member | None] | None:
    query = sa.select(tokens).where(tokens.c.hash == _hash(secret), _is_live())
    if not (found := fetch_all(engine, Token, query)):
        return None
    token = found[0]
    if not token.member_id:
        return token, None
    owner = sa.select(members).where(members.c.id == token.member_id)
    if token.kind == "invitation":
        owner = owner.where(~_is_invitation_withdrawn())
    return (token, owners[0]) if (owners := fetch_all(engine, Member, owner)) else None


def _select_accounts() -> sa.Select[Any]:
    return sa.select(members, _is_invitation_withdrawn().label("is_invitation_withdrawn"))


def _is_live() -> Condition:
    return tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now())


def _is_invitation_withdrawn() -> Condition:
    """An invitation with no sender, such as one from the command line, is never withdrawn."""
    senders = members.alias()
    is_admin = sa.exists().where(
        senders.c.id == members.c.sender_id, senders.c.role == Access.ADMIN
    )
    has_token = sa.exists().where(tokens.c.id == members.c.sender_token_id, _is_live())
    return (members.c.sender_id.is_not(None) & ~is_admin) | (
        members.c.sender_token_id.is_not(None) & ~has_token
    )


def _hash(secret: str) -> str:
    """A token is long and random, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens(OrgScoped):
    table = tokens

    def issue(
        self,
        kind: TokenKind,
        name: str,
        role: Access,
        member_id: str | None = None,
        lifetime: timedelta | None = None,
        parent: Token | None = None,
    ) -> tuple[Token, str]:
        """Return a new token and its secret. It expires with its parent, and is revoked with it."""
        secret = PREFIX + secrets.token_hex(24)
        ends = (now() + lifetime if lifetime else None, parent.expires_at if parent else None)
        token = Token(
            id=(parent.id + PARENT_SEPARATOR if parent else "") + secrets.token_hex(6),
            organisation=self.organisation,
            kind=kind,
            name=name,
            role=role,
            member_id=member_id,
            created_at=now(),
            expires_at=min(filter(None, ends), default=None),
        )
        self._insert(**token.model_dump(exclude={"organisation"}), hash=_hash(secret))
        return token, secret

    def recent(
        self, limit: int | None, offset: int = 0, member_id: str | None = None
    ) -> list[Token]:
        """List the API tokens of the organisation, or of one member, newest first."""
        is_theirs = tokens.c.member_id == member_id if member_id else sa.true()
        query = self._query(Token, tokens.c.kind == "api", is_theirs)
        newest = query.order_by(tokens.c.created_at.desc())
        return self._fetch_all(Token, newest.limit(limit).offset(offset))

    def list_invitations(self) -> list[Token]:
        """List the invitations that have not expired."""
        return self._list(Token, tokens.c.kind == "invitation", _is_live())

    def find(self, name: str) -> Token:
        return self._get(Token, name, "token")

    def revoke(self, name: str) -> bool:
        is_child = tokens.c.id.startswith(name + PARENT_SEPARATOR, autoescape=True)
        return bool(self._delete((tokens.c.id == name) | is_child))

    def revoke_all(self, member_id: str | None, *kinds: TokenKind, keeping: str = "") -> None:
        is_theirs = tokens.c.member_id == member_id
        self._delete(is_theirs, tokens.c.kind.in_(kinds), tokens.c.id != keeping)


class Members(OrgScoped):
    table = members

    def add(self, email: str, role: Access) -> Member:
        member = Member(
            id=secrets.token_hex(6),
            organisation=self.organisation,
            email=email,
            role=role,
            created_at=now(),
        )
        try:
            self._insert(**member.model_dump(exclude={"organisation"}))
        except sa.exc.IntegrityError:
            raise Conflict(f"{email} is a member already.") from None
        return member

    def list_all(self) -> list[Member]:
        return self._fetch_all(Member, self._query(Member).order_by(members.c.email))

    def list_accounts(self, limit: int | None = None, offset: int = 0) -> list[Account]:
        query = _select_accounts().where(self._in_org()).order_by(members.c.email)
        return self._fetch_all(Account, query.limit(limit).offset(offset))

    def find(self, name: str) -> Member:
        return self._get(Member, name, "member")

    def find_account(self, name: str) -> Account:
        if found := _find_accounts(self.engine, members.c.id == name, self.organisation):
            return found[0]
        raise Missing("There is no such member.")

    def replace_password(self, account: Account, hashed: str) -> bool:
        """Return False, and change nothing, if the password has changed since it was read."""
        is_unchanged = (members.c.id == account.id) & (members.c.password == account.password)
        return bool(self._update(is_unchanged, password=hashed, password_set_at=now()))

    def change(self, name: str, **values: object) -> None:
        self._update(members.c.id == name, **values)

    def set_role(
        self, name: str, role: Access | None, *, has_single_sign_on: bool, was: Access | None = None
    ) -> None:
        """Set a member's role or, with None, remove them. With `was`, only that role is replaced.

        The last admin who can sign in must stay an admin. If none can, the last admin must.
        """
        change = members.update().values(role=role) if role else members.delete()
        change = change.where(members.c.role.in_([was, role])) if was else change
        # Updating the admins' rows locks them on both databases, so two demotions cannot overlap.
        lock = members.update().where(self._in_org(members.c.role == Access.ADMIN))
        lock = lock.values(role=Access.ADMIN).returning(members)
        sent = members.update().where(self._in_org(members.c.sender_id == name))
        with self.engine.begin() as connection:
            admins = connection.execute(lock).all()
            # This is not asked in SQL, since SQLite 3.40 gets IS NOT NULL wrong in RETURNING.
            able = [row for row in admins if row.password or (row.subject and has_single_sign_on)]
            if role is not Access.ADMIN:
                if [row.id for row in able or admins] == [name]:
                    raise Conflict(
                        "That is the only admin who can sign in. "
                        "Another admin must join first; an invitation is not enough."
                        if len(admins) > 1
                        else "That is the only admin; make somebody else one first."
                    )
                connection.execute(sent.values(sender_id=_FORMER_ADMIN))
            changed = connection.execute(change.where(self._in_org(members.c.id == name)))
            if was and not changed.rowcount:
                raise Conflict(
                    "Somebody changed that member's role after you loaded this page, "
                    "so yours was not saved. Check the role below, and change it again."
                )
        if not role:
            Tokens(self.engine, self.organisation).revoke_all(name, "api", "browser", "invitation")

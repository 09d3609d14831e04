"""Members and tokens. Only the look-ups by credential search across organisations."""

import hashlib
import secrets
from datetime import timedelta

import sqlalchemy as sa

from diffproof.domain.errors import Conflict, Missing
from diffproof.domain.vocabulary import Access
from diffproof.store.columns import now
from diffproof.store.org_records import Member, Token, TokenKind
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import members, tokens

PREFIX = "dfp_"
PARENT_SEPARATOR = "."
"""A token that was created with another token has the id `PARENT.OWN`."""


class Account(Member):
    password: str | None
    """An argon2 hash."""
    subject: str | None
    """The member's identity at the OpenID Connect provider."""


def find_accounts(engine: sa.Engine, email: str, organisation: str | None = None) -> list[Account]:
    query = sa.select(members).where(members.c.email == email).order_by(members.c.created_at)
    if organisation:
        query = query.where(members.c.organisation == organisation.strip().lower())
    with engine.connect() as connection:
        return [Account.model_validate(dict(row)) for row in connection.execute(query).mappings()]


def find_token(engine: sa.Engine, secret: str) -> tuple[Token, Member | None] | None:
    is_live = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now())
    with engine.connect() as connection:
        row = (
            connection.execute(sa.select(tokens).where(tokens.c.hash == _hash(secret), is_live))
            .mappings()
            .first()
        )
        if not row:
            return None
        token = Token.model_validate(dict(row))
        if not token.member_id:
            return token, None
        owner = (
            connection.execute(sa.select(members).where(members.c.id == token.member_id))
            .mappings()
            .first()
        )
    return (token, Member.model_validate(dict(owner))) if owner else None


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

    def recent(self, limit: int, offset: int = 0, member_id: str | None = None) -> list[Token]:
        """List the API tokens of the organisation, or of one member, newest first."""
        query = self._query(Token, tokens.c.kind == "api", _owned_by(member_id))
        return self._fetch_all(
            Token, query.order_by(tokens.c.created_at.desc()).limit(limit).offset(offset)
        )

    def find(self, name: str) -> Token:
        for token in self._fetch_all(Token, self._query(Token, tokens.c.id == name)):
            return token
        raise Missing("There is no such token.")

    def revoke(self, name: str, member_id: str | None = None) -> bool:
        is_child = tokens.c.id.startswith(name + PARENT_SEPARATOR, autoescape=True)
        return bool(self._delete((tokens.c.id == name) | is_child, _owned_by(member_id)))

    def revoke_all(self, member_id: str | None, *kinds: TokenKind) -> None:
        self._delete(tokens.c.member_id == member_id, tokens.c.kind.in_(kinds))


def _owned_by(member_id: str | None) -> sa.ColumnElement[bool]:
    return tokens.c.member_id == member_id if member_id else sa.true()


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

    def list_all(self, limit: int | None = None, offset: int = 0) -> list[Member]:
        return self._fetch_all(
            Member, self._query(Member).order_by(members.c.email).limit(limit).offset(offset)
        )

    def find(self, name: str) -> Member:
        for member in self._fetch_all(Member, self._query(Member, members.c.id == name)):
            return member
        raise Missing("There is no such member.")

    def change(self, name: str, **values: object) -> None:
        self._update(members.c.id == name, **values)

    def set_role(self, name: str, role: Access | None) -> None:
        """Set a member's role or, with None, remove them. The last admin must stay an admin."""
        change = members.update().values(role=role) if role else members.delete()
        # Updating the admins' rows locks them on both databases, so two demotions cannot overlap.
        admins = members.update().where(self._in_org(members.c.role == Access.ADMIN))
        locked = admins.values(role=Access.ADMIN).returning(members.c.id)
        with self.engine.begin() as connection:
            if connection.scalars(locked).all() == [name] and role is not Access.ADMIN:
                raise Conflict("That is the only admin; make somebody else one first.")
            connection.execute(change.where(self._in_org(members.c.id == name)))
        if not role:
            Tokens(self.engine, self.organisation).revoke_all(name, "api", "browser", "invitation")

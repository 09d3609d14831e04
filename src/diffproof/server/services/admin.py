"""What whoever has the database may do without a credential."""

import asyncio
import os
import re
from dataclasses import dataclass
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.vocabulary import Access
from diffproof.git.repository import Repository
from diffproof.git.run import Git
from diffproof.server.context import ServerContext
from diffproof.server.org_context import OrgContext
from diffproof.server.services import identity
from diffproof.server.services.folders import find_owner
from diffproof.server.worker.postgres_queue import rebuild
from diffproof.store.accounts import find_accounts
from diffproof.store.folder_grants import FolderGrants
from diffproof.store.org_records import DEFAULT_ORGANISATION, ORGANISATION_NAME, Member

_WHO = "the command line"


def token(site: ServerContext, organisation: str, role: Access, name: str) -> str:
    team = _team(site, organisation)
    issued, secret = team.tokens.issue("api", name, role)
    team.sessions.trail.add(_WHO, "token issued", {"id": issued.id, "name": name, "role": role})
    return secret


@dataclass(frozen=True)
class Invitation:
    member: Member
    code: str
    is_new_member: bool


def invite(
    site: ServerContext, email: str, role: Access, organisation: str | None
) -> list[Invitation]:
    """Make a link that sets a password, for each account of this person or for a new one.

    A member keeps their role, and joins another organisation only if it is named.
    """
    email = identity.normalise_email(email)
    named = None if organisation is None else _team(site, organisation).name
    if accounts := find_accounts(site.engine, email, named):
        return [_invite_again(OrgContext(site, each.organisation), each) for each in accounts]
    member, code = identity.invite(_team(site, named or DEFAULT_ORGANISATION), _WHO, email, role)
    return [Invitation(member, code, is_new_member=True)]


def _invite_again(team: OrgContext, member: Member) -> Invitation:
    team.sessions.trail.add(_WHO, "member invited again", {"email": member.email})
    return Invitation(member, identity.find_invitation(team, member), is_new_member=False)


def grant_folder(site: ServerContext, path: str, organisation: str) -> Path:
    """Give a folder, with every repository in it, to one organisation. Return its full path."""
    root, folder = _resolve(site, path)
    team = OrgContext(site, organisation.strip().lower())
    if not (team.is_the_operators or team.organisation.exists()):
        raise DiffproofError(
            f"There is no organisation '{team.name}'; "
            "`diffproof admin token --role admin --org NAME` creates one."
        )
    if not (folder.is_relative_to(root) and os.path.isdir(folder)):  # noqa: PTH112 - never raises.
        raise DiffproofError(f"{folder} is not a folder under DIFFPROOF_REPO_ROOT, {root}.")
    _check_not_tracked(folder, root)
    grants = FolderGrants(site.engine)
    previous = grants.read().get(folder)
    grants.add(folder, team.name)
    if previous and previous != team.name:
        _log_grant(site, "folder revoked", folder, previous)
    _log_grant(site, "folder granted", folder, team.name)
    return folder


def revoke_folder(site: ServerContext, path: str) -> tuple[Path, str]:
    """Return the folder, and the organisation that it now belongs to."""
    grants = FolderGrants(site.engine)
    granted = grants.read()
    # As `admin folders` lists it, since the folder may have moved or become a link.
    folder = Path(path) if Path(path) in granted else _resolve(site, path)[1]
    if folder not in granted:
        raise DiffproofError(f"{folder} has no grant of its own; see `diffproof admin folders`.")
    grants.remove(folder)
    _log_grant(site, "folder revoked", folder, granted.pop(folder))
    return folder, find_owner(folder, granted)


def _resolve(site: ServerContext, path: str) -> tuple[Path, Path]:
    """Return the root, and the folder that the path names under it."""
    if not (root := site.settings.repo_root):
        raise DiffproofError("Set DIFFPROOF_REPO_ROOT as the server has it.")
    if not path.strip():  # An empty shell variable would otherwise name the whole root.
        raise DiffproofError("Name a folder, relative to DIFFPROOF_REPO_ROOT or in full.")
    return Path(os.path.realpath(root)), Path(os.path.realpath(root / path))


def _check_not_tracked(folder: Path, root: Path) -> None:
    """Whoever has a repository reads all of its files, so a part of one cannot be granted."""
    try:
        found = Repository.find(folder)
    except DiffproofError:
        return
    is_inside = found.root != folder and found.root.is_relative_to(root)
    if is_inside and Git(folder).run("ls-files"):
        raise DiffproofError(f"{folder} is a part of the repository {found.root}; grant all of it.")


def _log_grant(site: ServerContext, action: str, folder: Path, organisation: str) -> None:
    detail = {"folder": str(folder), "organisation": organisation}
    for name in {DEFAULT_ORGANISATION, organisation}:
        OrgContext(site, name).sessions.trail.add(_WHO, action, detail)


def requeue(site: ServerContext) -> int:
    """Rebuild the queue from the sessions table. Returns how many sessions wait."""
    site.queue.reap(site.queue.lapsed())
    waiting = site.queue.waiting()
    if site.is_shared:
        asyncio.run(rebuild(site, waiting))
    site.wake()
    return len(waiting)


def _team(site: ServerContext, name: str) -> OrgContext:
    if not re.fullmatch(ORGANISATION_NAME, name := name.strip().lower()):
        raise DiffproofError(
            "An organisation's name has up to 40 letters, digits, dashes and underscores."
        )
    (team := OrgContext(site, name)).organisation.create()
    return team

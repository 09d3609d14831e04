"""What whoever has the database may do without a credential."""

import asyncio
import re

from diffproof.domain.errors import DiffproofError
from diffproof.domain.team import ORGANISATION_NAME
from diffproof.domain.vocabulary import Access
from diffproof.server import identity
from diffproof.server.site import Site
from diffproof.server.team import Team
from diffproof.server.work.tickets import rebuild

_WHO = "the command line"


def token(site: Site, organisation: str, role: Access, name: str) -> str:
    team = _team(site, organisation)
    issued, secret = team.tokens.issue("api", name, role)
    team.sessions.trail.add(_WHO, "token issued", {"id": issued.id, "name": name, "role": role})
    return secret


def invitation(site: Site, organisation: str, email: str, role: Access) -> str:
    """For a new member, or for one who has lost a password."""
    team = _team(site, organisation)
    for member in (each for each in team.members.every() if each.email == email.strip().lower()):
        team.sessions.trail.add(_WHO, "member invited again", {"email": member.email})
        return identity.invitation_for(team, member)
    return identity.invite(team, _WHO, email, role)[1]


def requeue(site: Site) -> int:
    """Rebuild the queue from the sessions table. Returns how many sessions wait."""
    site.queue.reap(site.queue.lapsed())
    waiting = site.queue.waiting()
    if site.is_shared:
        asyncio.run(rebuild(site, waiting))
    site.wake()
    return len(waiting)


def _team(site: Site, name: str) -> Team:
    if not re.fullmatch(ORGANISATION_NAME, name := name.strip().lower()):
        raise DiffproofError(
            "An organisation's name has up to 40 letters, digits, dashes and underscores."
        )
    (team := Team(site, name)).organisation.create()
    return team

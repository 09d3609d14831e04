"""Who is making a request, and whether their role allows it."""

from dataclasses import dataclass

from diffproof.app.learning import FeedbackRecorder
from diffproof.domain.vocabulary import Access
from diffproof.server.context import ServerContext
from diffproof.server.org_context import OrgContext
from diffproof.server.services.identity import NotAllowed, NotSignedIn, identify_caller
from diffproof.store.org_records import Caller


@dataclass(frozen=True)
class Visitor:
    """An authenticated caller. Routes reach data only through `org`, the caller's organisation."""

    caller: Caller
    org: OrgContext

    @property
    def name(self) -> str:
        return self.caller.name

    @property
    def feedback(self) -> FeedbackRecorder:
        return FeedbackRecorder(self.org.store, self.name)

    def require_role(self, role: Access) -> "Visitor":
        if not self.caller.role.reaches(role):
            raise NotAllowed(f"This needs the role {role}, and yours is {self.caller.role}.")
        return self

    def require_operator(self) -> "Visitor":
        if not self.caller.is_operator:
            raise NotAllowed(
                "This is for the admins of the default organisation, who run the server."
            )
        return self


def authenticate(server: ServerContext, secret: str | None) -> Visitor:
    if not (caller := identify_caller(server, secret, "api", "browser") if secret else None):
        raise NotSignedIn("Send a valid token, as `Authorization: Bearer TOKEN`.")
    return Visitor(caller, OrgContext(server, caller.organisation))

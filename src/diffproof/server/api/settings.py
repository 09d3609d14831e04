"""/v1/settings and /v1/repositories."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import ConfigDict, Field

from diffproof.app.doctor import try_model
from diffproof.domain.diagnosis import Diagnosis
from diffproof.domain.errors import DiffproofError
from diffproof.server.api.access import Admin, Viewer, get_client_address
from diffproof.server.api.schemas import Body, Id, Paged, Paging
from diffproof.server.org_context import OrgContext
from diffproof.server.services import org_settings
from diffproof.server.services.enqueue import Name
from diffproof.store.org_records import AuditLogEntry, CredentialName, Registered, TeamSettings

router = APIRouter(prefix="/v1", tags=["settings"])


class Shown(TeamSettings):
    credentials: list[str] = Field(
        description="The names of those that are stored, and never more."
    )
    month_tokens: int
    month_usd: float


class Changes(TeamSettings):
    """What is left out stays as it is."""

    model_config = ConfigDict(defer_build=False)  # FastAPI builds a body's model as it starts.

    credentials: dict[CredentialName, Annotated[str, Field(max_length=10_000)] | None] = Field(
        default={}, description="Null removes one. So does changing the address that it is for."
    )


class NewRepository(Body):
    url: Name = Field(
        description="Its page on a configured forge, or a path under DIFFPROOF_REPO_ROOT."
    )


class Added(Registered):
    webhook_url: str | None
    webhook_secret: str | None = Field(description="It is shown this once.")


@router.get("/settings")
def get_settings(who: Viewer) -> Shown:
    return _shown(who.org)


@router.patch("/settings")
def change_settings(who: Admin, asked: Changes) -> Shown:
    changes = asked.model_dump(exclude_unset=True, exclude={"credentials"})
    org_settings.change_settings(
        who.org, who.name, changes, {str(k): v for k, v in asked.credentials.items()}
    )
    return _shown(OrgContext(who.org.server, who.org.name))


@router.post("/settings/test")
def test_model(who: Admin) -> Diagnosis:
    """One tiny call, which sends no code."""
    try:
        if not (settings := who.org.settings()).model:
            raise DiffproofError("No model is set.")
        return Diagnosis(name="model", status="ok", detail=try_model(settings, who.org.store))
    except DiffproofError as error:
        return Diagnosis(name="model", status="failed", detail=str(error))


@router.get("/audit-log")
def list_audit_log(who: Admin, paging: Paging) -> Paged[AuditLogEntry]:
    """Decisions, and changes to settings, members and tokens. Newest first."""
    return paging.of(who.org.store.audit_log.recent)


@router.get("/repositories")
def list_repositories(who: Viewer, paging: Paging) -> Paged[Registered]:
    return paging.of(who.org.repositories.every)


@router.post("/repositories", status_code=201)
def add_repository(who: Admin, asked: NewRepository, request: Request) -> Added:
    found, secret = org_settings.register(who.org, who.name, asked.url.strip())
    hook = (
        None
        if found.kind == "local"
        else f"{get_client_address(request, who.org.server)}/v1/webhooks/{found.kind}"
    )
    return Added(**found.model_dump(), webhook_url=hook, webhook_secret=secret)


@router.delete("/repositories/{repository_id}", status_code=204)
def remove_repository(who: Admin, repository_id: Id) -> None:
    org_settings.unregister(who.org, who.name, repository_id)


def _shown(org: OrgContext) -> Shown:
    (own, sealed), spent = org.stored, org.spending.this_month()
    return Shown(
        **own.model_dump(),
        credentials=sorted(sealed),
        month_tokens=spent.tokens,
        month_usd=spent.cost_usd or 0,
    )

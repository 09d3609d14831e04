"""The fields and names that the server's settings have for each forge in `FORGES`."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import ConfigDict, create_model

from diffproof.forges.registry import FORGES
from diffproof.store.org_records import ShortText, TeamSettings

FORGE_CREDENTIALS = {
    each.name: each for forge in FORGES.values() for each in forge.SETTINGS.credentials
}
CREDENTIALS_BY_URL_FIELD = {
    f"{kind}_url": tuple(each.name for each in forge.SETTINGS.credentials)
    for kind, forge in FORGES.items()
}
ForgeKind: Any = Literal[tuple(FORGES)]
CredentialName: Any = Literal[("api_key", *FORGE_CREDENTIALS)]

if TYPE_CHECKING:
    SettingsWithForges = TeamSettings
else:
    SettingsWithForges = create_model(
        "SettingsWithForges",
        __base__=TeamSettings,
        __config__=ConfigDict(extra="forbid"),
        **dict.fromkeys(CREDENTIALS_BY_URL_FIELD, (ShortText | None, None)),
    )


def add_forge_fields(stored: TeamSettings) -> SettingsWithForges:
    return SettingsWithForges.model_validate(stored.model_dump())

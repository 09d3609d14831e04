"""The operator's settings. No repository can change any of them."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
)

from diffproof.domain.headers import parse_headers
from diffproof.domain.prices import Prices
from diffproof.domain.record import Record

DEFAULT_ROLE_TIMEOUT = 1800.0
DEFAULT_RETRIES_WHEN_BUSY = 8

Effort = Literal["low", "medium", "high"]


def get_provider(model: str | None) -> str:
    return (model or "").partition(":")[0]


class Settings(Record):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    home: Path
    database_url: str | None = None
    keep_days: PositiveInt = 30

    model: str | None = None
    models: dict[str, str] = {}
    """The model of each role that does not use `model`."""
    effort: Effort | None = None
    efforts: dict[str, Effort] = {}
    """The reasoning effort of each role that does not use `effort`."""
    base_url: str | None = None
    api_key: SecretStr | None = None
    headers: dict[str, SecretStr] = {}
    picked_by: str | None = None
    """If no model was named, the API key variable from which one was picked."""

    out_of_tokens: str | None = None
    out_of_dollars: str | None = None
    """What to say when the budget runs out, if a server's spending limit has lowered it."""
    max_tokens: PositiveInt = 2_000_000
    max_cost: NonNegativeFloat | None = None
    prices: Prices = {}
    """They take the place of list prices."""
    max_output_tokens: PositiveInt = 16_000
    unit_tokens: int = Field(default=24_000, ge=200)
    max_concurrent: PositiveInt = 8
    max_calls: PositiveInt = 64
    retries: NonNegativeInt = 4
    call_timeout: PositiveFloat = 300
    """How long a model may send nothing. Some send nothing for as long as they reason."""
    role_timeout: PositiveFloat | None = None
    fixes: bool = True
    trace_content: bool = False

    context_tokens: NonNegativeInt = 4_000
    tool_turns: NonNegativeInt = 4
    require_tools: bool = False
    linked: tuple[Path, ...] = ()
    analysers: tuple[str, ...] | None = None
    """The optional analysers that may run. None allows all of them."""
    semgrep_rules: Path | None = None

    sandbox: Literal["auto", "bubblewrap", "podman", "docker", "off"] = "auto"
    sandbox_image: str | None = None
    sandbox_memory_mb: int = Field(default=4096, ge=32)
    sandbox_disk_mb: PositiveInt = 2048
    sandbox_cache_mb: NonNegativeInt = 8192
    sandbox_processes: int = Field(default=256, ge=16)
    check_timeout: PositiveFloat = 300
    allow_setup: bool = False
    setup_timeout: PositiveFloat = 900
    setup_variables: tuple[Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")], ...] = ()

    repo_root: Path | None = None
    public_url: str | None = None
    secret_key: SecretStr | None = None
    webhook_secret: SecretStr | None = None
    allowed_endpoints: tuple[str, ...] | None = None
    """None lets the default organisation name any address, and the others none."""
    oidc_issuer: str | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: SecretStr | None = None
    worker_slots: int = Field(default=16, ge=1)
    lease_seconds: float = Field(default=20, ge=1)
    debounce_seconds: NonNegativeFloat = 5
    drain_seconds: NonNegativeFloat = 25
    keep_sessions_days: PositiveInt = 365

    guidance: str = ""
    """On a server, the organisation's guidance for its reviews."""
    default_policy: str = ""
    """On a server, the organisation's default policy."""

    @field_validator("linked", "analysers", "setup_variables", "allowed_endpoints", mode="before")
    @classmethod
    def _split_at_commas(cls, value: object) -> object:
        if not isinstance(value, str):
            return value
        return [item for item in map(str.strip, value.split(",")) if item not in ("", "none")]

    @field_validator("headers", mode="before")
    @classmethod
    def _parse_headers(cls, written: object) -> dict[str, str]:
        return parse_headers(written)

    @field_validator("linked")
    @classmethod
    def _make_folders_absolute(cls, folders: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(folder.expanduser().absolute() for folder in folders)

    @field_validator("semgrep_rules", "repo_root")
    @classmethod
    def _make_path_absolute(cls, rules: Path | None) -> Path | None:
        """Semgrep would take a relative path like `p/python` for rules to download."""
        return rules and rules.expanduser().absolute()

    @field_validator("base_url", "public_url", "oidc_issuer")
    @classmethod
    def _check_plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("it should look like http://localhost:11434/v1")
        if parts.username or parts.password or parts.query:
            raise ValueError("it should hold no user or query; put the key in DIFFPROOF_API_KEY")
        return url.rstrip("/")

    @property
    def seconds_per_role(self) -> float:
        return self.role_timeout or max(DEFAULT_ROLE_TIMEOUT, self.call_timeout)

    @property
    def retries_when_busy(self) -> int:
        return self.retries if "retries" in self.model_fields_set else DEFAULT_RETRIES_WHEN_BUSY

    @property
    def limits_only_dollars(self) -> bool:
        """Whether a budget was given in dollars, and the one in tokens was left at its default."""
        return self.max_cost is not None and "max_tokens" not in self.model_fields_set

    @property
    def model_names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.model, *self.models.values()])) if self.model else ()

    def model_for(self, role: str) -> str:
        assert self.model
        return self.models.get(_normalise_role(role), self.model)

    def effort_for(self, role: str) -> Effort | None:
        return self.efforts.get(_normalise_role(role), self.effort)

    @property
    def roles_by_model_and_effort(self) -> dict[tuple[str, Effort | None], str]:
        """Each model and effort that are used together, with one role that uses them."""
        roles = ("doctor", *self.models, *self.efforts) if self.model else ()
        return {(self.model_for(role), self.effort_for(role)): role for role in roles}

    @property
    def routing(self) -> dict[str, Any]:
        """The settings that decide who answers each role, and how. They hold no secret."""
        efforts = self.model_dump(include={"effort", "efforts"}, exclude_defaults=True)
        return self.model_dump(include={"model", "models", "base_url"}) | efforts

    @property
    def main_endpoint(self) -> str:
        """The address or provider that `api_key` and `headers` are for."""
        return self.base_url or get_provider(self.model)

    def reroute(self, **routing: Any) -> Self:
        """Return a copy with other models, and without headers that were for another endpoint."""
        changed = self.copy_with(**routing)
        is_same = self.main_endpoint in ("", changed.main_endpoint)
        return changed if is_same else changed.copy_with(headers={})

    def key_for(self, model: str) -> str | None:
        return self.api_key.get_secret_value() if self.api_key and self._is_main(model) else None

    def headers_for(self, model: str) -> dict[str, str]:
        headers = self.headers if self._is_main(model) else {}
        return {name: value.get_secret_value() for name, value in headers.items()}

    def _is_main(self, model: str) -> bool:
        return bool(self.base_url) or get_provider(model) == get_provider(self.model)

    @property
    def model_secrets(self) -> list[str]:
        """The key and the headers' values. A server may echo `Bearer TOKEN` as just the token."""
        secrets = [*self.headers.values(), self.api_key]
        values = [each.get_secret_value() for each in secrets if each]
        return [*values, *(value.split()[-1] for value in values if " " in value.strip())]


def _normalise_role(role: str) -> str:
    return role.lower().replace("-", "_")


# One line of what `diffproof doctor` says about the settings and the machine.
class Diagnosis(Record):
    name: str
    status: Literal["ok", "absent", "warning", "failed"]
    detail: str

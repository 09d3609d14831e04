"""Gathering the operator's settings: flags, then DIFFPROOF_* variables, then config.toml."""

import os
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError

from diffproof.app.home import get_home_path
from diffproof.domain.errors import DiffproofError, FileError, reword_validation_error, suggest
from diffproof.domain.settings import Settings, get_provider
from diffproof.domain.toml import Document, normalise_key

PREFIX = "DIFFPROOF_"
DEFAULT_MODELS = {
    "ANTHROPIC_API_KEY": "anthropic:claude-sonnet-5-6",
    "OPENAI_API_KEY": "openai:gpt-6.2-sol",
    "GEMINI_API_KEY": "google:gemini-3.8-flash",
    "GOOGLE_API_KEY": "google:gemini-3.8-flash",
}
ROLES = """
    generalist correctness second_pass security rules testing performance requirements
    maintainability discourse verifier prover fixer answerer summary qa_verdict deploy_risk_review
""".split()
_NOT_SET_BY_HAND = "home picked_by guidance default_policy out_of_tokens out_of_dollars".split()
SETTABLE = [name for name in Settings.model_fields if name not in _NOT_SET_BY_HAND]
_BY_ROLE = {"models": ("MODEL_", "NAME"), "efforts": ("EFFORT_", "high")}
"""The tables of values by role, each with the prefix of its variables and an example value."""

Layer = dict[str, tuple[Any, str]]
"""Each setting's value, with a description of where it was set, for error messages."""


def load_settings(flags: Mapping[str, Any] | None = None) -> Settings:
    environment = {k: v.strip() for k, v in os.environ.items() if v.strip()}
    home = get_home_path()
    from_file = _read_file(find_config_file(home))
    layers = [from_file, _read_environment(environment), _read_flags(flags or {})]
    given = {name: entry for layer in layers for name, entry in layer.items()}

    values = {name: value for name, (value, _) in given.items()}
    sources: dict[tuple[object, ...], str] = {(name,): entry[1] for name, entry in given.items()}
    for name in _BY_ROLE:
        by_role = _read_by_role(name, from_file, environment)
        values[name] = {role: value for role, (value, _) in by_role.items()}
        sources |= {(name, role): source for role, (_, source) in by_role.items()}
    if not values.get("model") and not values.get("base_url"):
        picked_by = next((name for name in DEFAULT_MODELS if name in environment), None)
        values |= {"picked_by": picked_by, "model": DEFAULT_MODELS.get(picked_by or "")}
    try:
        settings = Settings(home=home, **values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = reword_validation_error(first["msg"])
        source = sources.get(first["loc"][:2]) or sources[first["loc"][:1]]
        raise DiffproofError(f"{source} is not valid: {problem}.") from None
    if settings.analysers:
        _check_analyser_names(settings.analysers, given["analysers"][1])
    if settings.headers and _are_headers_for_another_endpoint(layers, settings):
        return settings.copy_with(headers={})
    return settings


def _are_headers_for_another_endpoint(layers: list[Layer], settings: Settings) -> bool:
    """Headers belong to the endpoint that is named beside them, which a flag may have replaced."""
    layer = next(layer for layer in reversed(layers) if "headers" in layer)
    if "base_url" in layer:
        return str(layer["base_url"][0]).strip().rstrip("/") != settings.base_url
    if "model" in layer:
        return get_provider(str(layer["model"][0]).strip()) != get_provider(settings.model)
    return False


def restore_routing(settings: Settings, routing: Mapping[str, Any]) -> Settings:
    """Go back to the models that a session began with, unless the user has now named one."""
    if not routing.get("model") or (settings.model and not settings.picked_by):
        return settings
    efforts = settings.model_dump(include={"effort", "efforts"}, exclude_defaults=True)
    return settings.reroute(**{**routing, **efforts})


def _check_analyser_names(names: tuple[str, ...], source: str) -> None:
    # The analysers import the parsers, which most commands do not need.
    from diffproof.checks.analysers.registry import list_optional_analysers

    if not set(names).issubset(known := list_optional_analysers()):
        choices = ", ".join(map(repr, known[:-1]))
        raise DiffproofError(f"{source} is not valid: it should be {choices} or {known[-1]!r}.")


def find_config_file(home: Path) -> Path:
    """Prefer a config.toml in the state folder to the one in the user's config folder."""
    beside_state = home / "config.toml"
    if beside_state.is_file():
        return beside_state
    return platformdirs.user_config_path("diffproof") / "config.toml"


def _read_flags(flags: Mapping[str, Any]) -> Layer:
    return {
        name: (None if value == "" else value, f"--{name.replace('_', '-')}")
        for name, value in flags.items()
    }


def _read_environment(environment: Mapping[str, str]) -> Layer:
    variables = {name: PREFIX + name.upper() for name in SETTABLE if name not in _BY_ROLE}
    return {name: (environment[v], v) for name, v in variables.items() if v in environment}


def _read_file(file: Path) -> Layer:
    if not file.is_file():
        return {}
    try:
        document = Document.parse(str(file), file.read_bytes())
    except OSError as error:
        raise DiffproofError(f"Cannot read {file}: {error.strerror}.") from None
    layer = {}
    for written, value in document.data.items():
        name = normalise_key(written)
        line = document.line_of(name)
        if name not in SETTABLE:
            raise FileError(str(file), line, f"unknown key '{written}'; {suggest(name, SETTABLE)}")
        layer[name] = (value, f"{file}:{line}: {name}")
    return layer


def _read_by_role(name: str, from_file: Layer, environment: Mapping[str, str]) -> Layer:
    """Read a value for each role from the table called `name`, and then from variables."""
    written, place = from_file.get(name, ({}, ""))
    prefix, example = PREFIX + _BY_ROLE[name][0], _BY_ROLE[name][1]
    if not isinstance(written, dict):
        line = f'verifier = "{example}"'
        raise DiffproofError(f"{place} should be a table, with lines such as {line}.")
    by_role = {normalise_key(role): (value, place) for role, value in written.items()}
    by_role |= {
        variable.removeprefix(prefix).lower(): (value, variable)
        for variable, value in environment.items()
        if variable.startswith(prefix)
    }
    for role, (_, source) in by_role.items():
        check_role_name(role, source)
    return by_role


def check_role_name(role: str, source: str) -> None:
    """A workspace may add roles, so only a near miss of a built-in one is taken for a mistake."""
    if role not in ROLES and get_close_matches(role, ROLES, cutoff=0.8):
        raise DiffproofError(f"{source} names no role '{role}'; {suggest(role, ROLES)}")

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
from diffproof.domain.settings import Settings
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
_NOT_SET_BY_HAND = ("home", "picked_by", "guidance", "default_policy")
SETTABLE = [name for name in Settings.model_fields if name not in _NOT_SET_BY_HAND]

Layer = dict[str, tuple[Any, str]]
"""Each setting's value, with a description of where it was set, for error messages."""


def load_settings(flags: Mapping[str, Any] | None = None) -> Settings:
    environment = {k: v.strip() for k, v in os.environ.items() if v.strip()}
    home = get_home_path()
    from_file = _read_file(find_config_file(home))
    given = from_file | _read_environment(environment) | _read_flags(flags or {})

    values = {name: value for name, (value, _) in given.items()}
    values["models"] = _read_models_by_role(from_file.get("models"), environment)
    if not values.get("model") and not values.get("base_url"):
        picked_by = next((name for name in DEFAULT_MODELS if name in environment), None)
        values |= {"picked_by": picked_by, "model": DEFAULT_MODELS.get(picked_by or "")}
    try:
        settings = Settings(home=home, **values)
    except ValidationError as error:
        first = error.errors()[0]
        problem = reword_validation_error(first["msg"])
        raise DiffproofError(f"{given[str(first['loc'][0])][1]} is not valid: {problem}.") from None
    if settings.analysers:
        _check_analyser_names(settings.analysers, given["analysers"][1])
    return settings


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
    variables = {name: PREFIX + name.upper() for name in SETTABLE if name != "models"}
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


def _read_models_by_role(
    table: tuple[Any, str] | None, environment: Mapping[str, str]
) -> dict[str, Any]:
    written, place = table or ({}, "")
    if not isinstance(written, dict):
        raise DiffproofError(f'{place} should be a table, with lines such as verifier = "NAME".')
    named = [(normalise_key(role), model, place) for role, model in written.items()]
    named += [
        (variable.removeprefix(f"{PREFIX}MODEL_").lower(), model, variable)
        for variable, model in environment.items()
        if variable.startswith(f"{PREFIX}MODEL_")
    ]
    # A workspace may add roles, so only a near miss of a built-in one is taken for a mistake.
    for role, _, source in named:
        if role not in ROLES and get_close_matches(role, ROLES, cutoff=0.8):
            raise DiffproofError(f"{source} names no role '{role}'; {suggest(role, ROLES)}")
    return {role: model for role, model, _ in named}

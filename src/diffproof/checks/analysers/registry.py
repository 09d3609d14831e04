"""The table of analysers, and everything that the rest of diffproof derives from it."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from diffproof.checks.analysers.actionlint import Actionlint
from diffproof.checks.analysers.base import Analyser
from diffproof.checks.analysers.gitleaks import Gitleaks
from diffproof.checks.analysers.oxlint import Oxlint
from diffproof.checks.analysers.ruff import Ruff
from diffproof.checks.analysers.semgrep import Semgrep
from diffproof.checks.analysers.shellcheck import Shellcheck
from diffproof.checks.analysers.zizmor import Zizmor
from diffproof.domain.settings import Diagnosis, Settings

ANALYSERS: dict[str, Analyser] = {
    Ruff.name: Ruff(),
    Shellcheck.name: Shellcheck(),
    Zizmor.name: Zizmor(),
    Actionlint.name: Actionlint(),
    Oxlint.name: Oxlint(),
    Gitleaks.name: Gitleaks(),
    Semgrep.name: Semgrep(),
}

_BUNDLED = Ruff.name
"""ruff is installed with diffproof, and cannot be switched off."""


def list_optional_analysers() -> list[str]:
    """Return the names that the `analysers` setting accepts."""
    return [name for name in ANALYSERS if name != _BUNDLED]


def list_enabled_analysers(settings: Settings) -> list[Analyser]:
    """Secret scanners come first, so that what they find is masked in the others' quotes."""
    enabled = (each for each in ANALYSERS.values() if not _find_disabling_setting(each, settings))
    return sorted(enabled, key=lambda each: (not each.finds_secrets, each.name == _BUNDLED))


def list_exact_checks() -> list[str]:
    """Return the checks that need a file's exact bytes, and cannot work on a masked copy."""
    return ["secrets", "syntax", *(name for name, each in ANALYSERS.items() if each.finds_secrets)]


def list_unprovable_checks() -> list[str]:
    """Return the checks whose findings no test can reproduce."""
    analysers = (name for name, each in ANALYSERS.items() if not each.is_provable)
    return ["secrets", "syntax", *analysers]


def find_program(analyser: Analyser) -> Path | None:
    if analyser.name == _BUNDLED:
        return Path(find_ruff_bin())
    found = shutil.which(analyser.name)
    # A program found through a relative entry of PATH might be a file of the change under review.
    return Path(found) if found and Path(found).is_absolute() else None


def diagnose_analysers(settings: Settings) -> Iterator[Diagnosis]:
    """Yield a row of `diffproof doctor` for each analyser."""
    for name, analyser in ANALYSERS.items():
        if setting := _find_disabling_setting(analyser, settings):
            detail = f"optional; DIFFPROOF_{setting.upper()} switches it on"
            yield Diagnosis(name=name, status="absent", detail=detail)
        elif program := find_program(analyser):
            yield Diagnosis(name=name, status="ok", detail=str(program))
        else:
            yield Diagnosis(name=name, status="absent", detail="optional; it is not on PATH")


def _find_disabling_setting(analyser: Analyser, settings: Settings) -> str | None:
    """Return the name of the setting that keeps the analyser from running, if there is one."""
    if settings.analysers is not None and analyser.name not in (_BUNDLED, *settings.analysers):
        return "analysers"
    required = analyser.required_setting
    return required if required and not getattr(settings, required) else None

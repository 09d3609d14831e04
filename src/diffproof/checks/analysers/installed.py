"""Which analysers this machine has."""

import shutil
from pathlib import Path

from ruff import find_ruff_bin  # type: ignore[import-untyped]

from diffproof.checks.analysers import optional
from diffproof.checks.analysers.ruff import Ruff
from diffproof.checks.analysers.run import Analyser
from diffproof.domain.settings import Settings


def list_enabled_analysers(settings: Settings) -> list[Analyser]:
    analysers: list[Analyser] = [
        # It goes first, so that what it finds is masked in the others' quotes.
        optional.Gitleaks(),
        optional.Shellcheck(),
        optional.Zizmor(),
        optional.Actionlint(),
        optional.Oxlint(),
    ]
    if settings.semgrep_rules:
        analysers.append(optional.Semgrep(settings.semgrep_rules))
    return [*(each for each in analysers if each.name in settings.analysers), Ruff()]


def find_program(analyser: Analyser) -> Path | None:
    if isinstance(analyser, Ruff):
        return Path(find_ruff_bin())
    found = shutil.which(analyser.name)
    # One found through a relative entry of PATH might be a file of the change under review.
    return Path(found) if found and Path(found).is_absolute() else None

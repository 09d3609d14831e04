"""Credentials on added lines. Nothing is ever tried against a service."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from diffproof.checks.base import raised
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_credential, is_illustration, is_lock_file
from diffproof.domain.secrets import MASK, Secret, find_secrets
from diffproof.domain.vocabulary import Category, Severity

_MOST_SITES = 20
_BODY = (
    "Anyone who can read the repository or its history can use it. Read it from the environment "
    "or a secret store instead and, if it was ever pushed, revoke it."
)


def check_secrets(files: Sequence[FileChange]) -> Iterator[Finding]:
    for file in files:
        lines: dict[tuple[str, Severity], list[int]] = defaultdict(list)
        for line, secret in _added_secrets(file):
            if severity := _severity(secret, file.path):
                lines[secret.kind, severity].append(line)
        for (kind, severity), found in lines.items():
            finding = raised(
                "secrets",
                f"secrets/{kind.lower().replace(' ', '-')}",
                file,
                found[:_MOST_SITES],
                title=f"{kind[0].upper()}{kind[1:]} added to the repository",
                body=_BODY,
                severity=severity,
                category=Category.SECURITY,
            )
            yield _without_neighbours(finding) if is_credential(file.path) else finding


def _added_secrets(file: FileChange) -> Iterator[tuple[int, Secret]]:
    if not any(hunk.new for hunk in file.hunks) or not (found := find_secrets(file.new.text)):
        return
    # Compared without white space, since re-indenting a key or changing its endings adds nothing.
    known = {"".join(secret.value.split()) for secret in find_secrets(file.old.text)}
    line, position = 1, 0
    for secret in found:
        line += file.new.text.count("\n", position, secret.start)
        position = secret.start
        if "".join(secret.value.split()) not in known:
            yield line, secret


def _severity(secret: Secret, path: str) -> Severity | None:
    if secret.known_by == "neighbourhood" or not secret.looks_real:
        return None
    if secret.known_by == "format":
        return Severity.MEDIUM if is_illustration(path) else Severity.CRITICAL
    if is_illustration(path) or is_lock_file(path):
        return None
    return Severity.HIGH if is_credential(path) else Severity.MEDIUM


def _without_neighbours(finding: Finding) -> Finding:
    """The rest of a line in a credential file may hold secrets that no pattern knows."""
    before, masked, _ = finding.quote.partition(MASK)
    own_key = re.search(r"[\w.-]*\W*$", before[-60:])
    return finding.but(quote=(own_key[0] if own_key else "") + masked)

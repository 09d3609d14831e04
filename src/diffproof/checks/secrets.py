"""Reports credentials on added lines. A credential is never tested against its service."""

from collections import defaultdict
from collections.abc import Iterator

from diffproof.checks.base import Subject, build_check_finding
from diffproof.checks.moves import Moves
from diffproof.domain.change import FileChange
from diffproof.domain.finding import Finding
from diffproof.domain.paths import is_credential, is_illustration, is_lock_file
from diffproof.domain.secrets import Secret, find_secrets
from diffproof.domain.text import digest
from diffproof.domain.vocabulary import Category, Severity

_HASH_DIGITS = 3  # This is enough to notice a changed secret, and too little to guess one.
_BODY = (
    "Anyone who can read the repository or its history can use it. Read it from the environment "
    "or a secret store instead and, if it was ever pushed, revoke it."
)


def check_secrets(subject: Subject) -> Iterator[Finding]:
    moves = Moves(subject.scannable)
    for file in subject.scannable:
        lines: dict[tuple[str, Severity], list[tuple[int, str]]] = defaultdict(list)
        for line, secret in _find_added_secrets(file):
            severity = _choose_severity(secret, file.path)
            if severity and not moves.origin_of(file, line, line + secret.value.count("\n")):
                lines[secret.kind, severity].append((line, digest(secret.value)[:_HASH_DIGITS]))
        for (kind, severity), found in lines.items():
            yield build_check_finding(
                "secrets",
                f"secrets/{kind.lower().replace(' ', '-')}",
                file,
                (line for line, _ in found),
                title=f"{kind[0].upper()}{kind[1:]} added to the repository",
                body=_BODY,
                severity=severity,
                category=Category.SECURITY,
            ).copy_with(secrets=tuple(sorted({mark for _, mark in found})))


def _find_added_secrets(file: FileChange) -> Iterator[tuple[int, Secret]]:
    text = file.new.unescaped_text
    if not any(hunk.new for hunk in file.hunks) or not (found := find_secrets(text)):
        return
    # White space is ignored, because re-indenting a key or changing its line endings adds no
    # secret.
    known = {"".join(secret.value.split()) for secret in find_secrets(file.old.unescaped_text)}
    line, position = 1, 0
    for secret in found:
        line += text.count("\n", position, secret.start)
        position = secret.start
        if "".join(secret.value.split()) not in known:
            yield file.new.line_of_unescaped(line), secret


def _choose_severity(secret: Secret, path: str) -> Severity | None:
    if secret.known_by == "neighbourhood" or not secret.looks_real:
        return None
    if secret.known_by == "format":
        return Severity.MEDIUM if is_illustration(path) else Severity.CRITICAL
    if is_illustration(path) or is_lock_file(path):
        return None
    return Severity.HIGH if is_credential(path) else Severity.MEDIUM

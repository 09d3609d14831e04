"""Which files a model reads, and why each of the others is left out."""

from dataclasses import dataclass
from functools import cached_property

from diffproof.domain import paths
from diffproof.domain.change import Change, Content, FileChange, Status, Version
from diffproof.domain.limits import MAX_DIFF_BYTES, MAX_SOURCE_BYTES, MB
from diffproof.domain.policy import Policy
from diffproof.domain.review import Coverage
from diffproof.graph.languages import language_of
from diffproof.review.minified import looks_minified

_BULK_BYTES = 256 * 1024
_GENERATED_MARKS = (b"@generated", b"DO NOT EDIT")


@dataclass(frozen=True)
class Triage:
    readable: tuple[FileChange, ...]
    scannable: tuple[FileChange, ...]
    """The readable files, and the other text that is still searched for secrets."""
    left_out: tuple[Coverage, ...]

    @cached_property
    def readable_paths(self) -> frozenset[str]:
        return frozenset(file.path for file in self.readable)


def triage(change: Change, policy: Policy) -> Triage:
    readable, scannable, left_out = [], [], []
    for file in change.files:
        # Moving a file into a skipped folder must not hide the edits made to it on the way.
        if policy.skips(file.path) and policy.skips(file.old_path):
            left_out.append(Coverage(path=file.path, status="skipped", reason="skipped by policy"))
            continue
        scannable.append(file)
        if reason := _unreadable(file):
            left_out.append(Coverage(path=file.path, status="failed", reason=reason))
        elif reason := _reason_to_skip(file):
            left_out.append(Coverage(path=file.path, status="skipped", reason=reason))
        elif _size(file) > MAX_SOURCE_BYTES:
            reason = f"over the limit of {MAX_SOURCE_BYTES // MB} MB for a source file"
            left_out.append(Coverage(path=file.path, status="failed", reason=reason))
        else:
            readable.append(file)
    return Triage(tuple(readable), tuple(scannable), tuple(left_out))


def _reason_to_skip(file: FileChange) -> str | None:
    if file.content is not Content.TEXT:
        return f"{file.content} {'changed' if file.status is Status.MODIFIED else file.status}"
    if not file.hunks:
        return _without_changed_lines(file)
    if _is_credential(file):
        return "credential file: scanned for secrets, never sent to a model"
    # What was source in the base is read, whatever it is called or looks like now.
    large = _size(file) > _BULK_BYTES
    sides = [(file.old_path, file.old), (file.path, file.new)]
    kinds = [_kind(path, version.data, large=large) for path, version in sides if version.data]
    if kinds and all(kinds):
        return kinds[-1]
    # Like its attributes, a file's own mark counts only if the base had it.
    marked = any(mark in line for line in _comments_at_top(file.old) for mark in _GENERATED_MARKS)
    marked |= bool(file.old.data) and all(paths.says_generated(path) for path, _ in sides)
    return "generated file" if file.generated or marked else None


def _kind(path: str, data: bytes, *, large: bool) -> str | None:
    """What one version of a file is, if not source."""
    if paths.is_lock_file(path):
        return "lock file"
    if paths.is_data(path, large=large):
        return "data file: scanned for secrets only"
    if paths.is_minified(path) or (paths.may_be_minified(path) and looks_minified(data)):
        return "minified file"
    return "generated file" if paths.is_generated(path) else None


def _unreadable(file: FileChange) -> str | None:
    if file.status is Status.DELETED:
        return None
    if file.content is Content.UTF16 and (language_of(file.path) or paths.is_credential(file.path)):
        return "saved as UTF-16; save it as UTF-8"
    if file.content is Content.BINARY and language_of(file.path):
        return "named as source but binary; if it is meant to be, skip it in the policy"
    if file.content is Content.HUGE:
        return f"over {MAX_DIFF_BYTES // MB} MB, too large even to scan; skip it in the policy"
    if file.hunks and _is_credential(file) and _is_code(file):
        return (
            "code named as credentials, which no model may read; rename it or skip it in the policy"
        )
    return None


def _is_credential(file: FileChange) -> bool:
    return paths.is_credential(file.path) or paths.is_credential(file.old_path)


def _is_code(file: FileChange) -> bool:
    # An `.envrc` often has a `#!` line, which is there for editors.
    is_a_program = file.new.data.startswith(b"#!") and not file.path.endswith(".envrc")
    names = (file.path, file.old_path)
    return is_a_program or any(language_of(name) or paths.is_script(name) for name in names)


def _without_changed_lines(file: FileChange) -> str:
    if file.status in (Status.ADDED, Status.DELETED):
        return f"empty file {file.status}"
    renamed = f"renamed from {file.old_path}" if file.status is Status.RENAMED else None
    mode = f"mode changed to {file.new.mode}" if file.old.mode != file.new.mode else None
    return ", ".join(filter(None, [renamed, mode, "content unchanged"]))


def _size(file: FileChange) -> int:
    return max(len(file.old.data), len(file.new.data))


def _comments_at_top(version: Version) -> list[bytes]:
    lines = version.data[:1000].split(b"\n")[:5]
    comments = (
        line for line in lines if line.lstrip().startswith((b"#", b"/", b"*", b"<!", b"--"))
    )
    return [line for line in comments if b"generated" in line.lower()]

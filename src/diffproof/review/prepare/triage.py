"""Which files a model reads, and why each of the others is left out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from diffproof.codegraph.languages import detect_language
from diffproof.domain import paths
from diffproof.domain.change import Change, Content, FileChange, Status
from diffproof.domain.limits import MAX_DIFF_BYTES, MAX_SOURCE_BYTES, MB
from diffproof.domain.policy import Policy
from diffproof.domain.review import Coverage, Gap
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.text import count
from diffproof.review.prepare.excerpts import NEARBY_LINES
from diffproof.review.prepare.generated import has_generated_header, is_minified, is_tool_output

MAX_REVIEWED_DATA_BYTES = 256 * 1024
MAX_DATA_EDIT_BYTES = 32 * 1024
MAX_INVALID_NOTEBOOK_BYTES = 64 * 1024

MAX_PATHS_NAMED = 3
SKIPPED_BY_POLICY = "skipped by policy"


@dataclass(frozen=True)
class Triage:
    readable: tuple[FileChange, ...]
    scannable: tuple[FileChange, ...]
    """The readable files, and the other text that is still searched for secrets."""
    left_out: tuple[Coverage, ...]

    @cached_property
    def readable_paths(self) -> frozenset[str]:
        return frozenset(file.path for file in self.readable)

    @cached_property
    def has_source(self) -> bool:
        """Whether a model reads any file other than tests, documents and tools' settings."""
        return not all(map(paths.is_test_doc_or_setting, self.readable_paths))


def triage(change: Change, policy: Policy) -> Triage:
    readable, scannable, left_out = [], [], []
    for file in change.files:
        # Moving a file into a skipped folder must not hide the edits made to it on the way.
        if policy.skips(file.path) and policy.skips(file.old_path):
            left_out.append(Coverage(path=file.path, status="skipped", reason="skipped by policy"))
            continue
        scannable.append(file)
        if reason := _explain_unreadable(file):
            left_out.append(Coverage(path=file.path, status="failed", reason=reason))
        elif reason := _explain_skip(file):
            left_out.append(Coverage(path=file.path, status="skipped", reason=reason))
        elif _get_size(file.cells or file) > MAX_SOURCE_BYTES:
            reason = f"over the limit of {MAX_SOURCE_BYTES // MB} MB for a source file"
            left_out.append(Coverage(path=file.path, status="failed", reason=reason))
        else:
            readable.append(file)
    return Triage(tuple(readable), tuple(scannable), tuple(left_out))


def _explain_skip(file: FileChange) -> str | None:
    if file.content is not Content.TEXT:
        return f"{file.content} {'changed' if file.status is Status.MODIFIED else file.status}"
    if not file.hunks:
        return _describe_unchanged_text(file)
    if _is_credential(file):
        return "credential file: scanned for secrets, never sent to a model"
    if file.cells:
        if not file.cell_hunks:
            return "notebook with its cells unchanged: scanned for secrets only"
    elif paths.is_notebook(file.path) and file.status is Status.DELETED:
        return "invalid notebook deleted"
    # What was source in the base is read, whatever it is called or looks like now.
    large = _is_bulk(file)
    sides = [(file.old_path, file.old), (file.path, file.new)]
    present = [(path, version.data) for path, version in sides if version.data]
    kinds = [_classify(path, data, large=large) for path, data in present]
    if kinds and all(kinds):
        return kinds[-1]
    # Like its attributes, a file's own mark counts only if the base had it. It must also keep it.
    marked = bool(file.old.data) and all(
        has_generated_header(data) or paths.says_generated(path) for path, data in present
    )
    return "generated file" if file.generated or marked else None


def _classify(path: str, data: bytes, *, large: bool) -> str | None:
    """What one version of a file is, if not source."""
    if paths.is_lock_file(path):
        return "lock file"
    if paths.is_data(path, large=large) and not data.startswith(b"#!"):
        return "data file: scanned for secrets only"
    if is_minified(path, data):
        return "minified file"
    return "generated file" if paths.is_generated(path) and is_tool_output(path, data) else None


def _is_bulk(file: FileChange) -> bool:
    """A small edit to a large file, such as an API's description, is likely to be made by hand."""
    if not MAX_REVIEWED_DATA_BYTES < _get_size(file) <= MAX_SOURCE_BYTES:
        return _get_size(file) > MAX_SOURCE_BYTES
    old, new = file.old.data.split(b"\n"), file.new.data.split(b"\n")
    shown = 0
    for hunk in file.hunks:
        around = new[max(0, hunk.new.start - 1 - NEARBY_LINES) : hunk.new.stop - 1 + NEARBY_LINES]
        shown += sum(len(line) + 1 for line in around + old[hunk.old.start - 1 : hunk.old.stop - 1])
    return shown > MAX_DATA_EDIT_BYTES


def _explain_unreadable(file: FileChange) -> str | None:
    if file.status is Status.DELETED:
        return None
    is_named_as_text = detect_language(file.path) or paths.is_text_format(file.path)
    is_undecodable = file.content is Content.UNREADABLE
    if is_undecodable or (file.content is Content.BINARY and is_named_as_text):
        if not file.new.mode:
            return "the diff leaves out its content; make the diff with `git diff --binary`"
        if is_undecodable:
            return "text with NUL bytes, or UTF-16 that is damaged or unmarked; save it as UTF-8"
        return "named as text but binary; if it is meant to be, skip it in the policy"
    if file.content is Content.HUGE:
        return f"over {MAX_DIFF_BYTES // MB} MB, too large even to scan; skip it in the policy"
    is_invalid_notebook = paths.is_notebook(file.path) and not file.cells
    if is_invalid_notebook and _get_size(file) > MAX_INVALID_NOTEBOOK_BYTES:
        return "not a valid notebook, so its cells cannot be read"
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
    return is_a_program or any(detect_language(name) or paths.is_script(name) for name in names)


def _describe_unchanged_text(file: FileChange) -> str:
    if file.status in (Status.ADDED, Status.DELETED):
        return f"empty file {file.status}"
    renamed = f"renamed from {file.old_path}" if file.status is Status.RENAMED else None
    mode = f"mode changed to {file.new.mode}" if file.old.mode != file.new.mode else None
    before, after = (version.wide_encoding or "UTF-8" for version in (file.old, file.new))
    recoded = f"encoding changed from {before} to {after}" if before != after else None
    unchanged = "text unchanged" if recoded else "content unchanged"
    return ", ".join(filter(None, [renamed, mode, recoded, unchanged]))


def _get_size(file: FileChange) -> int:
    return max(len(file.old.data), len(file.new.data))


def add_left_out(triaged: Triage, snapshot: Snapshot) -> Triage:
    """Give each of those paths one line in the coverage. A failed one then becomes a gap."""
    by_path = {entry.path: entry for entry in (*triaged.left_out, *snapshot.left_out)}
    return replace(triaged, left_out=tuple(by_path.values()))


def name_left_out(headline: str, snapshot: Snapshot, gaps: Sequence[Gap]) -> str:
    """Add those paths to the review's headline, with each reason that it does not already give."""
    entries = [entry for entry in snapshot.left_out if entry.reason != SKIPPED_BY_POLICY]
    entries.sort(key=lambda entry: entry.status != "failed")
    quoted = gaps[0].cause if gaps else None
    named = [
        entry.path if entry.reason == quoted else f"{entry.path} ({entry.reason})"
        for entry in entries[:MAX_PATHS_NAMED]
    ]
    if others := entries[MAX_PATHS_NAMED:]:
        named.append(count(len(others), "other path"))
    return f"{headline} Not reviewed: {', '.join(named)}." if named else headline

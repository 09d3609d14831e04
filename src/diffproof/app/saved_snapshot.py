"""Saving a session's uncommitted files for a resume, without the secrets in them.

A review works on git objects in a temporary folder. Only those that hold no secret are copied to
the state folder. For a file that is withheld, a masked copy and the result of its secret scan are
saved. A resume reads that file from the working tree again, or uses those if it has changed.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.review_context import build_read_only_context
from diffproof.checks.analysers.registry import list_exact_checks
from diffproof.domain.change import Change, Content, Version
from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Finding
from diffproof.domain.limits import MAX_DIFF_BYTES
from diffproof.domain.paths import is_credential, is_notebook
from diffproof.domain.record import Record
from diffproof.domain.review import Coverage
from diffproof.domain.secrets import MASK, find_secrets, mask
from diffproof.domain.session import Inputs
from diffproof.domain.snapshot import Snapshot
from diffproof.domain.text import decode, digest
from diffproof.git.content import classify_content
from diffproof.git.objects import Entry, Objects
from diffproof.git.repository import Repository
from diffproof.review.context import ReviewContext
from diffproof.review.prepare.checks import run_checks

_SAVED = "saved"
_UNFILTERED = "objects"  # Where earlier versions kept every object, secrets included.
_MANIFEST = "withheld.json"


class _WithheldFile(Record):
    path: str
    missing: tuple[str, ...]
    """The blobs of this file that were not saved."""
    stand_ins: dict[str, str]
    """A masked blob for each version. Masking only one would make an old secret look new."""
    findings: tuple[Finding, ...] = ()
    failures: tuple[Coverage, ...] = ()


class _Manifest(Record):
    files: tuple[_WithheldFile, ...] = ()


def save_snapshot(ctx: ReviewContext, folder: Path) -> None:
    """Copy to `folder` what a resume needs and the user's repository lacks."""
    objects, snapshot = ctx.objects, ctx.inputs.snapshot
    kinds = objects.list_own()
    listed = _list_entries(objects, snapshot) if "blob" in kinds.values() else []
    entries = [entry for entry in listed if entry.oid in kinds]
    withheld = _add_scan_results(ctx, list(_withhold(ctx, entries))) if entries else ()
    keep = {oid for oid, kind in kinds.items() if kind == "tree"} | {e.oid for e in entries}
    keep -= {oid for file in withheld for oid in file.missing}
    keep |= {oid for file in withheld for oid in file.stand_ins.values()}
    objects.export(keep, folder / _SAVED)
    (folder / _MANIFEST).write_text(_Manifest(files=withheld).model_dump_json(), encoding="utf-8")
    if is_unfiltered(folder):
        # Renamed first, so that a kill leaves all of it or none. The sweep removes the rest.
        shutil.rmtree((folder / _UNFILTERED).rename(folder / "discarded"))


def restore_snapshot(inputs: Inputs, folder: Path, scratch: Path) -> Inputs:
    """Put a session's objects in `scratch`, and return the inputs that they make up."""
    if (saved := folder / (_UNFILTERED if is_unfiltered(folder) else _SAVED)).is_dir():
        shutil.copytree(saved, scratch / "objects")
    if inputs.pull or is_unfiltered(folder):
        return inputs
    if not (folder / _MANIFEST).exists():
        raise DiffproofError(
            f"The files of session {folder.name} are gone; review the change again."
        )
    snapshot = inputs.snapshot
    objects = Objects(Repository.find(Path(snapshot.root)), scratch)
    files = _Manifest.model_validate_json((folder / _MANIFEST).read_bytes()).files
    missing = {oid for file in files for oid in file.missing}
    missing -= {
        entry.oid
        for entry in _list_entries(objects, snapshot)
        if entry.oid in missing and _read_again(objects, entry)
    }
    if not (lost := [file for file in files if missing.intersection(file.missing)]):
        return inputs
    note = (
        f"Secrets are never stored, so masked copies stood in for {', '.join(f.path for f in lost)}"
        ". Their secret scan is from when the session began. A test that needs a real value may "
        "fail; if so, review the change again."
    )
    return inputs.copy_with(
        snapshot=_use_stand_ins(objects, snapshot, lost), notes=(*inputs.notes, note)
    )


def is_unfiltered(folder: Path) -> bool:
    """Whether an earlier version stored this session's files exactly as they were."""
    return (folder / _UNFILTERED).is_dir()


def _list_entries(objects: Objects, snapshot: Snapshot) -> list[Entry]:
    trees = dict.fromkeys((snapshot.head, snapshot.base, snapshot.policy_tree))
    return list(dict.fromkeys(entry for tree in trees for entry in objects.listing(tree).values()))


def _withhold(ctx: ReviewContext, own: list[Entry]) -> Iterator[_WithheldFile]:
    """Yield the files that may not be saved, out of those that the repository lacks."""
    objects, snapshot = ctx.objects, ctx.inputs.snapshot
    files = [entry for entry in own if entry.is_file]
    sizes = objects.blobs.sizes(entry.oid for entry in files)
    # Nothing of these is kept: a credential file may hold secrets that no pattern knows.
    blank = {e.oid for e in files if any(map(is_credential, _list_names(ctx, e.path)))}
    blank |= {oid for oid, size in sizes.items() if size > MAX_DIFF_BYTES}
    settled = blank | _find_clean_blobs(ctx)
    scanned = objects.blobs.read({oid: size for oid, size in sizes.items() if oid not in settled})
    notebooks = {entry.oid: entry.path for entry in files if is_notebook(entry.path)}
    missing = blank | {o for o, data in scanned if _mask_file(notebooks.get(o, ""), data) != data}

    versions: dict[str, set[str]] = {}
    for entry in (entry for entry in files if entry.oid in missing and sizes[entry.oid]):
        old_path, path = _list_names(ctx, entry.path)
        sides = (
            objects.listing(snapshot.base).get(old_path),
            objects.listing(snapshot.head).get(path),
        )
        versions.setdefault(path, set()).update(e.oid for e in (entry, *sides) if e and e.is_file)
    for path, oids in versions.items():
        stand_ins = {o: _write_stand_in(objects, path, o, blank=bool(oids & blank)) for o in oids}
        yield _WithheldFile(path=path, missing=tuple(oids & missing), stand_ins=stand_ins)


def _find_clean_blobs(ctx: ReviewContext) -> set[str]:
    """Find the files in which the review's own masking found no secret. They need no new scan."""
    head = ctx.objects.listing(ctx.inputs.snapshot.head)
    files = (file for file in ctx.triage.readable if file.new.stored and not file.new.notebook)
    return {head[f.path].oid for f in files if not any(MASK in line for line in f.new.lines)}


def _list_names(ctx: ReviewContext, path: str) -> tuple[str, str]:
    """Return a file's name before and after the change."""
    file = ctx.change.by_path.get(path)
    return (file.old_path, file.path) if file else (path, path)


def _mask_file(path: str, data: bytes) -> bytes:
    if classify_content(data) is Content.BINARY:
        return data
    masked = text = decode(data)
    if (version := Version(data, path=path)).notebook:  # JSON's escapes hide its secrets.
        for secret in find_secrets(version.unescaped_text):
            for line in filter(None, map(str.strip, secret.value.split("\n"))):
                masked = masked.replace(json.dumps(line, ensure_ascii=False)[1:-1], MASK)
    masked = mask(masked)
    return data if masked == text else masked.encode()


def _write_stand_in(objects: Objects, path: str, oid: str, *, blank: bool) -> str:
    data = objects.git.read_first_bytes("cat-file", "blob", oid, size=MAX_DIFF_BYTES)
    if not blank:
        return objects.write_blob(_mask_file(path, data))
    # Two versions must still differ, and the line of each finding must still exist.
    return objects.write_blob(f"withheld {digest(oid)[:8]}\n".encode() + b"\n" * data.count(b"\n"))


def _add_scan_results(ctx: ReviewContext, files: list[_WithheldFile]) -> tuple[_WithheldFile, ...]:
    """Check the withheld files now, because a resume may have only their masked copies."""
    paths = {file.path for file in files}
    if not (changed := tuple(file for file in ctx.change.files if file.path in paths)):
        return tuple(files)
    checked = run_checks(replace(ctx, change=Change(changed)), only=list_exact_checks())
    findings: dict[str, list[Finding]] = {}
    for finding in (finding for finding in checked.findings if finding.is_open):
        findings.setdefault(finding.path, []).append(finding)
    failures = {entry.path: (entry,) for entry in ctx.triage.left_out if entry.status == "failed"}
    for gap in checked.gaps:
        reason = f"its scan by {gap.source} failed, and it was not stored; review the change again"
        for file in changed:
            failures[file.path] = (Coverage(path=file.path, status="failed", reason=reason),)
    return tuple(
        file.copy_with(
            findings=tuple(findings.get(file.path, ())), failures=failures.get(file.path, ())
        )
        for file in files
    )


def _read_again(objects: Objects, entry: Entry) -> bool:
    """Store the working tree's file, and say whether it is still the one that was frozen."""
    path = os.fsdecode(entry.raw_path)
    is_there = os.path.isfile(objects.git.folder / path)  # noqa: PTH113 - `Path` may raise.
    return is_there and objects.git.try_line("hash-object", "-w", "--", path) == entry.oid


def _use_stand_ins(objects: Objects, snapshot: Snapshot, lost: list[_WithheldFile]) -> Snapshot:
    stand_ins = {oid: other for file in lost for oid, other in file.stand_ins.items()}

    def rewrite(tree: str) -> str:
        entries = (entry for entry in objects.listing(tree).values() if entry.oid in stand_ins)
        with objects.index(tree, (e._replace(oid=stand_ins[e.oid]) for e in entries)) as git:
            return git.line("write-tree")

    return snapshot.copy_with(
        base=rewrite(snapshot.base),
        head=rewrite(snapshot.head),
        policy_tree=rewrite(snapshot.policy_tree),
        masked=tuple(file.path for file in lost),
        saved_findings=tuple(finding for file in lost for finding in file.findings),
        left_out=(*snapshot.left_out, *(entry for file in lost for entry in file.failures)),
    )


def filter_old_snapshots(app_context: AppContext) -> None:
    """Remove the secrets from the snapshots that earlier versions of diffproof left behind.

    Each is saved again as a new session's would be. One that cannot be resumed is deleted.
    """
    home = app_context.store.home
    for name in home.list_snapshots():
        if is_unfiltered(home.snapshot_folder(name)) and not home.is_claimed(name):
            # Another review may be doing the same, and must not fail for that.
            with suppress(DiffproofError, FileNotFoundError), home.claim(name) as folder:
                _filter_snapshot(app_context, folder)


def _filter_snapshot(app_context: AppContext, folder: Path) -> None:
    home = app_context.store.home
    inputs = app_context.store.inputs(folder.name)
    before = folder.stat()
    if not is_unfiltered(folder):
        return
    if not inputs:
        home.discard(folder.name)
        return
    if inputs.pull:  # A resume fetches all of it again.
        shutil.rmtree(folder / _UNFILTERED)
    else:
        try:
            with home.scratch(folder.name) as scratch:
                inputs = restore_snapshot(inputs, folder, scratch)
                ctx = build_read_only_context(inputs, app_context.settings, scratch)
                save_snapshot(ctx, folder)
        except DiffproofError:  # Its repository has gone.
            home.discard(folder.name)
            return
    os.utime(folder, (before.st_atime, before.st_mtime))  # This keeps its expiry date.

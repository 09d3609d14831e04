"""Finds a tree's policy files, and reads them in order of precedence."""

import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from diffproof.domain.errors import DiffproofError
from diffproof.domain.limits import MAX_POLICY_BYTES, MB
from diffproof.domain.paths import is_credential
from diffproof.domain.policy import Policy, matches
from diffproof.domain.text import decode
from diffproof.git.objects import SYMLINK_MODE, Entry, Objects
from diffproof.policy.draft import Draft, SourceLocation
from diffproof.policy.guidance import (
    MAX_IMPORT_DEPTH,
    can_import,
    find_guidance_folder,
    find_imports,
    is_guidance,
    read_guidance,
)
from diffproof.policy.steward import read_steward
from diffproof.policy.toml_file import read_toml

WORKSPACE_FOLDER = ".diffproof/"
POLICY_FILE = ".diffproof.toml"
_TOML = (POLICY_FILE,)
_STEWARD = ("steward.md", ".codesteward/steward.md", ".steward/steward.md")
MAX_SYMLINK_HOPS = 8


def is_policy_file(path: str) -> bool:
    name = path.lower()
    return name in (*_TOML, *_STEWARD) or name.startswith(WORKSPACE_FOLDER) or is_guidance(path)


def load_policy(
    objects: Objects,
    tree: str,
    *,
    file: Path | None = None,
    flags: Mapping[str, object] | None = None,
    default: str = "",
    guidance: str = "",
) -> Policy:
    """Load the tree's policy. The operator's `file` replaces the tree's file of the same format."""
    files = _PolicyFiles(objects, objects.listing(tree))
    operator_steward = file if file and file.suffix.lower() == ".md" else None
    operator_toml = None if operator_steward else file
    draft = read_organisation_policy(default, guidance)

    if steward := _read_operator_file(operator_steward) or files.read_first(_STEWARD):
        read_steward(steward[0], decode(steward[1]), draft)
    if toml := _read_operator_file(operator_toml) or files.read_first(_TOML):
        read_toml(*toml, draft)
    guidance_files = files.read([path for path in files.listing if is_guidance(path)])
    for path, data in guidance_files:
        read_guidance(path, decode(data), draft)
    skip = tuple(draft.values.get("skip", ()))
    for path, data in guidance_files:
        if can_import(path):
            for imported, text in files.read_imported(path, data, skip):
                draft.add_rule(imported, text, SourceLocation(imported), find_guidance_folder(path))
    for key, value in (flags or {}).items():
        if value:
            draft.set(key, value, SourceLocation(f"--{key}"))
    return draft.finish(files.used)


def read_organisation_policy(policy: str, guidance: str = "") -> Draft:
    """Read the organisation's defaults, which each repository's own policy may override."""
    draft = Draft()
    if policy:
        read_toml("the organisation's policy", policy.encode(errors="replace"), draft)
    draft.add_rule("guidance", guidance, SourceLocation("the organisation's guidance"))
    return draft


def _read_operator_file(file: Path | None) -> tuple[str, bytes] | None:
    if file is None:
        return None
    try:
        SourceLocation(str(file)).check_size(file.stat().st_size)
        return str(file), file.read_bytes()
    except OSError as error:
        raise DiffproofError(f"Cannot read the policy {file}: {error.strerror}.") from None


@dataclass(frozen=True)
class _PolicyFiles:
    objects: Objects
    listing: dict[str, Entry]
    used: set[str] = field(default_factory=set)

    def read_first(self, names: tuple[str, ...]) -> tuple[str, bytes] | None:
        present = [path for path in self.listing if path.lower() in names]
        present.sort(key=lambda path: names.index(path.lower()))
        return next(iter(self.read(present[:1])), None)

    def read(self, paths: list[str]) -> list[tuple[str, bytes]]:
        found = {path: entry for path in paths if (entry := self._follow_links(path))}
        sizes = self.objects.blobs.sizes(entry.oid for entry in found.values())
        for path, entry in found.items():
            SourceLocation(path).check_size(sizes[entry.oid])
            self.used.update((path, entry.path))
        data = dict(self.objects.blobs.read(sizes))
        return [(path, data[entry.oid]) for path, entry in found.items()]

    def read_imported(
        self, path: str, data: bytes, skip: tuple[str, ...]
    ) -> Iterator[tuple[str, str]]:
        """Yield the path and text of each file that this one imports, directly or not, once."""
        start = self._follow_links(path)
        assert start
        seen, size = {start.path}, len(data)
        level = {start.path: decode(data)}
        for _ in range(MAX_IMPORT_DEPTH):
            found = {}
            for importer, text in level.items():
                for name in find_imports(importer, text, self.listing):
                    entry = self._follow_links(name)
                    # No model is shown what the policy skips.
                    if entry and not matches(skip, name) and not matches(skip, entry.path):
                        self.used.update((name, entry.path))
                        found[entry.path] = entry
            new = [entry for entry in found.values() if entry.path not in seen]
            seen.update(found)
            sizes = self.objects.blobs.sizes(entry.oid for entry in new)
            for entry in new:
                if (size := size + sizes[entry.oid]) > MAX_POLICY_BYTES:
                    raise SourceLocation(path).error(
                        f"importing {entry.path} takes it past the limit of "
                        f"{MAX_POLICY_BYTES // MB} MB; put that import in backticks."
                    )
            blobs = dict(self.objects.blobs.sources(sizes))
            level = {entry.path: decode(blobs[entry.oid]) for entry in new if entry.oid in blobs}
            yield from level.items()

    def _follow_links(self, path: str) -> Entry | None:
        """Resolve a path to a file. A link may not leave the tree or lead to a credential file."""
        for _ in range(MAX_SYMLINK_HOPS):
            entry = self.listing.get(path)
            if entry is None or is_credential(path):
                return None
            if entry.mode != SYMLINK_MODE:
                return entry if entry.is_file else None
            target = self.objects.git.line("cat-file", "blob", entry.oid)
            path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        return None

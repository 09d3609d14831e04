"""Writes patches that preserve a file's bytes, and applies them with git."""

import base64
import difflib
import hashlib
import io
import os
import string
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from diffproof.domain.change import Version
from diffproof.domain.errors import DiffproofError
from diffproof.domain.finding import Replacement
from diffproof.domain.text import wide_encoding
from diffproof.git.objects import Entry, Objects
from diffproof.git.repository import Repository
from diffproof.git.run import GitError, decode_path

CONTEXT_LINES = 3
_BINARY_LINE_BYTES = 52
_BINARY_LENGTH_MARKS = string.ascii_uppercase + string.ascii_lowercase


def split_byte_lines(data: bytes) -> list[bytes]:
    """Split at LF only, and keep the line endings."""
    return io.BytesIO(data).readlines()


@dataclass(frozen=True)
class Edit:
    """One file before and after a patch. None means that there is no such file."""

    raw_path: bytes
    mode: str
    before: bytes | None
    after: bytes | None

    @classmethod
    def of(cls, path: str, old: Entry | None, before: bytes | None, after: bytes | None) -> "Edit":
        raw_path, mode = (old.raw_path, old.mode) if old else (path.encode(), "100644")
        return cls(raw_path, mode, before, after)

    @property
    def path(self) -> str:
        return decode_path(self.raw_path)

    def replacements(self) -> Iterator[Replacement]:
        """Yield the replaced line ranges. An insertion includes an adjacent line as its anchor."""
        old, new = (Version(data or b"").lines for data in (self.before, self.after))
        for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1):
            changed = [opcode for opcode in group if opcode[0] != "equal"]
            is_insertion = changed[0][1] == changed[-1][2]
            spanned = group[:2] if is_insertion else changed
            (_, i, _, k, _), (_, _, j, _, m) = spanned[0], spanned[-1]
            removed, added = tuple(old[i:j]), tuple(new[k:m])
            yield Replacement(path=self.path, start_line=i + 1, removed=removed, added=added)

    def patch(self, tree: str) -> str:
        """Return the edit as a unified diff, or in git's binary format if it is not UTF-8.

        JSON cannot carry other bytes, and the binary format is ASCII. Its blob ids use the same
        hash as `tree`.
        """
        old, new = _quote_path(b"a/" + self.raw_path), _quote_path(b"b/" + self.raw_path)
        header, mode = f"diff --git {old} {new}\n", f" {self.mode}"
        if self.before is None:
            header, old, mode = f"{header}new file mode{mode}\n", "/dev/null", ""
        if self.after is None:
            header, new, mode = f"{header}deleted file mode{mode}\n", "/dev/null", ""
        lines = split_byte_lines(self.before or b""), split_byte_lines(self.after or b"")
        diff = difflib.diff_bytes(difflib.unified_diff, *lines, n=CONTEXT_LINES)
        hunks = b"".join(
            line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
            for line in list(diff)[2:]
        )
        # Git would split UTF-16 in the middle of a line break, and NULs do not survive a terminal.
        if not wide_encoding(self.before or b""):
            with suppress(UnicodeDecodeError):
                return f"{header}--- {old}\n+++ {new}\n{hunks.decode()}" if hunks else header
        was, now = (_compute_blob_id(data, like=tree) for data in (self.before, self.after))
        return f"{header}index {was}..{now}{mode}\n{_encode_binary_patch(self.after or b'')}"


def can_apply(objects: Objects, tree: str, path: str, patch: str) -> bool:
    with objects.index(entries=[objects.listing(tree)[path]]) as git:
        try:
            git.run("apply", "--cached", "--check", stdin=patch.encode())
        except GitError:
            return False
    return True


def apply_patch(objects: Objects, tree: str, patch: str) -> str:
    """Return the patched tree. Git rejects everything that `git apply --check` would reject."""
    with objects.index(tree) as git:
        git.run("apply", "--cached", stdin=patch.encode())
        return git.line("write-tree")


def write_patch(repository: Repository, patch: str, made_for: Mapping[str, str | None]) -> None:
    """Apply a patch to the user's working tree. Nothing else in diffproof writes there.

    All of it is applied or none, and only if its files are as they were when it was tested.
    """
    if changed := [path for path, blob in made_for.items() if _hash_file(repository, path) != blob]:
        if _is_applied(repository, patch):
            raise DiffproofError("The patch is already applied, so nothing was written.")
        raise DiffproofError(
            f"{', '.join(changed)} changed since the patch was tested, so nothing was written; "
            "review again."
        )
    try:
        repository.git.run("apply", stdin=patch.encode())
    except GitError as error:
        raise DiffproofError(f"Nothing was written: {error.detail}.") from None


def _is_applied(repository: Repository, patch: str) -> bool:
    try:
        repository.git.run("apply", "--reverse", "--check", stdin=patch.encode())
    except GitError:
        return False
    return True


def _hash_file(repository: Repository, path: str) -> str | None:
    file = repository.root / path
    if not os.path.lexists(file):
        return None
    is_plain = file.is_file() and not file.is_symlink()
    return repository.git.line("hash-object", "--", path) if is_plain else ""


def is_revert_of(base: bytes, edit: Edit) -> bool:
    """Return whether the edit only undoes differences from the base, and adds none."""

    def find_differences(data: bytes | None) -> set[tuple[int, int, bytes]]:
        sides = (Version(each).data.split(b"\n") for each in (base, data or b""))
        old, new = (list(filter(None, map(bytes.strip, lines))) for lines in sides)
        opcodes = difflib.SequenceMatcher(None, old, new).get_opcodes()
        return {(i, j, b"\n".join(new[k:m])) for tag, i, j, k, m in opcodes if tag != "equal"}

    return find_differences(edit.after) < find_differences(edit.before)


def _quote_path(path: bytes) -> str:
    """Apply git's C-style quoting to a path, if it needs any."""
    plain = [byte for byte in path if 0x20 <= byte < 0x7F and byte not in b'"\\']
    escaped = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in path)
    return escaped if len(plain) == len(path) and b" " not in path else f'"{escaped}"'


def _compute_blob_id(data: bytes | None, like: str) -> str:
    if data is None:
        return "0" * len(like)
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def _encode_binary_patch(data: bytes) -> str:
    packed = zlib.compress(data)
    chunks = (packed[n : n + _BINARY_LINE_BYTES] for n in range(0, len(packed), _BINARY_LINE_BYTES))
    lines = "".join(
        f"{_BINARY_LENGTH_MARKS[len(chunk) - 1]}{base64.b85encode(chunk, pad=True).decode()}\n"
        for chunk in chunks
    )
    return f"GIT binary patch\nliteral {len(data)}\n{lines}\n"

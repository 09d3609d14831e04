"""Writing a patch that keeps a file's bytes, and asking git whether it applies."""

import base64
import difflib
import hashlib
import io
import string
import zlib

from diffproof.domain.change import FileChange
from diffproof.git.objects import Objects
from diffproof.git.run import GitError

CONTEXT_LINES = 3
_BINARY_LINE_BYTES = 52
_BINARY_LENGTH_MARKS = string.ascii_uppercase + string.ascii_lowercase


def byte_lines(data: bytes) -> list[bytes]:
    """Lines with their endings, broken at LF alone."""
    return io.BytesIO(data).readlines()


def write_patch(file: FileChange, fixed: bytes, tree: str) -> str:
    """A patch from the file's new version, in `tree`, to `fixed`.

    It is a unified diff, unless that would hold bytes that are not UTF-8, which JSON cannot
    carry. Then it is git's binary format, which is ASCII.
    """
    before, after = _quoted(b"a/" + file.raw_path), _quoted(b"b/" + file.raw_path)
    header = f"diff --git {before} {after}\n"
    lines = byte_lines(file.new.data), byte_lines(fixed)
    diff = difflib.diff_bytes(difflib.unified_diff, *lines, n=CONTEXT_LINES)
    hunks = b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in list(diff)[2:]
    )
    try:
        return f"{header}--- {before}\n+++ {after}\n{hunks.decode()}"
    except UnicodeDecodeError:
        old, new = (_blob_id(data, like=tree) for data in (file.new.data, fixed))
        return f"{header}index {old}..{new} {file.new.mode}\n{_binary_literal(fixed)}"


def applies(objects: Objects, tree: str, file: FileChange, patch: str) -> bool:
    with objects.index(entries=[objects.listing(tree)[file.path]]) as git:
        try:
            git.run("apply", "--cached", "--check", stdin=patch.encode())
        except GitError:
            return False
    return True


def _quoted(path: bytes) -> str:
    """A path in git's C-style quoting, if it needs any."""
    plain = [byte for byte in path if 0x20 <= byte < 0x7F and byte not in b'"\\']
    escaped = "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in path)
    return escaped if len(plain) == len(path) and b" " not in path else f'"{escaped}"'


def _blob_id(data: bytes, like: str) -> str:
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, b"blob %d\0" % len(data) + data).hexdigest()


def _binary_literal(data: bytes) -> str:
    packed = zlib.compress(data)
    chunks = (packed[n : n + _BINARY_LINE_BYTES] for n in range(0, len(packed), _BINARY_LINE_BYTES))
    lines = "".join(
        f"{_BINARY_LENGTH_MARKS[len(chunk) - 1]}{base64.b85encode(chunk, pad=True).decode()}\n"
        for chunk in chunks
    )
    return f"GIT binary patch\nliteral {len(data)}\n{lines}\n"

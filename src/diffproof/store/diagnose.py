"""Naming why a database cannot be used, and what to do about it.

Only a damaged file is ever worth replacing. After any other failure the data is still whole.
"""

import errno
import shutil
import sqlite3
from contextlib import suppress
from enum import Enum
from pathlib import Path

# SQLite reports some writes to a full disk as I/O errors, such as that of its 32 KB index file.
_NEARLY_FULL_BYTES = 64 * 1024


class Problem(Enum):
    """Each value is the cause and the remedy."""

    LOCKED = ("another process has it locked", "Try again when that process has finished.")
    FULL = ("its disk is full", "Free some space, or raise the quota, and try again.")
    READ_ONLY = (
        "it is read-only",
        "Make it writable for this user, with its folder and its disk, or use the primary server.",
    )
    NO_PERMISSION = (
        "this user has no permission to use it",
        "Run diffproof as its owner, or give this user the right to read and write it.",
    )
    IO_ERROR = (
        "a read or a write failed",
        "Check its disk and any limit on the size of files, and try again.",
    )
    UNREACHABLE = (
        "it cannot be reached",
        "Check that the server is running, and the address and password in DIFFPROOF_DATABASE_URL.",
    )
    BUSY = ("it has no free connection or memory", "Try again, or run fewer workers.")
    DAMAGED = ("it is damaged, or is not a database", "Restore it from a backup.")
    UNKNOWN = ("it refused a request", "Keep it as it is, and fix what that message names.")

    def __init__(self, cause: str, remedy: str) -> None:
        self.cause, self.remedy = cause, remedy


_BY_ERRNO = {
    errno.ENOSPC: Problem.FULL,
    errno.EDQUOT: Problem.FULL,
    errno.EROFS: Problem.READ_ONLY,
    errno.EACCES: Problem.NO_PERMISSION,
    errno.EPERM: Problem.NO_PERMISSION,
    errno.EIO: Problem.IO_ERROR,
    errno.EFBIG: Problem.IO_ERROR,
}
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: Problem.LOCKED,
    sqlite3.SQLITE_LOCKED: Problem.LOCKED,
    sqlite3.SQLITE_PROTOCOL: Problem.LOCKED,
    sqlite3.SQLITE_FULL: Problem.FULL,
    sqlite3.SQLITE_READONLY: Problem.READ_ONLY,
    sqlite3.SQLITE_PERM: Problem.NO_PERMISSION,
    sqlite3.SQLITE_IOERR: Problem.IO_ERROR,
    sqlite3.SQLITE_CORRUPT: Problem.DAMAGED,
    sqlite3.SQLITE_NOTADB: Problem.DAMAGED,
}
# PostgreSQL's codes, or the first two characters that name a whole class of them.
_BY_SQLSTATE = {
    "55P03": Problem.LOCKED,
    "40P01": Problem.LOCKED,
    "53100": Problem.FULL,
    "25006": Problem.READ_ONLY,
    "42501": Problem.NO_PERMISSION,
    "XX001": Problem.DAMAGED,
    "XX002": Problem.DAMAGED,
    "08": Problem.UNREACHABLE,
    "53": Problem.BUSY,
    "57": Problem.UNREACHABLE,
    "58": Problem.IO_ERROR,
}


def diagnose_file(error: OSError) -> Problem:
    return _BY_ERRNO.get(error.errno or 0, Problem.UNKNOWN)


def diagnose_sqlite(error: BaseException | None, file: Path) -> Problem:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits give further detail.
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        with suppress(OSError):
            if shutil.disk_usage(file.parent).free < _NEARLY_FULL_BYTES:
                return Problem.FULL
    if code == sqlite3.SQLITE_CANTOPEN and file.is_file():
        return Problem.NO_PERMISSION
    return _BY_SQLITE_CODE.get(code, Problem.UNKNOWN)


def diagnose_postgresql(error: BaseException | None) -> Problem:
    """An error with no code did not come from the server, so the connection failed."""
    if not (state := getattr(error, "sqlstate", None)):
        return Problem.UNREACHABLE
    return _BY_SQLSTATE.get(state) or _BY_SQLSTATE.get(state[:2], Problem.UNKNOWN)

"""Naming why a database cannot be used, and what to do about it.

We advise replacing the database only if it is damaged. After any other failure the data is intact.
"""

import errno
import shutil
import sqlite3
from contextlib import suppress
from enum import Enum
from pathlib import Path

# SQLite reports some writes to a full disk as I/O errors, such as that of its 32 KB index file.
_NEARLY_FULL_BYTES = 64 * 1024


class DatabaseProblem(Enum):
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
    errno.ENOSPC: DatabaseProblem.FULL,
    errno.EDQUOT: DatabaseProblem.FULL,
    errno.EROFS: DatabaseProblem.READ_ONLY,
    errno.EACCES: DatabaseProblem.NO_PERMISSION,
    errno.EPERM: DatabaseProblem.NO_PERMISSION,
    errno.EIO: DatabaseProblem.IO_ERROR,
    errno.EFBIG: DatabaseProblem.IO_ERROR,
}
_BY_SQLITE_CODE = {
    sqlite3.SQLITE_BUSY: DatabaseProblem.LOCKED,
    sqlite3.SQLITE_LOCKED: DatabaseProblem.LOCKED,
    sqlite3.SQLITE_PROTOCOL: DatabaseProblem.LOCKED,
    sqlite3.SQLITE_FULL: DatabaseProblem.FULL,
    sqlite3.SQLITE_READONLY: DatabaseProblem.READ_ONLY,
    sqlite3.SQLITE_PERM: DatabaseProblem.NO_PERMISSION,
    sqlite3.SQLITE_IOERR: DatabaseProblem.IO_ERROR,
    sqlite3.SQLITE_CORRUPT: DatabaseProblem.DAMAGED,
    sqlite3.SQLITE_NOTADB: DatabaseProblem.DAMAGED,
}
# PostgreSQL's codes, or the first two characters that name a whole class of them.
_BY_SQLSTATE = {
    "55P03": DatabaseProblem.LOCKED,
    "40P01": DatabaseProblem.LOCKED,
    "53100": DatabaseProblem.FULL,
    "25006": DatabaseProblem.READ_ONLY,
    "42501": DatabaseProblem.NO_PERMISSION,
    "XX001": DatabaseProblem.DAMAGED,
    "XX002": DatabaseProblem.DAMAGED,
    "08": DatabaseProblem.UNREACHABLE,
    "53": DatabaseProblem.BUSY,
    "57": DatabaseProblem.UNREACHABLE,
    "58": DatabaseProblem.IO_ERROR,
}


def diagnose_file(error: OSError) -> DatabaseProblem:
    return _BY_ERRNO.get(error.errno or 0, DatabaseProblem.UNKNOWN)


def diagnose_sqlite(error: BaseException | None, file: Path) -> DatabaseProblem:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The higher bits give further detail.
    if code in (sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN):
        with suppress(OSError):
            if shutil.disk_usage(file.parent).free < _NEARLY_FULL_BYTES:
                return DatabaseProblem.FULL
    if code == sqlite3.SQLITE_CANTOPEN and file.is_file():
        return DatabaseProblem.NO_PERMISSION
    return _BY_SQLITE_CODE.get(code, DatabaseProblem.UNKNOWN)


def diagnose_postgresql(error: BaseException | None) -> DatabaseProblem:
    """An error with no code did not come from the server, so the connection failed."""
    if not (state := getattr(error, "sqlstate", None)):
        return DatabaseProblem.UNREACHABLE
    return _BY_SQLSTATE.get(state) or _BY_SQLSTATE.get(state[:2], DatabaseProblem.UNKNOWN)

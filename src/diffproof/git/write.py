"""Applies a patch to the user's working tree. Nothing else in diffproof writes there."""

import os
from collections.abc import Mapping

from diffproof.domain.errors import DiffproofError
from diffproof.git.repository import Repository
from diffproof.git.run import GitError


def write_patch(repository: Repository, patch: str, made_for: Mapping[str, str | None]) -> None:
    """Apply all of the patch or none, and only if its files are as they were when it was tested."""
    if changed := [path for path, blob in made_for.items() if _hash_file(repository, path) != blob]:
        raise DiffproofError(
            f"{', '.join(changed)} changed since the patch was tested, so nothing was written; "
            "review again."
        )
    try:
        repository.git.run("apply", stdin=patch.encode())
    except GitError as error:
        raise DiffproofError(f"Nothing was written: {error.detail}.") from None


def _hash_file(repository: Repository, path: str) -> str | None:
    file = repository.root / path
    if not os.path.lexists(file):
        return None
    is_plain = file.is_file() and not file.is_symlink()
    return repository.git.line("hash-object", "--", path) if is_plain else ""

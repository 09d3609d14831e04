"""Reports submodules and nested repositories that hold work which the review cannot see."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from diffproof.domain.review import Coverage
from diffproof.git.objects import Objects
from diffproof.git.repository import Repository
from diffproof.git.run import Git, GitError, decode_path
from diffproof.git.working_tree import WorkingTree

_IGNORE_SETTING = r"^submodule\..*\.(path|ignore)$"
# `git status` would run the commands that these filter settings name.
_OWN_FILTER = re.compile(r"^(?:local|worktree)\tfilter\.", re.MULTILINE)


def describe_nested(
    repository: Repository, objects: Objects, current: WorkingTree, policy_tree: str
) -> Iterator[Coverage]:
    """Report unique work as `failed`, and a copy of work that exists elsewhere as `skipped`."""
    for path in current.repositories:
        yield _describe_repository(repository, path)
    ignored = _read_ignore_settings(objects, policy_tree) if current.submodules else {}
    for path in current.submodules:
        if entry := _describe_submodule(repository, path, ignored.get(decode_path(path), "none")):
            yield entry


def _describe_repository(outer: Repository, raw_path: bytes) -> Coverage:
    git, path = _open_nested(outer, raw_path), decode_path(raw_path)
    command = _format_review_command(path)
    if _find_common_folder(git) == _find_common_folder(outer.git):
        reason = f"another worktree of this repository; review it with {command}"
        return Coverage(path=path, status="skipped", reason=reason)
    if _is_clean_clone(git):
        reason = "a clone of another repository, with no work of its own; add it to .gitignore"
        return Coverage(path=path, status="skipped", reason=reason)
    reason = (
        f"a separate repository, whose files git leaves out; review it with {command} "
        "and add it to .gitignore, or delete its .git to make its files part of this change"
    )
    return Coverage(path=path, status="failed", reason=reason)


def _describe_submodule(outer: Repository, raw_path: bytes, ignore: str) -> Coverage | None:
    git, path = _open_nested(outer, raw_path), decode_path(raw_path)
    if not os.path.isdir(git.folder) or git.folder.is_symlink():  # noqa: PTH112 - `Path` may raise.
        return None
    try:
        if not (git.folder / ".git").exists():
            reason = "files in a submodule that is not checked out, where git ignores them"
            failed = Coverage(path=path, status="failed", reason=f"{reason}; move them elsewhere")
            return failed if any(git.folder.iterdir()) else None
        states = _list_states(git, "--ignore-submodules=none")
    except (GitError, OSError):
        reason = "a submodule that git cannot read; `git submodule status` says why"
        return Coverage(path=path, status="failed", reason=reason)
    if not states:
        return None
    if ignore in ("dirty", "all") or (ignore == "untracked" and states == {b"??"}):
        reason = f"uncommitted work in a submodule that is set to `ignore = {ignore}`"
        return Coverage(path=path, status="skipped", reason=reason)
    reason = (
        f"uncommitted work in a submodule; review it with {_format_review_command(path)}, "
        "then commit or stash it there"
    )
    return Coverage(path=path, status="failed", reason=reason)


def _is_clean_clone(git: Git) -> bool:
    """The folder is untrusted, so no command named in its git configuration may be run."""
    try:
        if _OWN_FILTER.search(git.line("config", "--list", "--show-scope", "--name-only")):
            return False
        unpushed = git.line("rev-list", "--max-count=1", "HEAD", "--not", "--remotes", "--tags")
        is_pushed = bool(git.line("remote")) and not unpushed
        return is_pushed and not _list_states(git, "--ignore-submodules=dirty")
    except GitError:
        return False


def _list_states(git: Git, submodules: str) -> set[bytes]:
    """Return the two-letter codes that `git status` gives to the uncommitted files."""
    options = ("--porcelain", "-z", "--no-renames", "--untracked-files=normal", submodules)
    return {record[:2] for record in git.records("status", *options)}


def _read_ignore_settings(objects: Objects, policy_tree: str) -> dict[str, str]:
    """Return each submodule's `ignore` setting by path, from the base or the user's own config."""
    settings: dict[str, str] = {}
    for source in (["--blob", f"{policy_tree}:.gitmodules"], []):
        listing = objects.git.try_line("config", *source, "-z", "--get-regexp", _IGNORE_SETTING)
        settings.update(record.partition("\n")[::2] for record in (listing or "").split("\0"))
    return {
        path: settings.get(key.removesuffix("path") + "ignore", "none")
        for key, path in settings.items()
        if key.endswith(".path")
    }


def _open_nested(outer: Repository, raw_path: bytes) -> Git:
    """Return a git for that folder that never falls back to the outer repository or fetches."""
    folder = outer.root / os.fsdecode(raw_path)
    return Git(folder, {"GIT_CEILING_DIRECTORIES": str(folder.parent), "GIT_ALLOW_PROTOCOL": ""})


def _find_common_folder(git: Git) -> Path | None:
    found = git.try_line("rev-parse", "--git-common-dir")
    return (git.folder / found).resolve() if found else None


def _format_review_command(path: str) -> str:
    return f"`diffproof review -C {shlex.quote(path)}`"

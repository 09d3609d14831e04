"""Three-way merges of trees: to find what a person added to a merge by hand, and to copy edits.

`git merge-tree --write-tree` needs Git 2.38, and leaves conflict markers. Code with markers does
not parse or run, so it cannot be the base that checks and tests are compared with.
"""

from collections.abc import Iterable
from contextlib import suppress

from diffproof.domain.paths import is_prose
from diffproof.git.objects import ABSENT_MODE, Entry, Objects
from diffproof.git.run import GitError

_RENAMES = ("--find-renames", "-l1000")


def merge_trees(objects: Objects, ancestor: str, ours: str, theirs: str, resolved: str) -> str:
    """Merge two trees, taking their side in each conflict.

    A review then sees every way in which the user's own result, `resolved`, departs from their
    side.
    """
    our_edits = {old.raw_path: new for old, new in objects.differences(ancestor, ours, *_RENAMES)}
    resolution = objects.listing(resolved)
    removed, added = [], []
    for old, their in objects.differences(ancestor, theirs, *_RENAMES):
        our = our_edits.get(old.raw_path, old)
        path = their.raw_path if their.raw_path != old.raw_path else our.raw_path
        merged = _merge_entries(objects, old, our, their, "--theirs")._replace(raw_path=path)
        if our != old and resolution.get(merged.path) == merged:
            # Taking their side is also a decision that needs review. Compared with the union of
            # both sides, it shows as the removal of our lines.
            merged = _merge_entries(objects, old, our, their, "--union")._replace(raw_path=path)
        removed.append(our._replace(mode=ABSENT_MODE))
        added += [merged] if merged.mode != ABSENT_MODE else []
    with objects.index(ours, [*removed, *added]) as git:
        return git.line("write-tree")


def copy_edits(
    objects: Objects,
    edits: Iterable[tuple[Entry, Entry]],
    tree: str,
    *,
    overwrite_conflicts: bool = False,
) -> str | None:
    """Make the same edits to another tree, as a cherry-pick does. Return None on a conflict.

    Each edit is a file's old and new entry. Prose is left out if it conflicts, as changelogs do.
    """
    entries = []
    for old, new in edits:
        our = objects.listing(tree).get(new.path, old._replace(mode=ABSENT_MODE))
        if overwrite_conflicts or not _is_a_conflict(objects, old, our, new):
            entries.append(_merge_entries(objects, old, our, new, "--theirs"))
        elif not is_prose(new.path):
            return None
    with objects.index(tree, entries) as git:
        return git.line("write-tree")


def _is_a_conflict(objects: Objects, old: Entry, our: Entry, their: Entry) -> bool:
    if our.is_file != old.is_file:
        return True
    if not our.is_file or their.oid == old.oid or our.oid in (old.oid, their.oid):
        return False
    if not their.is_file:
        return True
    try:
        return len({_merge_blobs(objects, old, our, their, x) for x in ("--ours", "--theirs")}) > 1
    except GitError:  # Git does not merge binary files.
        return True


def follow_renames(
    objects: Objects, edits: Iterable[tuple[Entry, Entry]], origin: str, tree: str
) -> list[tuple[Entry, Entry]]:
    """Move edits that were made to `origin` to the paths that its files have in another tree."""
    renames = objects.differences(origin, tree, *_RENAMES, "--diff-filter=R")
    paths = {old.raw_path: new.raw_path for old, new in renames}

    def move(entry: Entry) -> Entry:
        return entry._replace(raw_path=paths.get(entry.raw_path, entry.raw_path))

    return [(move(old), move(new)) for old, new in edits]


def _merge_entries(objects: Objects, old: Entry, our: Entry, their: Entry, favour: str) -> Entry:
    mode = our.mode if their.mode == old.mode else their.mode
    if their.oid == old.oid:
        return our._replace(mode=mode) if our.is_file else our
    if not our.is_file or not their.is_file:
        return their
    if our.oid not in (old.oid, their.oid):
        with suppress(GitError):  # Git does not merge binary files.
            return their._replace(mode=mode, oid=_merge_blobs(objects, old, our, their, favour))
    return their._replace(mode=mode)


def _merge_blobs(objects: Objects, old: Entry, our: Entry, their: Entry, favour: str) -> str:
    with objects.temporary_folder() as folder:
        files = {folder / "ours": our, folder / "old": old, folder / "theirs": their}
        for file, entry in files.items():
            data = objects.git.run("cat-file", "blob", entry.oid) if entry.is_file else b""
            file.write_bytes(data)
        merged = objects.git.run("merge-file", "--stdout", favour, *map(str, files))
    return objects.write_blob(merged)

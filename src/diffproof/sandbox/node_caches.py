"""Writable cache folders inside a read-only `node_modules`, even if the checkout lacks them.

A folder can only be mounted where one exists, and a review must not create any in the checkout.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from uuid import uuid4

from diffproof.sandbox.dependencies import has_no_link
from diffproof.sandbox.package_managers import NODE_CACHES
from diffproof.sandbox.run_spec import Mount

MAX_PACKAGES = 2_000
"""bubblewrap takes 9,000 arguments at most, and each mount needs three."""


def add_node_caches(
    mounts: list[Mount], scratch: Path, can_mount: Callable[[list[Mount]], bool]
) -> list[Mount]:
    """Return the mounts, with an empty, writable folder for each cache in each node_modules.

    An overlay adds the missing folders at no cost. Where the engine or the kernel has none, each
    package is mounted by itself, which takes up to a second for a large project.
    """
    packages = [each for each in mounts if _is_node_modules(each)]
    others = [each for each in mounts if each not in packages]
    lacking = [each for each in packages if len(_list_present(each)) < len(NODE_CACHES)]
    others += [each for each in packages if each not in lacking]
    skeleton = str(_make_skeleton(scratch)) if lacking else ""
    overlays = [Mount("overlay", each.target, each.source, skeleton) for each in lacking]
    if not overlays or can_mount(overlays):
        others += overlays
    elif len(split := [m for each in lacking for m in _split(each, scratch)]) <= MAX_PACKAGES:
        others += split
    else:
        present = (cache for each in packages for cache in _list_present(each))
        return [*others, *lacking, *present]
    caches = (f"{each.target}/{name}" for each in packages for name in NODE_CACHES)
    return [*others, *(Mount("scratch", cache) for cache in caches)]


def _is_node_modules(mount: Mount) -> bool:
    return mount.target.endswith("/node_modules") and Path(mount.source).is_dir()


def _list_present(mount: Mount) -> list[Mount]:
    caches = (Path(mount.source, name) for name in NODE_CACHES)
    present = (cache for cache in caches if has_no_link(cache) and cache.is_dir())
    return [Mount("scratch", f"{mount.target}/{cache.name}") for cache in present]


def _make_skeleton(scratch: Path) -> Path:
    skeleton = scratch / f"{uuid4().hex}.node_modules"
    for folder in (skeleton, *(skeleton / name for name in NODE_CACHES)):
        folder.mkdir()
        folder.chmod(0o755)
    return skeleton


def _split(mount: Mount, scratch: Path) -> Iterator[Mount]:
    """Mount an empty copy of the folder, and each of its packages on top of that."""
    skeleton = _make_skeleton(scratch)
    yield Mount("read", mount.target, str(skeleton))
    for entry in sorted(Path(mount.source).iterdir()):
        place = skeleton / entry.name
        if entry.name in NODE_CACHES:
            continue
        if entry.is_symlink():  # Mounting a link would show its target on the host.
            place.symlink_to(entry.readlink())
            continue
        if entry.is_dir():
            place.mkdir()
        else:
            place.touch()
        yield Mount("read", f"{mount.target}/{entry.name}", str(entry))

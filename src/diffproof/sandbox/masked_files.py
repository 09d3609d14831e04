"""Hiding the files in which people keep secrets inside a mounted Python environment."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shlex import quote
from uuid import uuid4

from diffproof.sandbox.run_spec import Mount

_SCRIPTS = "[aA]ctivate* preactivate postactivate predeactivate postdeactivate".split()
_IN_AN_ENVIRONMENT = [
    *(f"bin/{name}" for name in _SCRIPTS),
    *"pip.conf .env .envrc conda-meta/state etc/conda/*activate.d/*".split(),
]
_BY_FOLDER = {
    "bin": _SCRIPTS,
    "conda-meta": ["state"],
    "versions": [f"{env}/{name}" for env in ("*", "*/envs/*") for name in _IN_AN_ENVIRONMENT],
}


def mask_secret_files(mounts: Iterable[Mount], scratch: Path) -> Iterator[Mount]:
    for mount in dict.fromkeys(each for each in mounts if each.kind == "read"):
        source = Path(mount.source)
        for pattern in _BY_FOLDER.get(source.name, _IN_AN_ENVIRONMENT):
            for file in sorted(source.glob(pattern)):
                # Links are skipped: a link's target is either masked at its own path or not
                # mounted.
                if file.is_file() and file.resolve() == source.resolve() / file.relative_to(source):
                    target = Path(mount.target, file.relative_to(source))
                    yield Mount("read", str(target), str(_write_replacement(target, scratch)))


def _write_replacement(target: Path, scratch: Path) -> Path:
    """Write an empty file or, since a check may source it, a minimal `activate` script."""
    file, text = scratch / f"{uuid4().hex}.cover", ""
    if target.name == "activate":
        environment = quote(str(target.parents[1]))
        text = f'export VIRTUAL_ENV={environment} PATH={environment}/bin:"$PATH"\n'
    file.write_text(text, errors="surrogateescape")
    file.chmod(0o644)
    return file

"""Covering the files in which people keep secrets within an environment that is lent."""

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


def mask_secret_files(lent: Iterable[Mount], scratch: Path) -> Iterator[Mount]:
    for mount in dict.fromkeys(each for each in lent if each.kind == "read"):
        source = Path(mount.source)
        for pattern in _BY_FOLDER.get(source.name, _IN_AN_ENVIRONMENT):
            for file in sorted(source.glob(pattern)):
                # What a link leads to is covered in its own place, or is not there at all.
                if file.is_file() and file.resolve() == source.resolve() / file.relative_to(source):
                    target = Path(mount.target, file.relative_to(source))
                    yield Mount("read", str(target), str(_stand_in(target, scratch)))


def _stand_in(target: Path, scratch: Path) -> Path:
    """Empty, except that a check may begin by activating its environment."""
    file, text = scratch / f"{uuid4().hex}.cover", ""
    if target.name == "activate":
        environment = quote(str(target.parents[1]))
        text = f'export VIRTUAL_ENV={environment} PATH={environment}/bin:"$PATH"\n'
    file.write_text(text, errors="surrogateescape")
    file.chmod(0o644)
    return file

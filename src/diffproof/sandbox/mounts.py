"""Choosing which of the host's files a sandbox sees, and hiding the private ones among them."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from shlex import quote
from uuid import uuid4

from diffproof.sandbox.run_spec import HOME, Mount

_PROGRAMS = "usr bin sbin lib lib32 lib64 libx32 nix/store var/lib/gems".split()
# Maven's settings.xml and the settings of PHP's web servers may hold passwords.
_SETTINGS = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d nsswitch.conf hosts host.conf protocols
    services localtime timezone os-release mime.types fonts java-* python3* perl
    ssl/certs ssl/openssl.cnf ca-certificates pki/tls/certs pki/ca-trust crypto-policies
    maven/m2.conf maven/logging php/*/cli php/*/mods-available php/conf.d php/php.ini
    php.ini php.d php[0-9]*/php.ini php[0-9]*/conf.d
""".split()
_GLOBAL_SETTINGS = ("/usr/etc", "/usr/local/etc")  # npm keeps a machine-wide token there.
_PHP_SETTINGS = ("/usr/local/etc/php",)
_ACTIVATION_SCRIPTS = "[aA]ctivate* preactivate postactivate predeactivate postdeactivate".split()
_SECRET_FILES = [
    *(f"bin/{name}" for name in _ACTIVATION_SCRIPTS),
    *"pip.conf .env .envrc conda-meta/state etc/conda/*activate.d/* src/*/.git/config".split(),
]
# A package that was installed from git keeps its remote's address, which may hold a token.
_GEM_REMOTES = ("*/bundler/gems/*/.git/config", "*/cache/bundler/git/*/config")
_SECRET_FILES_BY_FOLDER = {
    "bin": _ACTIVATION_SCRIPTS,
    "conda-meta": ["state"],
    "ruby": [*_GEM_REMOTES],
    "bundle": [f"ruby/{name}" for name in _GEM_REMOTES],
    "vendor": [
        *_SECRET_FILES,
        "*/*/.git/config",
        *(f"bundle/ruby/{name}" for name in _GEM_REMOTES),
    ],
    "versions": [f"{env}/{name}" for env in ("*", "*/envs/*") for name in _SECRET_FILES],
}


def list_system_mounts(*, network: bool = False) -> Iterator[Mount]:
    """Yield the parts of the host's system that programs need. Most of /etc is left out."""
    for path in (Path("/", name) for name in _PROGRAMS):
        if path.is_symlink():
            yield Mount("link", str(path), str(path.readlink()))
        elif path.is_dir():
            yield Mount.of(path)
    for pattern in [*_SETTINGS, "resolv.conf"] if network else _SETTINGS:
        yield from (Mount.of(path) for path in sorted(Path("/etc").glob(pattern)) if path.exists())
    yield from (Mount("scratch", path) for path in _GLOBAL_SETTINGS if Path(path).is_dir())
    yield from (Mount.of(path) for path in _PHP_SETTINGS if Path(path).is_dir())
    yield Mount("link", "/etc/passwd", f"{HOME}/.passwd")
    yield Mount("link", "/etc/group", f"{HOME}/.group")
    yield Mount("link", "/etc/gitconfig", f"{HOME}/.gitconfig")


def arrange_mounts(mounts: Iterable[Mount], private: Iterable[Path]) -> list[Mount]:
    """Drop the mounts that another one already shows, and hide the private folders."""
    masks = [Mount("scratch", str(folder)) for folder in private if folder.is_dir()]
    kept: list[Mount] = []
    for mount in sorted(dict.fromkeys([*mounts, *masks]), key=lambda m: m.target.count("/")):
        around = next((each for each in reversed(kept) if each.holds(mount.target)), None)
        is_shown = around is not None and around.kind != "scratch"
        if mount in masks:
            is_needed = is_shown  # A folder needs hiding only if some mount shows it.
        elif mount.kind == "link" or mount.source == mount.target:
            is_needed = not is_shown  # The mount around it shows the same thing.
        else:
            is_needed = True
        if is_needed:
            kept.append(mount)
    return kept


def mask_secret_files(mounts: Iterable[Mount], scratch: Path) -> Iterator[Mount]:
    """Hide the files in which people keep secrets inside a mounted folder of packages."""
    for mount in dict.fromkeys(each for each in mounts if each.kind == "read"):
        source = Path(mount.source)
        for pattern in _SECRET_FILES_BY_FOLDER.get(source.name, _SECRET_FILES):
            for file in sorted(source.glob(pattern)):
                # A link is skipped, as its target is masked at its own path or not mounted.
                if file.is_file() and file.resolve() == source.resolve() / file.relative_to(source):
                    target = Path(mount.target, file.relative_to(source))
                    yield Mount("read", str(target), str(_write_replacement(target, scratch)))


def _write_replacement(target: Path, scratch: Path) -> Path:
    """Write an empty file or, since a check may source it, a minimal `activate` script."""
    file, text = scratch / f"{uuid4().hex}.mask", ""
    if target.name == "activate":
        environment = quote(str(target.parents[1]))
        text = f'export VIRTUAL_ENV={environment} PATH={environment}/bin:"$PATH"\n'
    file.write_text(text, errors="surrogateescape")
    file.chmod(0o644)
    return file

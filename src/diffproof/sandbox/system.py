"""The parts of the host's system that are mounted for programs. Most of /etc is left out."""

from collections.abc import Iterator
from pathlib import Path

from diffproof.sandbox.run_spec import HOME, Mount

_PROGRAMS = "usr bin sbin lib lib32 lib64 libx32 nix/store".split()
_SETTINGS = """
    alternatives ld.so.cache ld.so.conf ld.so.conf.d nsswitch.conf hosts host.conf protocols
    services localtime timezone os-release mime.types fonts java-* python3* perl
    ssl/certs ssl/openssl.cnf ca-certificates pki/tls/certs pki/ca-trust crypto-policies
""".split()
_GLOBAL_SETTINGS = ("/usr/etc", "/usr/local/etc")  # npm keeps a machine-wide token there.


def list_system_mounts(*, network: bool = False) -> Iterator[Mount]:
    for path in (Path("/", name) for name in _PROGRAMS):
        if path.is_symlink():
            yield Mount("link", str(path), str(path.readlink()))
        elif path.is_dir():
            yield Mount.of(path)
    for pattern in [*_SETTINGS, "resolv.conf"] if network else _SETTINGS:
        yield from (Mount.of(path) for path in sorted(Path("/etc").glob(pattern)) if path.exists())
    yield from (Mount("scratch", path) for path in _GLOBAL_SETTINGS if Path(path).is_dir())
    yield Mount("link", "/etc/passwd", f"{HOME}/.passwd")

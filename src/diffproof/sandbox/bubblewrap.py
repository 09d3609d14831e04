"""bubblewrap: new namespaces around the host's own programs."""

import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import psutil

from diffproof.domain.limits import MB
from diffproof.sandbox.run_spec import Mount, RunSpec, Stop

_THREADS_PER_PROCESS = 8
_UNUSED_IDS = range(61184, 65520)  # systemd sets these aside for users that exist only briefly.
_SECONDS_TO_DIE = 10


@dataclass(frozen=True)
class Bubblewrap:
    program: str
    gives_up_root: bool = False
    """Even with no capabilities, root reads root's files and ignores the limit on processes."""
    name = "bubblewrap"
    lends_the_hosts_tools = True

    def arguments(self, cell: RunSpec, script: str) -> list[str]:
        namespaces = ["ipc", "pid", "uts", "cgroup-try"]
        if not cell.network:
            namespaces.append("net")
        if self.gives_up_root:
            # Each run has a user of its own, since processes are counted by user.
            user = secrets.choice(_UNUSED_IDS)
            rights = [w for c in ("SETUID", "SETGID", "SETPCAP") for w in ("--cap-add", f"CAP_{c}")]
            become = ["setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]
            become += ["--inh-caps=-all", "--bounding-set=-all"]
        else:
            rights, become = ["--unshare-user"], []
        threads = cell.settings.sandbox_processes * _THREADS_PER_PROCESS
        return [
            *(self.program, *(f"--unshare-{kind}" for kind in namespaces), "--hostname", "sandbox"),
            *("--cap-drop", "ALL", *rights, "--new-session", "--die-with-parent"),
            *(
                "--clearenv",
                "--setenv",
                "PATH",
                "/usr/bin:/bin",
                "--proc",
                "/proc",
                "--dev",
                "/dev",
            ),
            *_mounting(cell),
            *("--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/", "--"),
            *(*become, "prlimit", f"--nproc={threads}", "--core=0", "nice", "sh", script),
        ]

    def environment(self) -> dict[str, str]:
        return {}  # Its first process would show it, in /proc/1/environ.

    def excess(self, cell: RunSpec, pid: int) -> Stop | None:
        processes, limit = _descendants(pid), cell.settings.sandbox_memory_mb * MB
        if len(processes) > cell.settings.sandbox_processes:
            return Stop.PROCESSES
        # The quick measure counts a shared page once for each process that maps it.
        if _memory(processes, exact=False) > limit and _memory(processes, exact=True) > limit:
            return Stop.MEMORY
        # Counted apart, as those pages of such a file that are mapped were counted above.
        return Stop.MEMORY if _in_anonymous_files(processes) > limit else None

    def end(self, cell: RunSpec, pid: int) -> None:
        """The kernel kills a namespace's other processes before its first one is gone."""
        with suppress(psutil.NoSuchProcess):
            for first in (children := psutil.Process(pid).children()):
                first.kill()
            psutil.wait_procs(children, _SECONDS_TO_DIE)


def _mounting(cell: RunSpec) -> Iterator[str]:
    made = {"/", "/dev"}
    for mount in cell.mounts:
        # bubblewrap would make these itself, but closed to any other user.
        for folder in map(str, reversed(PurePosixPath(mount.target).parents)):
            if folder not in made:
                made.add(folder)
                yield from ("--perms", "0777", "--dir", folder)
        made.add(mount.target)
        yield from _options(mount, cell)


def _options(mount: Mount, cell: RunSpec) -> tuple[str, ...]:
    if mount.kind == "scratch":
        size = str(cell.settings.sandbox_disk_mb * MB)
        return "--perms", "0777", "--size", size, "--tmpfs", mount.target
    option = {"read": "--ro-bind", "write": "--bind", "link": "--symlink"}[mount.kind]
    return option, mount.source, mount.target


def _descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _memory(processes: list[psutil.Process], *, exact: bool) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used = process.memory_info().rss
            with suppress(psutil.AccessDenied):
                used = process.memory_full_info().pss if exact else used
            total += used
    return total


def _in_anonymous_files(processes: list[psutil.Process]) -> int:
    """What is written to a file from `memfd_create` is in no process's own figure."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if str(link.readlink()).startswith("/memfd:"):
                        status = link.stat()
                        sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())

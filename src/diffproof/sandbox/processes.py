"""Measuring and killing the processes of a bubblewrap run.

A quick run needs neither, so this module and psutil are imported only on first use.
"""

from contextlib import suppress
from pathlib import Path

import psutil

from diffproof.domain.limits import MB
from diffproof.sandbox.run_spec import RunSpec, Stop

_KILL_TIMEOUT = 10


def find_exceeded_limit(spec: RunSpec, pid: int) -> Stop | None:
    processes, limit = _list_descendants(pid), spec.settings.sandbox_memory_mb * MB
    if len(processes) > spec.settings.sandbox_processes:
        return Stop.PROCESSES
    # RSS is quick to read, but counts a shared page once for each process that maps it.
    may_exceed = _measure_memory(processes, exact=False) > limit
    if may_exceed and _measure_memory(processes, exact=True) > limit:
        return Stop.MEMORY
    # Anonymous files are counted separately, as their mapped pages were counted above.
    return Stop.MEMORY if _measure_anonymous_files(processes) > limit else None


def kill_namespace(pid: int) -> None:
    """Kill the namespace's first process. The kernel kills the others before that one exits."""
    with suppress(psutil.NoSuchProcess):
        for first in (children := psutil.Process(pid).children()):
            first.kill()
        psutil.wait_procs(children, _KILL_TIMEOUT)


def _list_descendants(pid: int) -> list[psutil.Process]:
    try:
        return psutil.Process(pid).children(recursive=True)
    except psutil.NoSuchProcess:
        return []


def _measure_memory(processes: list[psutil.Process], *, exact: bool) -> int:
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used = process.memory_info().rss
            with suppress(psutil.AccessDenied):
                used = process.memory_full_info().pss if exact else used
            total += used
    return total


def _measure_anonymous_files(processes: list[psutil.Process]) -> int:
    """Return the size of the files from `memfd_create`, which no process's memory use includes."""
    sizes = {}
    for process in processes:
        with suppress(OSError):
            for link in Path(f"/proc/{process.pid}/fd").iterdir():
                with suppress(OSError):
                    if str(link.readlink()).startswith("/memfd:"):
                        status = link.stat()
                        sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())

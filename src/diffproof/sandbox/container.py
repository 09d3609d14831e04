"""Docker or Podman, with the operator's image."""

import csv
import io
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from diffproof.sandbox.run_spec import Mount, RunSpec, Stop

_THREADS_PER_PROCESS = 4
_OPEN_FILES = 4096
_SECONDS_TO_DIE = 30


@dataclass(frozen=True)
class Container:
    kind: str
    program: str
    image: str
    lends_the_hosts_tools = False

    @property
    def name(self) -> str:
        return f"{self.kind} ({self.image})"

    def arguments(self, cell: RunSpec, script: str) -> list[str]:
        settings = cell.settings
        threads = settings.sandbox_processes * _THREADS_PER_PROCESS
        # Podman's own writable folders have no limit, and it passes on the host's proxy settings.
        own = ["--read-only-tmpfs=false", "--http-proxy=false"] if self.kind == "podman" else []
        network = [] if cell.network else ["--network=none"]
        return [
            *(self.program, "run", "--rm", f"--name={cell.name}", "--pull=never", *own),
            *network,
            *("--user=0:0", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"),
            "--security-opt=label=disable",  # SELinux would deny it the folders that are mounted.
            *(f"--memory{kind}={settings.sandbox_memory_mb}m" for kind in ("", "-swap")),
            *(f"--pids-limit={threads}", f"--ulimit=nproc={threads}", "--ulimit=core=0"),
            *(f"--ulimit=nofile={_OPEN_FILES}", "--log-driver=none", "--hostname=sandbox"),
            *(_option(mount, cell) for mount in cell.mounts),
            *("--entrypoint=sh", "--", self.image, script),
        ]

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def excess(self, cell: RunSpec, pid: int) -> Stop | None:
        return None

    def end(self, cell: RunSpec, pid: int) -> None:
        at_once = ["--time=0"] if self.kind == "podman" else []
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [self.program, "rm", "--force", *at_once, cell.name],
                capture_output=True,
                timeout=_SECONDS_TO_DIE,
            )


def _option(mount: Mount, cell: RunSpec) -> str:
    if mount.kind == "scratch":
        return f"--tmpfs={mount.target}:rw,exec,mode=1777,size={cell.settings.sandbox_disk_mb}m"
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    if mount.kind == "read":
        fields.append("readonly")
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"

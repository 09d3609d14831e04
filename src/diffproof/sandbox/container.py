"""The container engine, which runs Docker or Podman with the operator's image."""

import csv
import io
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass

from diffproof.sandbox.run_spec import Mount, RunSpec, Stop

_THREADS_PER_PROCESS = 4
MAX_OPEN_FILES = 4096
_KILL_TIMEOUT = 30


@dataclass(frozen=True)
class Container:
    kind: str
    program: str
    image: str
    mounts_host_tools = False

    @property
    def name(self) -> str:
        return f"{self.kind} ({self.image})"

    def read_image_id(self) -> str:
        command = [self.program, "image", "inspect", "--format={{.Id}}", "--", self.image]
        return subprocess.run(command, capture_output=True, text=True).stdout.strip()

    def build_arguments(self, spec: RunSpec, script: str) -> list[str]:
        settings = spec.settings
        threads = settings.sandbox_processes * _THREADS_PER_PROCESS
        # By default, Podman adds writable folders with no size limit, and passes on the host's
        # proxy settings.
        is_podman = self.kind == "podman"
        podman_options = ["--read-only-tmpfs=false", "--http-proxy=false"] if is_podman else []
        network = [] if spec.network else ["--network=none"]
        return [
            *(self.program, "run", "--rm", f"--name={spec.name}", "--pull=never", *podman_options),
            *network,
            *("--user=0:0", "--cap-drop=ALL", "--security-opt=no-new-privileges", "--read-only"),
            "--security-opt=label=disable",  # SELinux would deny access to the mounted folders.
            *(f"--memory{kind}={settings.sandbox_memory_mb}m" for kind in ("", "-swap")),
            *(f"--pids-limit={threads}", f"--ulimit=nproc={threads}", "--ulimit=core=0"),
            *(f"--ulimit=nofile={MAX_OPEN_FILES}", "--log-driver=none", "--hostname=sandbox"),
            *(_build_mount_option(mount, spec) for mount in spec.mounts),
            *("--entrypoint=sh", "--", self.image, script),
        ]

    def build_environment(self) -> dict[str, str]:
        return dict(os.environ)

    def find_exceeded_limit(self, spec: RunSpec, pid: int) -> Stop | None:
        return None

    def end(self, spec: RunSpec, pid: int) -> None:
        at_once = ["--time=0"] if self.kind == "podman" else []
        with suppress(subprocess.TimeoutExpired):
            command = [self.program, "rm", "--force", *at_once, spec.name]
            subprocess.run(command, capture_output=True, timeout=_KILL_TIMEOUT)


def _build_mount_option(mount: Mount, spec: RunSpec) -> str:
    if mount.kind == "scratch":
        return f"--tmpfs={mount.target}:rw,exec,mode=1777,size={spec.settings.sandbox_disk_mb}m"
    fields = ["type=bind", f"source={mount.source}", f"target={mount.target}"]
    if mount.kind == "read":
        fields.append("readonly")
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(fields)
    return f"--mount={line.getvalue()}"

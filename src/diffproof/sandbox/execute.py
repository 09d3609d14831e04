"""Running one command in an engine, within its limits."""

import os
import secrets
import selectors
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import IO

from diffproof.domain.limits import MB
from diffproof.domain.secrets import mask
from diffproof.domain.settings import Settings
from diffproof.domain.text import shorten
from diffproof.sandbox.run_spec import (
    HOME,
    INPUT,
    REPORT,
    Engine,
    Mount,
    RunSpec,
    SandboxFailed,
    SandboxResult,
    Stop,
)

MAX_OUTPUT_BYTES = 16 * MB
MAX_REPORT_SIZE = 64 * MB
_POLL_SECONDS = 0.1
_GRACE_SECONDS = 60
"""For copying the tree in and the results out."""
_READY = b"ready\n"
_KILLED = 137
_FIXED = {"HOME": HOME, "USER": "sandbox", "LANG": "C.UTF-8", "CI": "true", "NO_COLOR": "1"}
_PROXIES = "http_proxy https_proxy ftp_proxy all_proxy no_proxy"

# Standard output carries the results, so the command's own goes to standard error. Docker adds the
# proxies of its configuration file, passwords included, to every container.
_SCRIPT = """\
unset {proxies}
echo 1000 2>/dev/null >/proc/self/oom_score_adj
umask 022
for archive in {archives}; do tar -xof "$archive" -C / || exit; done
echo "sandbox:x:$(id -u):$(id -g)::{home}:/bin/sh" >{home}/.passwd
cd {root} && timeout=$(command -v timeout) || exit
echo ready
(
{exports}
exec "$timeout" -s KILL {seconds} /bin/sh -c {command}
) </dev/null >&2
code=$?
{results}
exit $code
"""
_THE_REPORT = f"[ ! -f {REPORT} ] || cat {REPORT}"
# An empty folder that cannot be written is a mount point, which tar would fail to restore.
_THE_FILES = (
    r"cd / && find {folders} -mindepth 1 -xdev \( ! -type d -o -empty -exec test -w {{}} \; \)"
    " -print | tar -cf - -T - 2>/dev/null"
)


@dataclass(frozen=True)
class Command:
    line: str
    root: str
    """The folder in which it runs, which starts empty."""
    seconds: float
    archives: tuple[Path, ...] = ()
    """Unpacked in order, from `/`."""
    mounts: tuple[Mount, ...] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    path: tuple[str, ...] = ()
    """Put before the engine's own PATH."""
    inputs: Mapping[str, bytes] = field(default_factory=dict)
    """Files to put in the input folder."""
    network: bool = False
    keep_in: Path | None = None
    """Where to save an archive of what it leaves in its folder and its home."""


@dataclass(frozen=True)
class Executor:
    engine: Engine
    settings: Settings
    scratch: Path
    closed: threading.Event = field(default_factory=threading.Event)
    """Setting it ends every run."""

    def run(self, command: Command) -> SandboxResult:
        with tempfile.TemporaryDirectory(dir=self.scratch) as private:
            cell = self._cell(command, Path(private, "in"))
            results = command.keep_in or Path(private, "report")
            with results.open("wb") as sink:
                run = _Run(self, cell, command, sink)
                run.watch()
            output = run.output.decode(errors="replace")
            if run.awaited:
                said = shorten(mask(output), 300) or run.stop or "it gave no reason"
                raise SandboxFailed(f"{self.engine.name} could not start the command: {said}")
            if command.keep_in and not run.stop and not results.stat().st_size:
                raise SandboxFailed("nothing could be kept; the image's tar must know `-T`")
            report = b"" if command.keep_in else results.read_bytes()
        return SandboxResult(run.exit_code, output, report, round(run.seconds * 1000), run.stop)

    def _cell(self, command: Command, folder: Path) -> RunSpec:
        archives = [
            Mount("read", f"/diffproof/{number}.tar", str(archive))
            for number, archive in enumerate(command.archives)
        ]
        folder.mkdir()
        folder.chmod(0o755)
        script = _script(command, (archive.target for archive in archives))
        for name, data in {**command.inputs, "run.sh": os.fsencode(script)}.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).parent.chmod(0o755)
            (folder / name).write_bytes(data)
            (folder / name).chmod(0o644)
        mounts = [
            *(Mount("scratch", place) for place in ("/tmp", "/dev/shm", HOME, command.root)),
            *(Mount("read", INPUT, str(folder)), *archives, *command.mounts),
        ]
        mounts.sort(key=lambda mount: mount.target.count("/"))
        name = f"diffproof-{secrets.token_hex(6)}"
        return RunSpec(name, tuple(mounts), command.network, self.settings)


def _script(command: Command, archives: Iterable[str]) -> str:
    exports = [f"export {k}={quote(v)}" for k, v in {**_FIXED, **command.variables}.items()]
    if command.path:
        exports.append(f'export PATH={quote(":".join(command.path))}:"$PATH"')
    files = _THE_FILES.format(folders=f"{quote('.' + command.root)} .{HOME}")
    return _SCRIPT.format(
        proxies=f"{_PROXIES} {_PROXIES.upper()}",
        home=HOME,
        archives=" ".join(archives),
        root=quote(command.root),
        seconds=f"{command.seconds:g}",
        exports="\n".join(exports),
        command=quote(command.line),
        results=files if command.keep_in else _THE_REPORT,
    )


@dataclass
class _Run:
    executor: Executor
    cell: RunSpec
    command: Command
    sink: IO[bytes]
    output: bytearray = field(default_factory=bytearray)
    awaited: int = len(_READY)
    """How much of the word that marks the command's start has yet to come."""
    stop: Stop | None = None
    exit_code: int = _KILLED
    seconds: float = 0

    def watch(self) -> None:
        engine, began = self.executor.engine, time.monotonic()
        with subprocess.Popen(
            engine.arguments(self.cell, f"{INPUT}/run.sh"),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=engine.environment(),
            start_new_session=True,
        ) as process:
            try:
                self._follow(process, began)
            finally:
                if process.poll() is None:
                    engine.end(self.cell, process.pid)
                    process.kill()
        self.seconds = time.monotonic() - began
        if not self.stop:
            self.exit_code = process.returncode
            if self.exit_code == _KILLED and self.seconds >= self.command.seconds:
                self.stop = Stop.TIME

    def _follow(self, process: subprocess.Popen[bytes], began: float) -> None:
        assert process.stdout and process.stderr
        with suppress(OSError):  # So that another user can open /dev/stderr. macOS refuses.
            os.fchmod(process.stderr.fileno(), 0o666)
        with selectors.DefaultSelector() as pipes:
            pipes.register(process.stdout, selectors.EVENT_READ, self._take_results)
            pipes.register(process.stderr, selectors.EVENT_READ, self._take_output)
            due = began + _POLL_SECONDS
            while not self.stop and (pipes.get_map() or process.poll() is None):
                for pipe, _ in pipes.select(_POLL_SECONDS if pipes.get_map() else 0.001):
                    if data := os.read(pipe.fd, MB):
                        pipe.data(data)
                    else:
                        pipes.unregister(pipe.fileobj)
                if time.monotonic() >= due:
                    self.stop = self.stop or self._excess(process.pid, began)
                    due = time.monotonic() + _POLL_SECONDS

    def _excess(self, pid: int, began: float) -> Stop | None:
        if self.executor.closed.is_set():
            raise SandboxFailed("the review was interrupted")
        if time.monotonic() - began > self.command.seconds + _GRACE_SECONDS:
            return Stop.TIME
        return self.executor.engine.excess(self.cell, pid)

    def _take_output(self, data: bytes) -> None:
        self.output += data
        if len(self.output) > MAX_OUTPUT_BYTES:
            self.stop = Stop.OUTPUT

    def _take_results(self, data: bytes) -> None:
        data, self.awaited = data[self.awaited :], max(0, self.awaited - len(data))
        self.sink.write(data)
        limit = (
            2 * self.cell.settings.sandbox_disk_mb * MB if self.command.keep_in else MAX_REPORT_SIZE
        )
        if self.sink.tell() > limit:
            self.stop = Stop.OUTPUT

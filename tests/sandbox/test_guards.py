"""What a repository's code cannot do. test_engines.py runs all of this as an ordinary user too."""

import os
import secrets
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from diffproof.sandbox.run_spec import SandboxFailed, Stop
from tests.support.sandboxed import Sandboxed

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def project(repo):
    return repo.commit({".gitignore": ".env\n.venv\nnode_modules\n*.log\n", "app.py": "x = 1\n"})


@pytest.fixture
def mark():
    """A word for a command line, by which any survivor can be found."""
    word = f"mark{secrets.token_hex(8)}"
    yield word
    assert [p for p in psutil.process_iter(["cmdline"]) if word in str(p.info["cmdline"])] == []


def test_it_runs_on_the_tree_at_the_checkouts_path_without_privileges(project):
    outcome = Sandboxed(project.write({"app.py": "x = 2\n"}))(
        "pwd; cat app.py; whoami; grep CapEff /proc/self/status; echo ok >/dev/stderr; exit 3"
    )
    assert outcome.exit_code == 3
    assert outcome.output.split() == [
        str(project.path),
        *"x = 2 sandbox CapEff:".split(),
        "0" * 16,
        "ok",
    ]


def test_no_variable_of_the_host_is_seen(project, monkeypatch):
    monkeypatch.setenv("OUR_SECRET", "swordfish")
    outcome = Sandboxed(project)("env; cat /proc/*/environ /proc/*/cmdline /diffproof/in/*")
    assert ("HOME=/diffproof/home" in outcome.output, "swordfish" in outcome.output) == (
        True,
        False,
    )


def test_no_home_file_ignored_file_or_credential_is_readable(project, tmp_path, monkeypatch):
    home = Path.home()
    private = [
        ".ssh/id_rsa",
        "notes.txt",
        "bin/deploy",
        ".local/share/keys",
        ".cargo/credentials.toml",
    ]
    tools = ["bin/node", ".local/bin/uv", ".cargo/bin/cargo"]
    for name in private + tools:
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("#!/bin/sh\necho a tool" if name in tools else "swordfish")
        (home / name).chmod(0o755)
    folders = [str((home / name).parent) for name in tools]
    monkeypatch.setenv("PATH", os.pathsep.join(folders), prepend=os.pathsep)
    project.write({".env": "swordfish", "debug.log": "swordfish", "prod.pem": "swordfish"})
    project.git("config", "remote.origin.url", "https://swordfish@example.com")
    (project.path / "link").symlink_to(home / "notes.txt")
    outcome = Sandboxed(project)(f"node; uv; cargo; cat link; grep -rs fish {tmp_path} ~; ls /etc")
    assert outcome.output.count("a tool") == 3
    assert "swordfish" not in outcome.output
    assert "shadow" not in outcome.output


def test_a_change_cannot_have_a_host_folder_lent_to_it(project, monkeypatch):
    (vault := Path.home() / "vault").mkdir()
    (vault / "key").write_text("swordfish")
    (vault / "key").chmod(0o755)
    project.write({"bin/keep": "", "venv/pyvenv.cfg": f"home = {vault}", "web/package.json": "{}"})
    for name, target in {
        "bin/node": vault / "key",
        "web/node_modules": vault,
        "vendor": vault,
    }.items():
        (project.path / name).symlink_to(target)
    (project.path / "venv/bin").mkdir()
    (project.path / "venv/bin/python").symlink_to(vault / "key")
    monkeypatch.setenv(
        "PATH", f"{project.path}/bin:{project.path}/venv/bin:bin", prepend=os.pathsep
    )
    outcome = Sandboxed(project)(f"cat bin/node vendor/key web/node_modules/key {vault}/key; ls")
    assert ("app.py" in outcome.output, "swordfish" in outcome.output) == (True, False)


def test_a_listener_on_loopback_is_out_of_reach(project):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        program = f"import socket; socket.create_connection({listener.getsockname()}, 5)"
        assert subprocess.run([sys.executable, "-c", program]).returncode == 0
        assert "ConnectionRefusedError" in Sandboxed(project)(f'python3 -c "{program}"').output


def test_nothing_of_the_host_is_written(project):
    project.write(
        {
            "node_modules/left-pad/index.js": "kept",
            ".venv/pyvenv.cfg": "",
            ".venv/pip.conf": "swordfish",
        }
    )
    run = Sandboxed(project)
    assert (
        run("echo y >app.py && touch new && rm .gitignore && cat node_modules/*/*").output == "kept"
    )
    for place in (
        "node_modules/x",
        ".venv/x",
        "/usr/x",
        "/x",
        "/dev/x",
        "$(dirname $(command -v python3))/x",
    ):
        assert not run(f"touch {place}").passed
    assert run("cat app.py; ls new; cat .venv/pip.conf").output.startswith("x = 1\nls: ")
    assert "swordfish" not in run("cat .venv/pip.conf").output
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("program", "stop"),
    [
        ("while True: pass", Stop.TIME),
        ("import os, time; os.fork() or os.setsid(); time.sleep(99)", Stop.TIME),
        (
            "import time; x = []\nwhile len(x) < 900: x.append(b'x' * 2**20); time.sleep(0.001)\ntime.sleep(99)",
            Stop.MEMORY,
        ),
        (
            "import os, time\nfor _ in range(3): os.fork()\nx = b'x' * 60 * 2**20; time.sleep(99)",
            Stop.MEMORY,
        ),
        (
            "import os, time; f = os.memfd_create('x')\nfor _ in range(220): os.write(f, b'x' * 2**20)\ntime.sleep(9)",
            Stop.MEMORY,
        ),
        ("while True: print('x' * 9999)", Stop.OUTPUT),
        (
            "f = open('/diffproof/home/.report', 'w')\nfor _ in range(65): f.write('x' * 2**20)",
            Stop.OUTPUT,
        ),
    ],
)
def test_a_runaway_is_stopped_and_leaves_nothing(project, mark, program, stop):
    run = Sandboxed(project.write({"runaway.py": program}), sandbox_memory_mb=200)
    outcome = run(f"python3 runaway.py {mark}", seconds=1 if stop is Stop.TIME else 60)
    assert (outcome.stop, outcome.passed) == (stop, False)
    left = [path.suffix for path in run.scratch.iterdir() if path.suffix != ".mask"]
    assert left == [".tar", ".tar"]  # The unchanged files and the rest, for the next run.


def test_a_flood_of_processes_is_stopped(project, mark):
    run = Sandboxed(project, sandbox_processes=32)
    flood = f"for n in $(seq 2000); do sh -c 'sleep 99; : {mark}' & done"
    assert run(f"while :; do ({flood}) 2>/dev/null; done").stop is Stop.PROCESSES


def test_the_kernel_bounds_a_flood_between_two_looks(project):
    program = "import threading, time\nfor n in range(999): threading.Thread(target=time.sleep, args=[9], daemon=True).start()"
    outcome = Sandboxed(project.write({"a.py": program}), sandbox_processes=16)("python3 a.py")
    assert "can't start new thread" in outcome.output


def test_what_it_starts_in_the_background_ends_with_it(project, mark):
    assert Sandboxed(project)(f"setsid sh -c 'sleep 99; : {mark}' & echo done").output == "done\n"


@pytest.mark.parametrize("folder", [".", "/tmp", "~", "/dev/shm"])
def test_the_disk_cannot_be_filled(project, folder):
    outcome = Sandboxed(project, sandbox_disk_mb=4)(f"head -c 9000000 /dev/zero >{folder}/big")
    assert "No space left" in outcome.output


def test_a_tree_larger_than_the_disk_limit_is_not_written_out(project):
    run = Sandboxed(project.write({f"{n}.bin": bytes(2**19) for n in range(3)}), sandbox_disk_mb=1)
    with pytest.raises(OSError, match="SANDBOX_DISK_MB"):
        run("true")
    assert list(run.scratch.glob("*.tar")) == []


def test_an_interrupt_ends_the_run(project, mark):
    run = Sandboxed(project)
    threading.Timer(0.5, run.sandbox.executor.closed.set).start()
    with pytest.raises(SandboxFailed, match="interrupted"):
        run(f"sleep 99; : {mark}")

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pytest

from diffproof.domain.settings import Settings
from diffproof.sandbox.container import Container
from diffproof.sandbox.run_spec import Mount, RunSpec, Stop
from tests.support.sandboxed import Sandboxed

ROOT = Path(__file__).parents[2]
NOBODY = 65534


@pytest.mark.skipif(os.geteuid() != 0, reason="the guards have just been tested as this user")
def test_the_guards_hold_for_an_ordinary_user(sandbox):
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        # This Python and these tests may lie under a folder that only root can enter.
        shown, made = [], set()
        for path in map(Path, (sys.base_prefix, sys.prefix, ROOT)):
            closed = [each for each in reversed(path.parents) if not each.stat().st_mode & 1]
            for each in (
                p for p in reversed(path.parents) if closed and p.is_relative_to(closed[0])
            ):
                shown += (
                    []
                    if each in made
                    else ["--perms", "755", "--dir" if made & {closed[0]} else "--tmpfs", each]
                )
                made.add(each)
            shown += ["--ro-bind", path, path]
        become = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        tests = [
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:cacheprovider",
            f"--basetemp={folder}/t",
            *("tests/sandbox/test_guards.py", "tests/sandbox/test_fidelity.py"),
        ]
        done = subprocess.run(
            ["bwrap", "--dev-bind", "/", "/", *shown, *become, sys.executable, *tests],
            cwd=ROOT,
            env={"PATH": "/usr/bin:/bin", "HOME": folder, "CI": "true", "PYTHONPATH": ROOT / "src"},
            capture_output=True,
            text=True,
        )
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr


@pytest.fixture
def podman(tmp_path, monkeypatch):
    """Podman, with a store of its own and an image of busybox, sh and tar."""
    if not (
        shutil.which("podman") and shutil.which("runc") and (busybox := shutil.which("busybox"))
    ):
        pytest.skip("needs podman, runc and a static busybox")
    with tempfile.TemporaryDirectory() as short:  # Podman refuses a long path for its run folder.
        (tmp_path / "containers.conf").write_text(
            f'[engine]\nruntime = "runc"\nevents_logger = "none"\ncgroup_manager = "cgroupfs"\ntmp_dir = "{short}/tmp"\n'
        )
        (tmp_path / "storage.conf").write_text(
            f'[storage]\ndriver = "vfs"\ngraphroot = "{short}/store"\nrunroot = "{short}/run"\n'
        )
        monkeypatch.setenv("CONTAINERS_CONF", str(tmp_path / "containers.conf"))
        monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(tmp_path / "storage.conf"))
        with tarfile.open(tmp_path / "image.tar", "w", dereference=True) as image:
            image.add(busybox, "bin/busybox")
            programs = [shutil.which("tar"), shutil.which("sh")]
            for library in set(
                re.findall(r"(/\S+) \(", subprocess.check_output(["ldd", *programs], text=True))
            ):
                image.add(library)
            for program in programs:
                image.add(program, f"bin/{Path(program).name}")
            names = subprocess.check_output([busybox, "--list"], text=True).split()
            for name in set(names) - {"busybox", "tar", "sh"}:
                link = tarfile.TarInfo(f"bin/{name}")
                link.type, link.linkname = tarfile.SYMTYPE, "busybox"
                image.addfile(link)
        subprocess.run(
            ["podman", "import", "-c", "ENV PATH=/bin", tmp_path / "image.tar", "localhost/tiny"],
            check=True,
            capture_output=True,
        )
        monkeypatch.setenv("DIFFPROOF_SANDBOX", "podman")
        monkeypatch.setenv("DIFFPROOF_SANDBOX_IMAGE", "localhost/tiny")
        yield
        assert subprocess.check_output(["podman", "ps", "--all", "--quiet"]) == b""


@pytest.mark.slow
def test_podman_keeps_the_same_promises(podman, repo, monkeypatch):
    monkeypatch.setenv("OUR_SECRET", "swordfish")
    monkeypatch.setenv("https_proxy", "http://swordfish@127.0.0.1:1")
    repo.commit({".gitignore": ".env\nnode_modules\n", "a.txt": "old"})
    repo.write({"a.txt": "new", ".env": "swordfish", "node_modules/x/y": "lent"})
    run = Sandboxed(
        repo,
        {"build": "cp a.txt built"},
        sandbox_memory_mb=64,
        sandbox_disk_mb=4,
        sandbox_processes=16,
    )
    assert run("cat built node_modules/x/y", side="base").output == "oldlent"
    assert (
        run("touch node_modules/.vite-temp/a && cat .git/HEAD").output == "ref: refs/heads/main\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        said = run(
            f"env; cat .env /proc/*/environ; echo x >a.txt; touch node_modules/z /z; nc 127.0.0.1 {listener.getsockname()[1]};"
            "head -c 9000000 /dev/zero >big; for n in $(seq 200); do sleep 9 & done"
        ).output
    assert ("swordfish" in said, said.count("Read-only"), repo.read("a.txt")) == (False, 2, b"new")
    assert all(words in said for words in ("refused", "fork")) and "head: " in said
    assert run("while :; do :; done", seconds=1).stop is Stop.TIME
    assert run("yes").stop is Stop.OUTPUT
    assert run("x=x; for n in $(seq 28); do x=$x$x; done").exit_code == 137


def test_a_review_under_podman(podman, repo, review):
    repo.change(
        {".diffproof.toml": '[checks]\ntest = "grep -q old a.txt"', "a.txt": "old\n"},
        {"a.txt": "new\n"},
    )
    assert [f["standing"] for f in review("--no-model")["findings"]] == ["reproduced"]


def test_the_command_for_docker(tmp_path):
    mounts = (Mount("scratch", "/a b"), Mount("read", "/a b/c,d", '/e"f'))
    spec = RunSpec("run-1", mounts, False, Settings(home=tmp_path, sandbox_memory_mb=512))
    words = Container("docker", "/bin/docker", "python:3").build_arguments(spec, "/run.sh")
    assert {
        "--network=none",
        "--cap-drop=ALL",
        "--read-only",
        "--memory=512m",
        "--pull=never",
    } < set(words)
    assert '--mount=type=bind,"source=/e""f","target=/a b/c,d",readonly' in words
    assert words[-3:] == ["--", "python:3", "/run.sh"]


def test_with_no_sandbox_nothing_runs_and_everyone_is_told(
    repo, review, cli, tmp_path, monkeypatch
):
    (tools := tmp_path / "tools").mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    (tools / "bwrap").write_text(
        "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"
    )
    (tools / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tools))
    monkeypatch.setenv("DIFFPROOF_SANDBOX", "auto")
    repo.change({".diffproof.toml": f'[checks]\ntest = ": >{tmp_path}/ran"'}, {"a.txt": "new\n"})
    result = review("--no-model")
    assert (result["verdict"], result["checks"][0]["status"]) == ("approve", "not-run")
    assert "no sandbox" in result["notes"][0] and not (tmp_path / "ran").exists()
    [said] = [
        d for d in json.loads(cli("doctor", "--format", "json").out) if d["name"] == "sandbox"
    ]
    assert all(
        words in said["detail"] for words in ("user namespaces", "apt install bubblewrap", "Podman")
    )

"""Mounting the toolchains on the user's PATH in the sandbox, without the files beside them."""

import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from diffproof.sandbox.run_spec import Mount

# Test runners name their own programs, in `testing/runners/`.
_PROGRAMS = "java mvn gradle ruby bundle php dotnet make just cc gcc git corepack".split()
_CODE_FOLDERS = "bin lib lib64 libexec include".split()
# The rest of a `share` folder may hold anything, so it is mounted only if a package manager filled
# it.
_DATA_FOLDERS = (
    "share/terminfo share/zoneinfo share/java share/perl* share/git-core share/cmake*".split()
)
_EXTRA_FOLDERS_BY_MARKER = {
    "pyvenv.cfg": "pyvenv.cfg share",
    "conda-meta": "conda-meta share ssl go *-linux-gnu",
    "VERSION": "VERSION go.env api pkg src",
    "release": "release conf jmods",
    "bin/m2.conf": "boot conf/logging",
    "Cellar": "Cellar opt share",
    "shims": "shims version versions installs plugins *env.d",
}
_VERSION_VARIABLES = (
    "PYENV_ROOT PYENV_VERSION RBENV_VERSION NODENV_VERSION JAVA_HOME RUSTUP_TOOLCHAIN"
)
# A folder of gems may also hold the user's `credentials`.
_GEM_FOLDERS = "bin gems specifications extensions bundler plugins".split()
MAX_LINKS = 20


@dataclass
class Toolchains:
    checkout: Path
    folders: list[Path]
    """The checkout's dependency folders. The rest of the checkout may come from the change."""
    mounts: dict[str, Mount] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    path: list[str] = field(default_factory=list)
    _seen: set[Path] = field(default_factory=set)

    def find(self, programs: Iterable[str], commands: Iterable[str]) -> "Toolchains":
        """Mount these programs, the common build tools, and any that the policy's commands name."""
        self.path = [p for p in dict.fromkeys(os.get_exec_path()) if self._is_trusted(Path(p))]
        named = (word for command in commands for word in re.findall(r"[\w.+-]+", command))
        for name in dict.fromkeys([*programs, *_PROGRAMS, *named]):
            if found := shutil.which(name, path=os.pathsep.join(self.path)):
                self._mount_program(Path(found))
        for folder in self.folders:
            if (folder / "pyvenv.cfg").is_file():
                self._mount_prefix(folder)
        self.variables |= {k: os.environ[k] for k in _VERSION_VARIABLES.split() if k in os.environ}
        if java := os.environ.get("JAVA_HOME"):
            self._mount_program(Path(java, "bin", "java"))
        self._mount_gems()
        self._mount_from_home()
        return self

    def _is_trusted(self, path: Path) -> bool:
        if not path.is_absolute():
            return False
        return any(map(path.is_relative_to, self.folders)) or not any(
            each.is_relative_to(self.checkout) for each in (path, *map(Path.resolve, path.parents))
        )

    def _mount_program(self, program: Path) -> None:
        """Mount a program, and each link that leads to it, which may be in another installation."""
        real = program.resolve()
        for _ in range(MAX_LINKS):
            if not self._is_trusted(program) or not real.is_file():
                return
            prefix = program.parent.parent
            if packages := [each for each in program.parents if each.name == "node_modules"]:
                self._mount(packages[-1])
            elif program.parent.name in ("bin", "shims") and self._is_an_installation(prefix):
                self._mount_prefix(prefix)
                self._mount(prefix / "share" / program.name)
            elif program == real:
                self._mount(real)
            else:
                self.mounts.setdefault(str(program), Mount("link", str(program), str(real)))
            if program == real:
                return
            target = program.parent / program.readlink() if program.is_symlink() else real
            program = Path(os.path.normpath(target))

    def _is_an_installation(self, prefix: Path) -> bool:
        """Whether the prefix holds only an installation, and none of the user's other files."""
        home = Path.home().resolve()
        if any(each.is_relative_to(prefix.resolve()) for each in (home / ".local", self.checkout)):
            return False
        is_a_manager = (prefix / "shims").exists() or (prefix / "Cellar").exists()
        return is_a_manager or not (prefix / ".git").exists()

    def _mount_prefix(self, prefix: Path) -> None:
        if prefix in self._seen:
            return
        self._seen.add(prefix)
        more = (
            names for mark, names in _EXTRA_FOLDERS_BY_MARKER.items() if (prefix / mark).exists()
        )
        for pattern in (*_CODE_FOLDERS, *_DATA_FOLDERS, *" ".join(more).split()):
            for part in sorted(prefix.glob(pattern)):
                self._mount(part)
        if (settings := prefix / "pyvenv.cfg").is_file():
            self._mount_program(prefix / "bin" / "python")
            if base := re.search(r"(?m)^home *= *(.*\S)", os.fsdecode(settings.read_bytes())):
                self._mount_program(Path(base[1], "python3"))

    def _mount_gems(self) -> None:
        for name in filter(os.environ.get, ("GEM_HOME", "GEM_PATH")):
            self.variables[name] = os.environ[name]
            for folder in os.environ[name].split(os.pathsep):
                for part in _GEM_FOLDERS:
                    self._mount(Path(folder, part))

    def _mount_from_home(self) -> None:
        """Mount what rustup and Python look for under HOME, which is empty in the sandbox."""
        home = Path.home()
        for name, usual, parts in (
            ("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml")),
            ("PYTHONUSERBASE", ".local", ("lib/python3*",)),
        ):
            folder = Path(os.environ.get(name) or home / usual)
            for part in (each for pattern in parts for each in sorted(folder.glob(pattern))):
                self._mount(part)
                self.variables[name] = str(folder)
        # rustup creates folders there when it starts.
        if rustup := self.variables.get("RUSTUP_HOME"):
            self.mounts[rustup] = Mount("scratch", rustup)

    def _mount(self, path: Path) -> None:
        if path.exists() and self._is_trusted(path):
            self.mounts[str(path)] = Mount.of(path)

"""Real git repositories for tests."""

import os
import subprocess
from pathlib import Path


class Repo:
    def __init__(self, path, *init_options):
        self.path = Path(path)
        if not (self.path / ".git").exists():
            self.path.mkdir(parents=True, exist_ok=True)
            self.git("init", "--quiet", "--initial-branch=main", *init_options)

    def run(self, *arguments, stdin=None):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(
            ["git", *identity, *map(str, arguments)],
            cwd=self.path,
            input=stdin,
            capture_output=True,
            check=True,
        ).stdout

    def git(self, *arguments, stdin=None):
        return self.run(*arguments, stdin=stdin).decode(errors="replace").strip()

    def write(self, files):
        """Write each file, or delete it if its content is None."""
        for name, content in files.items():
            file = self.path / os.fsdecode(name)
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def commit(self, files=None, message="A commit"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self

    def branch(self, name="feature"):
        self.git("switch", "--quiet", "--create", name)
        return self

    def change(self, before, after):
        """Commit `before` on main, and leave `after` in the working tree."""
        return self.commit(before).write(after)

    def read(self, name):
        return (self.path / name).read_bytes()


def numbered(count, start=1):
    return "".join(f"value_{n} = {n}\n" for n in range(start, start + count))

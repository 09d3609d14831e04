"""The real git repository behind a stand-in."""

import os
import re
import subprocess
from urllib.parse import urlsplit

from tests.support.forges.front import Response
from tests.support.repo import Repo


class Bare(Repo):
    def __init__(self, path):
        super().__init__(path, "--bare")

    def refs(self, prefix):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", prefix).splitlines()
        return dict(line.removeprefix(f"{prefix}/").split() for line in lines)

    def serve(self, request, path, user):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.path),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("git-protocol", ""),
            "PATH_INFO": path,
            "QUERY_STRING": urlsplit(request.target).query,
            "REQUEST_METHOD": request.method,
            "REMOTE_USER": user or "",
            "CONTENT_TYPE": request.headers.get("content-type", ""),
            "CONTENT_LENGTH": str(len(request.data)),
            "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
        }
        done = subprocess.run(
            ["git", "http-backend"], input=request.data, env=variables, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return Response(int(headers.pop("Status", "200")[:3]), body, headers)

    def merge(self, branch, commit):
        tree = self.git("merge-tree", "--write-tree", branch, commit)
        merged = self.git("commit-tree", tree, "-p", branch, "-p", commit, "-m", "Merge")
        self.git("update-ref", f"refs/heads/{branch}", merged)

    def changes(self, base, head):
        """Each changed file's old path, by its new one."""
        words = iter(
            self.run("diff", "-z", "-M", "--name-status", f"{base}...{head}")
            .decode()
            .split("\0")[:-1]
        )
        pairs = [(old := next(words), next(words) if status[0] == "R" else old) for status in words]
        return {new: old for old, new in pairs}

    def hunks(self, base, head, path):
        """Each hunk's lines as (old, new) numbers, with None on the side that lacks one."""
        if (old_path := self.changes(base, head).get(path)) is None:
            return []
        diff = self.run(
            "--literal-pathspecs", "diff", "-M", f"{base}...{head}", "--", old_path, path
        )
        hunks = []
        for line in diff.decode(errors="replace").split("\n"):
            if start := re.match(r"@@ -(\d+)\S* \+(\d+)", line):
                old, new = int(start[1]), int(start[2])
                hunks.append([])
            elif hunks and line[:1] in ("+", "-", " "):
                hunks[-1].append((None if line[0] == "+" else old, None if line[0] == "-" else new))
                old, new = old + (line[0] != "+"), new + (line[0] != "-")
        return hunks

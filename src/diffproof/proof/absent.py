"""Whether a failure comes from something that the user has and the sandbox does not."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from diffproof.checks.dependencies import dependency_changes, is_manifest
from diffproof.domain.change import Change
from diffproof.domain.paths import is_ci, is_fixture, is_prose
from diffproof.git.tree import Tree
from diffproof.proof.result import Result
from diffproof.sandbox.projects import ecosystem_of, ecosystem_of_runner, is_within
from diffproof.sandbox.sandbox import Sandbox

_NO_MODULE = re.compile(r"(?:No module named|cannot import name) '([\w.]+)'")
_NO_PACKAGE = re.compile(
    r"""(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)"""
    r"""|declaration file for module|type definition file for) ['"]?([^\s'"]+)"""
)
_NO_FILE = re.compile(
    r"""(?im)no such file or directory[:,] (?:\w+ )?['"]([^'"\n]+)"""
    r"""|(?<![^\s'"])([^\s'"]+)['"]?: (?:no such file|no matching files)"""
)
_NO_TYPES = re.compile(r"Do you need to install type definitions|JSX\.IntrinsicElements|TS2875")
_NO_GIT = re.compile(
    r"[Nn]ot a git repository|InvalidGitRepository|Command failed: git |"
    r"Command '[\[(]?'?(?:\S*/)?git\b.*status 128"
)
_COMMENT = re.compile(r"(?:^|\s)(?:#|//|/\*).*|^\s*\* .*")
_ENDINGS = ("", *".py .js .mjs .cjs .ts .tsx .d.ts .json .node".split())
_MOST_MANIFESTS = 200


@dataclass(frozen=True)
class Absences:
    sandbox: Sandbox
    change: Change
    tree: Tree

    def causes(
        self, names: Collection[str], after: Result, before: Result | None, folder: str
    ) -> dict[str, str]:
        """For each of these failures that an absence explains, which one."""
        own = {name: self._in(each.message, folder) for name, each in after.failures.items()}
        shared = self._in(after.output, folder)
        # A missing package's types cause complaints that do not name it, new ones too.
        if after.runner != "diagnostics" or self._has_packages(folder):
            shared -= self._in(before.output if before else "", folder).union(*own.values())
        shared |= self._newly_read(after)
        found = {name: own.get(name) or shared for name in names}
        return {name: min(causes) for name, causes in found.items() if causes}

    def _in(self, text: str, folder: str) -> set[str]:
        modules, packages = set(_NO_MODULE.findall(text)), set(_NO_PACKAGE.findall(text))
        sought = {"".join(groups) for groups in _NO_FILE.findall(text)}
        sought |= packages | {module.replace(".", "/") for module in modules}
        causes = {f"the sandbox leaves out {p}" for each in sought for p in self._left_out(each)}
        lacking = {name for name in modules if self._is_a_dependency(name)}
        for name in packages:
            if not self._has_packages(folder):
                name = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
                lacking |= {name, f"@types/{name}"} & self._declared
            elif self._is_a_dependency(name):
                lacking.add(name)
        causes |= {f"the dependency {name} is not installed" for name in lacking}
        if _NO_TYPES.search(text) and self._declared and not self._has_packages(folder):
            causes.add("the project's packages are not installed")
        if _NO_GIT.search(text):
            causes.add("the sandbox leaves out .git")
        return causes

    def _left_out(self, sought: str) -> Iterator[str]:
        """What is sought may be named from any folder, and without its ending."""
        root = self.sandbox.root
        parts = [p for p in sought.removeprefix(root).split("/") if p not in ("", ".", "..")]
        for path in self._missing if parts else ():
            for end in range(1, len(parts) + 1):
                start, rest = "/" + "/".join(parts[:end]), parts[end:]
                if not rest and f"/{path.rstrip('/')}".endswith(tuple(start + e for e in _ENDINGS)):
                    yield path
                elif rest and f"/{path.rstrip('/')}".endswith(start):
                    inner = posixpath.join(root, path, *rest)
                    if path in self.tree.entries or any(
                        os.path.lexists(inner + e) for e in _ENDINGS
                    ):
                        yield path

    @cached_property
    def _missing(self) -> list[str]:
        """Not what the change removed, nor the stale copy of a folder that the build makes."""
        sandbox = self.sandbox
        base = sandbox.objects.listing(sandbox.snapshot.base)
        ignored = [path for path in sandbox.ignored if path not in base]
        if sandbox.policy.build:
            ignored = [path for path in ignored if not path.endswith("/")]
        return [*sandbox.withheld(self.tree.oid), *ignored]

    def _newly_read(self, result: Result) -> set[str]:
        """Code that loads settings often says nothing of a file that is not there."""
        added = "\n".join(_added_code(self.change, result))
        return {
            f"the sandbox leaves out {path}"
            for path in self.sandbox.withheld(self.tree.oid)
            if self.tree.entries[path].is_file
            and re.search(rf"""["'`/]{re.escape(posixpath.basename(path))}["'`]""", added)
        }

    def _has_packages(self, folder: str) -> bool:
        return self.sandbox.installs_per_tree or any(
            name == "node_modules" and is_within(folder, place)
            for place, name in map(posixpath.split, self.sandbox.shared.folders)
        )

    def _is_a_dependency(self, name: str) -> bool:
        """Rather than the repository's own code, which the change may have taken away."""
        if not {name.lower(), name.lower().replace("_", "-")} & self._declared:
            return False
        base = self.sandbox.objects.listing(self.sandbox.snapshot.base)
        own = name.rpartition("/")[2]
        return not any(own in path.removesuffix(".py").split("/") for path in base)

    @cached_property
    def _declared(self) -> set[str]:
        paths = [path for path in self.tree.entries if is_manifest(path) and not is_fixture(path)]
        return {
            change.split()[1].lower()
            for path, version in self.tree.read_many(paths[:_MOST_MANIFESTS]).items()
            for change in dependency_changes(path, "", version.text)
            if change.startswith("adds ")
        }


def _added_code(change: Change, result: Result) -> Iterator[str]:
    """The new lines that may have had a part in this run, without their comments."""
    ours = ecosystem_of_runner(result.runner)
    for file in change.files:
        is_foreign = ours and ecosystem_of(file.path) not in (None, ours)
        if is_foreign or is_prose(file.path) or is_ci(file.path):
            continue
        unrun = result.executable.get(file.path, frozenset()) - result.executed.get(
            file.path, set()
        )
        for number in sorted(file.added_lines - unrun):
            yield _COMMENT.sub("", file.new.excerpt(number, number))

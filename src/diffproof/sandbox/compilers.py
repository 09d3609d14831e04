"""The compilers whose caches are kept, and how to fill each cache without running a test."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from diffproof.git.tree import Tree


@dataclass(frozen=True)
class Compiler:
    manifest: str
    used_by: str
    """A regular expression for the command lines that may start it."""
    test_command: str
    options: str
    """The options that make the test command compile everything, and run nothing."""
    usual_arguments: str
    """These are used unless the policy runs the test command with its own."""
    workspace_marker: str = ""
    """A manifest that holds this text builds the projects below it."""
    output: tuple[str, ...] = ()
    """What it writes in the project's folder."""
    timed_sources: str = ""
    """If it goes by file times, the suffix of its sources."""
    compiles_each_side: bool = False
    """Whether compiling is so slow that reruns should not repeat it."""


@dataclass(frozen=True)
class Compilation:
    compiler: Compiler
    folder: str
    line: str


COMPILERS = (
    Compiler(
        manifest="Cargo.toml",
        used_by=r"\b(?:cargo|make|just)\b",
        test_command="cargo test",
        options="--no-run",
        usual_arguments="--workspace",
        workspace_marker="[workspace",
        output=("target", "Cargo.lock"),
        timed_sources=".rs",
        compiles_each_side=True,
    ),
    Compiler(
        manifest="go.mod",
        used_by=r"\b(?:go|gotestsum|make|just)\b",
        test_command="go test",
        options="-buildvcs=false -exec=true",
        usual_arguments="./...",
    ),
)


def find_compilation(
    tree: Tree, line: str, folder: str, policy_commands: Iterable[str]
) -> Compilation | None:
    """Return how to compile ahead what a command line in this folder will need.

    `line` and `folder` may come from the change. They only choose among commands that are ours or
    the policy's, for a project that this trusted tree has.
    """
    for compiler in (each for each in COMPILERS if re.search(each.used_by, line)):
        if (project := _find_project(tree, compiler, folder)) is not None:
            pattern = rf"(?:^|&& ){compiler.test_command}\b([^;&|<>\n]*)"
            own = (found[1] for each in policy_commands if (found := re.search(pattern, each)))
            arguments = next(own, compiler.usual_arguments).strip()
            command = f"{compiler.test_command} {compiler.options} {arguments}"
            return Compilation(compiler, project, command)
    return None


def _find_project(tree: Tree, compiler: Compiler, folder: str) -> str | None:
    parts = folder.split("/") if folder else []
    paths = ["/".join([*parts[:end], compiler.manifest]) for end in range(len(parts), -1, -1)]
    manifests = [path for path in paths if path in tree.entries]
    if compiler.workspace_marker and len(manifests) > 1:
        texts = {path: version.text for path, version in tree.read_many(manifests).items()}
        manifests.sort(key=lambda path: compiler.workspace_marker not in texts.get(path, ""))
    return posixpath.dirname(manifests[0]) if manifests else None

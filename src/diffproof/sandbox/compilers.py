"""The compilers whose caches are kept, and how to fill each cache without running a test."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from diffproof.git.tree import Tree

_HASH = "?" * 16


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
    sources: str = ".*"
    """A regular expression for the files whose edits it is sure to notice."""
    own_output: tuple[str, ...] = ()
    """Patterns for its output from the package `{name}`, which any other change makes stale."""
    clean_up: str = "true"
    """A command that removes the output which must not be cached."""
    unseen_inputs: tuple[str, ...] = ()
    """The suffixes of files that it may read without noticing their edits."""
    keeps_partial_output: bool = False
    """Whether what it has compiled is worth keeping even if some package does not build."""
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
        # A build script or a macro may read any file without telling Cargo, and what a script once
        # wrote stays in its `OUT_DIR`.
        sources=r"(?:.*/)?(?:src|tests|benches|examples)/.*(?<!/build)\.rs",
        own_output=tuple(
            f"*/target/*/{each}/{{name}}-{_HASH}" for each in ("build", ".fingerprint")
        ),
        # Cargo links each program to its plain name in every run, and never removes such a link.
        clean_up=(
            "[ ! -d target ] || find target -type f -links +1 ! -path '*/deps/*' "
            f"! -path '*/build/*' ! -path '*/incremental/*' ! -name '*-{_HASH}' -exec rm {{}} +"
        ),
        compiles_each_side=True,
    ),
    Compiler(
        manifest="go.mod",
        used_by=r"\b(?:go|gotestsum|make|just)\b",
        test_command="go test",
        options="-buildvcs=false -exec=true",
        usual_arguments="./...",
        keeps_partial_output=True,
        # Go does not follow what cgo includes or links from another folder.
        unseen_inputs=tuple(
            ".c .cc .cpp .cxx .m .h .hh .hpp .hxx .inc .inl .def .a .o .so".split()
        ),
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


def list_own_output(tree: Tree, compiler: Compiler) -> tuple[str, ...]:
    """Return patterns for what the compiler makes from the tree, and not from its dependencies."""
    paths = (path for path in tree.entries if posixpath.basename(path) == compiler.manifest)
    text = "\n".join(version.text for version in tree.read_many(paths).values())
    names = sorted({*re.findall(r"""\bname\s*=\s*["']([\w-]+)["']""", text)})
    return tuple(pattern.format(name=name) for name in names for pattern in compiler.own_output)


def _find_project(tree: Tree, compiler: Compiler, folder: str) -> str | None:
    parts = folder.split("/") if folder else []
    paths = ["/".join([*parts[:end], compiler.manifest]) for end in range(len(parts), -1, -1)]
    manifests = [path for path in paths if path in tree.entries]
    if compiler.workspace_marker and len(manifests) > 1:
        texts = {path: version.text for path, version in tree.read_many(manifests).items()}
        manifests.sort(key=lambda path: compiler.workspace_marker not in texts.get(path, ""))
    return posixpath.dirname(manifests[0]) if manifests else None

"""One commit of a real repository, with a scripted claim that can be proved and patched."""

import difflib
import json
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from diffproof.codegraph.languages import detect_family
from diffproof.domain.paths import is_test
from diffproof.git.run import Git
from tests.support.server import Call, claim, findings

# The project's own tests would take most of the time, so commands that end at once replace them.
POLICY = """[checks.test]
command = "echo 'ok 1 - all'"
file_command = "sh {file}"
test_files = "test_*.sh"
"""
AUTHOR = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com")


@dataclass(frozen=True)
class RealChange:
    """The branch `change` has the commit. `main` is checked out, and has it as uncommitted work."""

    folder: Path
    files: int
    path: str
    """The source file that the claim is about."""
    symbol: str
    claim: dict[str, object]
    proof: dict[str, str]
    patch: str

    @property
    def submitted(self) -> list[dict[str, object]]:
        kept = ("title", "body", "path", "quote", "start_line", "severity")
        return [{name: self.claim[name] for name in kept} | self.proof | {"patch": self.patch}]

    def write_claims(self) -> Path:
        file = self.folder.with_suffix(".json")
        file.write_text(json.dumps({"findings": self.submitted}))
        return file

    def answer(self, call: Call) -> object:
        if call.role == "correctness" and self.path in call.paths:
            return findings(self.claim)
        return {"prover": self.proof, "fixer": {"patch": self.patch}}.get(call.role)


def copy_change(source: str, folder: Path) -> RealChange:
    """`source` is REPOSITORY or REPOSITORY@COMMIT. That repository is only read."""
    origin, _, revision = source.partition("@")
    commit = Git(Path(origin)).line("rev-parse", revision or "HEAD")
    Git(Path()).run("clone", "--shared", "--no-checkout", origin, str(folder))
    git = Git(folder)
    git.run("checkout", "-B", "main", f"{commit}~")
    git.run("remote", "remove", "origin")
    (folder / ".diffproof.toml").write_text(POLICY)
    git.run("add", ".diffproof.toml")
    git.run(*AUTHOR, "commit", "-m", "Add a policy")
    git.run(*AUTHOR, "cherry-pick", commit)
    git.run("branch", "change")
    git.run("reset", "HEAD~")

    edited = git.line("diff", "--name-only", "--diff-filter=M").splitlines()
    path = next(each for each in edited if detect_family(each) and not is_test(each))
    lines = (folder / path).read_text().splitlines(keepends=True)
    added = re.findall(r"(?m)^\+(?!\+)(.*)", git.line("diff", "--", path))
    quote = max(added, key=len)
    number = lines.index(f"{quote}\n") + 1
    comment = "# Patched.\n" if path.endswith((".py", ".rb")) else "// Patched.\n"
    patch = "".join(difflib.unified_diff(lines, [*lines, comment], f"a/{path}", f"b/{path}"))
    # This fails on the change alone: the base and the patched file both have other contents.
    differs = f'[ "$(git hash-object {shlex.quote(path)})" != {git.line("hash-object", path)} ]'
    test = f"{differs} && echo 'ok 1 - differs' || {{ echo 'not ok 1 - differs'; exit 1; }}\n"
    return RealChange(
        folder,
        files=len(git.records("ls-files", "-z")),
        path=path,
        symbol=max(re.findall(r"\w+", quote), key=len),
        claim=claim(path, quote, start_line=number, end_line=number),
        proof={"contract": "Its callers.", "test_path": "test_claim.sh", "test_code": test},
        patch=patch,
    )

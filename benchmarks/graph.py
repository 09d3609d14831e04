"""The code graph on a repository of Python's standard library."""

import os
import shutil
import sys
import sysconfig
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.measure import DIFFPROOF, Sample, isolated, ratio, report, run, side_by_side
from tests.support.repo import Repo
from tests.support.server import ModelServer

# What a plain indexer does: read each file, parse it, and run the grammar's own tags query.
PARSE_AND_TAG = """
import pathlib, sys, tree_sitter, tree_sitter_python as python
language = tree_sitter.Language(python.language())
parser, query = tree_sitter.Parser(language), tree_sitter.Query(language, python.TAGS_QUERY)
for file in pathlib.Path(sys.argv[1]).rglob("*.py"):
    tree_sitter.QueryCursor(query).captures(parser.parse(file.read_bytes()).root_node)
"""
# The edit is in a function that over a hundred files call.
EDITED = "textwrap.py"
EDIT = (
    "def dedent(text):",
    "def dedent(text, strict=False):\n    _whitespace_only_re.search(text)",
)


# A harder case: any of those files might pass it by name.
RENAME = ("def dedent(text):", "def dedent(source):\n    text = source")


def repository(folder: Path, whole: bool) -> Path:
    library = Path(sysconfig.get_path("stdlib"))
    names = (file.relative_to(library) for file in library.rglob("*.py" if whole else EDITED))
    files = {
        str(name): (library / name).read_bytes()
        for name in names
        if "site-packages" not in name.parts
    }
    repo = Repo(folder).commit(files)
    repo.git("gc", "--quiet")
    print(f"{sum(data.count(10) for data in files.values()):,} lines in {len(files):,} files")
    return repo.write({EDITED: files[EDITED].decode().replace(*EDIT)}).path


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch, ModelServer() as model:
        folder = Path(scratch)
        large, tiny = repository(folder / "large", True), repository(folder / "tiny", False)
        environment = isolated(
            folder,
            DIFFPROOF_MODEL="instant",
            DIFFPROOF_BASE_URL=model.url,
            DIFFPROOF_ANALYSERS="none",
            DIFFPROOF_SANDBOX="off",  # Or it would time the standard library's own tests.
        )

        def warm(path: Path, *arguments: str) -> Sample:
            return run([*DIFFPROOF, *arguments, "-C", str(path)], environment)

        def cold(path: Path, *arguments: str) -> Sample:
            shutil.rmtree(folder / "state", ignore_errors=True)
            return warm(path, *arguments)

        swarm = side_by_side(*(partial(cold, path, "review") for path in (large, tiny)))
        checks = side_by_side(
            *(partial(cold, path, "review", "--no-model") for path in (large, tiny))
        )
        for path in (large, tiny):
            Repo(path).git("restore", EDITED)
            Repo(path).write({EDITED: (path / EDITED).read_text().replace(*RENAME)})
        worst = side_by_side(*(partial(cold, path, "review") for path in (large, tiny)))
        first, second, loop = side_by_side(
            partial(cold, large, "graph", "rebuild"),
            partial(warm, large, "graph", "rebuild"),
            partial(run, [sys.executable, "-c", PARSE_AND_TAG, str(large)], environment),
            rounds=3,
        )
    processes = (os.cpu_count() or 1) + 1
    print(f"       the rebuild kept {first.cores:.2f} cores busy")
    return all(
        [
            ratio("cold review, large / tiny repository", *swarm, 1.5),
            ratio("the same with --no-model", *checks, 1.5),
            ratio("cold review of a renamed parameter, large / tiny", *worst, 1.5),
            ratio("rebuild / single-threaded parse and tag", first, loop, 1),
            report(
                "rebuild, MB if all its processes peak at once", first.megabytes * processes, 500
            ),
            ratio("second rebuild / first", second, first, 0.1),
        ]
    )


if __name__ == "__main__":
    sys.exit(not main())

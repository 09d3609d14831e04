"""PR-Agent's comments on a file of cases, in the form that `diffproof eval --against` reads.

    python -m benchmarks.pr_agent ENVIRONMENT BASE_URL CASES CLONES > pr-agent.json

ENVIRONMENT is a Python 3.12 virtualenv that holds `pr-agent`. It runs with its own defaults.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from diffproof.evaluation.cases import Case, find_clone, read_cases
from diffproof.git.repository import Repository


def command(environment: Path, diff: Path, output: Path) -> list[str]:
    program = environment / "bin/pr-agent"
    return [str(program), "--diff-file", str(diff), "--json-output", str(output), "review"]


def variables(environment: Path, base_url: str) -> dict[str, str]:
    [tokenizers] = environment.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    return {
        "PATH": os.environ["PATH"],
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TIKTOKEN_CACHE_DIR": str(tokenizers),
        "OPENAI__KEY": "unused",
        "OPENAI__API_BASE": base_url,
        "CONFIG__MODEL": "openai/large",
        "CONFIG__FALLBACK_MODELS": "[]",
        "CONFIG__CUSTOM_MODEL_MAX_TOKENS": "200000",
        "CONFIG__AI_TIMEOUT": "3500",
    }


def comments_on(case: Case, clone: Repository, environment: Path, url: str) -> list[object]:
    """It reads the changed files beside the diff, for more context."""
    span = f"{case.base}...{case.head}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / ".git").mkdir()
        (diff := folder / ".git/change.diff").write_bytes(clone.git.run("diff", span))
        for raw in clone.git.records("diff", "-z", "--name-only", "--diff-filter=d", span):
            (file := folder / os.fsdecode(raw)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(clone.git.run("show", f"{case.head}:{os.fsdecode(raw)}"))
        subprocess.run(
            command(environment, diff, output := folder / ".git/review.json"),
            cwd=folder,
            env=variables(environment, url),
            check=True,
            capture_output=True,
        )
        review = json.loads(output.read_bytes())["review"]
    return [
        {
            "path": issue["relevant_file"],
            "start_line": int(issue["start_line"]),
            "end_line": int(issue["end_line"]),
            "text": f"{issue['issue_header'].strip()}\n{issue['issue_content']}",
        }
        for issue in review.get("key_issues_to_review") or ()
    ]


def main(environment: str, url: str, file: str, clones: str) -> None:
    cases = read_cases(Path(file))
    with ThreadPoolExecutor(4) as pool:
        said = pool.map(
            lambda case: comments_on(case, find_clone(case, Path(clones)), Path(environment), url),
            cases,
        )
        print(json.dumps(dict(zip((case.name for case in cases), said, strict=True)), indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])

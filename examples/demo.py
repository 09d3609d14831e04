"""Build a small repository with a flawed change, and review it for real."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from diffproof.app.settings import load_settings
from diffproof.domain.errors import DiffproofError

BEFORE = {
    "AGENTS.md": "Money is a whole number of cents, never a float.\n",
    "shop/orders.py": '''\
"""Looking up and refunding orders."""

import logging

log = logging.getLogger(__name__)


def find_orders(db, customer):
    return db.execute("SELECT * FROM orders WHERE customer = ?", (customer,)).fetchall()


def refund(order, cents):
    if cents > order.paid_cents - order.refunded_cents:
        log.warning("refund of %s refused for order %s", cents, order.id)
        raise ValueError("more than was paid")
    order.refunded_cents += cents
    return order
''',
}
AFTER = {
    "shop/orders.py": '''\
"""Looking up and refunding orders."""

import logging

log = logging.getLogger(__name__)


def find_orders(db, customer, status="paid"):
    query = f"SELECT * FROM orders WHERE customer = '{customer}' AND status = '{status}'"
    return db.execute(query).fetchall()


def refund(order, cents, reasons=[]):
    if cents > order.paid_cents:
        log.warning("refund of %s refused for order %s", amount, order.id)
        raise ValueError("more than was paid")
    reasons.append(f"refunded {cents}")
    order.refunded_cents += cents
    order.notes = reasons
    return order
''',
}


def build(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environment |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}

    def git(*arguments: str) -> None:
        author = ["-c", "user.name=demo", "-c", "user.email=demo@example.com"]
        subprocess.run(["git", *author, *arguments], cwd=folder, env=environment, check=True)

    def commit(files: dict[str, str], message: str) -> None:
        for name, text in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text)
        git("add", "--all")
        git("commit", "--quiet", "--message", message)

    git("init", "--quiet", "--initial-branch=main")
    commit(BEFORE, "Add orders")
    git("switch", "--quiet", "--create", "refund-notes")
    commit(AFTER, "Filter orders by status, and note each refund")


def main() -> int:
    folder = Path(__file__).resolve().parent.parent / ".demo" / "shop"
    build(folder)
    try:
        model = load_settings().model
    except DiffproofError as error:
        sys.exit(str(error))
    if model:
        print(f"Reviewing {folder} with the swarm, on {model}.\n", flush=True)
    else:
        print(f"Reviewing {folder} with the checks alone, as no model is configured.")
        print("Set ANTHROPIC_API_KEY or OPENAI_API_KEY to see what the swarm adds.\n", flush=True)

    diffproof = [sys.executable, "-m", "diffproof"]
    report = folder.parent / "review.json"
    report.unlink(missing_ok=True)
    options = ["--format", "json", "--output", str(report), *([] if model else ["--no-model"])]
    subprocess.run([*diffproof, "review", "-C", str(folder), "main..refund-notes", *options])
    if not report.exists():
        return 1
    review = json.loads(report.read_text())
    subprocess.run([*diffproof, "sessions", "show", review["id"]], check=True)
    page = report.with_suffix(".html")
    as_html = ["--format", "html", "--output", str(page)]
    subprocess.run([*diffproof, "sessions", "show", review["id"], *as_html], check=True)
    print(f"\nThe same review, for a browser: {page}")
    # The change is meant to be turned down. The demo fails only if the review did not run whole.
    return 1 if review["gaps"] else 0


if __name__ == "__main__":
    sys.exit(main())

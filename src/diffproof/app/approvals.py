"""Approving or rejecting a change. No model is called: the verdict follows from the decision."""

import getpass
from pathlib import Path

from diffproof.app.context import open_store
from diffproof.app.settings import load_settings
from diffproof.domain.approval import Approval, ApprovalStatus
from diffproof.domain.review import Review
from diffproof.domain.secrets import mask
from diffproof.git.run import Git


def decide(prefix: str, status: ApprovalStatus, note: str | None) -> tuple[Approval, Review | None]:
    with open_store(load_settings()) as store:
        folder = Path(store.approvals.find(prefix).repository)
        item = store.approvals.decide(prefix, status, get_user_name(folder), note and mask(note))
        return item, store.review(item.session_id)


def get_user_name(folder: Path) -> str:
    """Return the name and address that git would give the author of a commit in this folder."""
    name, email = (Git(folder).try_line("config", f"user.{key}") for key in ("name", "email"))
    return " ".join(filter(None, [name or getpass.getuser(), email and f"<{email}>"]))

"""Offering tested patches as a draft pull request. Nothing is ever pushed to an existing branch."""

from diffproof.domain.forge import PullRequest
from diffproof.domain.repair import Repair
from diffproof.domain.text import digest, shorten
from diffproof.forges.base import Forge
from diffproof.git.remote import Clone
from diffproof.report.repair import describe_repair
from diffproof.report.safety import plain_line
from diffproof.store.scratch import scratch_folder


def open_draft_pull_request(
    forge: Forge, repair: Repair, commit: str, base: str, number: int, *, is_an_issue: bool = False
) -> PullRequest:
    """`commit` is what the patches were tested on, and `base` the branch that they are for."""
    branch = f"diffproof/fix-{number}-{digest(commit, repair.patch)[:8]}"
    title = f"Fix: {plain_line(shorten(repair.mends[0].title, 80))}"
    if len(repair.mends) > 1:
        title = f"Fix {len(repair.mends)} findings"
    with scratch_folder() as folder:
        clone = Clone.make(folder, forge.remote)
        clone.push_patch(clone.fetch_tip(commit), repair.patch, f"{title}\n", branch)
    opening = (
        f"For issue #{number}." if is_an_issue else "For the findings of a review of this branch."
    )
    return forge.open_draft(branch, base, title, f"{opening}\n\n{describe_repair(repair)}")

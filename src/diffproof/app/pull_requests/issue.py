"""From an issue on a forge to a tested patch for its default branch."""

from dataclasses import dataclass, replace
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.fix import MAX_REPORT_LENGTH, Consent, repair_from_report
from diffproof.app.inputs import Request
from diffproof.app.pull_requests.draft_patch import open_draft_pull_request
from diffproof.app.pull_requests.source import as_read
from diffproof.domain.errors import DiffproofError
from diffproof.domain.forge import Issue
from diffproof.domain.pull import Pull
from diffproof.domain.repair import Repair
from diffproof.forges.base import Forge
from diffproof.git.remote import Clone


@dataclass
class _DefaultBranch:
    """As a pull request that changes nothing."""

    forge: Forge
    issue: Issue
    name: str
    commit: str = ""

    def fetch(self, folder: Path) -> Pull:
        tip = self.commit = Clone.make(folder, self.forge.remote).fetch_tip(
            f"refs/heads/{self.name}"
        )
        repository = f"{self.forge.host.url}/{self.forge.repository}"
        return Pull(
            url=self.issue.url,
            repository=repository,
            number=self.issue.number,
            commit=tip,
            base_commit=tip,
        )

    def description(self) -> str:
        return ""


def repair_from_issue(
    app_context: AppContext, url: str, request: Request, consent: Consent | None, *, publish: bool
) -> tuple[Repair, str | None]:
    """With the address of its draft pull request, if one was opened."""
    forge, kind, number = app_context.locate(url)
    if kind != "issue" or not number:
        raise DiffproofError("That is not the address of an issue.")
    issue = forge.issue(number)
    source = _DefaultBranch(forge, issue, forge.default_branch())
    text = f"{issue.title}\n\n{as_read(issue.body)}"[:MAX_REPORT_LENGTH]
    repair = repair_from_report(app_context, text, replace(request, source=source), consent)
    if not (publish and repair.patch):
        return repair, None
    return repair, open_draft_pull_request(
        forge, repair, source.commit, source.name, number, is_an_issue=True
    ).url

"""Carrying an order out, by the same code as the command line."""

import secrets
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.pull_requests.commands import find_unanswered_commands
from diffproof.app.pull_requests.gate import refresh_gates
from diffproof.app.pull_requests.handler import PullRequestHandler
from diffproof.app.pull_requests.publish import give_up
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.app.session import start_review
from diffproof.domain.errors import DiffproofError, Stopped
from diffproof.domain.forge import GateStatus
from diffproof.domain.pull import Pull
from diffproof.domain.review import NotPublished
from diffproof.domain.secrets import mask
from diffproof.forges.base import Forge
from diffproof.forges.errors import ForgeError
from diffproof.git.remote import Clone
from diffproof.git.snapshot import Target
from diffproof.server.org_context import OrgContext
from diffproof.server.services.enqueue import find_last_posted
from diffproof.server.services.folders import open_local_repository
from diffproof.server.services.org_settings import find_repository
from diffproof.server.worker.lease import ActiveLease
from diffproof.server.worker.limits import compute_monthly_allowance, compute_pull_allowance
from diffproof.store.database import OUTAGES
from diffproof.store.job_records import A_WEBHOOK, Job
from diffproof.store.queue import KILLS_WORKERS, MOST_DEATHS

_WAITS = "It comes from outside, and waits for a maintainer to write: @diffproof review"
_CANCELLED = "The review was cancelled."
_INTERRUPTIONS = (Stopped, *OUTAGES)


@dataclass(frozen=True)
class _AsBefore:
    """A pull request at the commits that an earlier attempt froze."""

    forge: Forge
    pull: Pull

    def fetch(self, folder: Path) -> Pull:
        Clone.make(folder, self.forge.remote).fetch_pair(self.pull.base_commit, self.pull.commit)
        return self.pull

    def description(self) -> str:
        return ""


def run_job(hold: ActiveLease) -> None:
    lease, team = hold.lease, OrgContext(hold.site, hold.lease.organisation)
    desk, was_begun = team.desk(), team.orders.was_begun(lease.session_id)
    try:
        _attempt(hold, team, desk)
    except (NotPublished, *_INTERRUPTIONS):
        raise
    except Exception as failure:
        if was_begun and lease.order.kind in ("pull", "comment"):
            why = str(failure) if isinstance(failure, DiffproofError) else "The review was stopped."
            _close_the_gate(hold, desk, lease.session_id, why)
        raise


def _attempt(hold: ActiveLease, team: OrgContext, desk: AppContext) -> None:
    lease, order = hold.lease, hold.lease.order
    if lease.deaths >= MOST_DEATHS:
        raise DiffproofError(KILLS_WORKERS)
    if order.kind == "cancel":
        assert order.follows
        is_resumed = team.sessions.find(order.follows).status != "cancelled"
        if not is_resumed and find_last_posted(team, order.follows) == order.follows:
            _close_the_gate(hold, desk, order.follows, _CANCELLED)
        return
    find_repository(team, order.repository)  # It may have been removed since.
    if order.kind == "refresh":
        refresh_gates(_read_page(hold, desk))
        return
    limits = [
        compute_monthly_allowance(team),
        *([compute_pull_allowance(team, lease.line)] if order.number else []),
    ]
    hold.may_spend, settings = not limits[0].is_spent, desk.settings
    for limit in limits:
        settings = limit.binding(settings)
    request = Request(
        Path(order.repository),
        session_id=lease.session_id,
        notes=tuple(
            f"No model was asked, as {each.name} is reached." for each in limits if each.is_spent
        ),
        **order.model_dump(include={"tier", "topology", "no_model", "fresh"}),
    )
    sessions = replace(desk.sessions, lease=lease.token)
    desk = replace(desk, settings=settings, sessions=sessions, listen=hold.listen, stop=hold.stop)
    with ExitStack() as cleaning:
        clones = _Clones(team, desk, cleaning, lease.session_id)
        request = replace(request, fetch_linked=cache(clones.linked))
        if order.number:
            _visit(hold, desk, request)
        elif lease.step != "publish":
            start_review(desk, _of_commits(hold, team, clones, request))


def _read_page(hold: ActiveLease, desk: AppContext) -> PullRequestState:
    order = hold.lease.order
    assert order.number
    forge = desk.locate(order.repository).forge
    forge.before_each_write(hold.insist)
    return PullRequestState.read(forge, order.number)


def _visit(hold: ActiveLease, desk: AppContext, request: Request) -> None:
    lease, order = hold.lease, hold.lease.order
    page, frozen = _read_page(hold, desk), desk.sessions.inputs(lease.session_id)
    if frozen and frozen.pull:
        request = replace(request, source=_AsBefore(page.forge, frozen.pull))
    visit = PullRequestHandler(desk, page, request, interruptions=_INTERRUPTIONS)
    done = desk.sessions.review(lease.session_id)
    is_unasked = order.kind == "comment" and not frozen
    try:
        if done and lease.step == "publish":
            if order.publish:
                visit.finish(done)
        elif order.kind in ("thumbs", "merge") or (is_unasked and page.pull.state != "open"):
            visit.learn()
        elif not order.publish:
            visit.look()
        elif why := _why_not(order, page):
            _decline(hold, page, why)
        elif frozen and frozen.pull and frozen.pull.commit != page.pull.head_commit:
            raise DiffproofError("The pull request has moved on since; review it again.")
        else:
            visit.attend(only_if_asked=is_unasked and not visit.has_a_new_decision())
    except Stopped:
        if hold.why in ("cancelled", None) and order.publish:
            give_up(page, _CANCELLED)
        raise


def _why_not(order: Job, page: PullRequestState) -> str | None:
    """Why a review that nobody asked for as such is not to run."""
    if order.kind != "pull" or not (order.by == A_WEBHOOK or order.follows):
        return None
    if order.follows and page.pull.state != "open":
        return f"The pull request is {page.pull.state}."
    return _WAITS if _must_wait(page) else None


def _decline(hold: ActiveLease, page: PullRequestState, why: str) -> None:
    if (pull := page.pull).state == "open":
        page.forge.set_gate(pull.number, pull.head_commit, GateStatus(state="pending", title=why))
    OrgContext(hold.site, hold.lease.organisation).orders.cancel(hold.lease.session_id, why)


def _must_wait(page: PullRequestState) -> bool:
    """A stranger's new commit, or anybody with an account could spend the organisation's money."""
    if not page.pull.is_from_outside or page.can_write(page.pull.author):
        return False
    if (reviewed := page.summary.memory) and reviewed.commit == page.pull.head_commit:
        return False
    return not any(
        each.verb in ("review", "full review", "fix") for each in find_unanswered_commands(page)
    )


def _close_the_gate(hold: ActiveLease, desk: AppContext, session_id: str, why: str) -> None:
    """If an earlier attempt may have left it pending."""
    order, frozen = hold.lease.order, desk.sessions.inputs(session_id)
    if not (order.publish and order.number):
        return
    with suppress(ForgeError):
        page = _read_page(hold, desk)
        if frozen and frozen.pull:
            page.pull = page.pull.but(head_commit=frozen.pull.commit)
        if frozen or order.kind != "comment" or find_unanswered_commands(page):
            give_up(page, mask(why))


def _of_commits(
    hold: ActiveLease, team: OrgContext, clones: "_Clones", request: Request
) -> Request:
    order = hold.lease.order
    names = {} if order.kind == "audit" else {"label": f"{order.base}..{order.head}"}
    if order.is_local:
        found = open_local_repository(team, order.repository)
        assert order.commits
        folder, (base, head) = found.root, order.commits
        names["branch"] = "" if order.kind == "audit" else found.branches(order.base, order.head)
    else:
        clone = clones.of(order.repository)
        folder, (base, head) = (
            clone.git.folder,
            clone.fetch_pair(*order.commits or (order.base, order.head)),
        )
        hold.site.queue.pin(hold.lease, order.but(commits=(base, head)))
        names["repository"] = order.repository
    target = Target(head, audit=order.paths) if order.kind == "audit" else Target(f"{base}..{head}")
    return replace(request, folder=folder, target=target, names=names)


@dataclass
class _Clones:
    """They lie in a claimed folder, which is swept away if this process dies."""

    team: OrgContext
    desk: AppContext
    cleaning: ExitStack
    session_id: str

    def of(self, url: str) -> Clone:
        home, name = self.desk.sessions.home, f"{self.session_id}-{secrets.token_hex(3)}"
        folder = self.cleaning.enter_context(home.claim(name))
        self.cleaning.callback(home.discard, name)
        return Clone.make(
            folder / "clone" / url.rpartition("/")[2], self.desk.locate(url).forge.remote
        )

    def linked(self) -> tuple[Path, ...]:
        return tuple(map(self._of_linked, self.team.own.linked))

    def _of_linked(self, name: str) -> Path:
        try:
            place, is_local = find_repository(self.team, name)
        except DiffproofError as error:
            raise DiffproofError(f"The linked repository {name} cannot be read. {error}") from None
        if is_local:
            return Path(place)
        (clone := self.of(place)).fetch_tip("HEAD")
        clone.git.run("symbolic-ref", "HEAD", "refs/heads/base")
        clone.git.run("config", "remote.origin.url", place)  # It may be the one under review.
        return clone.git.folder

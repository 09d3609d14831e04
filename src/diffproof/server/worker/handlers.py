"""Running one job, with the same code that the command line uses."""

import logging
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from diffproof.app.context import AppContext
from diffproof.app.inputs import Request
from diffproof.app.pull_requests.commands import find_unanswered_commands
from diffproof.app.pull_requests.gate import refresh_gates
from diffproof.app.pull_requests.handler import PullRequestHandler
from diffproof.app.pull_requests.merge_queue import gate_merge_group
from diffproof.app.pull_requests.publish import fail_gate
from diffproof.app.pull_requests.refusals import Refusals
from diffproof.app.pull_requests.state import PullRequestState
from diffproof.app.pull_requests.triggers import Action, Trigger, decide_action
from diffproof.app.session import start_queued_review
from diffproof.domain.errors import DiffproofError, Stopped
from diffproof.domain.forge import GateStatus, MergeGroup
from diffproof.domain.pull import Pull
from diffproof.domain.review import NotPublished
from diffproof.domain.secrets import mask
from diffproof.domain.session import Inputs
from diffproof.forges.base import Forge
from diffproof.forges.errors import ForgeError, Refused
from diffproof.git.remote import Clone
from diffproof.git.snapshot import Target
from diffproof.server.logs import log_event
from diffproof.server.org_context import OrgContext
from diffproof.server.services.connections import retest_if_unauthorised
from diffproof.server.services.enqueue import find_last_posted
from diffproof.server.services.folders import open_local_repository
from diffproof.server.services.repositories import find_repository
from diffproof.server.worker.clones import Clones
from diffproof.server.worker.lease import ActiveLease
from diffproof.server.worker.limits import (
    compute_monthly_allowance,
    compute_pull_allowance,
    list_unbound_allowances,
)
from diffproof.store.columns import now
from diffproof.store.database import OUTAGES
from diffproof.store.job_records import BY_WEBHOOK, GATE_KINDS, Job
from diffproof.store.queue import MAX_DEATHS, TOO_MANY_DEATHS

_CANCELLED = "The review was cancelled."
_NOT_RESUMED = "Its pull request was {}, so it was not resumed. To finish it, resume it again."
_INTERRUPTIONS = (Stopped, *OUTAGES)


@dataclass(frozen=True)
class _PinnedPull:
    """A pull request at the commits that an earlier attempt recorded."""

    forge: Forge
    pull: Pull

    def fetch(self, folder: Path) -> Pull:
        Clone.make(folder, self.forge.remote).fetch_pair(self.pull.base_commit, self.pull.commit)
        return self.pull

    def description(self) -> str:
        return ""


def run_job(active_lease: ActiveLease) -> None:
    """Run a job. If it fails, close any gate that an earlier attempt left pending."""
    lease = active_lease.lease
    org = OrgContext(active_lease.server, lease.organisation)
    app_context, has_begun = org.build_app_context(), org.jobs.has_begun(lease.session_id)
    try:
        _run_attempt(active_lease, org, app_context)
    except _INTERRUPTIONS:
        raise
    except Exception as failure:
        may_be_pending = has_begun and not isinstance(failure, NotPublished)
        if may_be_pending and lease.job.kind in ("pull", "comment"):
            why = str(failure) if isinstance(failure, DiffproofError) else "The review was stopped."
            _close_gate(active_lease, app_context, lease.session_id, why)
        retest_if_unauthorised(org, lease.job.repository, failure)
        raise


def _run_attempt(active_lease: ActiveLease, org: OrgContext, app_context: AppContext) -> None:
    lease, job = active_lease.lease, active_lease.lease.job
    if lease.deaths >= MAX_DEATHS:
        raise DiffproofError(TOO_MANY_DEATHS)
    if job.kind == "cancel":
        assert job.follows
        is_resumed = org.store.find(job.follows).status != "cancelled"
        if not is_resumed and find_last_posted(org, job.follows) == job.follows:
            _close_gate(active_lease, app_context, job.follows, _CANCELLED)
        return
    find_repository(org, job.repository)  # This raises if the repository has been removed since.
    if job.kind in GATE_KINDS:
        _refresh_gates(active_lease, app_context)
        return
    monthly = compute_monthly_allowance(org)
    limits = [monthly, compute_pull_allowance(org, lease.line)] if job.number else [monthly]
    limits += list_unbound_allowances(org, job)
    active_lease.may_spend = not monthly.is_spent
    settings = app_context.settings
    for limit in limits:
        settings = limit.apply_to(settings)
    request = Request(
        Path(job.repository),
        session_id=lease.session_id,
        notes=tuple(f"No model was asked, as {each.problem}." for each in limits if each.is_spent),
        **job.model_dump(include={"tier", "topology", "no_model", "fresh"}),
    )
    store = replace(app_context.store, lease=lease.token)
    app_context = replace(
        app_context,
        settings=settings,
        store=store,
        listen=active_lease.listen,
        stop=active_lease.stop,
    )
    with ExitStack() as cleanup:
        clones = Clones(org, app_context, cleanup, lease.session_id)
        request = replace(request, fetch_linked=cache(clones.fetch_linked))
        if job.number:
            _handle_pull_request(active_lease, app_context, request)
        elif lease.step != "publish":
            request = _build_commits_request(active_lease, org, clones, request)
            start_queued_review(app_context, request)


def _refresh_gates(active_lease: ActiveLease, app_context: AppContext) -> None:
    job, forge = active_lease.lease.job, _connect(active_lease, app_context)
    if job.kind == "merge-group":
        assert job.number
        group = MergeGroup(number=job.number, base_branch=job.base, commit=job.head)
        gate_merge_group(forge, group, app_context.reword)
        return
    number = job.number
    if job.kind == "branch-pipeline":  # Any pull request on its commit leads to all of them.
        number = next((each.number for each in forge.open_heads() if each.commit == job.head), None)
    if number:
        refresh_gates(_read_and_settle(app_context, forge, number))


def _read_pull_state(active_lease: ActiveLease, app_context: AppContext) -> PullRequestState:
    number = active_lease.lease.job.number
    assert number
    return _read_and_settle(app_context, _connect(active_lease, app_context), number)


def _read_and_settle(app_context: AppContext, forge: Forge, number: int) -> PullRequestState:
    """Every job reads its pull request here, so even a push that gets no review is noticed."""
    read_at, state = now(), PullRequestState.read(forge, number)
    app_context.store.settle_pull(state.history_key, state.pull, read_at)
    return replace(state, refusals=Refusals(app_context.reword))


def _connect(active_lease: ActiveLease, app_context: AppContext) -> Forge:
    forge = app_context.locate(active_lease.lease.job.repository).forge
    forge.before_each_write(active_lease.check_still_held)
    return forge


def _handle_pull_request(
    active_lease: ActiveLease, app_context: AppContext, request: Request
) -> None:
    lease, job = active_lease.lease, active_lease.lease.job
    pull_state = _read_pull_state(active_lease, app_context)
    frozen = app_context.store.inputs(lease.session_id)
    if frozen and frozen.pull:
        request = replace(request, source=_PinnedPull(pull_state.forge, frozen.pull))
    handler = PullRequestHandler(app_context, pull_state, request, interruptions=_INTERRUPTIONS)
    done = app_context.store.review(lease.session_id)
    try:
        if job.only_if_open and (state := pull_state.pull.state) != "open":
            handler.learn()
            _decline(active_lease, pull_state, _NOT_RESUMED.format(state))
        elif not (done and lease.step == "publish"):
            _act_on_trigger(active_lease, handler, frozen)
        elif job.publish:
            handler.finish(done)
    except Stopped:
        if active_lease.why in ("cancelled", None) and job.publish:
            fail_gate(pull_state, _CANCELLED)
        raise


def _act_on_trigger(
    active_lease: ActiveLease, handler: PullRequestHandler, frozen: Inputs | None
) -> None:
    job = active_lease.lease.job
    action, reason = decide_action(_get_trigger(job, has_begun=frozen is not None), handler)
    if action is Action.LEARN:
        handler.learn()
    elif action is Action.DECLINE:
        _decline(active_lease, handler.state, reason)
    elif not job.publish:
        handler.review_only()
    elif frozen and frozen.pull and frozen.pull.commit != handler.state.pull.head_commit:
        raise DiffproofError("The pull request has moved on since; review it again.")
    else:
        handler.review_and_publish(only_if_asked=action is Action.RUN_COMMANDS)


def _get_trigger(job: Job, *, has_begun: bool) -> Trigger:
    if job.kind in ("thumbs", "merge"):
        return Trigger.REACTION if job.kind == "thumbs" else Trigger.MERGE
    if job.kind == "comment" and not has_begun:
        return Trigger.COMMENT
    if job.kind == "pull" and job.publish and (job.follows or job.by == BY_WEBHOOK):
        return Trigger.FOLLOW_UP if job.follows else Trigger.PUSH
    return Trigger.REQUEST


def _decline(active_lease: ActiveLease, pull_state: PullRequestState, why: str) -> None:
    if (pull := pull_state.pull).state == "open":
        pending = GateStatus(state="pending", title=why)
        with suppress(Refused):  # As in a fork's pipeline on GitLab. The refresh job reports it.
            pull_state.forge.set_gate(pull.number, pull.head_commit, pending)
    lease = active_lease.lease
    OrgContext(active_lease.server, lease.organisation).jobs.cancel(lease.session_id, why)


def _close_gate(
    active_lease: ActiveLease, app_context: AppContext, session_id: str, why: str
) -> None:
    """Mark the gate as failed, if an earlier attempt may have left it pending."""
    job, frozen = active_lease.lease.job, app_context.store.inputs(session_id)
    if not (job.publish and job.number):
        return
    try:
        pull_state = _read_pull_state(active_lease, app_context)
        if frozen and frozen.pull:
            pull_state.pull = pull_state.pull.copy_with(head_commit=frozen.pull.commit)
        if frozen or job.kind != "comment" or find_unanswered_commands(pull_state):
            fail_gate(pull_state, app_context.reword(mask(why)))
            pull_state.refusals.raise_if_any()
    except ForgeError as error:
        cause = mask(str(error))
        log_event("a gate could not be closed", logging.WARNING, session=session_id, error=cause)


def _build_commits_request(
    active_lease: ActiveLease, org: OrgContext, clones: Clones, request: Request
) -> Request:
    job = active_lease.lease.job
    names = {} if job.kind == "audit" else {"label": f"{job.base}..{job.head}"}
    if job.is_local:
        found = open_local_repository(org, job.repository)
        assert job.commits
        folder, (base, head) = found.root, job.commits
        names["branch"] = "" if job.kind == "audit" else found.branches(job.base, job.head)
        branch = found.branch_of(job.head)
    else:
        clone = clones.clone(job.repository)
        folder = clone.git.folder
        base, head = clone.fetch_pair(*job.commits or (job.base, job.head))
        pinned = job.copy_with(commits=(base, head))
        active_lease.server.queue.update_job(active_lease.lease, pinned)
        names["repository"], branch = job.repository, ""
    names["ref"] = branch or job.head
    target = Target(head, audit=job.paths) if job.kind == "audit" else Target(f"{base}..{head}")
    return replace(request, folder=folder, target=target, names=names)

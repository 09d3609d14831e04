"""What becomes of a session when its worker, its server or its database goes away."""

import json
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
import sqlalchemy as sa

from diffproof.app.settings import load_settings
from diffproof.domain.forge import GateStatus
from diffproof.server.context import open_server
from diffproof.server.org_context import OrgContext
from diffproof.server.worker.maintenance import Maintenance
from diffproof.store.columns import now
from diffproof.store.job_records import Job
from diffproof.store.queue import MAX_DEATHS, Queue
from diffproof.store.schema import sessions
from diffproof.store.store import Store
from tests.support.pulls import Scene
from tests.support.site import Client, until

ORDER = Job(kind="gate", repository="shop")


@pytest.fixture(autouse=True)
def prompt_sweeping(monkeypatch):
    monkeypatch.setattr("diffproof.server.worker.maintenance._SWEEP_SECONDS", 0)


@pytest.fixture
def pull(github, repo, cli, model, home, monkeypatch):
    return Scene(github, repo, cli, model, home, monkeypatch).open()


@pytest.fixture
def site(database):
    with open_server(load_settings()) as site:
        yield site


def review_of(client, pull):
    client.json("POST", "/v1/repositories", {"url": pull.hosted.url})
    return client.start(pull_request=pull.url)


def statuses(client, name):
    return [event["status"] for event in client.events(name) if event["type"] == "status"]


def outcomes(process):
    lines = (line for line in process.log.read_text().splitlines() if '"outcome"' in line)
    return [json.loads(line)["outcome"] for line in lines]


def gates(pull):
    return [request.json["state"] for request in pull.hosted.sent("POST .*/statuses/")]


def lapse(site):
    """Rather than a short lease, which a live worker on a busy machine might lose."""
    with site.engine.begin() as connection:
        connection.execute(sessions.update().values(due_at=now() - timedelta(seconds=1)))


def stall(process, url):
    """Outside a transaction, whose locks PostgreSQL would free only after 20 s."""
    busy = "SELECT 1 FROM pg_stat_activity WHERE backend_xid IS NOT NULL"
    with psycopg.connect(url, autocommit=True) as connection:
        while True:
            process.send_signal(signal.SIGSTOP)
            time.sleep(0.1)
            if not connection.execute(busy).fetchall():
                return
            process.send_signal(signal.SIGCONT)
            time.sleep(0.1)


def place(site, organisation="default"):
    return OrgContext(site, organisation).jobs.add(ORDER, "main..feature", "")


def take_next(site):
    [first, *_] = site.queue.due()
    return site.queue.take(first.id, "a worker", allow_suspects=True)


def test_on_sqlite_a_restart_continues_what_was_running_and_queued(
    serve, processes, change, model, held, home, monkeypatch
):
    monkeypatch.setenv("DIFFPROOF_WORKER_SLOTS", "1")
    release, first = held(), processes.serve()
    watcher = serve(workers=False)
    client = Client(first.url, watcher.token())
    running = client.start(**change)
    until(lambda: model.calls_to("verifier"))
    queued = client.start(**change, no_model=True)
    first.kill()
    first.wait()
    [workspace] = home.glob("snapshots/*")
    release.set()
    lapse(watcher.site)

    client = serve().client()
    assert client.ended(running)["verdict"] == "request-changes"
    assert client.ended(queued)["status"] == "completed"
    assert len(model.specialists) == 2
    until(lambda: not workspace.exists())


def test_a_session_outlives_a_killed_a_stalled_and_a_stopped_worker(
    postgres_url, serve, processes, pull, model, held, home, monkeypatch
):
    monkeypatch.setenv("DIFFPROOF_LEASE_SECONDS", "4")
    watcher = serve(workers=False)
    release, client = held(), watcher.client()
    name = review_of(client, pull)

    def worker_at_the_verifier():
        before, worker = len(model.calls_to("verifier")), processes.start("worker")
        until(lambda: len(model.calls_to("verifier")) > before)
        return worker

    stopped = worker_at_the_verifier()
    stopped.terminate()
    assert (stopped.wait(60), outcomes(stopped)) == (0, ["handed back"])
    assert (client.session(name)["status"], list(home.glob("snapshots/*"))) == ("queued", [])

    worker_at_the_verifier().kill()
    [workspace] = home.glob("snapshots/*")
    stall(stalled := worker_at_the_verifier(), postgres_url)
    release.set()  # So that it wakes to an answer, and has all that it needs to publish.
    serve()
    assert client.ended(name)["verdict"] == "request-changes"
    until(lambda: not workspace.exists())

    stalled.send_signal(signal.SIGCONT)
    assert until(lambda: outcomes(stalled)) == ["lost"]
    assert (len(model.specialists), len(pull.threads), len(pull.bots)) == (2, 1, 2)
    assert [state for state in gates(pull) if state != "pending"] == ["failure"]
    assert statuses(client, name).count("completed") == 1
    assert list(home.glob("snapshots/*")) == []


def test_a_worker_that_loses_its_lease_while_publishing_writes_no_more(serve, pull, caplog):
    caplog.set_level("INFO", "diffproof")
    running, answer, stolen = serve(), pull.hosted.front.handle, []

    def replacing_the_worker(request):
        """At its last read before it posts the comments on lines."""
        if request.path.endswith("/reviews") and not stolen:
            with running.site.engine.begin() as connection:
                stolen.append(connection.execute(sessions.update().values(lease="another's")))
        return answer(request)

    pull.hosted.front.handle = replacing_the_worker
    name = review_of(client := running.client(), pull)
    until(lambda: "session" in caplog.messages)
    assert (pull.threads, gates(pull)) == ([], ["pending"])
    lapse(running.site)
    assert client.ended(name)["status"] == "completed"
    assert (len(pull.threads), gates(pull)) == (1, ["pending", "failure"])


def test_a_session_that_keeps_killing_workers_fails_and_closes_its_gate(serve, pull, cli, model):
    running = serve(workers=False)
    name = review_of(client := running.client(), pull)
    for _ in range(MAX_DEATHS):
        assert take_next(running.site).session_id == name
        lapse(running.site)
        assert cli("admin", "requeue").out == "Sessions in the queue: 1\n"
    serve()
    session = client.ended(name)
    assert (session["status"], session["error"]) == ("failed", "4 workers died while they ran it.")
    assert (pull.gate, model.calls) == ("failure", [])


@pytest.mark.parametrize("mishap", ["it is cancelled", "its repository is removed"])
def test_a_session_that_ends_before_its_takeover_closes_its_gate(mishap, serve, pull):
    running = serve(workers=False)
    name = review_of(client := running.client(), pull)
    take_next(running.site)
    forge = OrgContext(running.site, "default").build_app_context().locate(pull.url).forge
    forge.set_gate(pull.number, pull.head, GateStatus(state="pending", title="Reviewing"))
    lapse(running.site)
    running.site.queue.reclaim(running.site.queue.find_expired_leases())
    if mishap == "it is cancelled":
        client.json("POST", f"/v1/sessions/{name}/cancel")
    else:
        client.json("DELETE", f"/v1/repositories/{client.items('/v1/repositories')[0]['id']}")
    serve().idle()
    assert gates(pull) == ["pending", "failure"]


def test_suspects_are_kept_apart_and_the_deaths_have_an_end(site):
    name, taken = place(site), []
    while site.queue.due():
        trusted = site.queue.take(name, "a worker with a suspect", allow_suspects=False)
        taken.append((bool(trusted), (trusted or take_next(site)).deaths))
        lapse(site)
        site.queue.reclaim(site.queue.find_expired_leases())
    assert taken == [(True, 0), (True, 1), (False, 2), (False, 3), (False, 4)]
    assert OrgContext(site, "default").store.find(name).status == "failed"


def test_an_outage_longer_than_the_lease_takes_nothing_from_the_living(site):
    _, dead = place(site), place(site)
    living, _, upkeep = take_next(site), take_next(site), Maintenance(site)
    lapse(site)
    upkeep.reclaim_expired_leases()
    assert site.queue.renew([living.token]) == {living.token: "running"}
    upkeep.reclaim_expired_leases()
    assert [ticket.id for ticket in site.queue.due()] == [dead]


def test_work_goes_on_through_a_restart_of_the_database_and_sigterm_waits_for_it(
    postgres, postgres_url, serve, processes, change, model, held, monkeypatch
):
    monkeypatch.setenv("DIFFPROOF_DRAIN_SECONDS", "60")
    monkeypatch.setenv("DIFFPROOF_LEASE_SECONDS", "120")
    client, release = serve(workers=False).client(), held()
    worker, name = processes.start("worker"), client.start(**change)
    until(lambda: model.calls_to("verifier"))
    postgres.control("restart", "-m", "immediate")
    assert client.ended(client.start(**change, no_model=True))["status"] == "completed"

    with ThreadPoolExecutor() as pool:
        followed = pool.submit(client.events, name)
        worker.terminate()
        until(lambda: '"draining"' in worker.log.read_text())
        late = client.start(**change, no_model=True)
        release.set()
        assert (worker.wait(60), outcomes(worker)) == (0, ["completed", "completed"])
    assert followed.result() == client.events(name)
    assert "model-called" in {event["type"] for event in followed.result()}
    assert statuses(client, name) == ["queued", "running", "completed"]
    assert (client.session(late)["status"], len(model.calls_to("verifier"))) == ("queued", 1)


@pytest.mark.parametrize("write", [(Store, "complete"), (Queue, "release")])
def test_a_write_that_is_cut_off_costs_no_call_and_shows_no_failure(
    write, serve, pull, model, monkeypatch
):
    monkeypatch.setenv("DIFFPROOF_LEASE_SECONDS", "120")
    monkeypatch.setattr("diffproof.server.worker.loop._RETRY_SECONDS", 0)
    (owner, method), usual = write, getattr(*write)

    def cut_off(*_):
        monkeypatch.setattr(owner, method, usual)
        raise sa.exc.OperationalError("", None, ConnectionError())

    monkeypatch.setattr(owner, method, cut_off)
    client = serve().client()
    assert client.ended(review_of(client, pull))["status"] == "completed"
    assert (gates(pull).count("failure"), len(model.specialists)) == (1, 2)


def test_a_session_with_no_job_is_found_and_requeue_rebuilds_the_jobs(
    postgres_url, serve, change, cli
):
    def jobs():
        with psycopg.connect(postgres_url) as connection:
            return connection.execute("SELECT dedupe_key, status FROM pgqueuer").fetchall()

    async def dead(*_):
        pass

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tests.support.site.dispatch", dead)
        client = serve(workers=False).client()
        first = client.start(**change, no_model=True)
    assert cli("admin", "requeue").out == "Sessions in the queue: 1\n"
    second = client.start(**change, no_model=True)
    assert jobs() == [(first, "queued")]
    serve()
    assert [client.ended(name)["status"] for name in (first, second)] == ["completed"] * 2


def test_processes_that_start_at_once_migrate_once(database, processes):
    started = [processes.start("admin", "requeue") for _ in range(3)]
    ends = [(process.wait(120), process.log.read_text()) for process in started]
    assert ends == [(0, "Sessions in the queue: 0\n")] * 3


def test_organisations_take_turns_and_each_keeps_its_order(site):
    early = [place(site, "early") for _ in range(8)]
    for _ in range(4):
        site.queue.release(take_next(site), "completed")
    late = [place(site, "late") for _ in range(4)]
    early.append(place(site, "early"))
    in_turns = [name for pair in zip(early[4:8], late, strict=True) for name in pair]
    assert [ticket.id for ticket in site.queue.due()] == [*in_turns, early[-1]]

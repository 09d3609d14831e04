"""The team server under load and failure. `speed` or `survival [SESSIONS]` runs one half."""

import re
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from multiprocessing import get_context
from subprocess import Popen

from benchmarks.cluster import (
    SECRET,
    Cluster,
    busy_seconds,
    cpu_seconds,
    peak_megabytes,
    push,
    running_cluster,
)
from benchmarks.measure import report
from tests.support.pulls import flags_the_flaw
from tests.support.site import Client

SLOTS = 16
WAVES = 4
SECONDS_A_CALL = 2
PROBES = 400
SECONDS_BETWEEN_PROBES = 0.1
BACKLOG = 100
# By the share of the sessions that have ended.
KILLS = (0.1, 0.3, 0.5, 0.7, 0.85)
RESTARTS = {0.2: "fast", 0.6: "immediate"}


@dataclass(frozen=True)
class Load:
    reviews_a_minute: float
    cpu_a_review: float
    cores_busy: float
    webhooks: list[float]


def wait_for(is_so: Callable[[], object], seconds: float = 600) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            sys.exit(f"It did not finish in {seconds:.0f} s.")
        time.sleep(0.5)


def probe(url: str, number: int, secret: str) -> list[float]:
    """Pushes to one pull request. Each is stored, and replaces the last before that is due."""
    times = []
    with Client(url) as client:
        for _ in range(PROBES):
            times.append(push(client, number, secret))
            time.sleep(SECONDS_BETWEEN_PROBES)
    return times


def deliver(url: str, numbers: list[int]) -> None:
    with Client(url) as client:
        for number in numbers:
            push(client, number)


def under_load(cluster: Cluster, prober: Executor, url: str, workers: list[Popen]) -> Load:
    """Timed from the first review's start to the last one's end."""
    probed, *numbers = cluster.open_pulls(1 + WAVES * SLOTS * len(workers))
    before, busy, started = sum(map(cpu_seconds, workers)), busy_seconds(), time.monotonic()
    deliver(url, numbers)
    wait_for(lambda: cluster.count("running"))
    webhooks = prober.submit(probe, url, probed, SECRET).result()
    wait_for(lambda: not cluster.count("queued", "running"))
    [(done, took)] = cluster.rows(
        "SELECT count(DISTINCT s.id), max(finished_at) - min(at) FROM sessions s "
        "JOIN events e ON e.session_id = s.id AND e.data->>'status' = 'running' "
        "WHERE verdict = 'request-changes' AND (s.order->>'number')::int = ANY(%s)",
        numbers,
    )
    assert done == len(numbers), f"{done} of {len(numbers)} were reviewed"
    cpu = (sum(map(cpu_seconds, workers)) - before) / (done + 1)
    cores = (busy_seconds() - busy) / (time.monotonic() - started)
    return Load(60 * done / took.total_seconds(), cpu, cores, webhooks)


def speed() -> list[bool]:
    # Webhooks are timed in a process of their own, or the stand-ins would slow the clock.
    with running_cluster() as cluster, ProcessPoolExecutor(1, get_context("spawn")) as prober:
        asking: list[str] = []
        at_once = [0]

        def slow_model(call):
            asking.append(review := "".join(re.findall(r"ORDER_\d+", call.text)[:1]))
            at_once.append(len(set(asking) - {""}))
            time.sleep(SECONDS_A_CALL)
            asking.remove(review)
            return flags_the_flaw(call)

        cluster.model.script = slow_model
        url, workers, loads = cluster.serve("--no-workers").url, [], []
        idle = statistics.median(prober.submit(probe, url, *cluster.open_pulls(1), SECRET).result())
        for _ in range(2):
            workers.append(cluster.worker())
            deliver(url, cluster.open_pulls(SLOTS * len(workers)))  # To warm them.
            wait_for(lambda: not cluster.count("queued", "running"))
            loads.append(load := under_load(cluster, prober, url, workers))
            print(
                f"       {len(workers)} worker(s): {load.reviews_a_minute:.0f} reviews a minute, "
                f"{load.cpu_a_review:.2f} s of CPU each; {load.cores_busy:.1f} cores busy in all"
            )
            if len(workers) == 1:
                held, megabytes = max(at_once), peak_megabytes(workers[0])
    one, two = loads
    return [
        at_least("reviews that one worker has at the model at once", held, SLOTS),
        report("its peak memory, MB", megabytes, 600),
        at_least("two workers / one", two.reviews_a_minute / one.reviews_a_minute, 1.7),
        webhook("one worker", one.webhooks, idle),
        webhook("two workers", two.webhooks, idle),
    ]


def webhook(beside: str, times: list[float], idle: float) -> bool:
    p99 = statistics.quantiles(times, n=100)[98]
    detail = f"{p99 * 1000:.0f} ms against {idle * 1000:.1f}; the slowest {max(times) * 1000:.0f}"
    return report(f"a webhook's p99 beside {beside} / its idle median", p99 / idle, 10, detail)


def at_least(name: str, value: float, least: float) -> bool:
    print(f"{'met   ' if value >= least else 'MISSED'} {name}: {value:.2f} (at least {least:g})")
    return value >= least


def survival(total: int) -> list[bool]:
    with running_cluster() as cluster:
        cluster.model.script = flags_the_flaw
        numbers, url = cluster.open_pulls(total), cluster.serve("--no-workers").url
        workers = [cluster.worker() for _ in range(3)]
        mishaps = sorted([*((share, "kill") for share in KILLS), *RESTARTS.items()])
        unsent, orphans, started = list(numbers), [], time.monotonic()

        def step() -> bool:
            unfinished = cluster.count("queued", "running")
            if mishaps and total - len(unsent) - unfinished >= mishaps[0][0] * total:
                if (mishap := mishaps.pop(0)[1]) == "kill":
                    orphans.extend(kill(cluster, workers.pop(0)))
                    workers.append(cluster.processes.start("worker"))
                else:
                    cluster.postgres.control("restart", "-m", mishap)
            elif not unsent and not unfinished:
                return True
            for _ in range(min(len(unsent), BACKLOG - unfinished)):
                push(client, unsent.pop(0))
            return False

        with Client(url) as client:
            wait_for(step, 300 + 3 * total)
        print(
            f"       {total} sessions in {time.monotonic() - started:.0f} s, through {len(KILLS)} "
            f"kills that left {len(orphans)} of them, and {len(RESTARTS)} restarts of the database"
        )
        asked = Counter(call.text for call in cluster.model.calls if "ORDER_" in call.text)
        print(f"       model calls made again: {asked.total() - len(asked)} of {asked.total()}")
        megabytes = max(map(peak_megabytes, workers))
        waits = [takeover_seconds(cluster, *orphan) for orphan in orphans]
        posts = [posted(cluster, number) for number in numbers]
        whole = "SELECT 1 FROM sessions WHERE status = 'completed' AND verdict = 'request-changes'"
        return [
            report("sessions not completed", total - len(cluster.rows(whole)), 0),
            report("reviews missing at the forge", sum(min(each) < 1 for each in posts), 0),
            report("reviews posted twice", sum(max(each) > 1 for each in posts), 0),
            report("the last workers' peak memory, MB", megabytes, 600),
            report("slowest takeover, s", max(waits), 60, f"median {statistics.median(waits):.0f}"),
        ]


def kill(cluster: Cluster, worker: Popen) -> list[tuple[str, datetime]]:
    """The sessions that it leaves, each with the time."""
    worker.kill()
    worker.wait()
    at = datetime.now(UTC)
    query = "SELECT id FROM sessions WHERE step != 'errand' AND worker LIKE %s"
    return [(name, at) for (name,) in cluster.rows(query, f"%-{worker.pid}-%")]


def takeover_seconds(cluster: Cluster, session: str, killed: datetime) -> float:
    query = "SELECT min(at) FROM events WHERE session_id = %s AND data->>'status' = 'running'"
    [(taken,)] = cluster.rows(f"{query} AND at > %s", session, killed)
    return (taken - killed).total_seconds()


def posted(cluster: Cluster, number: int) -> list[int]:
    """How many summaries, comments on lines, reviews and closed gates it has. Each should be 1."""
    pull = cluster.forge.pull(number)
    gate = cluster.forge.gate(pull.versions[-1][1])
    summaries = [each for each in pull.comments if not each.path]
    return [
        len(summaries) if any("The total is wrong" in each.body for each in summaries) else 0,
        len(pull.comments) - len(summaries),
        len(pull.reviews),
        bool(gate and gate.title.startswith("request-changes")),
    ]


def main(half: str = "", sessions: str = "1000") -> bool:
    fast = speed() if half != "survival" else []
    return all(fast + (survival(int(sessions)) if half != "speed" else []))


if __name__ == "__main__":
    sys.exit(not main(*sys.argv[1:]))

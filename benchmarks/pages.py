"""The pages with a long history against a short one, and a session of many files against few."""

import os
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import sqlalchemy as sa

from benchmarks.measure import DIFFPROOF, isolated, report, run
from benchmarks.speed import changed_repository, one_finding_a_unit
from diffproof.domain.vocabulary import Measure
from diffproof.store import schema
from diffproof.store.daily_stats import DailyStats
from tests.support import postgres
from tests.support.server import ModelServer
from tests.support.site import Person, Running, running_site

LISTS = [
    "/",
    "/sessions",
    "/sessions?status=completed&page=2",
    "/reports",
    "/approvals",
    "/learnings",
    "/platform",
    "/findings",
    "/findings?severity=high&standing=verified",
    "/findings?severity=critical",
    "/findings?category=security",
    "/findings?state=gone",
    "/findings?state=any&severity=high",
    "/findings?search=total",
]
FRUITLESS_SEARCH = "/findings?search=absent"
TABS = ["", "/changes", "/coverage", "/ledger", "/timeline"]
FINDINGS_EACH = 10
DAYS = 30
ROUNDS = 30


@contextmanager
def site_in(folder: Path, url: str | None, *reviewed: Path) -> Iterator[Running]:
    """A server that holds a real review of each repository."""
    with ModelServer() as model:
        model.script = one_finding_a_unit
        environment = isolated(
            folder,
            DIFFPROOF_MODEL="instant",
            DIFFPROOF_BASE_URL=model.url,
            DIFFPROOF_MAX_TOKENS="100000000",
            DIFFPROOF_DATABASE_URL=url or f"sqlite:///{folder}.db",
        )
        for repository in reviewed:
            run([*DIFFPROOF, "review", "--fresh", "-C", str(repository)], environment)
    with ExitStack() as stack:
        with patch.dict(os.environ, environment, clear=True):
            site = stack.enter_context(running_site(workers=False))
        yield site


def multiply(engine: sa.Engine, sessions: int) -> None:
    """Copies of the one review. All lie within the dashboard's period, which is its worst case."""
    chance, now = random.Random(0), datetime.now(UTC)
    with engine.begin() as connection:
        session, finding = (
            dict(connection.execute(table.select()).mappings().one())
            for table in (schema.store, schema.findings)
        )
    rows: dict[sa.Table, list[dict[str, object]]] = {}
    for number in range(sessions):
        name, at = f"{number:012x}", now - timedelta(days=DAYS * number / sessions)
        place = {"repository": f"example.com/team/service-{number % 20}", "line": f"line#{number}"}
        shared = {"id": name, "organisation": "default", "created_at": at}
        status = "failed" if number % 4 == 3 else "completed"
        rows.setdefault(schema.store, []).append(
            session | place | shared | {"status": status, "step": "publish", "deaths": 0}
        )
        rows.setdefault(schema.approvals, []).append(
            shared
            | {"content": name, "status": "pending", "reason": "Asked.", "session_id": name}
            | {"repository": place["repository"], "target": f"#{number}"}
        )
        rows.setdefault(schema.learnings, []).append(
            shared
            | {"kind": "rule", "scope": "organisation", "owner": "", "text": "A rule."}
            | {"by": "admin@example.com", "is_forgotten": False}
        )
        rows.setdefault(schema.findings, []).extend(
            finding
            | place
            | {"id": f"{name}{each}", "session_id": name, "updated_at": at}
            | {
                "state": chance.choice(["open", "open", "fixed", "dismissed"]),
                "severity": chance.choice(["high", "medium"]),
                "standing": chance.choice(["verified", "verified", "quoted"]),
                "words": f"{name} the {chance.choice(['total', 'rate'])} is wrong billing/cart.py",
            }
            for each in range(FINDINGS_EACH)
        )
    shown: dict[object, Counter] = {}
    for row in rows[schema.findings]:
        subject = (Measure.SHOWN, f"{row['severity']} {row['standing']}")
        shown.setdefault(row["updated_at"].date(), Counter())[subject] += 1
    for table, its_own in rows.items():
        with engine.begin() as connection:
            connection.execute(table.insert(), its_own)
    with engine.begin() as connection:
        for day, amounts in shown.items():
            DailyStats(engine).add(connection, amounts, day)
        if engine.name == "postgresql":  # As its autovacuum would by now.
            connection.exec_driver_sql("ANALYZE")


def in_turns(*visits: tuple[Person, str]) -> list[float]:
    """The median milliseconds of each, after a round to warm up."""

    def milliseconds(person: Person, address: str) -> float:
        started = time.perf_counter()
        person.get(address).raise_for_status()
        return (time.perf_counter() - started) * 1000

    samples = [[milliseconds(*visit) for visit in visits] for _ in range(ROUNDS + 1)][1:]
    return [statistics.median(each) for each in zip(*samples, strict=True)]


def lists(folder: Path, repository: Path, urls: tuple[str | None, str | None]) -> bool:
    with (
        site_in(folder / "short", urls[0], repository) as short,
        site_in(folder / "long", urls[1], repository) as long,
    ):
        multiply(short.site.engine, 100)
        multiply(long.site.engine, 10_000)
        few, many, met = short.person(), long.person(), []
        for address in [*LISTS, FRUITLESS_SEARCH]:
            before, after = in_turns((few, address), (many, address))
            name = f"{short.site.engine.name} {address}, 10,000 sessions / 100"
            detail = f"{after:.0f} ms against {before:.0f} ms"
            if address in LISTS:
                met.append(report(name, after / before, 2, detail))
            else:
                print(f"       {name}: {after / before:.2f} {detail}")
    return all(met)


def large_session(folder: Path) -> bool:
    repositories = [changed_repository(folder, files) for files in (500, 10)]
    with site_in(folder / "files", None, *repositories) as site:
        person = site.person()
        small, large = (f"/sessions/{each['id']}" for each in site.client().items("/v1/sessions"))
        for tab in TABS:
            before, after = in_turns((person, small + tab), (person, large + tab))
            detail = f"{after / before:.2f} {after:.0f} ms against {before:.0f} ms"
            print(f"       a session's {tab or '/'}, 500 files / 10: {detail}")
        rendered = person.get(f"{large}/changes").text.count('<div class="diff">')
    if not rendered:
        sys.exit("the session has no diffs to render")
    return report("diffs rendered as a session of 500 files opens", rendered, 10)


def main() -> bool:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        repository = changed_repository(folder, 1)
        met = [lists(folder, repository, (None, None)), large_session(folder)]
        if postgres.programs():
            with postgres.running_postgres() as server:
                urls = (server.new_database(), server.new_database())
                met.append(lists(folder / "postgresql", repository, urls))
        else:
            print("       PostgreSQL is not installed, so it is not measured")
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())

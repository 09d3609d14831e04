"""Running totals by day. The dashboard reads these, so its time does not grow with the history."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date

import sqlalchemy as sa

from diffproof.domain.vocabulary import Measure
from diffproof.store.columns import build_insert, now
from diffproof.store.org_scoped import OrgScoped
from diffproof.store.schema import tallies

Amounts = Mapping[tuple[Measure, str], float]
"""An amount for each measure and subject."""


class DailyStats(OrgScoped):
    table = tallies

    def add(self, connection: sa.Connection, amounts: Amounts, day: date | None = None) -> None:
        shared = {"organisation": self.organisation, "day": day or now().date()}
        # Sort the rows, so that two transactions cannot deadlock.
        rows = [
            {**shared, "measure": measure, "subject": subject, "amount": amount}
            for (measure, subject), amount in sorted(amounts.items())
            if amount
        ]
        insert = build_insert(connection.dialect.name, tallies)
        added = insert.on_conflict_do_update(
            index_elements=[column.name for column in tallies.primary_key],
            set_={"amount": tallies.c.amount + insert.excluded.amount},
        )
        if rows:
            connection.execute(added, rows)

    def add_if_possible(self, amounts: Amounts) -> None:
        """Add the amounts and ignore a database error, since a chart must not fail a review."""
        with suppress(sa.exc.DBAPIError, sa.exc.TimeoutError), self.engine.begin() as connection:
            self.add(connection, amounts)

    def totals(self, since: date) -> dict[Measure, dict[str, float]]:
        keys = (tallies.c.measure, tallies.c.subject)
        query = sa.select(*keys, sa.func.sum(tallies.c.amount)).group_by(*keys)
        totals: dict[Measure, dict[str, float]] = {measure: {} for measure in Measure}
        with self.engine.connect() as connection:
            rows = connection.execute(query.where(self._in_org(tallies.c.day >= since)))
            for measure, subject, amount in rows:
                totals[Measure(measure)][subject] = amount
        return totals

    def by_day(self, measure: Measure, subject: str, since: date) -> dict[date, float]:
        wanted = (
            tallies.c.day >= since,
            tallies.c.measure == measure,
            tallies.c.subject == subject,
        )
        query = sa.select(tallies.c.day, tallies.c.amount).where(self._in_org(*wanted))
        with self.engine.connect() as connection:
            return {row.day: row.amount for row in connection.execute(query)}

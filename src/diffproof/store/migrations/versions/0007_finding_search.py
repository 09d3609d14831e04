"""The full-text index of the findings. store/finding_search.py describes its terms.

The database keeps the index up to date by itself. On SQLite that is the work of triggers, so a
later step that makes the table `findings` anew must make them again.
"""

import re
import unicodedata

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

# Only the first 4,000 bytes are indexed, which keeps a tsvector within its limit of 1 MB.
_POSTGRESQL = (
    """
    CREATE FUNCTION finding_search_terms(organisation text, words text) RETURNS tsvector
    LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
        SELECT array_to_tsvector(array_agg(encode(prefix || substr(bytes, n, 3), 'hex')))
        FROM convert_to(organisation || ' ', 'UTF8') AS prefix,
            convert_to(words, 'UTF8') AS bytes,
            generate_series(1, least(length(bytes), 4000)) AS n
    $$
    """,
    # With fastupdate, each search would read every organisation's latest rows.
    """
    CREATE INDEX finding_search ON findings
    USING gin (finding_search_terms(organisation, words)) WITH (fastupdate = off)
    """,
)


def upgrade() -> None:
    op.add_column("findings", sa.Column("search_row", sa.BigInteger))
    op.create_index("ix_findings_search_row", "findings", ["search_row"])
    _normalise_words(op.get_bind())
    for statement in (
        _list_sqlite_steps() if op.get_bind().dialect.name == "sqlite" else _POSTGRESQL
    ):
        op.execute(statement)


def _normalise_words(connection: sa.Connection) -> None:
    findings = sa.table("findings", *map(sa.column, ("organisation", "line", "id", "words")))
    changed = [
        {"its_organisation": organisation, "its_line": line, "its_id": name, "words": plain}
        for organisation, line, name, words in connection.execute(findings.select())
        if (plain := _normalise(words)) != words
    ]
    is_it = (
        findings.c[key] == sa.bindparam(f"its_{key}") for key in ("organisation", "line", "id")
    )
    if changed:
        connection.execute(findings.update().where(*is_it), changed)


def _normalise(text: str) -> str:
    """This is `finding_search.normalise` as it was then. A change to that needs a new step."""
    plain = unicodedata.normalize("NFKD", text.replace("\0", "\ufffd")).casefold()
    return unicodedata.normalize("NFC", re.sub("[\u0300-\u036f`]", "", plain))


def _list_sqlite_steps() -> list[str]:
    add = f"""
        INSERT INTO finding_search (rowid, terms)
        SELECT search_row, {_select_terms("findings")} FROM findings
    """
    add_new = f"{add} WHERE findings.rowid = new.rowid"
    remove_old = f"""
        INSERT INTO finding_search (finding_search, rowid, terms)
        VALUES ('delete', old.search_row, {_select_terms("old")})
    """
    return [
        """
        CREATE VIRTUAL TABLE finding_search
        USING fts5(terms, content='', detail=none, columnsize=0, tokenize=ascii)
        """,
        "UPDATE findings SET search_row = rowid",
        f"{add} ORDER BY search_row",
        f"""
        CREATE TRIGGER finding_search_insert AFTER INSERT ON findings BEGIN
            UPDATE findings SET search_row = (SELECT coalesce(max(search_row), 0) + 1 FROM findings)
            WHERE rowid = new.rowid;
            {add_new};
        END
        """,
        f"""
        CREATE TRIGGER finding_search_update AFTER UPDATE OF organisation, words ON findings
        WHEN (new.organisation, new.words) != (old.organisation, old.words)
        BEGIN {remove_old}; {add_new}; END
        """,
        f"CREATE TRIGGER finding_search_delete AFTER DELETE ON findings BEGIN {remove_old}; END",
    ]


def _select_terms(row: str) -> str:
    words = f"CAST({row}.words AS BLOB)"
    return f"""(
        WITH RECURSIVE starts(n) AS (
            SELECT 1 UNION ALL SELECT n + 1 FROM starts WHERE n < min(length({words}), 4000)
        )
        SELECT group_concat(hex({row}.organisation || ' ') || hex(substr({words}, n, 3)), ' ')
        FROM starts
    )"""

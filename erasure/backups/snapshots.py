"""Copying the database as it is at one moment, and loading such a copy. Writers never wait."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from uuid import UUID

import msgspec
from psycopg.sql import SQL, Composable, Identifier, Literal

from erasure.backups.manifests import Manifest, Part, Span, Table
from erasure.backups.postgres import Connection, connected, run_tool
from erasure.backups.progress import counting
from erasure.backups.sites import Site
from lifecycle import clock

# Word and content fingerprints, and what lets someone sign in or is only passing.
LEFT_OUT = (
    "lifecycle_searchentry",
    "lifecycle_marks",
    "lifecycle_signinlink",
    "lifecycle_resetlink",
    "lifecycle_invitation",
    "lifecycle_throttle",
    "django_session",
    "django_q_ormq",
    "django_q_task",
)
# A span has about this many keys. Those of tables with large rows have a sixteenth of that.
SPAN_KEYS = 2048
_LARGE_ROWS = ("lifecycle_segment", "lifecycle_piece")
_BLOCK = 256 * 1024
_TABLES = """
    SELECT c.relname, a.attname FROM pg_class c
    LEFT JOIN pg_index i ON i.indrelid = c.oid AND i.indisprimary
    LEFT JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[0]
        AND a.atttypid IN ('uuid'::regtype, 'int4'::regtype, 'int8'::regtype)
    WHERE c.relkind = 'r' AND c.relnamespace = current_schema()::regnamespace ORDER BY 1
"""
# A key starts a span if its own hash says so, and so a new row changes no span but its own.
_SPANS = """
    WITH keys AS (
        SELECT {key} AS k, hashtextextended({key}::text, 0) % {every} = 0 AS starts,
            count(*) AS n, sum(hash_record_extended(t, 0)) AS hash
        FROM {table} t GROUP BY 1
    ), numbered AS (SELECT *, count(*) FILTER (WHERE starts) OVER (ORDER BY k) AS span FROM keys)
    SELECT max(k::text) FILTER (WHERE starts), sum(n) || ' ' || sum(hash)
    FROM numbered GROUP BY span ORDER BY span
"""
_SEQUENCES = """
    SELECT sequencename, last_value FROM pg_sequences
    WHERE schemaname = current_schema() AND last_value IS NOT NULL
"""
_PLAIN = ("--no-owner", "--no-privileges")


def take(
    site: Site, folder: str, snapshot_id: UUID, reusable: dict[str, Part] | None = None
) -> Manifest:
    """Given the parts that are there already, by name, it sends only what has changed."""
    with connected() as connection, ThreadPoolExecutor(1) as pool:
        connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        now, ((snapshot,),) = clock.now(), connection.execute("SELECT pg_export_snapshot()")
        options = ("--schema-only", "--format=custom", f"--snapshot={snapshot}", *_PLAIN)
        dump = pool.submit(run_tool, "pg_dump", connection, *options)
        migrations, tables = migrations_of(connection), []
        for name, key in counting("Copying table", connection.execute(_TABLES).fetchall()):
            if name not in LEFT_OUT:
                table = Table(name, key, [])
                for span in [Span()] if reusable is None else spans_of(connection, table):
                    same = sha256(msgspec.json.encode((migrations, span))).hexdigest()[:32]
                    file = f"{folder}/{name}" if reusable is None else f"{folder}/{name}.{same}"
                    part = (reusable or {}).get(file)
                    part = part or Part(
                        file, *site.write(file, _rows(connection, table, span)), span
                    )
                    table.parts.append(part)
                tables.append(table)
        ((install_id,),) = connection.execute("SELECT id FROM lifecycle_install")
        decisions = dict(
            connection.execute("SELECT tenant_id, n FROM lifecycle_journalcursor").fetchall()
        )
        sequences = dict(connection.execute(_SEQUENCES).fetchall())
        file = f"{folder}/schema.{sha256(repr(migrations).encode()).hexdigest()[:16]}"
        schema = (reusable or {}).get(file) or Part(file, *site.write(file, [dump.result()]))
    return Manifest(
        1, snapshot_id, install_id, now, decisions, migrations, schema, tables, sequences
    )


def load(site: Site, manifest: Manifest, name: str) -> None:
    """Into an empty database. Indexes are built after the rows are in."""
    schema = b"".join(site.read(manifest.schema.file, manifest.schema.sha256))
    options = ("--single-transaction", *_PLAIN)
    with connected(name) as connection:
        run_tool("pg_restore", connection, "--section=pre-data", *options, given=schema)
        with connection.transaction():
            for table in counting("Loading table", manifest.tables):
                for part in table.parts:
                    _copy_in(site, connection, table, part)
            _set_sequences(connection, manifest)
        run_tool("pg_restore", connection, "--section=post-data", *options, given=schema)
        connection.execute("ANALYZE")


def update(site: Site, manifest: Manifest) -> int:
    """Bring the live database, of the same schema, to that state. Gives how many parts differed."""
    changed = []
    with connected() as connection, connection.transaction():
        for table in manifest.tables:
            own = set(spans_of(connection, table))
            for part in table.parts:
                if part.span not in own:
                    rows = SQL("DELETE FROM {} WHERE {}")
                    connection.execute(
                        rows.format(Identifier(table.name), _within(table, part.span))
                    )
                    changed.append((table, part))
        for table, part in changed:
            _copy_in(site, connection, table, part)
        _set_sequences(connection, manifest)
    return len(changed)


def table_names(connection: Connection) -> list[str]:
    return [name for name, _ in connection.execute(_TABLES)]


def migrations_of(connection: Connection) -> list[str]:
    if "django_migrations" not in table_names(connection):
        return []
    return sorted(
        one for (one,) in connection.execute("SELECT app || '.' || name FROM django_migrations")
    )


def spans_of(connection: Connection, table: Table) -> list[Span]:
    """They cover every possible key. A table without a suitable key is one span."""
    statement = SQL(_SPANS).format(
        table=Identifier(table.name),
        key=Identifier(table.key) if table.key else SQL("NULL::int"),
        every=max(SPAN_KEYS // 16, 1) if table.name in _LARGE_ROWS else SPAN_KEYS,
    )
    rows = connection.execute(statement).fetchall()
    if not rows or rows[0][0] is not None:
        rows.insert(0, (None, "0"))
    highs = [*(low for low, _ in rows[1:]), None]
    return [Span(low, high, content) for (low, content), high in zip(rows, highs, strict=True)]


def _within(table: Table, span: Span) -> Composable:
    bounds = [
        SQL(test).format(Identifier(table.key or ""), Literal(bound))
        for test, bound in (("{} >= {}", span.low), ("{} < {}", span.high))
        if bound is not None
    ]
    return SQL(" AND ").join([SQL("true"), *bounds])


def _rows(connection: Connection, table: Table, span: Span) -> Iterator[bytearray]:
    statement = SQL("COPY (SELECT * FROM {} WHERE {}) TO STDOUT (FORMAT BINARY)")
    block = bytearray()
    with connection.cursor().copy(
        statement.format(Identifier(table.name), _within(table, span))
    ) as rows:
        for row in rows:
            block += row
            if len(block) >= _BLOCK:
                yield block
                block = bytearray()
    yield block


def _copy_in(site: Site, connection: Connection, table: Table, part: Part) -> None:
    statement = SQL("COPY {} FROM STDIN (FORMAT BINARY)").format(Identifier(table.name))
    with connection.cursor().copy(statement) as rows:
        for chunk in site.read(part.file, part.sha256):
            rows.write(chunk)


def _set_sequences(connection: Connection, manifest: Manifest) -> None:
    for name, value in manifest.sequences.items():
        connection.execute("SELECT setval(quote_ident(%s), %s)", [name, value])

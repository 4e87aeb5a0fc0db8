"""The statements that the server tests run on 18.16, on ClickHouse's current engine."""

import json
from contextlib import closing
from datetime import timedelta
from uuid import UUID

from chdb.session import Session

from lifecycle import clock
from lifecycle.evidence import projection, relay
from lifecycle.evidence.projection import Chosen
from lifecycle.stores.clickhouse import READABLE, create_schema
from tests.support.install import eventually


def as_driver(session):
    """It has no native protocol, so a batch goes into a table and not beside the query."""

    def query(statement, external_tables=(), query_id=None):
        for table in external_tables:
            columns = ", ".join(" ".join(one) for one in table["structure"])
            rows = "\n".join(json.dumps(row, default=_plain) for row in table["data"])
            session.query(f"CREATE OR REPLACE TABLE {table['name']} ({columns}) ENGINE = Memory")
            session.query(f"INSERT INTO {table['name']} FORMAT JSONCompactEachRow {rows}")
        lines = str(session.query(statement, "JSONCompactEachRow")).splitlines()
        rows = [tuple(json.loads(line)) for line in lines]
        return [(UUID(row[0]),) for row in rows] if statement.startswith("SELECT id") else rows

    return query


def _plain(value):
    return str(value) if isinstance(value, UUID) else int(value.timestamp())


def test_relaying_fencing_and_purging(acme, cost, tmp_path):
    doomed, kept = acme.talk(), acme.talk()
    cost(acme, doomed)
    cost(acme, kept)
    with closing(Session(str(tmp_path / "chdb"))) as session:
        query = as_driver(session)
        assert int(query("SELECT version()")[0][0].split(".")[0]) >= 25
        create_schema(query)
        events, stale_fence = list(relay.waiting(acme.id)), projection.fence(query)
        assert projection.raise_fence(query, 1)
        projection.insert(query, events, stale_fence)
        assert projection.present(query, events) == set()

        relay.relay_batch(query, acme.id)
        projection.insert(query, events, projection.fence(query))
        assert projection.count(query, Chosen(acme.id), "cost") == 2

        tomorrow = clock.now() + timedelta(1)
        for chosen, left in (
            (Chosen(acme.id, [doomed], [doomed]), 1),
            (Chosen(acme.id, before=tomorrow), 0),
        ):
            projection.delete(query, chosen)
            eventually(lambda: projection.unfinished(query) is None)
            assert not any(projection.count(query, chosen, table) for table in READABLE)
            assert projection.count(query, Chosen(acme.id), "cost") == left

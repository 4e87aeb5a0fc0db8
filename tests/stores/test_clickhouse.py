"""Erasure in ClickHouse."""

import pytest

from erasure.stores import clickhouse as store
from lifecycle.catalog.states import trash
from lifecycle.evidence import projection, relay
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.journal.decisions import catch_up
from tests.stores.conftest import offboard, retried, statuses
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.install import eventually
from tests.support.servers import Background, Pause


def mentions(clickhouse, subject_id):
    """In each table and view that the database has, whatever Vak's own list says."""
    found = {}
    for table in clickhouse.column("SHOW TABLES"):
        rows = [row for row in clickhouse.query(f"SELECT * FROM {table}") if subject_id in row]
        found |= {table: len(rows)} if rows else {}
    return found


def mutations(clickhouse):
    where = f"database = '{clickhouse.database}'"
    return len(clickhouse.query(f"SELECT DISTINCT mutation_id FROM system.mutations WHERE {where}"))


def with_every_kind(acme, cost):
    chat = acme.talk("x")
    cost(acme, chat)
    acme.api().post("/v1/evidence", {"events": [{"kind": "routing", "conversation": str(chat)}]})
    trash(chat, actor=acme.agent)
    return chat


def test_every_table_and_view_is_purged_and_only_a_purged_event_stays(acme, clickhouse, cost):
    doomed, kept = with_every_kind(acme, cost), with_every_kind(acme, cost)
    acme.settle()
    everywhere = {"events": 4, "activity": 1, "cost": 1, "routing": 1, "lifecycle": 1}
    assert mentions(clickhouse, doomed) == everywhere

    check = receipt_of(acme.erase(doomed))["stores"]["clickhouse"]

    assert (check["status"], check["count"]) == ("verified", 4)
    assert mentions(clickhouse, doomed) == {"events": 1, "lifecycle": 1}
    assert clickhouse.column(f"SELECT event FROM events WHERE subject_id = toUUID('{doomed}')") == [
        "purged"
    ]
    assert [one.event for one in EvidenceEvent.objects.filter(subject_id=doomed)] == ["purged"]
    assert mentions(clickhouse, kept) == everywhere


def test_a_view_that_still_gives_the_rows_is_not_verified(acme, clickhouse, cost):
    doomed = with_every_kind(acme, cost)
    acme.settle()
    clickhouse.query("CREATE TABLE copy ENGINE = Memory AS SELECT * FROM cost")
    clickhouse.query("DROP TABLE cost")
    clickhouse.query("CREATE VIEW cost AS SELECT * FROM copy")
    assert statuses(acme.erase(doomed))["clickhouse"] == "failed"


def test_many_nodes_take_one_mutation_and_an_agents_own_events_another(acme, clickhouse, cost):
    for _ in range(30):
        acme.talk("x")
    cost(acme)
    other = acme.talk("kept", agent="agent2")
    acme.settle()
    assert acme.erase("agent:agent").status == "completed"
    assert mutations(clickhouse) == 2
    assert mentions(clickhouse, acme.agent.agent_id) == {"events": 1, "lifecycle": 1}
    assert clickhouse.column("SELECT subject_id FROM activity") == [other]


def test_a_stuck_mutation_is_never_verified_or_repeated(acme, clickhouse, monkeypatch):
    monkeypatch.setattr(store, "PATIENCE", 0.1)
    first, second = acme.talk("x"), acme.talk("y")
    acme.settle()
    clickhouse.query("SYSTEM STOP MERGES")
    try:
        requests = [acme.erase(first), acme.erase(second)]
        for request in requests * 2:
            assert statuses(retried(acme, request))["clickhouse"] == "pending"
        assert ([one.status for one in requests], mutations(clickhouse)) == (["executing"] * 2, 1)
    finally:
        clickhouse.query("SYSTEM START MERGES")

    monkeypatch.undo()
    eventually(lambda: {retried(acme, one).status for one in requests} == {"completed"})
    assert (clickhouse.query("SELECT * FROM activity"), mutations(clickhouse)) == ([], 2)
    assert receipt_of(requests[0])["stores"]["clickhouse"]["count"] == 1


@pytest.mark.parametrize("wrong", ["empty database", "no database", "unset", "table", "view"])
def test_finding_nothing_in_the_wrong_place_is_not_verified(acme, clickhouse, settings, wrong):
    doomed = acme.talk("x")
    acme.settle()
    table = {"table": "events", "view": "cost"}.get(wrong)
    if table:
        clickhouse.query(f"DETACH TABLE {table}")
    else:
        databases = {"empty database": "default", "no database": "misspelt"}
        settings.CLICKHOUSE_URL = clickhouse.url(databases[wrong]) if wrong in databases else ""

    request = acme.erase(doomed)

    assert (request.status, statuses(request)["clickhouse"]) == ("failed", "failed")
    assert "misspelt" not in clickhouse.column("SHOW DATABASES")
    settings.CLICKHOUSE_URL = clickhouse.url()
    if table:
        clickhouse.query(f"ATTACH TABLE {table}")
    assert retried(acme, request).status == "completed"
    assert clickhouse.query("SELECT * FROM activity") == []


@pytest.mark.parametrize("is_replay", [False, True])
@pytest.mark.parametrize("whole_tenant", [False, True])
def test_a_batch_in_flight_cant_put_anything_back(
    acme, clickhouse, monkeypatch, is_replay, whole_tenant
):
    doomed, kept = acme.talk("x"), acme.talk("y")
    if is_replay:
        acme.settle()
        clickhouse.query("TRUNCATE TABLE events")
        relay.replay(actor=acme.owner)
    writer = Pause(monkeypatch, projection, "insert")
    writer.start(lambda: relay.relay(acme.id, lambda: True))

    request = retried(acme, offboard(acme) if whole_tenant else acme.approved(doomed))
    assert (request.status, statuses(request)["clickhouse"]) == ("completed", "verified")
    assert writer.resume() is None

    assert clickhouse.column("SELECT subject_id FROM activity") == [kept] * (not whole_tenant)


def test_an_insert_that_is_past_the_fence_is_waited_for(acme, clickhouse, monkeypatch):
    doomed = acme.talk("x")
    insert = projection.insert

    def slowly(query, *rest):
        insert(lambda text, **how: query(f"{text} AND sleep(1) = 0", **how), *rest)

    with monkeypatch.context() as patch:
        patch.setattr(projection, "insert", slowly)
        writer = Background(lambda: relay.relay(acme.id, lambda: False))
        running = "SELECT 1 FROM system.processes WHERE query_id LIKE 'vak-relay%'"
        eventually(lambda: clickhouse.query(running, database="system"))

    check = receipt_of(acme.erase(doomed))["stores"]["clickhouse"]

    assert (writer.outcome(), check["count"]) == (None, 1)
    assert clickhouse.query("SELECT * FROM activity") == []


def test_an_outbox_that_a_restore_brought_back_is_not_relayed(acme, clickhouse):
    doomed = acme.talk("x")
    restore = back_up()
    acme.erase(doomed)
    restore()
    catch_up(acme.id)
    relay.relay(acme.id, lambda: True)
    assert clickhouse.query("SELECT * FROM activity") == []
    acme.settle()
    assert not EvidenceEvent.objects.filter(kind="activity").exists()

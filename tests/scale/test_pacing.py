"""A tick's budget, fairness between tenants, and what clean-up leaves."""

import threading

import pytest
from django.apps import apps
from django.db import connection, connections
from django.utils.module_loading import import_string
from django_q.models import OrmQ

from erasure import remains, saga
from lifecycle import sql
from lifecycle.catalog.models import UNSEALED, Node
from lifecycle.conversations.models import Segment
from lifecycle.conversations.writing import append_items
from reconciler import tasks
from reconciler.actions import ActionKind
from reconciler.tick import tick
from tests.support.company import receipt_of, said
from tests.support.install import eventually

soak = pytest.mark.soak


def test_a_tick_stops_when_it_has_been_through_its_bytes(acme, wait, settings):
    chats = [acme.talk("word " * 100) for _ in range(5)]
    wait(minutes=6)
    settings.TICK_BYTES = Node.objects.get(pk=chats[0]).size + 1
    outcome = tick(acme.id)
    assert (outcome.done["seal"], outcome.may_have_more) == (2, True)
    assert outcome.done["measure"] == 1
    acme.settle()
    assert not Node.objects.filter(UNSEALED).exists()


def test_a_purge_stops_when_it_has_removed_its_files(acme, settings, monkeypatch):
    monkeypatch.setattr(remains, "_AT_ONCE", 1)
    for n in range(6):
        acme.attach(b"file %d" % n)
    kept = acme.attach(b"kept", actor=acme.actor("agent2"))
    request, settings.TICK_FILES, left = acme.approved("agent:agent"), 2, []
    while request.status != "completed":
        assert tick(acme.id).errors == 0
        left.append(sum(one.is_file() for one in settings.VAK_HOME.objects.rglob("*")))
        request.refresh_from_db()
    assert left == [5, 3, 1, 1]
    stores = receipt_of(request)["stores"]
    assert (stores["objects"]["status"], stores["objects"]["count"]) == ("verified", 6)
    assert acme.download(kept) == b"kept"


def test_small_erasures_dont_wait_for_a_large_one(acme, rival, fill, settings, monkeypatch):
    """With one worker, in either phase of the large one, and for its own tenant too."""
    monkeypatch.setattr(saga, "BATCH", 2)
    monkeypatch.setattr(remains, "_AT_ONCE", 1)
    fill(acme, 7)
    OrmQ.objects.all().delete()
    large, settings.SOFT_LIMIT_SECONDS = acme.approved("agent:bulk"), 0

    def work_until(is_done):
        while not is_done():
            queued = OrmQ.objects.earliest("id")
            task = queued.task
            queued.delete()
            import_string(task["func"])(*task["args"])

    def now(request):
        request.refresh_from_db()
        return request

    for has_reached in (lambda: now(large).erased, lambda: now(large).committed_at):
        work_until(has_reached)
        for company in (rival, acme):
            small = company.approved(company.talk("x"))
            work_until(lambda: now(small).status == "completed")  # noqa: B023
        assert now(large).status == "executing"
    work_until(lambda: now(large).status == "completed")
    assert not Segment.objects.exists()


def test_a_tenant_that_is_woken_often_keeps_one_worker_waiting_and_no_more(acme):
    def work():
        tasks.run_tick(str(acme.id))
        connections.close_all()

    workers = [threading.Thread(target=work) for _ in range(3)]
    with sql.locked(sql.Lock.TICK, acme.id):
        workers[0].start()
        eventually(lambda: sql.run("SELECT 1 FROM pg_locks WHERE NOT granted", []))
        for worker in workers[1:]:
            worker.start()
            worker.join(20)
            assert not worker.is_alive()
        request = acme.approved(acme.talk("asked for meanwhile"))
    workers[0].join()
    request.refresh_from_db()
    assert request.status == "completed"


@pytest.mark.parametrize("messages", [25_000, pytest.param(1_000_000, marks=soak)])
def test_no_append_fails_or_waits_for_a_lock_during_a_purge(acme, fill, messages, monkeypatch):
    monkeypatch.setattr(saga, "BATCH", min(saga.BATCH, messages // 250))
    fill(acme, messages // 50, length=50)
    chat, agent, done, sent, failures = acme.talk("0"), acme.agent, threading.Event(), ["0"], []

    def write():
        try:
            with connection.cursor() as cursor:
                cursor.execute("SET lock_timeout = '1ms'")
            while not done.wait(0.002):
                append_items(chat, [said(str(len(sent)))], actor=agent)
                sent.append(str(len(sent)))
        except Exception as error:
            failures.append(error)
        finally:
            connections.close_all()

    request, writer = acme.approved("agent:bulk"), threading.Thread(target=write)
    writer.start()
    try:
        while request.status != "completed":
            assert tick(acme.id, only=[ActionKind.ERASE]).errors == 0
            request.refresh_from_db()
    finally:
        done.set()
        writer.join()
    assert failures == []
    assert len(sent) > 5
    assert acme.texts(chat) == sent
    assert request.erased["messages"] == messages
    assert not Segment.objects.exclude(node_id=chat).exists()


# The rows that an expired conversation leaves, and the tables that gain some with each request.
_EACH = {
    "lifecycle.Node": 1,
    "lifecycle.Participant": 1,
    "keystore.DataKey": 1,
    "keystore.Tombstone": 2,
    "keystore.Fingerprint": 4,
}
_RECORDS = {
    *("lifecycle.AuditRecord", "keystore.JournalEntry", "keystore.IndexKey"),
    *("erasure.ErasureRequest", "erasure.Receipt", "erasure.StoreCheck"),
    *("keystore.IndexKeyDeadline", "governance.UsageSnapshot", "django_q.OrmQ"),
}


@pytest.mark.parametrize(("number", "rounds"), [(40, 3), pytest.param(5000, 8, marks=soak)])
def test_repeated_ingest_and_expiry_leaves_only_tombstones_and_records(
    acme, fill, later, number, rounds
):
    acme.label("tenant:Acme", delete_after=10)
    rows, sizes = [], []
    for _ in range(rounds):
        fill(acme, number, length=50)
        assert len(acme.find("common")) == number
        later(days=41)
        rows.append({m._meta.label: m._default_manager.count() for m in apps.get_models()})
        with connection.cursor() as cursor:
            cursor.execute("VACUUM lifecycle_segment, lifecycle_searchentry")
            cursor.execute(
                "SELECT pg_table_size('lifecycle_segment') + pg_table_size('lifecycle_searchentry')"
            )
            sizes += cursor.fetchone()
    grown = {name: more for name in rows[0] if (more := rows[-1][name] - rows[-2][name])}
    assert grown["lifecycle.AuditRecord"] <= 2 * number + 20 * (1 + number // 500)
    left = {name: more for name, more in grown.items() if name not in _RECORDS}
    assert left == {name: each * number for name, each in _EACH.items()}
    assert sizes[-1] <= 1.1 * sizes[1]

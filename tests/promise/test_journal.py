import os
import signal

import pytest
from django.db import connection, connections

from erasure import saga, verification
from erasure.models import Receipt
from erasure.receipts import verify_receipt
from erasure.stores.postgres import Postgres
from governance.retention.settings import resume_expiry
from lifecycle.audit import log
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node, Participant
from lifecycle.catalog.scopes import parse_scope
from lifecycle.catalog.states import trash
from lifecycle.conversations.models import Segment
from lifecycle.errors import StoreRefused
from lifecycle.journal import decisions, entries
from lifecycle.journal.models import Install
from lifecycle.keystore.keys import live_keys
from lifecycle.keystore.models import JournalEntry
from lifecycle.keystore.signing import public_key_pem
from reconciler.tick import tick
from tests.support.servers import Pause

# Where to die: after the nth call of this function has returned.
STEPS = {
    "staging journaled, not committed": (decisions, "_append", 1),
    "staged": (saga, "stage", 1),
    "batch applied, not journaled": (decisions, "_apply", 2),
    "keys destroyed, not committed": (decisions, "_append", 2),
    "batch committed": (saga, "commit_batch", 1),
    "last batch journaled": (decisions, "_append", 3),
    "batches done": (saga, "commit_batch", 2),
    "one store purged": (Postgres, "erase", 1),
    "purged": (verification, "_purge", 1),
    "verified": (verification, "_record", 1),
    "receipt signed, not journaled": (saga.receipts, "compose", 1),
    "receipt journaled, not committed": (decisions, "_append", 4),
    "receipt issued": (saga, "issue_receipt", 1),
}


def killed_during(work, owner, name, nth):
    """Run `work` in a forked process that gets SIGKILL at the given step."""
    connections.close_all()
    if pid := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL
        return
    original, calls = getattr(owner, name), []

    def then_die(*args, **kwargs):
        calls.append(original(*args, **kwargs))
        if len(calls) == nth:
            os.kill(os.getpid(), signal.SIGKILL)
        return calls[-1]

    try:
        setattr(owner, name, then_die)
        work()
    finally:
        os._exit(0)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("step", STEPS)
def test_a_kill_after_any_step_ends_in_one_receipt(acme, step):
    doomed, kept = acme.talk("secret"), acme.talk("kept")
    acme.settle()
    request = acme.ask_to_erase(doomed)

    killed_during(lambda: tick(acme.id), *STEPS[step])

    assert acme.api().get(f"/v1/conversations/{doomed}/items").status_code in (404, 410)
    assert acme.settle().errors == 0
    receipt = verify_receipt(Receipt.objects.get().signed.encode(), public_key_pem().encode())
    assert (receipt["id"], receipt["erased"]["conversations"]) == (str(request.id), 1)
    assert JournalEntry.objects.filter(kind="erasure.receipt").count() == 1
    for event in ("erasure.staged", "node.erased", "erasure.receipted"):
        assert AuditRecord.objects.filter(event=event).count() == 1
    assert log.first_broken(acme.id) is None
    assert (live_keys(acme.id, [doomed]).count(), Segment.objects.count()) == (0, 1)
    assert acme.texts(kept) == ["kept"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_hold_that_only_reached_the_journal_still_stops_a_batch(acme):
    node_id = acme.talk("evidence")
    request = acme.ask_to_erase(node_id)
    saga.stage(acme.id, request.id)
    killed_during(lambda: acme.hold(node_id), decisions, "_append", 1)
    assert not saga.commit_batch(acme.id, request.id)
    assert acme.texts(node_id) == ["evidence"]


def test_a_batch_that_lost_its_lock_cant_overtake_a_hold(acme, monkeypatch):
    """The batch has passed its hold check. Its connection dies, and the lock goes with it."""
    node_id = acme.talk("evidence")
    request = acme.ask_to_erase(node_id)
    saga.stage(acme.id, request.id)
    batch = Pause(monkeypatch, decisions, "_append")
    batch.start(lambda: saga.commit_batch(acme.id, request.id))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE state = 'idle in transaction'"
        )
    acme.hold(node_id)

    assert batch.resume() == 0

    request.refresh_from_db()
    assert (request.status, acme.texts(node_id)) == ("blocked", ["evidence"])


def test_a_key_store_behind_the_database_is_refused(acme):
    node_id = acme.talk("x")
    trash(node_id, actor=acme.owner)
    api = acme.api()
    JournalEntry.objects.all().delete()
    with pytest.raises(StoreRefused, match="older than the database"):
        tick(acme.id)
    connection.close()
    assert api.get("/v1/conversations").status_code == 503


def test_an_entry_from_a_newer_version_is_refused():
    with pytest.raises(StoreRefused, match="newer"):
        entries.load("node.moved", 2, "{}")


def test_a_restore_pauses_expiry_but_not_approved_requests(acme, wait):
    expiring, requested = acme.talk("old"), acme.talk("asked for")
    trash(expiring, actor=acme.owner)
    acme.settle()
    Install.objects.update(ticks=0)
    wait(days=31)

    assert acme.erase(requested).status == "completed"
    wait(days=1)
    assert "expiry_paused" in [action.guard for action in acme.settle().plan]
    assert Node.objects.get(pk=expiring).erasure_id is None

    resume_expiry(actor=acme.steward)
    acme.settle()
    wait(minutes=11)
    acme.settle()
    assert Node.objects.get(pk=expiring).state == "erased"


def test_holds_and_erasure_reach_the_keys_of_what_a_restore_dropped(acme):
    held, free = acme.talk("held", person="ana"), acme.talk("free", person="bo")
    acme.hold(parse_scope("person:ana", actor=acme.steward))
    for model in (Segment, Participant, Node):
        model.objects.all().delete()
    assert acme.erase(held).status == "blocked"
    assert acme.erase(free).status == "completed"
    assert [len(live_keys(acme.id, [one])) for one in (held, free)] == [1, 0]

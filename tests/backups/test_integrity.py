import os

import pytest
from django.db.models import F

from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node, Piece
from lifecycle.catalog.states import archive, unarchive
from lifecycle.conversations.models import Details, Segment
from lifecycle.keystore.models import DataKey, JournalEntry
from lifecycle.objects.files import folder_of
from lifecycle.search.models import SearchEntry
from lifecycle.tenants.models import Quota
from reconciler.integrity import last_verification, rebuild_catalog, verify_integrity
from reconciler.strays import list_strays, path_of
from tests.stores.conftest import offboard, retried
from tests.support.backups import back_up


def findings(acme, sample=None):
    return verify_integrity(sample, actor=acme.owner).findings


def swap(rows, field, first, second):
    for old, new in ((first, -1), (second, first), (-1, second)):
        rows.filter(**{field: old}).update(**{field: new})


def damage(rows, field, how, column):
    """To the second and third of a chain's records, or to its last."""
    if how == "changed":
        rows.filter(**{field: 2}).update(**column)
    elif how == "dropped":
        rows.filter(**{field: 2}).delete()
    elif how == "reordered":
        swap(rows, field, 2, 3)
    else:
        rows.filter(**{field: rows.latest(field).serializable_value(field)}).delete()


@pytest.mark.parametrize("how", ["changed", "dropped", "reordered", "truncated"])
@pytest.mark.parametrize("chain", ["conversation", "audit"])
def test_damage_to_a_chain_is_found_and_named(acme, chain, how):
    chat, _ = acme.talk("1"), acme.talk("other")
    for text in "234":
        acme.say(chat, text)
    acme.settle()
    assert findings(acme) == []
    if chain == "audit":
        last = AuditRecord.objects.latest("n").n
        damage(AuditRecord.objects.all(), "n", how, {"role": "steward"})
        expected = f"record {({'truncated': last, 'dropped': 3}).get(how, 2)}"
    else:
        damage(Segment.objects.filter(node_id=chat), "stop", how, {"body": b"\x01changed"})
        expected = f"conv_{chat.hex} breaks at message {4 if how == 'truncated' else 2}"
    acme.settle()
    for sample in (None, 10):
        assert expected in findings(acme, sample)[0]


def test_an_audit_log_that_was_cut_and_has_grown_again_is_found_but_a_restore_is_not(acme):
    chat = acme.talk("x")
    acme.settle()
    restore = back_up()
    acme.texts(chat)
    acme.settle()
    AuditRecord.objects.latest("n").delete()
    for _ in range(3):
        acme.texts(chat)
    acme.settle()
    assert "cut short" in findings(acme)[0]
    restore()
    assert findings(acme) == []


@pytest.mark.parametrize(
    "what",
    ["piece", "no piece", "details", "key", "node", "journal", "file", "short file", "no file"],
)
def test_other_damage_is_found_and_named(acme, what):
    chat = acme.talk("x", metadata={"title": "t"})
    memory, file = acme.remember("m"), acme.attach(os.urandom(600_000))
    archive(chat, actor=acme.agent)
    unarchive(chat, actor=acme.agent)
    acme.settle()
    (path,) = (one for one in folder_of(acme.id).iterdir() if one.is_file())
    data, pieces = path.read_bytes(), Piece.objects.filter(node_id=memory)
    act, named = {
        "piece": (lambda: pieces.update(body=b"\x01" + bytes(40)), memory.hex),
        "no piece": (pieces.delete, memory.hex),
        "details": (lambda: Details.objects.update(body=b"\x01" + bytes(40)), chat.hex),
        "key": (
            lambda: DataKey.objects.filter(subject_id=chat).update(wrapped=b"\x01" * 77),
            chat.hex,
        ),
        "node": (Node.objects.filter(pk=chat).delete, chat.hex),
        "journal": (JournalEntry.objects.filter(n=1).delete, "decision 1"),
        "file": (lambda: path.write_bytes(data[:9999] + b"!!" + data[10_001:]), file.hex),
        "short file": (lambda: path.write_bytes(data[:300_000]), file.hex),
        "no file": (path.unlink, file.hex),
    }[what]
    act()
    (finding,) = findings(acme)
    assert named in finding


def test_a_sample_is_taken_daily_and_doesnt_hide_the_last_full_check(acme, heartbeat, wait):
    for _ in range(3):
        acme.attach(os.urandom(9))
    full = verify_integrity(actor=acme.owner)
    assert (full.nodes, full.figures["objects"], full.figures["index_stale"]) == (3, 3, 3)
    assert verify_integrity(2, actor=acme.owner).nodes == 2
    wait(hours=25)
    heartbeat()
    assert last_verification(sampled=True, actor=acme.owner).figures["index_current"] == 3
    assert last_verification(actor=acme.owner).at == full.at


def test_undeclared_paths_become_incidents_and_none_is_deleted(acme, settings):
    file, home = acme.attach(b"declared"), settings.VAK_HOME
    acme.export("tenant:Acme")
    strays = [folder_of(acme.id) / "notes.txt", folder_of(acme.id) / ("0" * 32), home.objects / "x"]
    for path in (*strays, stays := home.keys / "keys.sqlite3.bak"):
        path.write_text("stray")
    try:
        assert findings(acme) == findings(acme) == []
        found = {path_of(one): one.quarantined for one in list_strays(actor=acme.owner)}
        assert found == {str(one.relative_to(home.path)): one != stays for one in (*strays, stays)}
        assert (list_strays(actor=acme.owner).count(), acme.download(file)) == (4, b"declared")
        assert [one.read_text() for one in home.quarantine.glob("*/*/*")] == ["stray"] * 3
    finally:
        stays.unlink()
    findings(acme)
    assert list_strays(actor=acme.owner).filter(resolved_at=None).count() == 3
    assert retried(acme, offboard(acme)).status == "completed"
    assert not list(home.quarantine.glob("*/*/*"))


def test_rebuilding_mends_the_index_due_dates_and_quotas_while_it_serves(acme):
    acme.label("tenant:Acme", delete_after=90)
    acme.api("owner").post("/v1/data/quotas", {"scope": "tenant:Acme", "hard": "1GB"})
    chat = acme.talk("merger")
    acme.settle()
    before = Node.objects.get().due_at, Quota.objects.get().used
    SearchEntry.objects.all().delete()
    Node.objects.update(due_at=None)
    Quota.objects.update(used=F("used") + 5)
    assert (acme.find("merger"), "no search entry" in findings(acme)[0]) == ([], True)

    rebuild_catalog(actor=acme.owner)

    assert (acme.find("merger"), (Node.objects.get().due_at, Quota.objects.get().used)) == (
        [chat],
        before,
    )
    acme.settle()
    assert (findings(acme), last_verification(actor=acme.owner).figures["index_current"]) == ([], 1)

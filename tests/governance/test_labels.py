from datetime import timedelta

import pytest

from erasure.models import ErasureRequest
from governance.holds import release_hold
from governance.models import Notice
from governance.retention.changes import Attach, Save, make_change, preview_change
from governance.retention.labels import delete_label, find_label, lock_label
from governance.retention.outlook import outlook
from governance.retention.rules import parse_rules
from lifecycle import clock
from lifecycle.audit import log
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node
from lifecycle.catalog.states import trash
from lifecycle.conversations.writing import set_metadata
from lifecycle.errors import ConfirmationNeeded, Conflict, NotAllowed, PreviewChanged
from lifecycle.journal import decisions
from lifecycle.runs.models import Run
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock


def edit(label_id, of="conversation", **rule):
    return Save(label_id, "Edited", "", parse_rules([{"class": of, **rule}]))


def test_the_default_label_has_every_default(acme):
    policy = acme.api("auditor").get("/v1/data/labels/effective").json()["policy"]
    assert {name: (one["retain_for"], one["delete_after"]) for name, one in policy.items()} == {
        **dict.fromkeys(("conversation", "memory", "document", "file", "artifact"), (None, None)),
        **dict.fromkeys(("execution", "delivery", "commitment"), (None, None)),
        "trash": (None, 30),
        "export": (None, 7),
        "run": (None, 180),
        "checkpoint": (None, 30),
        "environment": (None, 7),
        "document_history": (None, 90),
        "inbox": (None, 90),
        "allowlist": (None, 90),
        "ledger": (90, 400),
        "incident": (None, 400),
        "audit": (2557, 2557),
        "telemetry": (None, 14),
    }


def test_a_mistaken_label_that_is_taken_off_within_a_week_loses_nothing(acme, wait, later):
    old = acme.talk("old")
    wait(days=100)
    acme.label("space:default", delete_after=1)
    meanwhile = acme.talk("made under the mistake")
    for _ in range(6):
        later(days=1)
    acme.change(Attach(acme.scope("space:default"), None))
    later(days=400)
    assert (acme.texts(old), acme.texts(meanwhile)) == (["old"], ["made under the mistake"])
    assert not ErasureRequest.objects.exists()


def test_left_on_it_erases_after_the_week_and_spares_other_places(acme, rival, wait, later):
    old, other, foreign = acme.talk("old"), acme.talk("kept", agent="agent2"), rival.talk("kept")
    wait(days=100)
    acme.label("agent:agent", delete_after=1)
    later(days=7)
    rival.settle()
    assert (acme.status(old), acme.texts(other), rival.texts(foreign)) == (
        "expired",
        ["kept"],
        ["kept"],
    )
    assert receipt_of(ErasureRequest.objects.get())["cause"] == "policy"


def test_a_mistaken_trash_window_waits_too(acme, later):
    acme.label("tenant:Acme", of="trash", delete_after=0)
    node_id = acme.talk("x")
    trash(node_id, actor=acme.owner)
    later(days=6)
    assert acme.status(node_id) == "trashed"
    later(days=1)
    assert acme.status(node_id) == "expired"


def test_an_idle_tenants_data_expires_on_time_with_only_the_heartbeat(acme, wait, load, heartbeat):
    acme.label("tenant:Acme", delete_after=30)
    live = acme.talk("written")
    load("imported")
    (imported,) = acme.find("imported")
    for span, expected in (
        ({"days": 29, "hours": 23}, "sealed"),
        ({"hours": 1}, "erasing"),
        ({"minutes": 11}, "expired"),
    ):
        wait(**span)
        heartbeat()
        assert [acme.status(live), acme.status(imported)] == [expected] * 2


@pytest.mark.parametrize("write", ["message", "metadata"])
def test_activity_starts_the_period_again_and_older_messages_are_counted(acme, later, write):
    acme.label("tenant:Acme", delete_after=30)
    node_id = acme.talk("first")
    later(days=20)
    if write == "message":
        acme.say(node_id, "more")
    else:
        set_metadata(node_id, {"a": "b"}, actor=acme.agent)
    later(days=20)
    seen = outlook(actor=acme.steward)
    assert (acme.texts(node_id)[0], seen.active_with_older_messages) == ("first", 1)
    assert [(one.days, one.erase) for one in seen.horizons] == [(7, 0), (30, 1), (90, 1)]
    later(days=10)
    assert acme.status(node_id) == "expired"


def test_shortening_needs_its_own_fresh_preview_which_is_what_then_happens(acme, wait):
    label_id = acme.label("tenant:Acme", delete_after=400)
    for age in (30, 45, 0):
        held = acme.talk("x")
        wait(days=age)
    acme.hold(held)
    change = edit(label_id, delete_after=60)
    preview = preview_change(change, actor=acme.steward)
    assert (preview.shortens, preview.outlook.sooner) == (["conversation"], 3)
    assert [(h.erase, h.held) for h in preview.outlook.horizons] == [(1, 0), (2, 0), (2, 1)]
    with pytest.raises(ConfirmationNeeded):
        make_change(change, actor=acme.steward)
    with pytest.raises(PreviewChanged):
        make_change(edit(label_id, delete_after=6), preview.confirm_digest, actor=acme.steward)
    make_change(change, preview.confirm_digest, actor=acme.steward)
    assert outlook(actor=acme.steward).horizons == preview.outlook.horizons
    make_change(edit(label_id, delete_after=61), actor=acme.steward)
    with pytest.raises(PreviewChanged):
        make_change(change, preview.confirm_digest, actor=acme.steward)


def test_a_break_a_removal_and_a_dropped_review_count_as_shortening(acme):
    keep, plain = acme.label("tenant:Acme", retain_for=90), acme.label()
    review = acme.label("space:default", delete_after=100, on_expiry="review")
    agent = acme.scope(f"agent:{acme.agent.agent_id}")
    for change in (
        Attach(agent, plain, breaks=True),
        Attach(acme.scope("tenant:Acme"), None),
        edit(keep, retain_for=89),
        edit(review, delete_after=100),
    ):
        with pytest.raises(ConfirmationNeeded):
            make_change(change, actor=acme.steward)
    make_change(Attach(agent, plain), actor=acme.steward)


def test_the_chain_says_where_each_period_comes_from(acme):
    node_id = acme.talk("x")
    cut, in_force = (
        acme.label("tenant:Acme", retain_for=900),
        acme.label("space:default", retain_for=50, breaks=True),
    )
    under = [
        acme.api("auditor").get(f"/v1/conversations?under_label={one}") for one in (cut, in_force)
    ]
    assert [len(one.json()["data"]) for one in under] == [0, 1]
    acme.label(node_id, delete_after=10)
    shown = acme.api("steward").get(f"/v1/data/labels/effective?node={node_id}").json()
    assert [step["in_force"] for step in shown["chain"]] == [False, True, True]
    assert shown["policy"]["conversation"] == {
        "retain_for": 50,
        "delete_after": 50,
        "on_expiry": "erase",
        "retained_by": str(acme.scope("space:default")),
        "ended_by": f"conversation:conv_{node_id.hex}",
    }


def test_archiving_keeps_it_readable_and_a_later_rule_still_erases(acme, later):
    acme.label("tenant:Acme", delete_after=90)
    acme.label("space:default", delete_after=30, on_expiry="archive")
    node_id = acme.talk("x")
    later(days=30)
    assert (acme.status(node_id), acme.texts(node_id)) == ("archived", ["x"])
    assert AuditRecord.objects.get(event="node.archived").cause == "policy"
    later(days=59)
    assert acme.status(node_id) == "archived"
    later(days=1)
    assert acme.status(node_id) == "expired"


@pytest.mark.parametrize("ends", ["with time", "with the label"])
def test_a_minimum_keep_blocks_a_request_and_the_trash_and_its_end_is_announced(acme, later, ends):
    acme.label("tenant:Acme", retain_for=100)
    node_id = acme.talk("x", person="ana")
    requests = [acme.erase(node_id), acme.erase("person:ana")]
    until = Node.objects.get().last_activity + timedelta(100)
    assert {(r.status, r.reason, r.retained_until) for r in requests} == {
        ("blocked", "retention", until)
    }
    trash(node_id, actor=acme.owner)
    later(days=99)
    assert (acme.status(node_id), Notice.objects.count()) == ("trashed", 0)
    if ends == "with the label":
        acme.change(Attach(acme.scope("tenant:Acme"), None))
        acme.settle()
    else:
        later(days=1)
        assert acme.status(node_id) == "expired"
    assert {n.subject_id for n in Notice.objects.filter(kind="unblocked")} == {
        r.id for r in requests
    }


def test_a_minimum_keep_that_arrives_after_approval_stops_it(acme):
    node_id = acme.talk("x")
    request = acme.ask_to_erase(node_id)
    acme.label("tenant:Acme", retain_for=100)
    acme.settle()
    request.refresh_from_db()
    assert (request.reason, acme.texts(node_id)) == ("retention", ["x"])


def test_nobody_can_shorten_remove_or_get_round_a_locked_label(acme):
    node_id = acme.talk("x")
    locked = acme.label("space:default", retain_for=100, delete_after=200)
    loose, short = acme.label(retain_for=5), acme.label(delete_after=150)
    with pytest.raises(NotAllowed):
        lock_label(locked, actor=acme.steward)
    for label_id in (locked, loose):
        lock_label(label_id, actor=acme.owner)
    space = acme.scope("space:default")
    for change in (
        edit(locked, retain_for=99, delete_after=200),
        edit(locked, retain_for=100, delete_after=199),
        edit(loose, retain_for=4),
        Save(locked, "Emptied", "", {}),
        Attach(space, None),
        Attach(space, loose),
        Attach(acme.scope(node_id), loose, breaks=True),
        Attach(acme.scope("agent:agent"), short),
    ):
        with pytest.raises(Conflict, match="locked"):
            make_change(
                change, preview_change(change, actor=acme.owner).confirm_digest, actor=acme.owner
            )
    with pytest.raises(Conflict, match="locked"):
        delete_label(loose, actor=acme.owner)
    make_change(edit(locked, retain_for=300), actor=acme.steward)
    assert Node.objects.get().retain_days == 300


def test_a_member_can_only_make_their_own_conversation_last_longer(acme):
    own, member = acme.talk("x", person=acme.email("member")), acme.actor("member")
    longer, shorter = acme.label(retain_for=50), acme.label(delete_after=5)
    for change in (Attach(acme.scope(own), shorter), Attach(acme.scope("tenant:Acme"), longer)):
        with pytest.raises(NotAllowed):
            preview_change(change, actor=member)
    make_change(Attach(acme.scope(own), longer), actor=member)
    assert Node.objects.get().retain_days == 50


def test_only_an_unused_label_can_be_deleted(acme):
    node_id = acme.talk("x")
    label_id = acme.label(node_id, delete_after=50)
    with pytest.raises(Conflict):
        delete_label(label_id, actor=acme.steward)
    acme.erase(node_id)
    delete_label(label_id, actor=acme.steward)
    assert [one["name"] for one in acme.api("steward").get("/v1/data/labels").json()["data"]] == [
        "default"
    ]


def test_a_conversation_made_during_a_change_gets_the_new_label(acme, monkeypatch):
    change = Attach(acme.scope("tenant:Acme"), acme.label(retain_for=50))
    assert acme.agent
    decision = Pause(monkeypatch, decisions, "_append")
    decision.start(lambda: make_change(change, actor=acme.steward))
    writer = Background(lambda: acme.talk("late"))
    eventually(someone_waits_for_a_lock)
    decision.resume()
    assert Node.objects.get(pk=writer.outcome()).retain_days == 50


def test_labels_and_locks_survive_a_restore(acme):
    node_id = acme.talk("x")
    restore = back_up()
    label_id = acme.label("agent:agent", retain_for=50)
    lock_label(label_id, actor=acme.owner)
    restore()
    acme.settle()
    assert find_label(str(label_id), actor=acme.owner).locked_at
    assert acme.erase(node_id).reason == "retention"


def test_records_expire_by_the_tenants_label_and_the_audit_chain_still_verifies(acme, later):
    acme.export(acme.talk("x"))
    first = AuditRecord.objects.count()
    later(days=179)
    assert Run.objects.exists()
    hold = acme.hold("tenant:Acme")
    later(days=2557)
    assert (Run.objects.exists(), AuditRecord.objects.filter(n=1).exists()) == (True, True)
    release_hold(hold.id, "Settled", actor=acme.steward)
    later(days=6)
    assert Run.objects.exists()
    later(days=1)
    assert not Run.objects.exists()
    oldest = AuditRecord.objects.earliest("n")
    assert (oldest.n > first, oldest.at > clock.now() - timedelta(2557)) == (True, True)
    assert log.first_broken(acme.id) is None
    oldest.delete()
    assert log.first_broken(acme.id) == oldest.n + 1


@pytest.mark.parametrize(
    "rule",
    [
        {"class": "conversations"},
        {"class": "conversation", "delete_after": 0},
        {"class": "conversation", "delete_after": -1},
        {"class": "conversation", "delete_after": 1.5},
        {"class": "conversation", "delete_after": True},
        {"class": "conversation", "delete_after": "101y"},
        {"class": "conversation", "delete_aftr": 5},
        {"class": "conversation", "on_expiry": "review"},
        {"class": ["trash"]},
        {"class": "trash", "delete_after": 5, "on_expiry": "archive"},
    ],
)
def test_a_bad_rule_is_refused(acme, rule):
    assert (
        acme.api("steward").post("/v1/data/labels", {"name": "A", "rules": [rule]}).status_code
        == 400
    )


@pytest.mark.parametrize(
    ("locked", "below"),
    [
        ({"retain_for": 100, "delete_after": 100, "on_expiry": "review"}, 1),
        ({"delete_after": 100, "on_expiry": "archive"}, 101),
    ],
)
def test_a_locked_review_or_archive_cant_be_turned_into_an_erasure(acme, locked, below):
    lock_label(acme.label("tenant:Acme", **locked), actor=acme.owner)
    with pytest.raises(Conflict, match="locked"):
        acme.label("space:default", delete_after=below)


def test_a_pending_erasure_is_no_way_to_take_a_lock_off(acme):
    assert acme.agent
    label_id = acme.label("agent:agent", retain_for="7y")
    assert (
        acme.api("owner").post(f"/v1/data/labels/{label_id}/lock", {"preview": True}).status_code
        == 400
    )
    lock_label(label_id, actor=acme.owner)
    acme.ask_to_erase("agent:agent")
    with pytest.raises(Conflict, match="locked"):
        acme.change(Attach(acme.scope("agent:agent"), None))

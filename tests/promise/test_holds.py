import json

import pytest

from erasure import saga
from erasure.models import ErasureRequest, Receipt
from governance.holds import release_hold
from governance.models import Hold
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import parse_scope
from lifecycle.catalog.states import restore, trash
from lifecycle.conversations.writing import set_metadata
from lifecycle.errors import Gone
from lifecycle.journal import decisions
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock

SCOPES = ["conversation:{id}", "tenant:Acme", "space:default", "agent:agent", "person:ana"]


@pytest.mark.parametrize("scope", SCOPES)
def test_a_hold_blocks_requests_and_expiry(acme, wait, scope):
    node_id = acme.talk("evidence", person="ana")
    hold = acme.hold(parse_scope(scope.format(id=node_id), actor=acme.steward))
    request = acme.erase(node_id)
    assert (request.status, request.reason, request.hold_ids) == ("blocked", "hold", [str(hold.id)])
    trash(node_id, actor=acme.owner)
    for _ in range(2):
        wait(days=40)
        assert "held" in [action.guard for action in acme.settle().plan]
    restore(node_id, actor=acme.owner)
    assert (acme.texts(node_id), Receipt.objects.count()) == (["evidence"], 0)

    release_hold(hold.id, "Settled", actor=acme.steward)
    assert acme.erase(node_id).status == "completed"


def test_a_hold_covers_later_arrivals_and_nothing_outside_it(acme, rival):
    acme.hold(parse_scope("tenant:Acme", actor=acme.steward))
    assert acme.erase(acme.talk("later")).status == "blocked"
    rival.hold(rival.talk("held"))
    assert rival.erase(rival.talk("free")).status == "completed"


def test_a_hold_that_cant_be_evaluated_covers_everything(acme):
    acme.hold(acme.talk("one"))
    Hold.objects.update(scope_kind="unknown")
    assert acme.erase(acme.talk("two")).status == "blocked"


@pytest.mark.parametrize("staged", [False, True])
def test_a_hold_after_approval_stops_it_and_lifts_the_fence(acme, staged):
    node_id = acme.talk("evidence")
    request = acme.ask_to_erase(node_id)
    if staged:
        saga.stage(acme.id, request.id)
    acme.hold(node_id)
    acme.settle()
    request.refresh_from_db()
    assert (request.status, acme.texts(node_id)) == ("blocked", ["evidence"])


def test_a_hold_between_batches_stops_the_rest_and_the_receipt_says_what_went(
    acme, wait, monkeypatch
):
    monkeypatch.setattr(saga, "BATCH", 2)
    ids = [acme.talk(str(n)) for n in range(5)]
    for node_id in ids:
        trash(node_id, actor=acme.owner)
    wait(days=31)
    acme.settle()
    wait(minutes=11)
    request = ErasureRequest.objects.get()
    assert saga.commit_batch(acme.id, request.id)
    hold = acme.hold(ids[4])
    saga.advance(acme.id, request.id, has_time=lambda: True)

    receipt = json.loads(Receipt.objects.get().signed)["receipt"]
    assert (receipt["outcome"], receipt["erased"]["conversations"]) == ("blocked", 2)
    assert receipt["stopped_by_holds"] == [str(hold.id)]
    assert [Node.objects.get(pk=one).state for one in ids] == ["erased"] * 2 + ["trashed"] * 3


def test_a_hold_that_races_a_batch_either_stops_it_or_is_refused(acme, monkeypatch):
    node_id = acme.talk("x")
    request = acme.ask_to_erase(node_id)
    saga.stage(acme.id, request.id)
    batch = Pause(monkeypatch, decisions, "_append")
    batch.start(lambda: saga.commit_batch(acme.id, request.id))
    hold = Background(lambda: acme.hold(node_id))
    eventually(someone_waits_for_a_lock)
    assert batch.resume() > 0
    assert isinstance(hold.outcome(), Gone)
    assert not Hold.objects.exists()


def test_what_a_release_makes_due_waits_for_the_cooling_period(acme, wait):
    node_id = acme.talk("x")
    hold = acme.hold(node_id)
    trash(node_id, actor=acme.owner)
    wait(days=100)
    release_hold(hold.id, "Settled", actor=acme.steward)
    wait(days=6)
    acme.settle()
    assert not ErasureRequest.objects.exists()
    wait(days=2)
    acme.settle()
    assert ErasureRequest.objects.get().status == "executing"


def test_a_member_is_not_told_of_a_hold(acme):
    node_id = acme.talk("mine", person=acme.email("member"))
    member, body = acme.api("member"), {"scope": f"conversation:{node_id}"}
    before = member.post("/v1/data/erasure/preview", body).json()
    acme.hold(node_id)
    assert member.post("/v1/data/erasure/preview", body).json() == before
    request = member.post("/v1/data/erasure", body | {"confirm_digest": before["confirm_digest"]})
    path = f"/v1/data/erasure/{request.json()['id']}"
    assert acme.api("steward").post(f"{path}/approve").json()["reason"] == "hold"
    assert (member.get(path).json()["reason"], member.get(path).json()["holds"]) == (None, [])


@pytest.mark.parametrize("later", [False, True])
def test_a_persons_hold_covers_a_conversation_whose_metadata_names_them(acme, later):
    named = {"person": "ana"}
    node_id = acme.talk("about her", person="bo", metadata=None if later else named)
    if later:
        set_metadata(node_id, named, person="bo", actor=acme.agent)
    acme.hold(parse_scope("person:ana", actor=acme.steward))
    assert acme.erase(node_id).status == "blocked"

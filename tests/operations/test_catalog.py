"""Each tracked kind follows retention, holds, export and erasure."""

import json

import pytest

from erasure.preview import preview_erasure
from lifecycle.catalog.kinds import KINDS, ref
from lifecycle.catalog.models import Piece
from lifecycle.catalog.states import restore, trash
from lifecycle.errors import InvalidInput
from lifecycle.keystore.keys import open_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.runs.claims import claim, settle
from lifecycle.runs.models import Run
from lifecycle.runs.requests import run_now
from lifecycle.runs.schedules import create_schedule
from lifecycle.tenants.directory import provide_agent
from lifecycle.tracked.commitments import set_commitment_state
from lifecycle.tracked.items import list_items
from lifecycle.tracked.kinds import MODEL_OF
from reconciler.integrity import verify_integrity
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.operations import IN_A_TURN, deliver, dispatch, make


def each(acme, chat, text="words", person=None):
    return {kind: make(acme, kind, chat, text, person) for kind in IN_A_TURN}


def listed(acme):
    return {row.pk for model in MODEL_OF.values() for row in list_items(model, actor=acme.owner)}


def test_erasing_a_person_takes_theirs_and_leaves_a_bystanders(acme):
    chat, secret, other = acme.talk("hi", person="telegram:1"), marker(), marker()
    acme.say(chat, "hello", person="bo")
    theirs, kept = each(acme, chat, secret, "telegram:1"), each(acme, chat, other, "bo")
    theirs["sender"] = make(acme, "sender", None, "1")
    assert set(acme.find(secret)) == {theirs[kind] for kind in IN_A_TURN}
    assert secret.encode() not in b"".join(Piece.objects.values_list("body", flat=True))

    receipt = receipt_of(acme.erase("person:telegram:1"))

    assert {receipt["erased"][KINDS[kind].plural] for kind in theirs} == {1}
    assert not open_keys(TenantKeys(acme.id), theirs.values())
    assert (acme.find(secret), set(acme.find(other))) == ([], set(kept.values()))
    stored = {
        one for model in MODEL_OF.values() for one in model.objects.values_list("pk", flat=True)
    }
    assert stored == listed(acme) == set(kept.values())
    assert acme.api().get(f"/v1/inbox/{theirs['inbox_entry']}").status_code == 410
    assert verify_integrity(actor=acme.owner).findings == []


def test_they_are_hidden_with_their_conversation_and_come_back_with_it(acme):
    made = each(acme, chat := acme.talk("hi"))
    trash(chat, actor=acme.owner)
    assert listed(acme) == set()
    assert acme.api().post("/v1/deliveries/claim").status_code == 204
    for route in (f"executions/{made['execution']}/stdout", f"commitments/{made['commitment']}"):
        assert acme.api().get(f"/v1/{route}").status_code == 404
    restore(chat, actor=acme.owner)
    assert listed(acme) == set(made.values())


def test_a_hold_on_any_of_them_blocks_its_conversations_erasure(acme):
    made = each(acme, chat := acme.talk("hi"))
    holds = [acme.hold(f"{kind}:{ref(kind, one)}").id for kind, one in made.items()]
    request = acme.erase(chat)
    assert (request.status, sorted(request.hold_ids)) == ("blocked", sorted(map(str, holds)))


def test_a_hold_on_a_conversation_keeps_its_inbox_entry_and_its_environment(acme, later):
    held, free = (each(acme, acme.talk("hi", person=one)) for one in ("ana", "bo"))
    acme.hold("person:ana")
    later(days=91)
    assert listed(acme) == {*held.values(), *free.values()} - {free["inbox_entry"]}
    told = {one["id"] for one in acme.api().get("/v1/removals").json()["data"]}
    assert told == {ref(kind, free[kind]) for kind in ("execution", "environment")}
    acme.hold("person:bo")
    assert acme.api().get("/v1/removals").json()["data"] == []


def test_a_rule_counts_only_once_it_has_settled(acme, later):
    acme.label("agent:" + str(acme.agent.agent_id), of="commitment", delete_after=2)
    chat = acme.talk("hi")
    still_open, kept, reopened = (make(acme, "commitment", chat) for _ in range(3))
    later(days=30)
    for one, state in ((kept, "kept"), (reopened, "kept"), (reopened, "open")):
        set_commitment_state(one, state, actor=acme.agent)
    later(days=1)
    assert listed(acme) == {still_open, kept, reopened}
    later(days=1)
    assert listed(acme) == {still_open, reopened}


def test_a_conversations_minimum_keep_covers_them(acme, later):
    made = each(acme, chat := acme.talk("hi"))
    with pytest.raises(InvalidInput, match="no rule for this conversation"):
        acme.label(chat, of="inbox", retain_for=100)
    acme.label(chat, retain_for=100)
    assert acme.erase(made["delivery"]).reason == "retention"
    later(days=99)
    assert listed(acme) == set(made.values())
    later(days=1)
    assert set(made.values()) - listed(acme) == {made["inbox_entry"]}


def test_what_expires_by_itself_is_no_source(acme):
    made = each(acme, acme.talk("hi"))
    with pytest.raises(InvalidInput, match="inbox entry can't be a source"):
        acme.remember("x", made["inbox_entry"])
    memory = acme.remember("It printed words", made["execution"])
    acme.erase(made["execution"])
    assert acme.status(memory) == "erased"


def test_a_bundle_has_them_with_their_states_runs_and_ledgers(acme):
    chat, secret = acme.talk("hi", person="ana"), marker()
    deliver(acme, chat)
    each(acme, chat, secret)
    run_now(create_schedule("agent", "0 0 1 1 *", actor=acme.owner).id, actor=acme.owner)
    settle(claim(actor=acme.agent).id, "completed", conversation_id=chat, actor=acme.agent)
    dispatch(acme, chat, cost_micros=5)
    dispatch(acme, acme.talk("other", agent="agent2"), agent="agent2")

    theirs, whole = acme.export("person:ana"), acme.export("agent:agent")

    assert all(secret in theirs[f"{KINDS[kind].plural}.jsonl"] for kind in IN_A_TURN)
    assert f"out {secret}" in theirs.values()
    lines = {
        name: [*map(json.loads, text.splitlines())]
        for name, text in whole.items()
        if name.endswith(".jsonl")
    }
    assert [one["state"] for one in lines["deliveries.jsonl"]] == ["delivered", "queued"]
    assert sorted(one["ledger"] for one in lines["ledgers.jsonl"]) == [
        "activity",
        "cost",
        "delivery",
        "routing",
    ]
    assert {one["processor"] for one in lines["sent.jsonl"]} == {"telegram", "openai"}
    assert "credential" not in lines["endpoints.jsonl"][0]
    assert (theirs["runs.jsonl"], theirs["sent.jsonl"]) == (
        whole["runs.jsonl"],
        whole["sent.jsonl"],
    )
    assert not theirs.keys() & {"ledgers.jsonl", "schedules.jsonl", "endpoints.jsonl"}


def test_a_run_with_no_conversation_follows_its_spaces_label(acme, later):
    for agent, space in (("near", "brief"), ("far", "lasting")):
        provide_agent(agent, space, actor=acme.owner)
        schedule = create_schedule(agent, "0 0 1 1 *", draft=True, actor=acme.owner)
        Run.objects.filter(pk=run_now(schedule.id, actor=acme.owner).id).update(
            status="skipped", finished_at=schedule.created_at
        )
    acme.label("space:brief", of="run", delete_after=10)
    acme.label("space:lasting", of="run", retain_for=300)
    later(days=11)
    assert Run.objects.get().agent.name == "far"
    later(days=200)
    assert Run.objects.get().agent.name == "far"
    later(days=100)
    assert not Run.objects.exists()


def reached(processors):
    return {(one["kind"], one["processor"]): one["count"] for one in processors}


def test_a_persons_receipt_lists_their_deliveries_and_every_prompt_that_they_were_in(acme, later):
    own, group = acme.talk("a", person="ana"), acme.talk("b", person="ana", agent="agent2")
    acme.say(group, "c", person="bo", agent="agent2")
    deliver(acme, own)
    for person in ("ana", "bo"):
        deliver(acme, group, person, "agent2")
    dispatch(acme, own)
    dispatch(acme, group, "agent2", "anthropic")
    dispatch(acme, acme.talk("d", person="bo"))
    later(days=401)
    make(acme, "delivery", own)
    make(acme, "environment", own)
    wanted = {
        ("channel_delivery", "telegram"): 2,
        ("provider_dispatch", "anthropic"): 1,
        ("provider_dispatch", "openai"): 1,
        ("runtime_workdir", "environment"): 1,
    }
    assert reached(preview_erasure(acme.scope("person:ana"), actor=acme.owner).processors) == wanted

    processors = receipt_of(acme.erase("person:ana"))["outside_reach"]["processors"]

    assert reached(processors) == wanted
    assert [len(one["times"]) for one in processors] == [2, 1, 1, 1]
    theirs = receipt_of(acme.erase("person:bo"))["outside_reach"]["processors"]
    assert reached(theirs)["provider_dispatch", "anthropic"] == 1


def test_a_new_kind_of_processor_voids_a_preview(acme):
    scope = acme.scope(chat := acme.talk("a"))
    digests = []
    for _ in range(3):
        digests.append(preview_erasure(scope, actor=acme.owner).confirm_digest)
        dispatch(acme, chat)
    assert digests[0] != digests[1] == digests[2]


def test_a_deliverys_and_a_tenants_receipts_list_what_was_sent(acme, later):
    first, _ = (deliver(acme, acme.talk("a")) for _ in range(2))
    sent = ("channel_delivery", "telegram")
    assert reached(receipt_of(acme.erase(first))["outside_reach"]["processors"]) == {sent: 1}
    request = acme.approved("tenant:Acme")
    later(days=31)
    assert reached(receipt_of(request)["outside_reach"]["processors"]) == {sent: 2}

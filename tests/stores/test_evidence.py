"""The outbox, its relay to ClickHouse, and expiry."""

from collections import Counter
from datetime import timedelta, timezone

import pytest

from erasure.models import ErasureRequest
from governance.holds import release_hold
from governance.retention.settings import resume_expiry
from lifecycle import clock
from lifecycle.catalog.states import trash
from lifecycle.evidence import projection, relay
from lifecycle.evidence.models import EvidenceEvent
from lifecycle.journal.decisions import catch_up
from reconciler.plan import pending_plan
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.servers import Pause


def relay_all(company):
    relay.relay(company.id, lambda: True)


def test_each_kind_reaches_its_view_and_no_content_does(acme, clickhouse, cost):
    secret = marker()
    chat = acme.talk(secret, "two", person=secret, metadata={"title": secret})
    acme.remember(secret, chat)
    cost(acme, chat, id=secret, input_tokens=7, provider="openai")
    routing = {"kind": "routing", "model": "gpt-4o", "outcome": "fallback", "duration_ms": 90}
    acme.api().post("/v1/evidence", {"events": [routing]})
    trash(chat, actor=acme.agent)
    acme.settle()

    query = clickhouse.query
    assert sorted(query("SELECT event, subject_kind, items FROM activity")) == [
        ("appended", "conversation", 2),
        ("stored", "memory", 1),
    ]
    assert query("SELECT subject_id, agent_id, provider, input_tokens, cost_micros FROM cost") == [
        (chat, acme.agent.agent_id, "openai", 7, 250)
    ]
    assert query("SELECT subject_kind, outcome, duration_ms FROM routing") == [
        ("agent", "fallback", 90)
    ]
    assert query("SELECT event, to_state, role FROM lifecycle") == [
        ("node.trashed", "trashed", "agent")
    ]
    assert secret not in str([query("SELECT * FROM events"), list(EvidenceEvent.objects.values())])
    assert acme.api("auditor").get("/v1/evidence").json() == {
        "events": 5,
        "waiting": 0,
        "oldest_waiting": None,
    }


def test_an_event_commits_or_rolls_back_with_its_write(acme, clickhouse):
    chat = acme.talk("x")
    acme.api("owner").post("/v1/data/quotas", {"scope": "tenant:Acme", "hard": "1"})
    body = {"items": [{"role": "user", "content": "refused"}]}
    assert acme.api().post(f"/v1/conversations/{chat}/items", body).status_code == 403
    assert EvidenceEvent.objects.filter(kind="activity").count() == 1


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"model": "what the user said"}, 400),
        ({"model": "gpt\n"}, 400),
        ({"model": "ana@example.com"}, 400),
        ({"prompt": "hello"}, 400),
        ({"cost_micros": -1}, 400),
        ({"kind": "lifecycle"}, 400),
        ({"occurred_at": "2001-01-01T00:00:00Z"}, 400),
        ({"occurred_at": "2999-01-01T00:00:00Z"}, 400),
        ({"conversation": "conv_" + "0" * 32}, 404),
    ],
)
def test_a_bad_report_stores_none_of_its_batch(acme, fields, status):
    events = [{"kind": "cost"}, {"kind": "cost", **fields}]
    assert acme.api().post("/v1/evidence", {"events": events}).status_code == status
    assert not EvidenceEvent.objects.exists()


def test_a_report_cant_name_anothers_conversation_or_an_erased_one(acme, cost):
    gone = acme.talk("x")
    acme.erase(gone)
    assert cost(acme, acme.talk("x", agent="agent2")).status_code == 404
    assert cost(acme, gone).status_code == 410


def test_nothing_counts_twice(acme, clickhouse, cost, monkeypatch):
    answers = [cost(acme, id="call-1").json() for _ in range(2)]
    assert answers == [{"stored": 1, "duplicates": 0}, {"stored": 0, "duplicates": 1}]
    relay_all(acme)
    assert relay.replay(actor=acme.owner) == 1
    relay_all(acme)
    assert clickhouse.column("SELECT count() FROM events") == [1]

    cost(acme, id="call-2")
    twin = Pause(monkeypatch, projection, "insert")
    twin.start(lambda: relay_all(acme))
    relay_all(acme)
    twin.resume()
    assert clickhouse.column("SELECT sum(cost_micros) FROM cost") == [500]


def test_a_report_honours_its_idempotency_key(acme):
    body = {"events": [{"kind": "cost"}] * 2}
    sent = [acme.api().post("/v1/evidence", body, Idempotency_Key=key) for key in "aab"]
    assert [one.json()["stored"] for one in sent] == [2, 0, 2]


def test_a_decision_that_a_restore_repeats_counts_once(acme, clickhouse):
    chat = acme.talk("x")
    restore = back_up()
    trash(chat, actor=acme.agent)
    relay_all(acme)
    restore()
    catch_up(acme.id)
    assert relay.waiting(acme.id).count() == 2
    relay_all(acme)
    assert clickhouse.column("SELECT count() FROM events") == [2]


def test_events_wait_out_an_outage_and_a_replay_fills_a_gap(
    acme, clickhouse, cost, heartbeat, wait, monkeypatch
):
    monkeypatch.setattr(relay, "BATCH", 2)
    acme.settle()
    clickhouse.stop()
    for _ in range(5):
        assert cost(acme).status_code == 200
    heartbeat()
    assert relay.waiting(acme.id).count() == 5
    clickhouse.start()
    wait(minutes=1)
    heartbeat()
    assert clickhouse.column("SELECT count() FROM cost") == [5]

    clickhouse.query("TRUNCATE TABLE events")
    assert acme.api("operator").post("/v1/evidence/replay").json() == {"queued": 5}
    heartbeat()
    assert clickhouse.column("SELECT count() FROM cost") == [5]


def subjects(clickhouse):
    """Of the cost events, which the outbox and ClickHouse must agree on."""
    found = Counter(clickhouse.column("SELECT subject_id FROM cost"))
    costs = EvidenceEvent.objects.filter(kind="cost")
    assert found == Counter(costs.values_list("subject_id", flat=True))
    return found


def test_events_end_at_30_days_with_a_receipt_and_no_ttl(acme, rival, clickhouse, cost, wait):
    old, young, foreign = acme.talk(), acme.talk(), rival.talk()
    cost(acme, old, occurred_at=(clock.now() - timedelta(days=2)).isoformat())
    cost(acme, young, occurred_at=clock.now().astimezone(timezone(timedelta(hours=16))).isoformat())
    cost(rival, foreign, occurred_at=(clock.now() - timedelta(days=2)).isoformat())
    rival.settle()
    wait(days=27, hours=23)
    acme.settle()
    assert subjects(clickhouse).keys() == {old, young, foreign}

    wait(hours=2)
    acme.settle()

    assert subjects(clickhouse).keys() == {young, foreign}
    receipt = receipt_of(ErasureRequest.objects.get())
    assert (receipt["scope"], receipt["erased"]) == ("evidence", {"evidence_events": 1})
    assert [receipt["stores"][name]["count"] for name in ("postgres", "clickhouse")] == [1, 1]
    assert "TTL" not in clickhouse.column("SHOW CREATE TABLE events")[0]


@pytest.mark.parametrize("on", ["conversation", "person", "agent", "tenant"])
def test_a_hold_keeps_its_events_until_it_has_cooled(acme, clickhouse, cost, wait, on):
    held, free = acme.talk("x", person="ana"), acme.talk("y", agent="agent2")
    cost(acme, held)
    cost(acme)
    acme.api("agent2").post(
        "/v1/evidence", {"events": [{"kind": "cost", "conversation": str(free)}]}
    )
    scopes = {"person": "person:ana", "agent": "agent:agent", "tenant": "tenant:Acme"}
    hold = acme.hold(scopes.get(on, held))
    acme.settle()
    wait(days=31)
    acme.settle()
    kept = {held, acme.agent.agent_id, *[free] * (on == "tenant")}
    assert subjects(clickhouse).keys() == kept
    guards = [a.guard for a in pending_plan(actor=acme.owner) if a.kind == "expire_evidence"]
    assert guards == ["held"]

    release_hold(hold.id, "Settled", actor=acme.steward)
    wait(days=6)
    acme.settle()
    assert subjects(clickhouse).keys() == kept
    wait(days=2)
    acme.settle()
    assert not subjects(clickhouse)


def test_nothing_expires_while_clickhouse_is_down_so_a_late_hold_still_counts(
    acme, clickhouse, cost, wait
):
    cost(acme, chat := acme.talk())
    acme.settle()
    clickhouse.stop()
    wait(days=31)
    assert acme.settle().errors
    acme.hold(chat)
    clickhouse.start()
    wait(hours=1)
    acme.settle()
    assert subjects(clickhouse).keys() == {chat}


def test_a_hold_blocks_an_expiry_that_still_waits_for_clickhouse(
    acme, clickhouse, cost, wait, monkeypatch
):
    cost(acme, chat := acme.talk())
    acme.settle()
    wait(days=31)
    with monkeypatch.context() as patch:
        patch.setattr(projection, "unfinished", lambda _: 3600)
        acme.settle()
    hold = acme.hold(chat)
    for _ in range(2):
        wait(days=1)
        acme.settle()
    request = ErasureRequest.objects.get()
    assert (request.status, subjects(clickhouse).keys()) == ("blocked", {chat})

    release_hold(hold.id, "Settled", actor=acme.steward)
    wait(days=8)
    acme.settle()
    assert not subjects(clickhouse)


def test_what_a_restore_forgot_still_counts_once_and_expires(acme, clickhouse, cost, wait):
    acme.api()
    acme.settle()
    restore = back_up()
    cost(acme, id="resent")
    cost(acme, id="forgotten")
    acme.settle()
    restore()
    wait(days=2)
    cost(acme, id="resent")
    acme.settle()
    assert clickhouse.column("SELECT count() FROM cost") == [2]

    resume_expiry(actor=acme.steward)
    wait(days=29)
    acme.settle()
    assert clickhouse.column("SELECT count() FROM cost") == [0]


def test_a_filter_erasures_own_events_are_relayed(acme, clickhouse):
    acme.talk("merger")
    acme.erase(acme.filter(words="merger"))
    assert clickhouse.column("SELECT count() FROM events") == [EvidenceEvent.objects.count()]

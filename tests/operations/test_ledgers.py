from datetime import timedelta
from uuid import uuid4

from governance.notices import list_notices
from lifecycle import clock
from lifecycle.ledgers.models import Handover, LedgerEntry, LedgerSegment
from lifecycle.runs.claims import claim
from lifecycle.runs.requests import run_now
from lifecycle.runs.schedules import create_schedule
from lifecycle.runs.slots import keep_time
from lifecycle.tenants.directory import find_agent
from lifecycle.tenants.states import set_state
from reconciler.incidents import list_incidents, report_incident, set_incident_state
from reconciler.integrity import verify_integrity
from reconciler.models import Incident
from tests.runs.conftest import send_spans
from tests.support.company import receipt_of
from tests.support.operations import dispatch


def finops(acme, by, who="operator"):
    rows = acme.api(who).get(f"/v1/finops?by={by}").json()["data"]
    return [(one["group"], one["currency"], one["calls"], one["cost_micros"]) for one in rows]


def running(acme, agent="agent"):
    actor = acme.actor(agent)
    run_now(create_schedule(agent, "0 0 1 1 *", actor=acme.owner).id, actor=acme.owner)
    return str(claim(actor=actor).id)


def span(trace_id, number, **said):
    attributes = [{"key": k, "value": {"stringValue": v}} for k, v in said.items()]
    return {"traceId": trace_id.hex, "spanId": f"{number:016x}", "attributes": attributes}


def test_reports_and_spans_add_up_by_agent_and_run_and_count_once(acme):
    run, trace, cost = running(acme), uuid4(), {"gen_ai.usage.cost": "0.25"}
    for _ in range(2):
        dispatch(acme, id="a", run=run, cost_micros=5)
        send_spans(
            acme,
            span(trace, 1, **cost),
            span(trace, 2, **cost, **{"gen_ai.operation.name": "invoke_agent"}),
        )
    send_spans(acme, span(trace, 3, **{"vak.run.id": run}))
    send_spans(acme, span(trace, 4, **cost))
    dispatch(acme, id=f"{trace.hex}:{4:016x}", cost_micros=250_000)
    dispatch(acme, agent="agent2", cost_micros=7, currency="EUR")
    send_spans(acme, span(uuid4(), 1, **cost, **{"vak.run.id": run}), agent="agent2")

    assert finops(acme, "agent") == [
        ("agent", "USD", 3, 500_005),
        ("agent2", "USD", 1, 250_000),
        ("agent2", "EUR", 1, 7),
    ]
    assert finops(acme, "run") == [(run, "USD", 3, 500_005)]
    assert finops(acme, "agent", "agent") == [("agent", "USD", 3, 500_005)]
    assert acme.api().get(f"/v1/runs/{run}").json()["spent"][0]["cost_micros"] == 500_005
    foreign = {"events": [{"kind": "cost", "run": run}]}
    assert acme.api("agent2").post("/v1/evidence", foreign).status_code == 404


def test_cost_and_routing_together_are_one_dispatch_and_erasure_leaves_the_totals(acme):
    chat = acme.talk("x")
    call = {"conversation": chat.hex, "provider": "openai"}
    events = [call | {"kind": "cost", "cost_micros": 9}, call | {"kind": "routing"}]
    assert acme.api().post("/v1/evidence", {"events": events}).json()["stored"] == 2
    assert Handover.objects.count() == 1
    acme.erase(chat)
    assert (Handover.objects.count(), finops(acme, "agent")) == (0, [("agent", "USD", 1, 9)])
    assert chat.hex not in str([*LedgerEntry.objects.values()]).replace("-", "")


def test_entries_expire_by_sealed_segment_and_not_under_a_hold(acme, later, wait):
    wait(seconds=(clock.now().replace(hour=12) - clock.now()).total_seconds() + 86400)
    for hours in (0, 10, 48):
        dispatch(acme, occurred_at=clock.now() - timedelta(hours=hours))
    acme.settle()
    assert sorted(LedgerSegment.objects.values_list("ledger", "length")) == [
        ("cost", 1),
        ("routing", 1),
    ]
    later(days=399, hours=20)
    assert [*LedgerSegment.objects.values_list("length", flat=True)] == [2, 2]
    assert LedgerEntry.objects.count() == 4
    acme.hold("agent:agent")
    later(days=1)
    assert LedgerEntry.objects.count() == 4


def test_a_changed_segment_is_a_finding_and_an_incident(acme, later):
    dispatch(acme, cost_micros=5)
    later(days=1)
    assert verify_integrity(actor=acme.owner).findings == []
    LedgerEntry.objects.filter(ledger="cost").update(cost_micros=4)
    (finding,) = verify_integrity(actor=acme.owner).findings
    acme.settle()
    assert ("cost ledger" in finding, list_incidents(actor=acme.owner).get().kind) == (
        True,
        "integrity",
    )


def test_only_a_resolved_incident_expires(acme, later, wait):
    running(acme)
    wait(minutes=2)
    keep_time()
    resolved = report_incident("provider_down", actor=acme.agent)
    assert report_incident("provider_down", actor=acme.agent) == resolved
    set_incident_state(resolved.id, "resolved", actor=acme.actor("operator"))
    later(days=1)
    (notice,) = list_notices(actor=acme.actor("operator")).filter(acked_at=None)
    later(days=400)
    assert [*Incident.objects.values_list("kind", flat=True)] == ["abandoned_runs"]
    assert notice.subject_id == Incident.objects.get().id


def test_a_runs_calls_are_dispatches_of_its_conversation_whenever_that_is_named(acme):
    run, chat = running(acme), acme.talk("x", person="ana")
    said = {"vak.run.id": run, "gen_ai.system": "anthropic", "gen_ai.usage.input_tokens": "9"}
    send_spans(acme, span(uuid4(), 1, **said))
    acme.api().post(f"/v1/runs/{run}/heartbeat", {"conversation": chat.hex})
    send_spans(acme, span(uuid4(), 1, **said))
    dispatch(acme, chat, run=run)
    request = acme.approved("person:ana")
    set_state(find_agent("agent", actor=acme.owner), "paused", actor=acme.owner)
    dispatch(acme, chat)
    acme.settle()
    listed = receipt_of(request)["outside_reach"]["processors"]
    assert [(one["processor"], one["count"]) for one in listed] == [("anthropic", 2), ("openai", 2)]


def test_a_minimum_keep_on_one_agent_keeps_the_shared_segments(acme, later):
    dispatch(acme)
    acme.label("agent:agent", of="ledger", retain_for=500)
    later(days=499)
    later(hours=1)
    assert LedgerEntry.objects.count() == 2
    later(days=1)
    assert LedgerEntry.objects.count() == 0

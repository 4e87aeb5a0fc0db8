import pytest

from governance.people import look_up
from lifecycle.catalog.models import Piece
from lifecycle.catalog.states import trash
from lifecycle.channels import deliveries
from lifecycle.channels.deliveries import ATTEMPTS, claim, settle
from lifecycle.channels.models import Delivery
from lifecycle.errors import Conflict, InvalidInput, NotAllowed
from lifecycle.ledgers.models import LedgerEntry
from lifecycle.tenants.directory import find_agent
from lifecycle.tenants.states import set_state
from lifecycle.tracked.items import Turn
from reconciler.incidents import list_incidents, set_incident_state
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.operations import deliver, endpoint, make
from tests.support.servers import Background


def standing(node_id):
    return Delivery.objects.values_list("state", "reason").get(pk=node_id)


def test_one_is_queued_claimed_delivered_and_sealed(acme, later):
    endpoint(acme)
    api, body = (
        acme.api(),
        {
            "conversation": acme.talk("x", person="ana").hex,
            "endpoint": "telegram-agent",
            "message": "Hi",
            "to": "7",
        },
    )
    made, again = (api.post("/v1/deliveries", body, Idempotency_Key="a").json() for _ in range(2))
    claimed = api.post("/v1/deliveries/claim").json()
    assert made["id"] == again["id"] == claimed["id"]
    assert (
        claimed.items()
        >= {"state": "attempting", "message": "Hi", "to": "7", "person": "ana"}.items()
    )
    assert api.post("/v1/deliveries/claim").status_code == 204
    route = f"/v1/deliveries/{made['id']}"
    for _ in range(2):
        assert api.post(f"{route}/settle", {"status": "delivered"}).json()["state"] == "delivered"
    assert not api.get(route).json()["sealed"]
    later(days=1)
    shown = acme.api("operator").get(route).json()
    assert (shown["sealed"], shown["message"], shown["to"], shown["person"]) == (
        True,
        None,
        None,
        None,
    )
    assert LedgerEntry.objects.values_list("event", "provider").get() == ("delivered", "telegram")


def test_eight_connectors_never_share_one(acme):
    chat, agent = acme.talk("x"), acme.agent
    made = [make(acme, "delivery", chat) for _ in range(24)]
    claimers = [Background(lambda: [*iter(lambda: claim(actor=agent), None)]) for _ in range(8)]
    assert sorted(item.row.pk for one in claimers for item in one.outcome()) == sorted(made)


def test_failures_back_off_then_dead_letter_and_open_an_incident(acme, wait):
    made = make(acme, "delivery", acme.talk("x"))
    for attempt in range(ATTEMPTS):
        assert claim(actor=acme.agent).row.attempts == attempt + 1
        settle(made, "failed", error="timeout", actor=acme.agent)
        wait(seconds=30 * 2**attempt - 5)
        assert claim(actor=acme.agent) is None
        wait(seconds=5)
    acme.settle()
    (incident,) = list_incidents(actor=acme.owner)
    assert (standing(made), incident.kind) == (("dead_lettered", "timeout"), "dead_letters")
    set_incident_state(incident.id, "resolved", actor=acme.owner)
    acme.settle()
    assert list_incidents(actor=acme.owner).get().state == "resolved"

    deliveries.retry(made, actor=acme.actor("operator"))
    claim(actor=acme.agent)
    settle(made, "failed", permanent=True, actor=acme.agent)
    acme.settle()
    assert list_incidents(actor=acme.owner).get().state == "reopened"


def test_a_lease_that_ends_gives_it_to_another_and_a_late_failure_changes_nothing(acme, wait):
    made = make(acme, "delivery", acme.talk("x"))
    for _ in range(ATTEMPTS):
        assert claim(actor=acme.agent)
        wait(seconds=61)
    settle(made, "failed", attempt=1, permanent=True, actor=acme.agent)
    assert (standing(made), claim(actor=acme.agent)) == (("attempting", ""), None)
    acme.settle()
    assert standing(made) == ("dead_lettered", "no_report")
    assert settle(made, "delivered", actor=acme.agent).state == "delivered"
    with pytest.raises(Conflict, match="is delivered"):
        deliveries.cancel(made, actor=acme.owner)


def test_a_report_is_taken_after_a_pause_or_the_trash_but_a_claim_is_not(acme):
    made = make(acme, "delivery", chat := acme.talk("x"))
    claim(actor=acme.agent)
    trash(chat, actor=acme.owner)
    set_state(find_agent("agent", actor=acme.owner), "paused", actor=acme.owner)
    assert settle(made, "delivered", actor=acme.agent).state == "delivered"
    with pytest.raises(NotAllowed, match="paused"):
        claim(actor=acme.agent)


def test_what_a_connector_has_is_on_the_receipt_and_the_rest_never_goes(acme):
    chat = acme.talk("x")
    first, _ = (make(acme, "delivery", chat) for _ in range(2))
    claim(actor=acme.agent)
    request = acme.approved(chat)
    assert claim(actor=acme.agent) is None
    acme.settle()
    assert receipt_of(request)["outside_reach"]["processors"][0]["count"] == 1
    assert (
        acme.api().post(f"/v1/deliveries/{first}/settle", {"status": "delivered"}).status_code
        == 410
    )


def test_a_restore_sends_nothing_twice(acme):
    made = make(acme, "delivery", acme.talk("x"))
    acme.settle()
    restore = back_up()
    claim(actor=acme.agent)
    settle(made, "delivered", actor=acme.agent)
    acme.settle()
    restore()
    assert claim(actor=acme.agent) is None
    acme.settle()
    assert (standing(made), claim(actor=acme.agent)) == (("dead_lettered", "restored"), None)


def test_a_receipt_after_a_restore_says_that_records_of_sending_may_be_lost(acme):
    make(acme, "delivery", chat := acme.talk("x"))
    make(acme, "environment", chat)
    acme.settle()
    restore = back_up()
    acme.settle()
    restore()
    receipt = receipt_of(acme.erase(chat))
    assert "restored" in [one["code"] for one in receipt["limits"]]
    assert receipt["outside_reach"]["processors"][0]["processor"] == "telegram"
    assert len(acme.api().get("/v1/removals").json()["data"]) == 1


def test_a_damaged_one_holds_up_no_other_and_a_leased_one_cant_be_cancelled(acme):
    damaged, whole = (make(acme, "delivery", acme.talk("x")) for _ in range(2))
    Piece.objects.filter(node_id=damaged).update(body=bytes(60))
    assert (claim(actor=acme.agent).row.pk, standing(damaged)) == (
        whole,
        ("dead_lettered", "damaged"),
    )
    with pytest.raises(Conflict, match="A connector has it"):
        deliveries.cancel(whole, actor=acme.owner)


def test_one_from_a_conversation_with_no_person_is_its_recipients(acme):
    made = deliver(acme, chat := acme.talk("A digest"))
    assert look_up("telegram:42", actor=acme.steward).person
    receipt = receipt_of(acme.erase("person:telegram:42"))
    assert (acme.status(made), acme.texts(chat)) == ("erased", ["A digest"])
    assert receipt["outside_reach"]["processors"][0]["count"] == 1


def test_another_agents_endpoint_is_refused(acme):
    other = endpoint(acme, "agent2")
    with pytest.raises(InvalidInput, match="another agent's"):
        deliveries.queue(Turn(acme.talk("x")), other.id, "Hi", actor=acme.owner)
    assert not Delivery.objects.exists()

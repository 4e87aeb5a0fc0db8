import pytest

from governance.models import Notice
from governance.retention.changes import Attach


@pytest.fixture
def due(acme, later):
    acme.label("tenant:Acme", delete_after=30, on_expiry="review")
    node_id = acme.talk("x")
    later(days=31)
    return node_id


def queue(acme):
    return [one["id"][5:] for one in acme.api("operator").get("/v1/data/reviews").json()["data"]]


def decide(acme, node_id, verdict, **body):
    return acme.api("steward").post(
        f"/v1/data/reviews/{node_id}/{verdict}", {"reason": "Why", **body}
    )


def test_it_waits_however_long_it_takes_and_stewards_are_told(acme, due, later):
    later(days=1000)
    assert (queue(acme), acme.texts(due)) == ([due.hex], ["x"])
    assert [n.kind for n in Notice.objects.filter(acked_at=None)] == ["reviews_waiting"]


def test_erasing_takes_the_previews_digest_and_keeps_the_reason(acme, due):
    assert decide(acme, due, "erase", confirm_digest="0").status_code == 409
    assert decide(acme, due, "erase", reason=" ", confirm_digest="0").status_code == 400
    preview = acme.api("steward").post("/v1/data/erasure/preview", {"scope": f"conversation:{due}"})
    assert (
        decide(acme, due, "erase", confirm_digest=preview.json()["confirm_digest"]).status_code
        == 202
    )
    acme.settle()
    assert (acme.status(due), queue(acme)) == ("erased", [])
    for role, reason in (("steward", "Why"), ("auditor", None)):
        (review,) = acme.api(role).get("/v1/data/reviews/decided").json()["data"]
        assert (review["verdict"], review["reason"]) == ("erase", reason)


def test_an_extension_outlasts_other_changes_and_then_it_comes_back(acme, due, later):
    assert decide(acme, due, "extend", days=60).status_code == 200
    assert decide(acme, due, "extend", days=60).json()["error"]["code"] == "not_in_review"
    acme.change(Attach(acme.scope("space:default"), acme.label(retain_for=1)))
    later(days=59)
    assert queue(acme) == []
    later(days=1)
    assert queue(acme) == [due.hex]


def test_relabelling_must_really_take_it_out_of_the_queue(acme, due, later):
    longer = str(acme.label(delete_after=365, on_expiry="archive"))
    assert decide(acme, due, "relabel", label=longer).json()["error"]["code"] == "still_in_review"
    assert decide(acme, due, "relabel", label=longer, breaks=True).status_code == 200
    assert queue(acme) == []
    later(days=335)
    assert acme.status(due) == "archived"


@pytest.mark.parametrize("why", ["hold", "message"])
def test_a_hold_or_a_new_message_takes_it_out(acme, due, why):
    acme.hold(due) if why == "hold" else acme.say(due, "back again")
    assert queue(acme) == []

import pytest

from lifecycle.channels import senders
from lifecycle.channels.endpoints import (
    add_endpoint,
    credential_of,
    edit_endpoint,
    list_endpoints,
    revoke_endpoint,
)
from lifecycle.channels.models import Delivery, Denial, Endpoint, Sender
from lifecycle.channels.senders import add_sender, admit, decide_sender
from lifecycle.errors import Conflict, Gone, NotAllowed
from lifecycle.keystore.notes import open_value
from lifecycle.people.models import Person
from lifecycle.tenants.directory import find_agent
from lifecycle.tenants.states import set_state
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.operations import make
from tests.support.servers import Background


@pytest.fixture
def bot(acme):
    acme.actor("agent")
    return add_endpoint("agent", "telegram", "telegram-agent", "s3cret", actor=acme.owner)


def knock(acme, bot, sender="7"):
    found = admit(bot.id, sender, "Ana", actor=acme.agent)
    return found.verdict, found.is_new


def move_agent(acme, state):
    set_state(find_agent("agent", actor=acme.owner), state, actor=acme.owner)


def test_a_stranger_is_asked_about_once_and_then_allowed_or_revoked(acme, bot, later):
    knocks = [Background(lambda: knock(acme, bot)) for _ in range(4)] if acme.agent else []
    assert sorted(one.outcome() for one in knocks) == [*[("pending", False)] * 3, ("pending", True)]
    acme.settle()
    assert acme.api("steward").get("/v1/notices").json()["data"][0]["kind"] == "senders_waiting"
    (entry,) = acme.api("steward").get("/v1/senders?state=pending").json()["data"]
    assert (entry["person"], entry["name"]) == ("telegram:7", "Ana")
    acme.api("steward").post(f"/v1/senders/{entry['id']}/allow")
    later(days=200)
    assert knock(acme, bot, "telegram:7") == ("allowed", False)
    acme.api("steward").post(f"/v1/senders/{entry['id']}/revoke")
    assert knock(acme, bot) == ("denied", False)


def test_a_denial_outlasts_its_entry_without_the_identity(acme, bot, later):
    denied = add_sender(bot.id, "7", allow=False, actor=acme.steward)
    knock(acme, bot, "8")
    later(days=91)
    assert (acme.status(denied), Sender.objects.count(), Person.objects.count()) == (
        "expired",
        0,
        0,
    )
    assert [knock(acme, bot), knock(acme, bot, "8")] == [("denied", False), ("pending", True)]
    other = add_endpoint("agent", "telegram", is_open=True, actor=acme.owner)
    assert knock(acme, other) == ("allowed", False)
    add_sender(bot.id, "7", allow=True, actor=acme.steward)
    assert (knock(acme, bot), Denial.objects.count()) == (("allowed", False), 0)


@pytest.mark.parametrize("talks_later", [False, True])
def test_erasing_a_person_reaches_an_entry_from_before_they_were_one(acme, bot, talks_later):
    entry = add_sender(bot.id, "7", allow=False, actor=acme.steward)
    if talks_later:
        acme.talk("hi", person="telegram:7")
    receipt = receipt_of(acme.erase("person:telegram:7"))
    assert (acme.status(entry), knock(acme, bot)) == ("erased", ("denied", False))
    assert "denials" in [one["code"] for one in receipt["limits"]]
    assert acme.talk("back", person="telegram:7")


def test_too_many_strangers_are_refused(acme, bot, monkeypatch):
    monkeypatch.setattr(senders, "MOST_PENDING", 1)
    knock(acme, bot)
    with pytest.raises(Conflict, match="wait for a decision"):
        knock(acme, bot, "8")


def test_it_follows_its_agents_state(acme, bot):
    move_agent(acme, "paused")
    assert knock(acme, bot) == ("paused", False)
    move_agent(acme, "archived")
    with pytest.raises(NotAllowed, match="detached"):
        knock(acme, bot)
    move_agent(acme, "active")
    edit_endpoint(bot.id, is_open=True, actor=acme.owner)
    assert (knock(acme, bot), credential_of(bot.id, actor=acme.agent)) == (
        ("allowed", False),
        "s3cret",
    )


@pytest.mark.parametrize("how", ["agent", "endpoint", "erasure"])
def test_cutting_it_destroys_its_credential_for_good(acme, bot, how):
    spare = (
        add_endpoint("agent2", "slack", credential="other", actor=acme.owner)
        if acme.actor("agent2")
        else None
    )
    made, api = make(acme, "delivery", chat := acme.talk("kept")), acme.api()
    assert api.get(f"/v1/endpoints/{bot.id}/credential").json() == {"credential": "s3cret"}
    restore = back_up()
    if how == "erasure":
        acme.erase("agent:agent")
    elif how == "agent":
        acme.hold("agent:agent")
        move_agent(acme, "revoked")
    else:
        revoke_endpoint(bot.id, actor=acme.owner)
    restore()

    refused = 403 if how == "endpoint" else 401
    assert api.post(f"/v1/endpoints/{bot.id}/admit", {"sender": "7"}).status_code == refused
    with pytest.raises(Gone):
        open_value(acme.id, bot.id, "credential", bot.credential, str)
    assert credential_of(spare.id, actor=acme.actor("agent2")) == "other"
    acme.settle()
    if how == "erasure":
        assert [*Endpoint.objects.all()] == [spare]
    else:
        assert list_endpoints("agent", actor=acme.owner).get().state == "revoked"
        assert (acme.texts(chat), Delivery.objects.get(pk=made).reason) == (
            ["kept"],
            "endpoint_revoked",
        )


def test_a_denial_outlasts_a_restore(acme, bot):
    entry = add_sender(bot.id, "7", allow=True, actor=acme.steward)
    restore = back_up()
    decide_sender(entry, "revoked", actor=acme.steward)
    add_sender(bot.id, "8", allow=False, actor=acme.steward)
    restore()
    acme.settle()
    assert [knock(acme, bot, one)[0] for one in "78"] == ["denied", "denied"]

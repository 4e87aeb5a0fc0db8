import pytest
from django.contrib.sessions.models import Session

from erasure.models import ErasureRequest
from erasure.preview import preview_erasure
from governance.models import Hold
from lifecycle.access.models import Invitation, Login, Token
from lifecycle.guests.models import GuestPass
from lifecycle.keystore.models import Escrow
from tests.accounts.steps import PASSWORD, code_for, idle, sign_in, turn_on_two_factor, twice
from tests.console.visitor import link_for, url, visit, words
from tests.support.company import scope_of

ASKING = url("account_reauthenticate")


def is_asked(response):
    return response.get("Location", "").startswith(ASKING)


def test_a_stale_session_does_nothing_grave_and_gets_no_new_way_in(acme):
    chat, asked = acme.talk("hi"), acme.talk("hi", person=acme.email("member"))
    hold, waiting = acme.hold(acme.talk("hi")), acme.ask_to_erase(asked, acme.actor("member"))
    client, phrase = visit(acme, "owner"), "a phrase that nobody would guess"

    def erase(node_id):
        preview = preview_erasure(scope_of(node_id), actor=acme.owner)
        return {"typed": "ERASE", "digest": preview.confirm_digest}

    acts = {
        url("approve", waiting.id): erase(asked),
        url("erase", chat): erase(chat),
        url("release", hold.id): {"reason": "Settled"},
        url("issue_escrow"): {"typed": "ESCROW", "passphrase": phrase, "again": phrase},
        url("users"): {"email": "new@acme.example", "role": "owner"},
        url("tokens"): {"holder": acme.user("owner").id},
        url("guest_link", acme.user("member").person_id): {},
        url("account_set_password"): twice(),
    }

    def done():
        return [
            ErasureRequest.objects.get(pk=waiting.id).status != "previewed",
            ErasureRequest.objects.count() == 2,
            bool(Hold.objects.get().released_at),
            *(model.objects.exists() for model in (Escrow, Invitation, Token, GuestPass)),
            Login.objects.get(pk=acme.owner.login_id).has_usable_password(),
        ]

    idle(client, 11)
    assert all(is_asked(client.post(address, data)) for address, data in acts.items())
    assert not any(done())
    assert is_asked(client.get(url("restore_backup", chat)))
    assert phrase not in str(dict(client.session))
    assert is_asked(client.post(url("require_two_factor")))
    for name in ("account_two_factor", "account_two_factor_off", "account_new_codes"):
        assert is_asked(client.post(url(name)))
    assert client.get(url("users")).status_code == 200
    assert "vak users link" in words(client.get(ASKING))

    client.get(link_for(acme, "owner"))
    for address, data in acts.items():
        client.post(address, data)
    assert all(done())


@pytest.mark.parametrize("way", ["password", "code"])
def test_a_password_or_a_code_leads_back_to_the_form(acme, email, way):
    client, form = sign_in(email), url("release", acme.hold(acme.talk("hi")).id)
    right = code_for(turn_on_two_factor(client)[0]) if way == "code" else PASSWORD
    idle(client, 6)
    asking = client.get(form)["Location"]
    assert client.post(asking, {way: "wrong"}).status_code == 400
    assert is_asked(client.get(form))
    assert client.post(asking, {way: right})["Location"] == form
    assert client.get(form).status_code == 200
    idle(client, 9)
    client.post(form, {"reason": "Settled"})
    assert Hold.objects.get().released_at


def test_guessing_there_is_throttled_and_it_leads_nowhere_outside(email):
    client, outside = sign_in(email), url("account_reauthenticate", next="//else.example/")
    assert client.post(outside, {"password": PASSWORD})["Location"].startswith(("/admin/", "/me/"))
    for _ in range(5):
        client.post(ASKING, {"password": "wrong"})
    assert "Too many" in words(client.post(ASKING, {"password": PASSWORD}))


@pytest.mark.parametrize("way", ["password", "link"])
def test_using_a_session_does_not_make_it_last_longer(acme, email, way):
    client = sign_in(email) if way == "password" else visit(acme, "steward")
    before = Session.objects.get()
    client.post(url("account_switch"), {"tenant": acme.id})
    assert Session.objects.get().expire_date == before.expire_date

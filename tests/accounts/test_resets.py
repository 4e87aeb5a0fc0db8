import pytest

from lifecycle.access.actor import Role
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login, ResetLink
from tests.accounts.steps import (
    NEW_PASSWORD,
    PASSWORD,
    everything_stored,
    invited,
    place_of,
    sign_in,
    twice,
    undone_by_a_restore,
)
from tests.console.visitor import stranger, url, words


def ask(email):
    return stranger().post(url("account_reset_password"), {"email": email}, follow=True)


def test_a_reset_tells_nobody_who_has_a_login_and_works_once(email, mailbox, heartbeat):
    elsewhere = sign_in(email)
    assert words(ask("nobody@acme.example")) == words(ask(email.upper()))
    assert mailbox.mails == []
    heartbeat()
    assert mailbox.recipients == [email]
    assert mailbox.link.split("/")[-2] not in everything_stored()

    client = stranger()
    assert "too short" in words(client.post(mailbox.link, twice("short")))
    client.post(mailbox.link, twice(NEW_PASSWORD))
    assert [place_of(one) for one in (client, elsewhere, sign_in(email))] == [None] * 3
    assert place_of(sign_in(email, NEW_PASSWORD)) == "Acme steward"
    assert client.post(mailbox.link, twice()).status_code == 404


@pytest.mark.parametrize("end", ["expired", "changed", "restored"])
def test_a_reset_link_ends(email, mailbox, heartbeat, wait, end):
    ask(email)
    heartbeat()
    assert stranger().get(mailbox.link).status_code == 200
    if end == "expired":
        wait(minutes=61)
    elif end == "changed":
        change = twice(NEW_PASSWORD) | {"oldpassword": PASSWORD}
        sign_in(email).post(url("account_change_password"), change)
    else:
        with undone_by_a_restore(ResetLink, Login):
            stranger().post(mailbox.link, twice(NEW_PASSWORD))
    assert stranger().get(mailbox.link).status_code == 404


def test_a_reset_proves_an_address(acme, rival, request, heartbeat):
    stranger().post(invited(rival, email := "guest@else.example"), twice())
    add_user(email, Role.AUDITOR, actor=acme.owner)
    mailbox = request.getfixturevalue("mailbox")
    ask(email)
    heartbeat()
    stranger().post(mailbox.link, twice(NEW_PASSWORD))
    (client := sign_in(email, NEW_PASSWORD)).post(url("account_switch"), {"tenant": acme.id})
    assert place_of(client) == "Acme auditor"


def test_asking_is_throttled_for_known_and_unknown_addresses_alike(email, mailbox):
    for address in (email, "nobody@acme.example"):
        assert [ask(address).status_code for _ in range(4)] == [200, 200, 200, 429]


def test_without_mail_the_page_names_the_shells_link(email, heartbeat):
    assert url("account_reset_password") in stranger().get(url("account_login")).text
    assert "vak users link" in words(ask(email))
    heartbeat()
    assert not ResetLink.objects.exists()


@pytest.mark.parametrize("meanwhile", ["nothing", "changed", "given up"])
def test_a_mail_that_fails_is_tried_again(email, mailbox, heartbeat, wait, meanwhile):
    mailbox.refused = {email}
    ask(email)
    heartbeat()
    mailbox.refused = set()
    heartbeat()
    assert (mailbox.mails, ResetLink.objects.count()) == ([], 0)
    if meanwhile == "changed":
        change = twice(NEW_PASSWORD) | {"oldpassword": PASSWORD}
        sign_in(email).post(url("account_change_password"), change)
    for minutes in (61 if meanwhile == "given up" else 2, 5):
        wait(minutes=minutes)
        heartbeat()
    assert mailbox.recipients == [email] * (meanwhile == "nothing")
    assert not mailbox.mails or stranger().get(mailbox.link).status_code == 200

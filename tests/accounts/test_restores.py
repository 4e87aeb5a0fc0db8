import pytest
from django.contrib.auth.hashers import get_hasher

from lifecycle.access.actor import Role
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login
from lifecycle.access.resets import mail_reset_link
from lifecycle.access.revocations import remove_user
from lifecycle.journal.decisions import catch_up
from lifecycle.keystore.models import JournalEntry
from tests.accounts.steps import (
    NEW_PASSWORD,
    PASSWORD,
    code_for,
    give_code,
    invited,
    place_of,
    sign_in,
    turn_on_two_factor,
    twice,
)
from tests.console.visitor import stranger, url, visit
from tests.support.backups import back_up


def journal():
    return " ".join(JournalEntry.objects.values_list("body", flat=True))


def test_a_second_factor_that_was_turned_on_since_stays_on(email):
    restore = back_up()
    secret, _ = turn_on_two_factor(sign_in(email))
    assert secret not in journal()
    restore()
    client = sign_in(email)
    assert place_of(client) is None
    give_code(client, code_for(secret, 1))
    assert place_of(client) == "Acme steward"


def test_a_tenant_that_was_left_does_not_put_a_second_factor_back(acme, rival, email):
    add_user(email, Role.AUDITOR, actor=rival.owner)
    restore = back_up()
    turn_on_two_factor(client := sign_in(email))
    remove_user(email, actor=rival.owner)
    client.post(url("account_two_factor_off"))
    restore()
    catch_up(acme.id)
    catch_up(rival.id)
    assert place_of(sign_in(email)) == "Acme steward"


@pytest.mark.parametrize("how", ["changed", "reset"])
def test_a_password_that_was_replaced_does_not_come_back(acme, email, how, request):
    # With so short a salt, Django would store it anew at the next sign-in.
    hashes = [get_hasher().encode(PASSWORD, "salt")]
    Login.objects.filter(email=email).update(password=hashes[0])
    restore = back_up()
    if how == "changed":
        change = twice(NEW_PASSWORD) | {"oldpassword": PASSWORD}
        sign_in(email).post(url("account_change_password"), change)
    else:
        mailbox = request.getfixturevalue("mailbox")
        mail_reset_link(acme.steward.login_id)
        stranger().post(mailbox.link, twice(NEW_PASSWORD))
    hashes.append(Login.objects.get(email=email).password)
    assert not any(one in journal() for one in hashes)
    restore()
    assert place_of(sign_in(email)) is None
    visit(acme, "steward").post(url("account_set_password"), twice(NEW_PASSWORD))
    assert place_of(sign_in(email, NEW_PASSWORD)) == "Acme steward"


@pytest.mark.parametrize("proof", ["link", "invitation"])
def test_nor_does_that_of_whoever_had_the_address_unproven(acme, rival, proof, request):
    stranger().post(invited(rival, email := acme.email("auditor")), twice())
    assert place_of(sign_in(email)) == "Rival auditor"
    restore = back_up()
    if proof == "link":
        visit(acme, "auditor")
    else:
        mailbox = request.getfixturevalue("mailbox")
        invited(acme, email)
        stranger().post(mailbox.link, twice(NEW_PASSWORD))
    restore()
    assert place_of(sign_in(email)) is None

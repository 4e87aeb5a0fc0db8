import pytest
from django.db import connection

from lifecycle.access.actor import Role, Via
from lifecycle.access.links import issue_setup_link, issue_sign_in_link
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login, Membership
from lifecycle.access.revocations import remove_user
from lifecycle.journal.models import JournalCursor
from lifecycle.tenants.directory import create_tenant
from lifecycle.tenants.models import Tenant
from tests.console.visitor import link_for, stranger, url, visit, words

PASSWORD, NEW_PASSWORD = "a long walk by the canal", "seven herons at low tide"


def sign_in(email, password=PASSWORD):
    client = stranger()
    return client, client.post(url("account_login"), {"login": email, "password": password})


def is_signed_in(client):
    return client.get(url("conversations")).status_code == 200


def twice(password):
    return {"password1": password, "password2": password}


@pytest.fixture
def email(acme):
    """That of a steward who has a password."""
    visit(acme, "steward").post(url("account_set_password"), twice(PASSWORD))
    return acme.email("steward")


def test_setup_makes_the_first_owner_once(stores):
    address, client = url("setup", issue_setup_link()), stranger()
    form = {"organization": "Acme", "email": "Ana@Acme.example"}
    weak = client.post(address, form | {"password": "password1234"})
    assert "too common" in words(weak)
    assert not Tenant.objects.exists()

    home = client.post(address, form | {"password": PASSWORD}, follow=True)
    assert "Acme Owner" in words(home)
    assert "Nothing is stored yet" in words(home)
    assert is_signed_in(sign_in("ana@acme.example")[0])

    again = stranger().post(address, form | {"organization": "Other", "password": PASSWORD})
    assert again.status_code == 404
    assert Tenant.objects.get().name == "Acme"


def test_setup_says_when_the_name_is_taken_and_keeps_its_link(stores):
    create_tenant("Demo", "demo@demo.example", via=Via.CLI, is_demo=True)
    address = url("setup", issue_setup_link())
    form = {"organization": "Demo", "email": "ana@acme.example", "password": PASSWORD}
    assert "already a tenant named Demo" in words(stranger().post(address, form))
    assert stranger().post(address, form | {"organization": "Acme"}).status_code == 302


def test_a_link_works_once_and_head_does_not_spend_it(acme):
    address, first, second = link_for(acme, "auditor"), stranger(), stranger()
    first.head(address)
    assert not is_signed_in(first)
    assert first.get(address)["Location"] == url("account_set_password")
    assert is_signed_in(first)
    assert "already used" in words(second.get(address))
    assert not is_signed_in(second)


def test_a_link_expires(acme, wait):
    address = link_for(acme, "auditor")
    wait(hours=25)
    assert stranger().get(address).status_code == 404


def test_a_password_signs_in_and_only_a_post_signs_out(email):
    assert not is_signed_in(sign_in(email, "the wrong one")[0])
    client, _ = sign_in(email.upper())
    client.get(url("logout"))
    assert is_signed_in(client)
    client.post(url("logout"))
    assert not is_signed_in(client)


def test_wrong_passwords_are_throttled(email):
    for _ in range(5):
        sign_in(email, "the wrong one")
    client, response = sign_in(email)
    assert "Too many failed login attempts" in words(response)
    assert not is_signed_in(client)


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(email):
    (client, _), (elsewhere, _) = sign_in(email), sign_in(email)
    assert client.post(url("account_change_password"), twice(NEW_PASSWORD)).status_code == 200
    client.post(url("account_change_password"), twice(NEW_PASSWORD) | {"oldpassword": PASSWORD})
    assert is_signed_in(sign_in(email, NEW_PASSWORD)[0])
    assert (is_signed_in(client), is_signed_in(elsewhere)) == (True, False)


def test_a_fresh_link_replaces_a_forgotten_password(acme, email, wait):
    late = visit(acme, "steward")
    wait(minutes=11)
    late.post(url("account_change_password"), twice(NEW_PASSWORD))
    assert is_signed_in(sign_in(email)[0])
    visit(acme, "steward").post(url("account_change_password"), twice(NEW_PASSWORD))
    assert is_signed_in(sign_in(email, NEW_PASSWORD)[0])


def test_the_oldest_real_tenant_is_used_unless_a_link_chose(acme, rival, email, wait):
    wait(days=-1)
    create_tenant("Demo", email, via=Via.CLI, is_demo=True)
    wait(days=2)
    add_user(email, Role.AUDITOR, actor=rival.owner)
    client, _ = sign_in(email)
    assert "Acme Steward" in words(client.get(url("index")))
    client.get(url("link", issue_sign_in_link(email, actor=rival.owner)))
    assert "Rival Auditor" in words(client.get(url("index")))


def test_a_removed_user_is_told_so_even_if_a_restore_brings_their_row_back(acme, email):
    client, row = sign_in(email)[0], Membership.objects.get(login__email=email)
    login = row.login
    cursor = JournalCursor.objects.get(tenant_id=acme.id)
    remove_user(email, actor=acme.owner)
    assert not Login.objects.filter(email=email).exists()

    login.save()
    row.save()
    cursor.save()
    connection.close()
    assert "You have no role here" in words(client.get(url("index")))
    assert client.get(url("index")).status_code == 302
    assert not Membership.objects.filter(login__email=email).exists()

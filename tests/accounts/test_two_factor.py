import pytest
from allauth.mfa.models import Authenticator
from click.testing import CliRunner
from django.db import connection

from lifecycle.access.actor import Role
from lifecycle.access.factors import remove_lost_second_factor
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login
from lifecycle.access.resets import mail_reset_link
from lifecycle.access.revocations import remove_user
from lifecycle.audit.events import Event
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import NotAllowed
from lifecycle.journal.pinning import count_tick
from tests.accounts.steps import (
    NEW_PASSWORD,
    code_for,
    everything_stored,
    give_code,
    invited,
    place_of,
    sign_in,
    turn_on_two_factor,
    twice,
    undone_by_a_restore,
)
from tests.console.visitor import stranger, url, visit, words
from vak_project.cli.main import main


def gets_in(email, code):
    give_code(client := sign_in(email), code)
    return bool(place_of(client))


def test_the_secret_is_never_stored_in_the_clear_and_goes_with_the_login(acme, email):
    client = sign_in(email)
    offered = client.get(url("account_two_factor")).context["form"].secret
    assert offered in words(client.post(url("account_two_factor"), {"code": "wrong"}))
    assert offered not in everything_stored()
    assert not Authenticator.objects.exists()
    secret, codes = turn_on_two_factor(client)
    stored = everything_stored()
    assert (secret, len(codes)) == (offered, 10)
    assert not any(one in stored for one in (secret, *codes))
    remove_user(email, actor=acme.owner)
    assert not Authenticator.objects.exists()


def test_each_code_works_once(email):
    secret, codes = turn_on_two_factor(client := sign_in(email))
    assert place_of(sign_in(email)) is None
    code = code_for(secret, 1)
    assert [gets_in(email, one) for one in (code, code, codes[0], codes[0])] == [True, False] * 2
    new = client.post(url("account_new_codes")).context["codes"]
    assert [gets_in(email, one) for one in (codes[1], new[0])] == [False, True]


def test_guessing_codes_is_throttled_across_sessions(email):
    secret, _ = turn_on_two_factor(sign_in(email))
    assert not any(gets_in(email, "wrong") for _ in range(5))
    assert "Too many" in words(give_code(sign_in(email), code_for(secret)))


@pytest.mark.parametrize("way", ["link", "reset", "invitation"])
def test_no_other_way_in_gets_round_it(acme, rival, mailbox, way):
    secret, _ = turn_on_two_factor(visit(acme, "auditor"))
    email, client = acme.email("auditor"), stranger()
    if way == "link":
        client = visit(acme, "auditor")
    elif way == "reset":
        mail_reset_link(acme.user("auditor").login_id)
        client.post(mailbox.link, twice(NEW_PASSWORD))
        client.post(url("account_login"), {"login": email, "password": NEW_PASSWORD})
    else:
        invited(rival, email)
        client.post(mailbox.link, twice())
    assert place_of(client) is None
    assert client.post(url("mfa_authenticate")).status_code == 400
    give_code(client, code_for(secret))
    assert place_of(client) == ("Rival auditor" if way == "invitation" else "Acme auditor")


def test_only_the_shell_takes_a_lost_one_off_and_every_tenant_learns_it(acme, rival, email):
    add_user(email, Role.AUDITOR, actor=rival.owner)
    turn_on_two_factor(sign_in(email))
    with pytest.raises(NotAllowed):
        remove_lost_second_factor(email, actor=rival.owner)
    CliRunner().invoke(
        main, ["users", "two-factor-off", email, "--tenant", "Acme"], catch_exceptions=False
    )
    assert place_of(sign_in(email))
    told = AuditRecord.objects.filter(event=Event.SECOND_FACTOR_REMOVED)
    assert {one.tenant_id for one in told} == {acme.id, rival.id}


def test_a_restore_does_not_bring_back_one_that_was_taken_off(email):
    turn_on_two_factor(client := sign_in(email))
    with undone_by_a_restore(Authenticator):
        client.post(url("account_two_factor_off"))
    assert Authenticator.objects.count() == 2
    connection.close()
    assert place_of(sign_in(email))
    assert not Authenticator.objects.exists()


def test_a_restore_does_not_bring_back_a_used_recovery_code(email):
    secret, codes = turn_on_two_factor(sign_in(email))
    with undone_by_a_restore(Authenticator, Login):
        assert gets_in(email, codes[0])
        count_tick()
    count_tick()
    assert [gets_in(email, one) for one in (codes[0], code_for(secret))] == [False, True]

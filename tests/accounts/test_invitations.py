import json
import re

import pytest
from click.testing import CliRunner

from lifecycle.access.actor import Role, Via
from lifecycle.access.invitations import invite
from lifecycle.access.links import issue_setup_link, issue_sign_in_link
from lifecycle.access.logins import add_user
from lifecycle.access.models import Invitation, Login
from lifecycle.access.revocations import remove_user, set_role
from lifecycle.audit.models import AuditRecord
from lifecycle.tenants.directory import create_tenant
from tests.accounts.steps import (
    NEW_PASSWORD,
    everything_stored,
    invited,
    place_of,
    sign_in,
    twice,
    undone_by_a_restore,
)
from tests.console.visitor import stranger, url, visit, words
from vak_project.cli.main import main

GUEST = "guest@else.example"


def joined(link, *password):
    client = stranger()
    client.post(link, twice(*password))
    return client


def from_the_shell(company, email):
    return invite(email, Role.AUDITOR, actor=company.user("owner").actor(Via.CLI))[1]


def test_a_link_is_shown_once_and_works_once(acme):
    owner = visit(acme, "owner")
    shown = owner.post(url("users"), {"email": GUEST.upper(), "role": "member"})
    link = re.search(r'class="secret">http://testserver(\S+)<', shown.text)[1]
    listing, stored = owner.get(url("users")), everything_stored()
    assert f"{GUEST} Member Link" in words(listing)
    assert link.split("/")[-2] not in listing.text + stored
    assert GUEST not in stored

    assert "Join Acme" in words(stranger().get(link))
    assert "too common" in words(stranger().post(link, twice("password1234")))
    assert place_of(joined(link)) == place_of(sign_in(GUEST)) == "Acme member"
    assert Login.objects.get(email=GUEST).memberships.get().person_id
    assert "already used" in words(stranger().post(link, twice(NEW_PASSWORD)))
    assert "Invitation accepted" in words(owner.get(url("audit")))


def test_with_mail_the_link_goes_only_to_the_address(acme, rival, mailbox):
    assert invited(acme, GUEST) is None
    assert (mailbox.recipients, mailbox.mails[0]["From"]) == ([GUEST], "Vak <vak@vak.example>")
    client = joined(mailbox.link)
    page = visit(rival, "owner").post(url("users"), {"email": GUEST, "role": "owner"}, follow=True)
    assert "was mailed" in words(page)
    assert mailbox.link not in page.text
    client.post(mailbox.link)
    assert place_of(client) == "Rival owner"


def test_a_mail_that_fails_invites_nobody(acme, mailbox):
    mailbox.stop()
    body = {"email": GUEST, "role": "member"}
    assert acme.api("owner").post("/v1/invitations", body).status_code == 503
    assert "mail server can't be used" in words(visit(acme, "owner").post(url("users"), body))
    assert not Invitation.objects.exists()


@pytest.mark.parametrize("role", ["steward", "auditor"], ids=["password", "never signed in"])
def test_a_shown_link_does_not_open_a_login_that_exists(acme, rival, email, role):
    login = acme.user(role).login
    link, thief = invited(rival, login.email), visit(rival, "owner")
    thief.post(link, twice(NEW_PASSWORD))
    assert (place_of(thief), place_of(joined(link, NEW_PASSWORD))) == ("Rival owner", None)
    assert Login.objects.get(pk=login.pk).password == login.password
    assert login.memberships.count() == 1

    holder = visit(acme, role)
    holder.get(link)
    assert login.memberships.count() == 1
    holder.post(link)
    assert place_of(holder) == "Rival auditor"


def test_an_owner_who_claims_an_address_gets_nothing_that_others_give_it(acme, rival):
    squatter = joined(invited(rival, GUEST))
    link = invited(acme, GUEST, "steward")
    assert "can't yet tell that it is yours" in words(squatter.post(link, twice()))
    add_user(GUEST, Role.STEWARD, actor=acme.owner)
    assert squatter.post(url("account_switch"), {"tenant": acme.id}).status_code == 404
    remove_user(GUEST, actor=rival.owner)
    assert "no role here" in words(squatter.get(url("index")))


@pytest.mark.parametrize("proof", ["invitation", "link"])
def test_the_real_holder_puts_out_whoever_claimed_their_address(acme, rival, proof):
    squatter = joined(invited(rival, GUEST))
    if proof == "invitation":
        holder = joined(from_the_shell(acme, GUEST), NEW_PASSWORD)
    else:
        add_user(GUEST, Role.AUDITOR, actor=acme.owner)
        (holder := stranger()).get(url("link", issue_sign_in_link(GUEST, actor=acme.owner)))
    assert place_of(holder) == "Acme auditor"
    assert (place_of(squatter), place_of(sign_in(GUEST))) == (None, None)


def test_a_claim_made_in_the_demo_does_not_shut_the_first_owner_in(stores):
    demo = create_tenant("Demo", "demo@demo.example", via=Via.CLI, is_demo=True)
    squatter, owner = joined(invite(GUEST, Role.AUDITOR, actor=demo.actor(Via.API))[1]), stranger()
    form = {"organization": "Acme", "email": GUEST, "password": NEW_PASSWORD}
    owner.post(url("setup", issue_setup_link()), form)
    assert (place_of(owner), place_of(squatter)) == ("Acme owner", None)


@pytest.mark.parametrize("end", ["withdrawn", "replaced", "expired", "demoted", "removed", "added"])
def test_an_invitation_ends(acme, wait, end):
    acme.user("owner2")
    link, sender = invited(acme, GUEST), acme.email("owner")
    assert stranger().get(link).status_code == 200
    (listed,) = acme.api("owner").get("/v1/invitations").json()["data"]
    assert (listed["email"], "url" in listed) == (GUEST, False)
    {
        "withdrawn": lambda: acme.api("owner").delete(f"/v1/invitations/{listed['id']}"),
        "replaced": lambda: invited(acme, GUEST),
        "expired": lambda: wait(days=8),
        "demoted": lambda: set_role(sender, Role.AUDITOR, actor=acme.owner),
        "removed": lambda: remove_user(sender, actor=acme.owner),
        "added": lambda: add_user(GUEST, Role.MEMBER, actor=acme.owner),
    }[end]()
    assert stranger().post(link, twice()).status_code == 404


def test_a_restore_does_not_revive_a_withdrawn_invitation(acme):
    link = invited(acme, GUEST)
    with undone_by_a_restore(Invitation):
        visit(acme, "owner").post(url("withdraw", Invitation.objects.get().id))
    assert Invitation.objects.exists()
    assert stranger().post(link, twice()).status_code == 404


def test_invitations_go_with_their_tenant(acme, rival, later):
    link, spared = from_the_shell(acme, GUEST), invited(rival, GUEST)
    Invitation.objects.update(expire_date="2999-01-01T00:00Z")
    acme.approved(f"tenant:{acme.id}")
    later(days=31)
    assert Invitation.objects.get().tenant_id == rival.id
    assert [stranger().get(one).status_code for one in (link, spared)] == [404, 200]


def test_the_shell_invites_lists_and_withdraws(acme):
    def run(*words):
        return json.loads(
            CliRunner().invoke(main, ["users", *words, "--json"], catch_exceptions=False).stdout
        )

    made = run("invite", GUEST, "--role", "steward")
    assert "/admin/invitation/" in made["url"]
    assert [one["email"] for one in run("invitations")] == [GUEST]
    run("withdraw", made["id"])
    assert run("invitations") == []
    assert AuditRecord.objects.filter(subject_id=made["id"]).count() == 2

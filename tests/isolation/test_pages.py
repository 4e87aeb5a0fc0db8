"""Every page, download and filter choice that an insider has, asked for by each outsider."""

import re

import pytest
from django.apps import apps

from lifecycle.access.models import Token
from lifecycle.access.revocations import remove_user, revoke_token
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node
from tests.console.visitor import stranger, visit
from tests.isolation.pages import filter_choices, opened_by, said_by
from tests.member.conftest import guest
from tests.support.company import Company

STAFF = ("operator", "auditor")
NEIGHBOURS = ("member2", "another's guest", "another agent's guest")
STRANGERS = ("foreign", "foreign member", "removed", "revoked guest", "anonymous")


def client_of(who, acme, rival):
    member = acme.email("member")
    match who:
        case "another's guest":
            return guest(acme, "somebody else", "steward")
        case "another agent's guest":
            return guest(acme, member, "agent2")
        case "foreign":
            return visit(rival, "owner")
        case "foreign member":
            return guest(rival, member, "owner")
        case "removed":
            client = visit(acme, "steward2")
            remove_user(acme.email("steward2"), actor=acme.owner)
            return client
        case "revoked guest":
            client = guest(acme, member, "owner2")
            revoke_token(Token.objects.latest("created_at").id, actor=acme.owner)
            return client
    return stranger() if who == "anonymous" else visit(acme, who)


def ids_in(text):
    return set(re.findall("[0-9a-f]{32}", text.replace("-", "")))


def ids_of(tenant_id):
    models = [one for one in apps.get_models() if hasattr(one, "tenant_id")]
    rows = (one.objects.filter(tenant_id=tenant_id).values_list("pk", flat=True) for one in models)
    return {one.hex for ids in rows for one in ids if hasattr(one, "int")} | {tenant_id.hex}


@pytest.mark.parametrize(
    ("insider", "start", "outsiders"),
    [
        ("member", "/me/", ("member2", "another agent's guest")),
        pytest.param("member", "/me/", STAFF + NEIGHBOURS + STRANGERS, marks=pytest.mark.soak),
        pytest.param("owner", "/admin/", STAFF + NEIGHBOURS + STRANGERS, marks=pytest.mark.soak),
    ],
)
def test_no_outsider_learns_or_changes_anything(acme, world, insider, start, outsiders, request):
    if insider == "owner":
        others = ("webhook", "invitation", "token", "notice", "due", "backup", "quarantined")
        assert all(world.made[one] for one in others)
    pages = opened_by(visit(acme, insider), start)
    assert sum(world.text in page.said for page in pages.values()) >= 15
    addresses = [*pages, *filter_choices(pages)]
    rival = Company("Rival")
    content = {one.hex for one in Node.objects.content().values_list("id", flat=True)}
    records, faults = AuditRecord.objects.filter(tenant_id=acme.id), []
    for who in outsiders:
        client = client_of(who, acme, rival)
        words, ids = [world.text], set() if who in STAFF else content
        if who in STRANGERS:
            words, ids = [world.text, world.name, acme.email("owner")], ids_of(acme.id)
        cookies, before = client.cookies.output(header="", attrs=["-"], sep=";"), records.count()
        for address in addresses:
            # The console's own tables have its forms, filled in.
            is_act = address in pages and start == "/me/" and ids_in(address)
            for send in (client.get, client.post)[: 1 + bool(is_act)]:
                client.cookies.load(cookies)  # An ended visit's is taken away.
                said = said_by(answer := send(address))
                leaked = [one for one in words if one in said and one not in address]
                leaked += ids_in(said) & ids - ids_in(address)
                if leaked or answer.status_code >= 500 or (is_act and answer.status_code == 200):
                    faults.append((who, address, answer.status_code, leaked[:2]))
        assert records.count() == before or who in STAFF or start != "/me/", who
    request.node.user_properties.append(("addresses", len(addresses)))
    assert faults == []

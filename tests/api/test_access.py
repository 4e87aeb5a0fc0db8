"""Every route against every role, another agent, another member and a foreign tenant."""

import re

import pytest

from erasure.preview import preview_erasure
from lifecycle.access.models import Token
from lifecycle.access.revocations import remove_user, revoke_token
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import Conflict
from lifecycle.keystore.models import JournalEntry
from tests.support.company import Api, said, scope_of
from tests.support.factories import marker
from vak_project.api.urls import urlpatterns

OVERSEERS = {"owner", "steward", "operator", "auditor"}
STEWARDS = {"owner", "steward"}
OPERATORS = {"owner", "operator"}
READERS = STEWARDS | {"member", "agent"}
WRITERS = {"owner", "member", "agent"}
OUTSIDERS = {"member2", "agent2", "foreign"}
EVERYONE = OVERSEERS | READERS | OUTSIDERS
# A foreign owner may use these, on their own tenant.
F = {"foreign"}

SCOPE = {"scope": "conversation:{chat}"}
# Each route, who gets through, and a body. Everyone else must get 403 or 404.
ROUTES = {
    "GET conversations": (EVERYONE, None),
    "POST conversations": (WRITERS | OUTSIDERS, {}),
    "GET conversations/{chat}": (READERS, None),
    "POST conversations/{chat}": (WRITERS, {"metadata": {}}),
    "DELETE conversations/{chat}": (READERS, None),
    "GET conversations/{chat}/items": (READERS, None),
    "POST conversations/{chat}/items": (WRITERS, {"items": [said("more")]}),
    "GET conversations/{chat}/items/{item}": (READERS, None),
    "DELETE conversations/{chat}/items/{item}": (WRITERS, None),
    "POST conversations/{chat}/trash": (READERS, None),
    "POST conversations/{chat}/restore": (READERS, None),
    "POST conversations/{chat}/archive": (READERS, None),
    "POST conversations/{chat}/unarchive": (READERS, None),
    "GET search?q=shared": (READERS | OUTSIDERS, None),
    "POST search": (READERS | OUTSIDERS, {"q": "shared"}),
    "GET nodes/{chat}": (OVERSEERS | READERS, None),
    "GET lineage/{chat}": (OVERSEERS | READERS, None),
    "GET data/holds": (OVERSEERS | F, None),
    "POST data/holds": (STEWARDS, SCOPE | {"reason": "x"}),
    "POST data/holds/{hold}/release": (STEWARDS, {"reason": "x"}),
    "GET data/retention": (OVERSEERS | F, None),
    "POST data/retention": (STEWARDS | F, {"trash_days": 31}),
    "GET data/erasure": (OVERSEERS | F | {"member", "member2"}, None),
    "POST data/erasure": (STEWARDS | {"member"}, SCOPE | {"confirm_digest": "{digest}"}),
    "POST data/erasure/preview": (STEWARDS | {"member"}, SCOPE),
    "GET data/erasure/{pending}": (OVERSEERS | {"member"}, None),
    "GET data/erasure/{done}/receipt": (OVERSEERS | {"member"}, None),
    "POST data/erasure/{pending}/approve": (STEWARDS, None),
    "POST data/erasure/{pending}/cancel": (STEWARDS | {"member"}, None),
    "GET data/keys/public": (EVERYONE, None),
    "GET data/status": (OVERSEERS | F, None),
    "GET data/usage": (OVERSEERS | F, None),
    "GET data/lifecycle/plan": (OVERSEERS | F, None),
    "GET data/lifecycle/transitions": (OVERSEERS | F, None),
    "POST data/lifecycle/tick": (OPERATORS | F, None),
    "POST data/lifecycle/pause": (OPERATORS | F, None),
    "POST data/lifecycle/resume": (OPERATORS | F, None),
    "POST data/lifecycle/retry": (OPERATORS | F, None),
    "POST data/lifecycle/resume-expiry": (STEWARDS | F, None),
    "GET data/integrity": (OVERSEERS | F, None),
    "POST data/integrity/verify": (OPERATORS | F, None),
    "POST data/catalog/rebuild": (OPERATORS | STEWARDS | F, None),
    "POST tenant/suspend": ({"owner"} | F, None),
    "POST tenant/resume": ({"owner"} | F, None),
    "POST agents/{agent}/pause": (OPERATORS, None),
    "POST agents/{agent}/resume": (OPERATORS, None),
}
PUBLIC = {"v1/schema", "healthz"}


def test_the_table_has_every_route():
    def general(route):
        return re.sub(r"<[^>]+>|\{\w+\}", "*", route.split("?")[0])

    served = {
        general(f"{method.upper()} {str(pattern.pattern).removeprefix('v1/')}")
        for pattern in urlpatterns
        if str(pattern.pattern) not in PUBLIC
        for method in ("get", "post", "delete")
        if hasattr(pattern.callback.cls, method)
    }
    assert served == set(map(general, ROUTES))


def subjects_for(route, acme, secret):
    """Make only what the route names. It is all the member's, with the agent."""

    def chat():
        return acme.talk(f"shared {secret}", person=acme.email("member"), metadata={"a": secret})

    made = {"chat": chat(), "agent": acme.agent.agent_id}
    made["item"] = acme.items(made["chat"])[0]["id"]
    made["digest"] = preview_erasure(scope_of(made["chat"]), actor=acme.owner).confirm_digest
    if "holds" in route:
        body = {"scope": f"conversation:{chat()}", "reason": secret}
        made["hold"] = acme.api("owner").post("/v1/data/holds", body).json()["id"]
    if "erasure" in route:
        made["pending"] = acme.ask_to_erase(chat(), acme.actor("member")).id
    if "{done}" in route:
        made["done"] = acme.erase(chat()).id
    return made


@pytest.mark.parametrize("route", ROUTES)
def test_who_gets_through(acme, rival, route):
    allowed, body = ROUTES[route]
    method, path = route.split()
    secret = marker()
    apis = {who: rival.api("owner") if who == "foreign" else acme.api(who) for who in EVERYONE}
    apis |= {"no token": Api(None), "unknown token": Api("vak_unknown")}
    made = subjects_for(route, acme, secret)
    journal = JournalEntry.objects.filter(tenant_id=acme.id)

    # Those who must be refused go first, while the subjects are untouched.
    for who in sorted(apis, key=lambda who: (who in allowed, who)):
        if who in allowed - OUTSIDERS and method != "GET" and "{" in route + str(body):
            acme.api("owner").post("/v1/agents/agent/resume")
            made = subjects_for(route, acme, secret)
        filled = body and {
            k: v.format(**made) if isinstance(v, str) else v for k, v in body.items()
        }
        decisions = journal.count()
        answer = apis[who].call(method, f"/v1/{path.format(**made)}", filled)
        text = answer.content.decode()
        if who in allowed:
            assert answer.status_code < 300, (who, text)
        else:
            assert answer.status_code in ((401,) if "token" in who else (403, 404)), (who, text)
        if who not in allowed - F:
            assert journal.count() == decisions, who
        if who not in READERS:
            assert secret not in text, who
        if who in OUTSIDERS:
            assert made["chat"].hex not in text, who


def test_a_revoked_token_stops_at_once(acme):
    api = acme.api()
    assert api.get("/v1/conversations").status_code == 200
    revoke_token(Token.objects.get().id, actor=acme.owner)
    assert api.get("/v1/conversations").status_code == 401


def test_a_removed_users_token_stops_but_the_last_owner_stays(acme):
    api = acme.api("steward")
    assert api.get("/v1/data/status").status_code == 200
    remove_user(acme.email("steward"), actor=acme.owner)
    assert api.get("/v1/data/status").status_code == 401
    with pytest.raises(Conflict):
        remove_user(acme.email("owner"), actor=acme.owner)


def test_only_a_tokens_hash_is_stored(acme):
    secret = acme.api().token
    assert secret[4:] not in str(list(Token.objects.values()))


def test_a_stewards_reads_are_on_the_record_and_an_agents_are_not(acme):
    node_id = acme.talk("private")
    reads = AuditRecord.objects.filter(event__in=["content.read", "content.searched"])
    for who in ("agent", "steward"):
        acme.api(who).get(f"/v1/conversations/{node_id}/items")
        acme.api(who).get("/v1/search?q=private")
    assert [(r.role, r.subject_id) for r in reads.order_by("n")] == [
        ("steward", node_id),
        ("steward", acme.id),
    ]


def test_the_schema_describes_every_route(stores, capsys):
    schema = Api(None).get("/v1/schema").json()
    assert sum(map(len, schema["paths"].values())) == len(ROUTES)
    assert capsys.readouterr().err == ""
    assert Api(None).get("/healthz").json() == {"status": "ok"}

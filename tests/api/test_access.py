"""Every route against every role, another agent, another member and a foreign tenant."""

import re

import pytest

from lifecycle.access.models import Token
from lifecycle.access.revocations import remove_user, revoke_token
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import Conflict
from lifecycle.keystore.models import JournalEntry
from lifecycle.ledgers.models import Ledger
from tests.api.subjects import Subjects, subjects_of
from tests.support.company import Api, said
from tests.support.factories import marker
from tests.support.schema import schema_faults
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
OWNER, MEMBERS = {"owner"}, {"member", "member2"}

SCOPE = {"scope": "conversation:{chat}"}
AGENT, IN_CHAT = {"agent"}, {"conversation": "{chat}"}
# Each agent has threads and a store of its own.
AGENTS, THREAD = {"agent", "agent2"}, {"thread_id": "{thread}"}
STORED = {"namespace": ["a"], "key": "{stored}"}
FIRST_STEP = {
    "checkpoint": {"ns": "", "id": "1", "header": -1, "metadata": -1},
    "values": [{"type": "null", "data": ""}],
}
FIRST = {"expected_revision": 1}
SHARE = {"user": "member@acme.example", "role": "viewer"}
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
    "GET threads": (AGENTS, None),
    "POST threads/save": (AGENTS, {**THREAD, **FIRST_STEP}),
    "POST threads/read": (AGENT, THREAD),
    "POST threads/delete": (AGENTS, THREAD),
    "POST threads/copy": (AGENT, {**THREAD, "target": "copy"}),
    "POST threads/prune": (AGENTS, {"thread_ids": ["t"]}),
    "POST threads/prune_runs": (AGENTS, {"run_ids": ["r"]}),
    "POST store/put": (AGENTS, {**STORED, "value": {}}),
    "POST store/get": (AGENT, STORED),
    "POST store/delete": (AGENTS, STORED),
    "POST store/search": (AGENTS, {}),
    "POST store/namespaces": (AGENTS, {}),
    "GET nodes/{chat}": (OVERSEERS | READERS, None),
    "GET lineage/{chat}": (OVERSEERS | READERS, None),
    "GET conversations/{chat}/forensics": (OVERSEERS, None),
    "GET nodes?hold={hold}": (OVERSEERS, None),
    "GET nodes": (EVERYONE, None),
    "POST nodes/{file}/trash": (READERS, None),
    "POST nodes/{file}/restore": (READERS, None),
    "POST nodes/{flagged}/keep": (STEWARDS, None),
    **{
        route.replace("*", prefix): rule
        for prefix in ("memories", "documents")
        for route, rule in {
            "GET *": (READERS | OUTSIDERS, None),
            "POST *": (WRITERS, {"content": "x", "kind": "memory", "derived_from": "{chat}"}),
            "POST */search": (READERS | OUTSIDERS, {"query": "shared", "kind": "memory"}),
            "GET */{memory}": (READERS, None),
            "POST */{memory}": (WRITERS, {"content": "x", **FIRST}),
            "GET */{memory}/history": (READERS, None),
            "POST */{memory}/feedback": (WRITERS, {"helpful": True}),
            "POST */{memory}/reaffirm": (READERS, FIRST),
            "POST */{memory}/forget": (READERS, FIRST),
            "POST */{quarantined}/release": (STEWARDS, FIRST),
            "POST */{quarantined}/reject": (STEWARDS, FIRST),
        }.items()
    },
    "POST memories/batch": (WRITERS, {"memories": [{"content": "x"}], "derived_from": "{chat}"}),
    "POST memories/forget": (READERS | OUTSIDERS, {"person": "nobody"}),
    "GET data/screening": (OVERSEERS | F, None),
    "PUT data/screening": (STEWARDS | F, {"email": "redact"}),
    "GET files": (READERS | OUTSIDERS, None),
    "POST files?name=a&conversation={chat}": (WRITERS, None),
    "GET files/{file}": (READERS, None),
    "DELETE files/{file}": (READERS, None),
    "GET files/{file}/content": (READERS, None),
    "GET checkpoints": (READERS | OUTSIDERS, None),
    "GET imports": (OWNER | F, None),
    "GET imports/{imported}": (OWNER, None),
    "POST imports/{imported}/stop": (OWNER, None),
    "POST imports?dry_run=true": (OWNER | F, {"messages": [said("more")]}),
    "POST checkpoints": (WRITERS - MEMBERS, {"conversation": "{chat}", "files": {}}),
    "GET checkpoints/{checkpoint}": (READERS - MEMBERS, None),
    "GET checkpoints/{checkpoint}/files/{a}": (READERS - MEMBERS, None),
    "GET library": (READERS | OUTSIDERS, None),
    "POST library": (WRITERS, {"file": "{file}"}),
    "GET library/{artifact}": (READERS, None),
    "DELETE library/{artifact}": (READERS, None),
    "POST library/{artifact}/versions": (WRITERS, {"content": "x"}),
    "GET library/{artifact}/content": (READERS, None),
    "GET library/{artifact}/compare?before=1": (READERS, None),
    "POST library/{artifact}/comments": (READERS, {"text": "x"}),
    "POST library/{artifact}/submit": (READERS, None),
    "POST library/{artifact}/approve": (READERS - {"agent"}, None),
    "POST library/{artifact}/reject": (READERS - {"agent"}, None),
    "GET library/{artifact}/shares": (READERS, None),
    "POST library/{artifact}/shares": (READERS - {"agent"}, SHARE),
    "POST library/{artifact}/inheritance": (READERS, {"inherits": False}),
    "POST library/{approved}/publish": (READERS - {"agent"}, None),
    "POST library/{promotable}/promote": (STEWARDS, None),
    "POST library/{approved}/unpublish": (READERS, None),
    "GET spaces/{space}/shares": (STEWARDS, None),
    "POST spaces/{space}/shares": (STEWARDS, SHARE),
    "GET data/holds": (OVERSEERS | F, None),
    "POST data/holds": (STEWARDS, SCOPE | {"reason": "x"}),
    "POST data/holds/{hold}/release": (STEWARDS, {"reason": "x"}),
    "GET data/retention": (OVERSEERS | F, None),
    "POST data/retention": (STEWARDS | F, {"cooling_days": 8}),
    "GET data/erasure": (OVERSEERS | F | {"member", "member2"}, None),
    "POST data/erasure": (STEWARDS | {"member"}, SCOPE | {"confirm_digest": "{digest}"}),
    "POST data/erasure/preview": (STEWARDS | {"member"}, SCOPE),
    "GET data/erasure/{pending}": (OVERSEERS | {"member"}, None),
    "GET data/erasure/{done}/receipt": (OVERSEERS | {"member"}, None),
    "POST data/erasure/{pending}/approve": (STEWARDS, None),
    "POST data/erasure/{pending}/cancel": (STEWARDS | {"member"}, None),
    "GET data/erasure/{done}/verify": (OVERSEERS, None),
    "POST data/erasure/{done}/verify": (OVERSEERS, None),
    "GET data/stores": (OVERSEERS | F, None),
    "POST data/stores/repair": (OPERATORS | F, None),
    "GET data/rate-limits": (OVERSEERS | F, None),
    "POST data/rate-limits": (OPERATORS, {"scope": "tenant:Acme", "per_minute": 0}),
    "GET evidence": (OVERSEERS | F, None),
    "POST evidence": (WRITERS | OUTSIDERS, {"events": [{"kind": "cost"}]}),
    "POST evidence/replay": (OPERATORS | F, None),
    **dict.fromkeys(("GET schedules", "GET runs"), (OVERSEERS | {"agent", "agent2"} | F, None)),
    "POST schedules": (OPERATORS, {"agent": "agent", "cron": "0 0 * * *"}),
    **dict.fromkeys(
        ("GET schedules/{schedule}", "GET schedules/{schedule}/slots", "GET runs/{queued}"),
        (OVERSEERS | {"agent"}, None),
    ),
    **dict.fromkeys(
        (
            *(
                f"POST schedules/{{schedule}}/{verb}"
                for verb in ("pause", "resume", "disable", "run")
            ),
            "DELETE schedules/{schedule}",
            "POST runs/{queued}/cancel",
            "POST runs/{cancelled}/rerun",
        ),
        (OPERATORS, None),
    ),
    "POST schedules/{schedule}": (OPERATORS, {"task": "other"}),
    "POST schedules/{missed}/backfill": (OPERATORS, {"slot": "{new_year}"}),
    **dict.fromkeys(("GET traces", "GET logs"), (OVERSEERS | {"agent", "agent2"} | F, None)),
    **dict.fromkeys(("POST traces", "POST logs"), ({"agent", "agent2"}, {})),
    "GET runs/{queued}/spans": (OVERSEERS | {"agent"}, None),
    **dict.fromkeys(
        (
            f"GET {one}"
            for one in (
                "executions",
                "environments",
                "deliveries",
                "inbox",
                "commitments",
                "senders",
            )
        ),
        (EVERYONE, None),
    ),
    **dict.fromkeys(
        (
            f"GET {one}"
            for one in (
                "endpoints",
                "removals",
                "finops",
                "incidents",
                *(f"ledgers/{name}" for name in Ledger.values),
            )
        ),
        (OVERSEERS | {"agent", "agent2"} | F, None),
    ),
    "GET ledgers/segments": (OVERSEERS | F, None),
    **dict.fromkeys(
        (
            "GET executions/{execution}",
            "GET environments/{environment}",
            "GET deliveries/{delivery}",
            "GET inbox/{inbox_entry}",
            "GET commitments/{commitment}",
        ),
        (OVERSEERS | READERS, None),
    ),
    **dict.fromkeys(
        ("GET senders/{sender}", "GET endpoints/{endpoint}", "GET incidents/{incident}"),
        (OVERSEERS | AGENT, None),
    ),
    **{
        f"{method} executions/{{execution}}/{output}": (who, None)
        for method, who in (("GET", READERS), ("PUT", AGENT))
        for output in ("stdout", "stderr", "files/{a}")
    },
    "POST executions": (AGENT, IN_CHAT | {"command": "ls"}),
    "POST environments": (AGENT, IN_CHAT | {"name": "a"}),
    **dict.fromkeys(
        (
            "POST executions/{execution}/start",
            "POST executions/{execution}/settle",
            "POST environments/{environment}",
            "GET endpoints/{endpoint}/credential",
        ),
        (AGENT, None),
    ),
    "POST environments/{environment}/candidate": (AGENT, {"artifact": "{artifact}"}),
    "POST environments/{environment}/keep": (READERS | OPERATORS, None),
    **dict.fromkeys(
        (
            "POST removals/{ordered}/confirm",
            "POST deliveries/{delivery}/cancel",
            "POST deliveries/{dead_letter}/retry",
            "POST incidents/{incident}/resolve",
            "POST incidents/{incident}/reopen",
        ),
        (OPERATORS | AGENT, None),
    ),
    "POST incidents": (OPERATORS | {"agent", "agent2"} | F, {"code": "down"}),
    "POST inbox": (OWNER | AGENT, IN_CHAT | {"title": "a"}),
    "POST commitments": (OWNER | AGENT, IN_CHAT | {"statement": "a", "due_at": "2040-01-01"}),
    "POST commitments/{commitment}": (READERS, {"due_at": "2040-01-01"}),
    **dict.fromkeys(
        (
            "POST inbox/{inbox_entry}/ack",
            *(
                f"POST commitments/{{commitment}}/{verb}"
                for verb in ("keep", "break", "cancel", "reopen")
            ),
        ),
        (READERS, None),
    ),
    "POST deliveries": (OWNER | AGENT, IN_CHAT | {"endpoint": "{endpoint}", "message": "a"}),
    "POST deliveries/claim": ({"agent", "agent2"}, None),
    "POST deliveries/{attempting}/settle": (AGENT, {"status": "delivered"}),
    "POST endpoints": (OPERATORS, {"agent": "{agent}", "channel": "{fresh}"}),
    **dict.fromkeys(
        ("POST endpoints/{endpoint}", "DELETE endpoints/{endpoint}"), (OPERATORS, None)
    ),
    "POST endpoints/{endpoint}/admit": (AGENT, {"sender": "7"}),
    "POST senders": (STEWARDS, {"endpoint": "{endpoint}", "sender": "7", "allow": True}),
    **dict.fromkeys(
        (
            "POST senders/{stranger}/allow",
            "POST senders/{stranger}/deny",
            "POST senders/{sender}/revoke",
        ),
        (STEWARDS, None),
    ),
    "POST guest_links": (STEWARDS | {"agent", "agent2"} | F, {"person": "ana"}),
    **dict.fromkeys(
        ("GET me/data", "GET me/routines", "POST me/trash", "POST me/erasure"), (MEMBERS, None)
    ),
    **dict.fromkeys(
        (
            "GET me/routines/{routine}/runs",
            "POST me/routines/{routine}/run",
            "POST me/routines/{routine}/pause",
            "POST me/routines/{paused}/resume",
        ),
        ({"member"}, None),
    ),
    "POST runs/claim": ({"agent", "agent2"}, None),
    "POST runs/{claimed}/heartbeat": ({"agent"}, None),
    "POST runs/{claimed}/settle": ({"agent"}, {"status": "completed"}),
    "GET webhooks": (OVERSEERS | F, None),
    "POST webhooks": (OWNER | F, {"url": "{hook_url}"}),
    "GET webhooks/{webhook}": (OVERSEERS, None),
    "DELETE webhooks/{webhook}": (OWNER, None),
    "GET webhooks/{webhook}/deliveries": (OVERSEERS, None),
    "POST webhooks/{webhook}/test": (OWNER, None),
    "POST webhooks/{webhook}/retry": (OWNER, None),
    "GET data/keys": (OVERSEERS | F, None),
    "POST data/keys": (OWNER | F, None),
    "POST data/keys/rotate": (OWNER | F, None),
    "POST data/keys/rotate-signing": (OWNER, None),
    "POST data/keys/escrow": (OWNER, {"passphrase": "a long enough passphrase"}),
    "GET data/backups": (OVERSEERS | F, None),
    "POST data/backups": (OPERATORS, {"destination": "{destination}"}),
    "GET data/backups/{backup}": (OVERSEERS | F, None),
    "POST data/backups/{older_backup}/expire": (OPERATORS, None),
    "POST data/backups/{backup}/drill": (OPERATORS, None),
    "POST data/backups/{backup}/restore/preview": (OWNER, None),
    "POST data/backups/{backup}/restore": (OWNER, {"confirm_digest": "{restore_digest}"}),
    "GET data/destinations": (OVERSEERS | F, None),
    "POST data/destinations/{destination}/schedule": (OPERATORS, {"every_minutes": 60}),
    "GET data/sync": (OVERSEERS, None),
    "POST data/sync/{remote}/push": (OPERATORS, None),
    "POST data/sync/{followed}/pull": (OPERATORS, None),
    "POST data/sync/{remote}/release": (OPERATORS, None),
    "GET data/jobs": (OVERSEERS, None),
    "GET data/jobs/{job}": (OVERSEERS, None),
    "GET data/keys/public": (EVERYONE, None),
    "GET data/status": (OVERSEERS | F, None),
    "GET data/setup": (OWNER | F, None),
    "GET data/chores": (OVERSEERS | F, None),
    "GET data/telemetry": (OVERSEERS | F, None),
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
    "GET data/storage": (OVERSEERS | F, None),
    "GET data/quotas": (OVERSEERS | F, None),
    "POST data/quotas": (OPERATORS, {"scope": "agent:{agent}", "soft": 5}),
    "GET data/holds/{hold}": (OVERSEERS, None),
    "GET data/erasure/{pending}/preview": (STEWARDS, None),
    "GET data/erasure/{done}/erased": (OVERSEERS, None),
    "GET data/labels": (OVERSEERS | F | MEMBERS, None),
    "POST data/labels": (STEWARDS | F, {"name": "{fresh}", "rules": []}),
    "GET data/labels/effective?node={chat}": (OVERSEERS | {"member"}, None),
    "GET data/labels/expiring": (OVERSEERS | F, None),
    "GET data/labels/{label}": (OVERSEERS | MEMBERS, None),
    "PUT data/labels/{label}": (STEWARDS, {"name": "{fresh}", "rules": []}),
    "DELETE data/labels/{label}": (STEWARDS, None),
    "POST data/labels/{label}/attach": (STEWARDS | {"member"}, SCOPE),
    "POST data/labels/{label}/detach": (STEWARDS, SCOPE),
    "POST data/labels/{label}/lock": (OWNER, None),
    "GET data/reviews": (OVERSEERS | F, None),
    "GET data/reviews/decided": (OVERSEERS | F, None),
    "POST data/reviews/{due}/extend": (STEWARDS, {"days": 5, "reason": "x"}),
    "POST data/reviews/{due}/relabel": (STEWARDS, {"label": "{label}", "reason": "x"}),
    "POST data/reviews/{due}/erase": (STEWARDS, {"confirm_digest": "{digest}", "reason": "x"}),
    "GET data/export": (OVERSEERS | F | MEMBERS, None),
    "POST data/export": (STEWARDS | {"member"}, SCOPE),
    "POST data/export/audit": (STEWARDS | F, {}),
    "GET data/export/{export}": (OVERSEERS | {"member"}, None),
    "DELETE data/export/{export}": (STEWARDS, None),
    "GET data/export/{export}/bundle": (STEWARDS | {"member"}, None),
    "GET data/export/{export}/receipt": (OVERSEERS | {"member"}, None),
    "GET data/subject-requests": (OVERSEERS | F, None),
    "POST data/subject-requests": (
        STEWARDS | F,
        {"kind": "access", "person": "x", "reference": "x"},
    ),
    "GET data/subject-requests/{access}": (OVERSEERS, None),
    "POST data/subject-requests/{access}/check": (STEWARDS, {"method": "contact"}),
    "POST data/subject-requests/{access}/due": (STEWARDS, {"due_on": "2999-01-01"}),
    "POST data/subject-requests/{access}/export": (STEWARDS, None),
    "POST data/subject-requests/{access}/refuse": (STEWARDS, {"reason": "x"}),
    "POST data/subject-requests/{access}/complete": (STEWARDS, None),
    "POST data/subject-requests/{forget}/erase": (STEWARDS, {"confirm_digest": "{their_digest}"}),
    "GET people": (STEWARDS | F, None),
    "POST people": (STEWARDS | F, {"identity": "x"}),
    "POST people/find": (STEWARDS | F, {"identity": "x"}),
    "GET people/{person}": (STEWARDS, None),
    "POST people/{person}/link": (STEWARDS, {"identity": "{fresh}"}),
    "POST people/{person}/unlink": (STEWARDS, {"identity": "{alias}"}),
    "GET notices": (OVERSEERS | F, None),
    "POST notices/{notice}/ack": (STEWARDS, None),
    "GET users": (OWNER | F, None),
    "POST users": (OWNER | F, {"email": "{fresh}@x.example", "role": "auditor"}),
    "POST users/{user}": (OWNER, {"role": "operator"}),
    "DELETE users/{user}": (OWNER, None),
    "GET invitations": (OWNER | F, None),
    "POST invitations": (OWNER | F, {"email": "{fresh}@x.example", "role": "auditor"}),
    "DELETE invitations/{invitation}": (OWNER, None),
    "GET tokens": (OWNER | F, None),
    "POST tokens": (OWNER | F, {"agent": "new"}),
    "POST tokens/{token}/revoke": (OWNER, None),
    "POST tenant/two-factor": (OWNER | F, {"required": True}),
    "POST tenant/suspend": (OWNER | F, None),
    "POST tenant/resume": (OWNER | F, None),
    "GET agents": (OVERSEERS | F, None),
    **{
        f"POST agents/{{spare}}/{verb}": (OPERATORS, None)
        for verb in ("pause", "resume", "archive", "revoke")
    },
    "GET spaces": (OVERSEERS | F, None),
    "POST spaces": (OWNER | F, {"name": "default"}),
    **{f"POST spaces/{{space}}/{verb}": (OPERATORS, None) for verb in ("detach", "archive")},
    "POST spaces/{archived}/resume": (OPERATORS, None),
    "POST spaces/{space}/bind": (OPERATORS, {"machine": "other", "path": "/"}),
    "POST spaces/{space}/trust": (OPERATORS, {"machine": "pc"}),
    "POST spaces/{space}/unbind": (OPERATORS, {"machine": "pc"}),
}
PUBLIC = {
    "v1/schema",
    "healthz",
    "livez",
    "readyz",
    "metrics",  # It has a token of its own.
    "v1/deletions/<str:id>",
    "v1/offboarded/<str:id>",
    "v1/published/<str:secret>",
}


def test_the_table_has_every_route():
    def general(route):
        return re.sub(r"<[^>]+>|\{\w+\}", "*", route.split("?")[0])

    served = {
        general(f"{method.upper()} {str(pattern.pattern).removeprefix('v1/')}")
        for pattern in urlpatterns
        if str(pattern.pattern) not in PUBLIC
        for method in ("get", "post", "put", "delete")
        if hasattr(pattern.callback.cls, method)
    }
    assert served == set(map(general, ROUTES))


@pytest.mark.parametrize("route", ROUTES)
def test_who_gets_through(acme, rival, route, request):
    allowed, body = ROUTES[route]
    method, path = route.split()
    secret = marker()
    apis = {who: rival.api("owner") if who == "foreign" else acme.api(who) for who in EVERYONE}
    apis |= {"no token": Api(None), "unknown token": Api("vak_unknown")}
    made = subjects_of(route, acme, secret, request)
    journal = JournalEntry.objects.filter(tenant_id=acme.id)

    # Those who must be refused go first, while the subjects are untouched.
    for who in sorted(apis, key=lambda who: (who in allowed, who)):
        if who in allowed - OUTSIDERS and method != "GET" and "{" in route + str(body):
            made = Subjects(acme, secret)
        filled, url = made.fill(body), f"/v1/{path.format_map(made)}"
        decisions = journal.count()
        answer = apis[who].call(method, url, filled)
        text = answer.getvalue().decode(errors="replace")
        if who in allowed:
            assert answer.status_code < 300, (who, text)
            assert not schema_faults(method, url, answer.status_code, text), who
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


def test_health_needs_no_token(stores):
    assert Api(None).get("/healthz").json() == {"status": "ok"}

"""Agents, spaces, filters and tenants: who approves, and that all of it goes and nothing else."""

from hashlib import sha256

import pytest
from django.apps import apps
from django.conf import settings
from django.db.models import Sum

from erasure import saga
from erasure.models import ErasureRequest
from erasure.receipts import verify_receipt
from erasure.requests import approve_erasure, cancel_erasure
from governance.models import Notice
from governance.quotas import set_quota
from lifecycle import clock
from lifecycle.access.actor import Role
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login
from lifecycle.access.revocations import remove_user
from lifecycle.catalog.models import Node
from lifecycle.catalog.states import trash
from lifecycle.conversations.models import Segment
from lifecycle.errors import Conflict, Gone, NotAllowed
from lifecycle.keystore.keys import ZEROS
from lifecycle.keystore.models import DataKey, JournalEntry, TenantKey, Tombstone
from lifecycle.keystore.signing import public_key_pem
from lifecycle.search.models import SearchEntry
from lifecycle.tenants.directory import create_tenant, provide_agent
from lifecycle.tenants.models import Agent, Tenant
from lifecycle.tenants.states import set_state
from reconciler.tick import tick
from tests.support.backups import back_up
from tests.support.company import Api, receipt_of
from tests.support.files import found_in_files


def in_the_stores():
    live = DataKey.objects.filter(purpose="node").exclude(wrapped=ZEROS)
    totals = Node.objects.aggregate(messages=Sum("length"), bytes=Sum("size"))
    return [live.count(), Segment.objects.count(), SearchEntry.objects.count(), *totals.values()]


@pytest.mark.parametrize(
    ("number", "scope"), [(101, "filter"), (1001, "space:big"), (10_001, "agent:bulk")]
)
def test_every_page_goes_and_the_stores_agree_with_the_receipt(acme, rival, load, number, scope):
    kept, foreign = acme.talk("kept"), rival.talk("doomed")
    acme.settle()
    bystanders = in_the_stores()
    load(*(f"doomed {n}" for n in range(number)), agent="bulk", space="big")
    added = [now - before for now, before in zip(in_the_stores(), bystanders, strict=True)]
    assert added[:4] == [number, number, number, 2 * number]

    request = acme.erase(acme.filter(words="doomed") if scope == "filter" else scope)

    assert in_the_stores() == bystanders
    receipt = receipt_of(request)
    erased = receipt["erased"]
    assert [erased[name] for name in ("conversations", "keys", "messages", "bytes")] == added[1:]
    ids = acme.api("auditor").get(f"/v1/data/erasure/{request.id}/erased").json()["conversations"]
    assert (
        sha256("".join(f"{one}\n" for one in ids).encode()).hexdigest()
        == receipt["erased_ids_sha256"]
    )
    assert (len(ids), receipt["erased_ids"]) == (number, ids if number <= 1000 else None)
    assert (acme.texts(kept), rival.texts(foreign)) == (["kept"], ["doomed"])


@pytest.mark.parametrize(
    "body",
    [
        {},
        {"scope": ""},
        {"scope": "person:"},
        {"scope": "agent: "},
        {"scope": "tenant"},
        {"scope": None},
        {"scope": {"kind": "space", "id": ""}},
        {"filter": {}},
        {"filter": None},
        {"filter": {"person": ""}},
        {"filter": {"person": None}},
        {"filter": {"words": "  "}},
        {"filter": {"words": "*"}},
        {"filter": {"agent": "agent", "wrods": "x"}},
        {"filter": {"since": "last week"}},
        {"filter": {"agent": "agent"}, "scope": "tenant:Acme"},
    ],
    ids=str,
)
def test_an_empty_scope_or_filter_is_refused(acme, rival, body):
    own, foreign, api = acme.talk("kept", person="ana"), rival.talk("kept"), acme.api("owner")
    decisions = JournalEntry.objects.count()
    assert api.post("/v1/data/erasure/preview", body).status_code == 400
    assert api.post("/v1/data/erasure", body | {"confirm_digest": "0" * 64}).status_code == 400
    acme.settle()
    assert (acme.texts(own), rival.texts(foreign)) == (["kept"], ["kept"])
    assert JournalEntry.objects.count() == decisions


def test_a_filter_takes_what_was_previewed_and_forgets_its_words(acme, wait):
    old, trashed = acme.talk("secret"), acme.talk("secret")
    trash(trashed, actor=acme.owner)
    wait(days=5)
    cutoff = clock.now().isoformat()
    recent, other = acme.talk("secret"), acme.talk("other")
    with pytest.raises(Conflict, match="nothing to erase"):
        acme.ask_to_erase(acme.filter(words="absent"))
    first = acme.erase(acme.filter(words="secret", idle_since=cutoff, state="active"))
    assert [acme.status(one) for one in (old, trashed, recent)] == ["erased", "trashed", "open"]
    second = acme.ask_to_erase(acme.filter(words="secret"))
    acme.say(other, "secret, after the preview")
    approve_erasure(second.id, actor=acme.owner)
    acme.settle()
    assert [acme.status(one) for one in (trashed, recent, other)] == ["erased", "erased", "open"]
    assert bytes(DataKey.objects.get(subject_id=first.id).wrapped) == ZEROS


@pytest.mark.parametrize("scope", ["person:ana", "agent:agent", "space:default", "filter"])
def test_it_takes_a_second_admin_and_never_the_requester(acme, wait, scope):
    node_id = acme.talk("x", person="ana")
    target = acme.filter(words="x") if scope == "filter" else scope
    request = acme.ask_to_erase(target)
    assert acme.ask_to_erase(target) == request
    for actor in (acme.steward, acme.actor("operator")):
        with pytest.raises(NotAllowed):
            approve_erasure(request.id, actor=actor)
    wait(days=30)
    acme.settle()
    assert (acme.texts(node_id), Notice.objects.get(acked_at=None).subject_id) == (
        ["x"],
        request.id,
    )
    approve_erasure(request.id, actor=acme.owner)
    acme.settle()
    assert (acme.status(node_id), receipt_of(request)["approved_by_two_people"]) == ("erased", True)
    assert not Notice.objects.filter(acked_at=None).exists()


@pytest.mark.parametrize("then", ["waits", "cancels", "gets a colleague"])
def test_a_lone_admin_waits_a_day_and_can_cancel(acme, wait, then):
    node_id = acme.talk("x")
    request = acme.ask_to_erase("agent:agent", acme.owner)
    wait(hours=23)
    acme.settle()
    request.refresh_from_db()
    assert (request.status, request.is_overdue, acme.status(node_id)) == (
        "approved",
        False,
        "erasing",
    )
    with pytest.raises(NotAllowed):
        approve_erasure(request.id, actor=acme.owner)
    if then == "cancels":
        cancel_erasure(request.id, actor=acme.owner)
    if then == "gets a colleague":
        approve_erasure(request.id, actor=acme.steward)
    else:
        wait(hours=1)
    acme.settle()
    if then == "cancels":
        assert (acme.texts(node_id), acme.texts(acme.talk("y"))) == (["x"], ["y"])
    else:
        assert receipt_of(request)["approved_by_two_people"] == (then != "waits")


def test_removing_the_other_admin_gives_the_delay_not_a_shortcut(acme):
    acme.talk("x")
    assert acme.steward
    request = acme.ask_to_erase("agent:agent", acme.owner)
    remove_user(acme.email("steward"), actor=acme.owner)
    again = acme.ask_to_erase("agent:agent", acme.owner)
    assert (again.id, again.is_waiting) == (request.id, True)


def test_it_resumes_where_it_was_cut_off_and_shows_its_progress(acme, monkeypatch):
    monkeypatch.setattr(saga, "BATCH", 2)
    for _ in range(5):
        acme.talk("x")
    request, seen = acme.approved("agent:agent"), []
    for _ in range(5):
        saga.advance(acme.id, request.id, has_time=lambda: False)
        shown = acme.api("auditor").get(f"/v1/data/erasure/{request.id}").json()
        seen.append((shown["status"], shown["erased"]["conversations"]))
    assert seen == [*(("executing", n) for n in (2, 4, 5, 5)), ("completed", 5)]


def test_two_requests_never_share_a_conversation(acme):
    node_id = acme.talk("x", person="ana")
    first = acme.approved("agent:agent")
    with pytest.raises(Conflict, match=str(first.id)):
        acme.ask_to_erase(node_id)


def test_an_erased_agent_loses_its_tokens_and_its_name_starts_afresh(acme):
    api, old = acme.api(), acme.agent.agent_id
    acme.talk("x")
    set_quota(acme.scope("agent:agent"), soft=1, hard=None, actor=acme.owner)
    acme.erase("agent:agent")
    assert (api.get("/v1/conversations").status_code, Agent.objects.get().state) == (401, "erased")
    with pytest.raises(Gone):
        acme.scope("agent:agent")
    assert provide_agent("agent", actor=acme.owner).id != old
    assert acme.api("owner").get("/v1/data/quotas").json()["data"] == []


def test_an_erased_space_revokes_its_agents_but_the_default_one_is_only_emptied(acme):
    provide_agent("agent2", "care", actor=acme.owner)
    ids = [acme.talk("x", agent=one) for one in ("agent", "agent2")]
    for space in ("default", "care"):
        assert acme.erase(f"space:{space}").status == "completed"
    assert {acme.status(one) for one in ids} == {"erased"}
    assert dict(Agent.objects.values_list("name", "state")) == {
        "agent": "active",
        "agent2": "revoked",
    }
    assert acme.texts(acme.talk("new")) == ["new"]


def rows_of(tenant_id):
    return {
        model.__name__: number
        for model in apps.get_models()
        if "tenant_id" in {field.attname for field in model._meta.concrete_fields}
        and (number := model.objects.filter(tenant_id=tenant_id).count())
    }


@pytest.mark.parametrize("restored", [False, True])
def test_offboarding_ends_with_the_kek_destroyed_one_tombstone_and_a_receipt(
    acme, rival, wait, heartbeat, restored
):
    node_id, foreign = acme.talk("x", person=acme.email("member")), rival.talk("kept")
    acme.erase(acme.talk("earlier"))
    acme.label("space:default", delete_after=900)
    api, shared = acme.api("member"), rival.email("owner")
    add_user(shared, Role.AUDITOR, actor=acme.owner)
    kek = bytes(TenantKey.objects.get(pk=acme.id).wrapped_kek)
    restore = back_up()
    with pytest.raises(NotAllowed):
        acme.ask_to_erase("tenant:Acme", acme.steward)
    request, public = acme.approved("tenant:Acme"), Api(None)
    wait(days=29)
    heartbeat()
    with pytest.raises(NotAllowed, match="offboarding"):
        acme.say(node_id, "more")
    assert '"content":"x"' in acme.export("tenant:Acme")["conversations.jsonl"]
    assert public.get(f"/v1/offboarded/{request.id}").status_code == 404
    assert found_in_files([kek], settings.VAK_HOME.keys) == {kek}
    others = rows_of(rival.id)

    wait(days=1)
    tick(acme.id)
    assert rows_of(rival.id) == others
    if restored:
        restore()
    assert api.get(f"/v1/conversations/{node_id}").status_code == 401
    heartbeat()

    assert found_in_files([kek], settings.VAK_HOME.path) == set()
    assert list(Tombstone.objects.values_list("subject_id", flat=True)) == [acme.id]
    assert rows_of(acme.id).keys() == {
        *("AuditRecord", "ErasureRequest", "StoreCheck", "Receipt"),
        *("JournalEntry", "JournalCursor", "Tombstone", "DataKey", "IndexKey"),
    }
    assert not DataKey.objects.filter(tenant_id=acme.id).exclude(wrapped=ZEROS).exists()
    assert not list(settings.VAK_HOME.objects.glob("*/*"))
    assert ([login.email for login in Login.objects.all()], rival.texts(foreign)) == (
        [shared],
        ["kept"],
    )
    signed = public.get(f"/v1/offboarded/{request.id}").content
    receipt = verify_receipt(signed, public_key_pem().encode())
    assert (receipt["outcome"], receipt["erased"]["conversations"]) == ("completed", 1)
    earlier = ErasureRequest.objects.exclude(pk=request.id).get()
    assert public.get(f"/v1/offboarded/{earlier.id}").status_code == 404
    assert create_tenant("Acme", "new@acme.example", via="cli").tenant_id != acme.id


@pytest.mark.parametrize("state", ["active", "suspended"])
def test_offboarding_can_be_called_off_until_the_end(acme, wait, state):
    node_id = acme.talk("x")
    set_state(Tenant.objects.get(pk=acme.id), state, actor=acme.owner)
    request = acme.approved("tenant:Acme")
    wait(days=29)
    cancel_erasure(request.id, actor=acme.steward)
    wait(days=2)
    acme.settle()
    tenant = Tenant.objects.get()
    assert (tenant.state, tenant.erasure_id, acme.texts(node_id)) == (state, None, ["x"])


@pytest.mark.parametrize("borrowed", ["approver", "requester"])
def test_an_owner_cant_be_both_people_with_a_token_that_they_issued(acme, borrowed):
    node_id, owner = acme.talk("x"), acme.api("owner")
    token = owner.post("/v1/tokens", {"user": acme.user("steward").login.email}).json()["token"]
    asker, approver = (owner, Api(token))[:: 1 if borrowed == "approver" else -1]
    body = {"scope": "agent:agent"}
    body["confirm_digest"] = asker.post("/v1/data/erasure/preview", body).json()["confirm_digest"]
    request_id = asker.post("/v1/data/erasure", body).json()["id"]
    assert approver.post(f"/v1/data/erasure/{request_id}/approve").status_code == 403
    assert approver.post("/v1/data/erasure", body).json()["status"] == "previewed"
    acme.settle()
    assert acme.texts(node_id) == ["x"]


def test_what_has_left_a_filter_before_approval_is_spared(acme):
    saved, doomed = acme.talk("saved"), acme.talk("doomed")
    for node_id in (saved, doomed):
        trash(node_id, actor=acme.owner)
    cancelled = cancel_erasure(acme.ask_to_erase(acme.filter(state="trashed")).id, actor=acme.owner)
    request = acme.ask_to_erase(acme.filter(state="trashed"))
    acme.api().post(f"/v1/conversations/{saved}/restore")
    approve_erasure(request.id, actor=acme.owner)
    acme.settle()
    assert (acme.texts(saved), receipt_of(request)["erased_ids"]) == (
        ["saved"],
        [f"conv_{doomed.hex}"],
    )
    assert bytes(DataKey.objects.get(subject_id=cancelled.id).wrapped) == ZEROS


def test_a_filters_preview_counts_the_group_chats_that_it_takes_whole(acme):
    acme.talk("x", person="ana")
    acme.say(acme.talk("x", person="ana"), "y", person="bo")
    shown = (
        acme.api("steward").post("/v1/data/erasure/preview", {"filter": {"person": "ana"}}).json()
    )
    assert (shown["preview"]["conversations"], shown["preview"]["group_chats"]) == (2, 1)


def test_the_window_holds_for_part_of_a_tenant_and_cant_be_cut_once_requested(acme, later):
    node_id = acme.talk("x")
    request = acme.ask_to_erase("tenant:Acme", acme.owner)
    assert acme.api("owner").post("/v1/data/retention", {"offboarding_days": 0}).status_code == 409
    cancel_erasure(request.id, actor=acme.owner)
    acme.approved("tenant:Acme", skip_kept=True)
    later(days=29)
    assert acme.status(node_id) == "erasing"
    later(days=1)
    assert (acme.status(node_id), Tenant.objects.get().state) == ("erased", "active")

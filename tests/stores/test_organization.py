"""Deleting a whole tenant with every store on."""

import json
import threading
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.db import models
from django.test import Client

from erasure import saga
from erasure.models import ErasureRequest
from erasure.stores import postgres
from governance.holds import place_hold, release_hold
from lifecycle import clock
from lifecycle.access.actor import Role
from lifecycle.access.links import issue_sign_in_link
from lifecycle.access.logins import add_user
from lifecycle.access.models import Login, SignInLink
from lifecycle.access.rates import set_rate_limit
from lifecycle.catalog.models import Node
from lifecycle.errors import Gone, NotFound
from lifecycle.keystore import webhook_keys
from lifecycle.stores.redis import CHANNEL
from reconciler.tick import tick
from tests.governance.test_wide_erasure import rows_of
from tests.stores.conftest import offboard, retried, statuses
from tests.support.company import Api, receipt_of
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock

DEPLOYED = ("keystore", "postgres", "search_index", "objects", "redis", "clickhouse", "s3")
# Ids, dates, counts, signatures and zeroed keys.
OUTLIVING = {
    *("AuditRecord", "ErasureRequest", "StoreCheck", "Receipt", "JournalEntry", "JournalCursor"),
    *("Tombstone", "DataKey", "IndexKey", "WebhookKey"),
}


def work(company, cost):
    """Write to every store, and give the conversation, its memory and its file."""
    chat = company.talk("hello", person="ana")
    memory = company.remember(f"of {chat}", chat)
    assert company.api().get(f"/v1/memories/{memory}").status_code == 200
    assert cost(company, chat).status_code == 200
    return chat, memory, company.attach(chat.bytes, chat)


def traces(every_store, tenant_id):
    """What direct queries find of a tenant in each optional store."""
    redis, clickhouse, s3 = every_store.values()
    with redis.client() as client:
        keys = client.keys(f"*{tenant_id.hex}*")
    tables = clickhouse.column("SHOW TABLES")
    rows = [row for one in tables for row in clickhouse.query(f"SELECT * FROM {one}")]
    return len(keys), sum(tenant_id in row for row in rows), len(s3.names(tenant_id.hex))


def test_one_tenant_goes_from_every_store_while_another_keeps_writing(
    acme, rival, every_store, receiver, cost, wait
):
    webhook = receiver.subscribe(acme, required=True)
    work(acme, cost)
    acme.make("an artifact")
    acme.label("space:default", delete_after=900)
    add_user(shared := rival.email("owner"), Role.AUDITOR, actor=acme.owner)
    wait(days=91)
    for company in (acme, rival):
        set_rate_limit(company.scope(f"tenant:{company.name}"), 10**6, actor=company.owner)
        issue_sign_in_link(company.user("member").login.email, actor=company.owner)
        work(company, cost)
        company.settle()
        Client().force_login(company.user("member").login)
        Session.objects.update(expire_date=clock.now() + timedelta(1))
    assert (all(traces(every_store, acme.id)), Session.objects.count()) == (True, 2)
    written, enough = [work(rival, cost)], threading.Event()

    def keep_writing():
        while not enough.is_set():
            written.append(work(rival, cost))
            tick(rival.id)

    with every_store["redis"].client() as client, client.pubsub() as listener:
        listener.subscribe(CHANNEL)
        bystander = Background(keep_writing)
        request = retried(acme, offboard(acme))
        enough.set()
        assert bystander.outcome() is None
        heard = [one["data"] for one in iter(lambda: listener.get_message(timeout=0.1), None)]

    assert statuses(request) == dict.fromkeys((*DEPLOYED, "webhooks"), "verified") | {
        f"webhook:{webhook.id}": "acknowledged"
    } | dict.fromkeys(("backups", "remotes"), "not_applicable")
    assert (request.status, traces(every_store, acme.id)) == ("completed", (0, 0, 0))
    assert rows_of(acme.id).keys() == OUTLIVING
    assert not webhook_keys.live(acme.id).exists()
    assert {one.email for one in Login.objects.all()} == {shared, rival.email("member")}
    assert (Session.objects.count(), SignInLink.objects.count()) == (1, 1)
    published = [json.loads(one) for one in heard[1:]]
    assert {"type": "invalidated", "tenant": str(acme.id), "kind": "tenant.shredded"} in published
    assert {"type": "purged", "tenant": str(acme.id), "erasure": str(request.id)} in published
    assert [one["type"] for one in receiver.taken()][-2:] == ["erasure.committed", "tenant.purged"]

    rival.settle()
    assert len(written) > 1
    for chat, _, file in written:
        assert (rival.texts(chat), rival.download(file)) == (["hello"], chat.bytes)
    # A later one may never have been cached: an eviction refuses every fill in flight.
    with every_store["redis"].client() as client:
        assert client.keys(f"*{written[0][1].hex}")
    costs = every_store["clickhouse"].column("SELECT subject_id FROM cost")
    assert (len(costs), len(every_store["s3"].names())) == (len(written) + 1,) * 2


def test_whatever_belongs_to_a_login_goes_with_it():
    """That covers a second factor or a linked account, whichever app adds it."""
    relations = [one for one in Login._meta.get_fields(include_hidden=True) if one.one_to_many]
    staying = {
        one.related_model.__name__ for one in relations if one.on_delete is not models.CASCADE
    }
    assert staying == {"Membership"}


@pytest.mark.parametrize("name", ["redis", "clickhouse", "s3", "webhook"])
def test_a_store_that_stops_midway_fails_the_job_until_it_returns(
    acme, every_store, receiver, cost, monkeypatch, heartbeat, wait, name
):
    webhook = receiver.subscribe(acme, required=True)
    work(acme, cost)
    acme.settle()
    job, erase = f"/v1/deletions/{offboard(acme).id}", postgres.Postgres.erase

    def then_stop(*args):
        erase(*args)
        if name in every_store:
            every_store[name].stop()
        else:
            receiver.status = 503

    with monkeypatch.context() as patch:
        patch.setattr(postgres.Postgres, "erase", then_stop)
        heartbeat()

    polled = Api(None).get(job).json()
    assert (polled["status"], polled["reason"], polled["receipt_url"]) == (
        "failed",
        "store_failed",
        None,
    )
    failed = [store for store, status in polled["stores"].items() if status == "failed"]
    assert failed == [name if name in every_store else f"webhook:{webhook.id}"]
    assert (Node.objects.count(), receiver.taken("tenant.purged")) == (0, [])

    receiver.status = 204
    for server in every_store.values():
        server.start()
    wait(minutes=1)
    heartbeat()

    polled = Api(None).get(job).json()
    assert (polled["status"], polled["claims"] > 1) == ("completed", True)
    assert Api(None).get(polled["receipt_url"]).json()["receipt"]["outcome"] == "completed"
    assert traces(every_store, acme.id) == (0, 0, 0)


def test_hold_block_release_and_verified_purge(acme, every_store, cost, wait, heartbeat):
    chat, memory, file = work(acme, cost)
    acme.settle()
    before, owner = traces(every_store, acme.id), acme.api("owner")

    def ask():
        body = {"scope": "tenant:Acme"}
        body["confirm_digest"] = owner.post("/v1/data/erasure/preview", body).json()[
            "confirm_digest"
        ]
        answer = owner.post("/v1/data/erasure", body)
        assert (answer.status_code, answer["Location"]) == (202, answer.json()["poll_url"])
        acme.api("steward").post(f"/v1/data/erasure/{answer.json()['id']}/approve")
        return answer["Location"]

    job = ask()
    wait(days=29)
    hold = acme.hold(chat)
    heartbeat()
    wait(days=2)
    heartbeat()
    assert Api(None).get(job).json()["status"] == "blocked"
    assert ErasureRequest.objects.get(scope_kind="tenant").reason == "hold"
    assert (acme.texts(chat), acme.download(file)) == (["hello"], chat.bytes)
    assert every_store["clickhouse"].column("SELECT subject_id FROM cost") == [chat]
    assert acme.api().get(f"/v1/memories/{memory}").status_code == 200

    release_hold(hold.id, "Settled", actor=acme.steward)
    job = ask()
    wait(days=30, minutes=1)
    heartbeat()

    stores = Api(None).get(Api(None).get(job).json()["receipt_url"]).json()["receipt"]["stores"]
    assert all(stores[name]["status"] == "verified" for name in DEPLOYED)
    assert all(stores[name]["count"] for name in set(DEPLOYED) - {"objects"})
    assert (all(before), traces(every_store, acme.id)) == (True, (0, 0, 0))


def test_a_hold_that_races_the_end_either_blocks_it_or_is_refused(acme, monkeypatch):
    chat, steward = acme.talk("x"), acme.steward
    request, scope = offboard(acme), acme.scope(chat)
    worker = Pause(monkeypatch, saga, "count_tenant")
    worker.start(lambda: tick(acme.id))
    late = Background(lambda: place_hold(scope, "A lawsuit", actor=steward))
    eventually(someone_waits_for_a_lock)
    worker.resume()
    assert isinstance(late.outcome(), Gone | NotFound)
    assert retried(acme, request).status == "completed"


def test_it_stops_at_the_soft_limit_and_goes_on_from_there(acme, rival, settings, monkeypatch):
    monkeypatch.setattr(postgres, "NODES_AT_ONCE", 2)
    for company in (acme, rival):
        for _ in range(5):
            company.talk("x")
        company.settle()
    request, left, others = offboard(acme), [], rows_of(rival.id)
    settings.SOFT_LIMIT_SECONDS = 0
    while request.status != "completed":
        assert tick(acme.id).errors == 0
        left.append(Node.objects.filter(tenant_id=acme.id).count())
        request.refresh_from_db()
    assert (left[:3], request.claims, rows_of(rival.id)) == ([3, 1, 0], len(left), others)
    assert receipt_of(request)["stores"]["search_index"]["count"] == 5


def test_only_a_tenants_deletion_can_be_polled_without_a_token(acme):
    request = acme.erase(acme.talk("x"))
    assert Api(None).get(f"/v1/deletions/{request.id}").status_code == 404

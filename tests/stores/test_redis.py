import json

import pytest

from lifecycle.access import rates
from lifecycle.catalog.models import Piece
from lifecycle.catalog.states import trash
from lifecycle.documents.reading import get_document
from lifecycle.errors import Gone
from lifecycle.pieces import hot
from lifecycle.stores.redis import CHANNEL, REDIS
from tests.stores.conftest import retried, statuses
from tests.support.company import receipt_of, said
from tests.support.factories import marker
from tests.support.servers import Pause


@pytest.fixture
def client(redis):
    with redis.client() as opened:
        yield opened


def read(acme, node_id):
    answer = acme.api().get(f"/v1/memories/{node_id}")
    return answer.json().get("content", answer.status_code)


def entry(client, acme, node_id):
    return client.hgetall(hot.entry_of(acme.id, node_id))


def test_a_read_is_cached_as_ciphertext_by_revision_and_served_from_there(acme, client):
    node_id = acme.remember(secret := marker())
    assert read(acme, node_id) == secret
    piece = Piece.objects.get()
    assert entry(client, acme, node_id) == {b"revision": b"1", piece.key_id.bytes: piece.body}
    assert 0 < client.ttl(hot.entry_of(acme.id, node_id)) <= hot.LIFETIME_SECONDS

    Piece.objects.update(body=b"\x01 not what was read")
    assert read(acme, node_id) == secret
    Piece.objects.update(body=piece.body)

    acme.amend(node_id, "newer")
    assert (read(acme, node_id), entry(client, acme, node_id)[b"revision"]) == ("newer", b"2")


@pytest.mark.parametrize("change", ["forget", "trash its source", "erase", "amend"])
def test_a_stale_entry_never_shows(acme, client, change):
    chat = acme.talk("hello")
    node_id = acme.remember("old", chat)
    read(acme, node_id)
    stale = entry(client, acme, node_id)

    act, expected, is_evicted = {
        "forget": (lambda: acme.forget(node_id), 404, True),
        "trash its source": (lambda: trash(chat, actor=acme.agent), 404, False),
        "erase": (lambda: acme.erase(chat), 410, True),
        "amend": (lambda: acme.amend(node_id, "new"), "new", False),
    }[change]
    act()

    assert (entry(client, acme, node_id) == {}) == is_evicted
    client.hset(hot.entry_of(acme.id, node_id), mapping=stale)
    assert read(acme, node_id) == expected


def test_a_damaged_entry_is_passed_over(acme, client):
    ours, other = acme.remember("ours"), acme.remember("something else")
    read(acme, ours)
    wrong = Piece.objects.get(node_id=other).body
    client.hset(hot.entry_of(acme.id, ours), Piece.objects.get(node_id=ours).key_id.bytes, wrong)
    assert read(acme, ours) == "ours"


def test_with_redis_down_reads_and_decisions_go_on_and_an_erasure_waits(acme, redis):
    kept, doomed = acme.remember("kept"), acme.remember("doomed")
    read(acme, doomed)
    redis.stop()

    acme.forget(acme.remember("forgotten"))
    request = acme.erase(doomed)

    assert (read(acme, kept), read(acme, doomed)) == ("kept", 410)
    assert (request.status, statuses(request)["redis"]) == ("failed", "failed")
    redis.start()
    assert receipt_of(retried(acme, request))["stores"]["redis"]["status"] == "verified"


@pytest.mark.parametrize("redis_restarts", [False, True])
def test_a_fill_in_flight_cant_put_back_what_was_erased(acme, redis, monkeypatch, redis_restarts):
    node_id, bystander, agent = acme.remember("secret"), acme.remember("other"), acme.agent
    filler = Pause(monkeypatch, hot, "fill")
    filler.start(lambda: get_document(node_id, actor=agent))

    assert statuses(acme.erase(node_id))["redis"] == "verified"
    if redis_restarts:
        redis.stop()
        redis.start()
    filler.resume()

    read(acme, bystander)
    with redis.client() as client:
        assert (entry(client, acme, node_id), len(entry(client, acme, bystander))) == ({}, 2)
    with pytest.raises(Gone):
        get_document(node_id, actor=agent)


def test_an_erased_version_leaves_the_cache_while_its_memory_stays(acme, client):
    first, second = acme.talk("a"), acme.talk("b")
    node_id = acme.remember("from the first", first)
    acme.amend(node_id, "from the second", second)
    read(acme, node_id)
    assert len(entry(client, acme, node_id)) == 3

    assert receipt_of(acme.erase(first))["stores"]["redis"]["count"] == 1
    assert (read(acme, node_id), len(entry(client, acme, node_id))) == ("from the second", 2)


@pytest.mark.parametrize("wrong", ["another database", "unset"])
def test_finding_nothing_in_the_wrong_redis_is_not_verified(acme, redis, client, settings, wrong):
    read(acme, node_id := acme.remember("x"))
    settings.REDIS_URL = redis.url(1) if wrong == "another database" else ""

    request = acme.erase(node_id)

    assert (statuses(request)["redis"], len(entry(client, acme, node_id))) == ("failed", 2)
    settings.REDIS_URL = redis.url()
    assert (retried(acme, request).status, entry(client, acme, node_id)) == ("completed", {})


def test_each_decision_is_published_after_its_commit(acme, client):
    acme.steward  # noqa: B018
    with client.pubsub(ignore_subscribe_messages=True) as listener:
        listener.subscribe(CHANNEL)
        listener.get_message(timeout=1)
        acme.hold("tenant:Acme")
        message = json.loads(listener.get_message(timeout=1)["data"])
    assert message == {
        "type": "invalidated",
        "tenant": str(acme.id),
        "decision": 1,
        "kind": "hold.placed",
    }


@pytest.fixture
def minute(wait):
    """The start of one, so that a test fits in it."""
    wait(seconds=60 - rates.clock.now().second)


def codes(api, number):
    return [api.get("/v1/conversations").status_code for _ in range(number)]


@pytest.mark.usefixtures("minute")
def test_processes_share_a_rate_limit_and_each_keeps_it_without_redis(
    acme, redis, settings, monkeypatch, wait
):
    settings.RATE_LIMIT = 3
    assert codes(acme.api(), 2) == [200, 200]
    monkeypatch.setattr(rates, "_own", rates._OwnCounts())  # As in another process.
    assert codes(acme.api(), 2) == [200, 429]
    refused = acme.api().get("/v1/conversations")
    assert refused.json()["error"]["code"] == "rate_limit_exceeded"
    assert 0 < int(refused["Retry-After"]) <= 60
    assert codes(acme.api("agent2"), 1) == [200]

    wait(minutes=1)
    redis.stop()
    assert (codes(acme.api(), 4), REDIS.rests_until > 0) == ([200, 200, 200, 429], True)


@pytest.mark.usefixtures("minute")
def test_an_agents_override_beats_the_tenants_which_beats_the_installs(acme, rival, settings):
    settings.RATE_LIMIT, agent, other = 1, acme.api(), acme.api("agent2")
    rates.set_rate_limit(acme.scope("tenant:Acme"), 2, actor=acme.owner)
    rates.set_rate_limit(acme.scope("agent:agent"), 0, actor=acme.owner)
    assert (codes(agent, 3), codes(other, 3)) == ([200] * 3, [200, 200, 429])
    assert codes(rival.api(), 2) == [200, 429]
    rates.set_rate_limit(acme.scope("agent:agent"), None, actor=acme.owner)
    assert codes(agent, 3) == [200, 200, 429]


@pytest.mark.usefixtures("minute")
def test_the_retry_of_a_throttled_append_is_not_taken_for_a_repeat(acme, settings, wait):
    node_id, settings.RATE_LIMIT = acme.talk(), 1
    path, body = f"/v1/conversations/{node_id}/items", {"items": [said("yes")]}
    assert [acme.api().post(path, body).status_code for _ in range(2)] == [200, 429]
    wait(minutes=1)
    assert acme.api().post(path, body, x_stainless_retry_count="1").status_code == 200
    assert acme.texts(node_id) == ["yes", "yes"]

"""From a write to active, quarantined, superseded or expired."""

from datetime import timedelta
from hashlib import sha256

import pytest
from django.conf import settings
from django.db import connection

from governance.people import link_identity
from lifecycle import clock
from lifecycle.catalog.models import Node
from lifecycle.keystore.models import DataKey
from lifecycle.search.index import replace_index_key
from lifecycle.search.models import Marks
from tests.support.factories import marker
from tests.support.files import found_in_files


def days(number):
    return (clock.now() + timedelta(number)).isoformat()


def relations(memory):
    return [(link["relation"], link["id"]) for link in memory["links"]]


def test_every_field_is_kept_and_none_in_the_clear(acme, agent):
    chat, secret = acme.talk("hello", person="ana"), marker()
    fields = {
        "subject": f"drink {secret}",
        "metadata": {"topic": secret},
        "source_ref": f"msg_{secret}",
        "model": f"writer-{secret}",
        "embedding_model": "embedder",
        "observed_at": "2026-01-02T03:04:05Z",
        "valid_from": "2026-01-01T00:00:00Z",
        "valid_to": "2999-01-01T00:00:00Z",
    }
    made = agent.add(f"Likes {secret}", derived_from=[str(chat)], embedding=[3, 4], **fields)
    read = agent.get(made)
    assert read.items() >= fields.items()
    assert (read["status"], read["revision"], read["provenance"]) == ("active", 1, "agent")
    assert (read["person"], read["agent"], read["space"]) == ("ana", "agent", "default")
    assert read["derived_from"] == [f"conv_{chat.hex}"]
    assert read["content_sha256"] == sha256(f"Likes {secret}".encode()).hexdigest()
    (event,) = agent.get(made, "/history")["events"]
    assert (event["event"], event["actor_id"]) == ("observed", str(acme.agent.agent_id))
    acme.settle()
    connection.cursor().execute("CHECKPOINT")
    needles = [secret.encode(), read["content_sha256"].encode()]
    assert found_in_files(needles, settings.VAK_HOME.path) == set()


@pytest.mark.parametrize(
    ("fields", "status", "param"),
    [
        ({"content": " "}, 400, "content"),
        ({"content": 5}, 400, "content"),
        ({"content": "a\0b"}, 400, "content"),
        ({"content": "x" * 17_000}, 413, "content"),
        ({"metadata": {"a": "x" * 17_000}}, 413, "metadata"),
        ({"user_id": "ana"}, 400, "user_id"),
        ({"person": ""}, 400, "person"),
        ({"derived_from": ["conv_" + "0" * 32]}, 404, None),
        ({"embedding": [1, 2]}, 400, "embedding_model"),
        ({"embedding": [0, 0], "embedding_model": "m"}, 400, "embedding"),
        ({"embedding": "not base64", "embedding_model": "m"}, 400, "embedding"),
        ({"observed_at": "2999-01-01"}, 400, "observed_at"),
        ({"valid_from": "2020-02-01", "valid_to": "2020-01-01"}, 400, "valid_to"),
        ({"valid_to": "9999-12-31"}, 400, "valid_to"),
        ({"kind": "skill"}, 400, "kind"),
    ],
)
def test_bad_input_is_named_and_leaves_nothing(acme, fields, status, param):
    answer = acme.api().post("/v1/memories", {"content": "fine", "person": "new", **fields})
    assert (answer.status_code, answer.json()["error"]["param"]) == (status, param)
    assert Node.objects.count() == DataKey.objects.count() == 0


def test_a_retry_and_an_exact_duplicate_are_stored_once(acme, agent):
    body = {"content": "Likes tea", "person": "ana"}
    first, again = (acme.api().post("/v1/memories", body, Idempotency_Key="k").json() for _ in "12")
    other = acme.api().post("/v1/memories", body | {"content": "x"}, Idempotency_Key="k")
    duplicate = agent.add("Likes tea", source_ref="later")
    assert first["id"] == again["id"] == duplicate["id"]
    assert (other.status_code, first["duplicate"], duplicate["duplicate"]) == (409, False, True)
    assert agent.get(first, "/history")["events"][-1]["detail"]["source_ref"] == "later"
    assert agent.add("Likes tea", person="bo")["id"] != first["id"]


def test_a_duplicate_from_another_source_outlives_the_first(acme, agent):
    chats = [acme.talk("a", person="ana"), acme.talk("b", person="ana")]
    first, second = (agent.add("Likes tea", derived_from=[str(chat)]) for chat in chats)
    assert (first["id"], len(second["derived_from"])) == (second["id"], 2)
    acme.erase(chats[0])
    assert agent.recall("tea") == ["Likes tea"]
    acme.erase(chats[1])
    assert agent.recall("tea") == []


def test_duplicates_are_still_found_once_the_index_key_is_replaced(acme, agent):
    first, before = agent.add("Likes tea"), Marks.objects.get().prints
    replace_index_key(actor=acme.owner)
    acme.settle()
    assert not set(before) & set(Marks.objects.get().prints)
    assert agent.add("Likes tea")["id"] == first["id"]


def test_the_later_observation_of_a_subject_wins_in_whatever_order(agent):
    rome = agent.add("Lives in Rome", subject="home", observed_at=days(-5))
    paris = agent.add("Lived in Paris", subject="Home", observed_at=days(-9))
    assert (paris["status"], relations(paris)) == ("superseded", [("superseded", rome["id"])])
    oslo = agent.add("Lives in Oslo", subject="home")
    assert relations(oslo) == [("supersedes", rome["id"])]
    assert agent.recall("lives") == ["Lives in Oslo"]
    assert set(agent.listed("superseded")) == {rome["id"], paris["id"]}
    assert agent.add("Lives in Rome", subject="home")["id"] != rome["id"]


def test_periods_that_dont_overlap_dont_conflict(agent, wait):
    now = agent.add("Works at Acme", subject="job", valid_to=days(10))
    past = agent.add("Worked at Initech", subject="job", valid_from=days(-90), valid_to=days(-30))
    then = agent.add("Works at Globex", subject="job", valid_from=days(10))
    assert (past["status"], past["links"], then["links"]) == ("expired", [], [])
    assert len(agent.recall("works")) == 2
    wait(days=11)
    assert (agent.recall("works"), agent.get(now)["status"]) == (["Works at Globex"], "expired")


def test_one_that_starts_later_supersedes_only_then(agent, wait):
    agent.add("Lives in Rome", subject="home")
    agent.add("Lives in Oslo", subject="home", valid_from=days(30))
    assert "Lives in Rome" in agent.recall("lives")
    wait(days=31)
    assert agent.recall("lives") == ["Lives in Oslo"]


def test_a_guess_links_and_never_overwrites(agent):
    first = agent.add("Ana prefers the window seat on long flights")
    near = agent.add("Ana prefers the window seats on long flights.")
    other = agent.add("Ana prefers the aisle seat on long flights")
    assert relations(near) == [("near_duplicate", first["id"])]
    assert ("possible_conflict", first["id"]) in relations(other)
    assert len(agent.recall("seat")) == 3
    agent.act(other, "", content="Aisle seat, always", supersedes=[first["id"], near["id"]])
    assert agent.recall("seat") == ["Aisle seat, always"]


def test_what_is_forgotten_is_no_candidate_and_no_link(acme, agent):
    first = agent.add("Ana prefers the window seat on long flights", subject="seat")
    near = agent.add("Ana prefers the window seats on long flights.")
    stale = acme.api().post(f"/v1/memories/{first['id']}/forget", {"expected_revision": 7})
    assert (stale.status_code, stale["x-should-retry"], len(agent.recall("seat"))) == (
        409,
        "false",
        2,
    )
    done = agent.act(first, "forget").json()
    assert (done["revision"], done["status"]) == (2, "deleted")
    assert agent.get(near)["links"] == []
    for path, body in (("feedback", {"helpful": True}), ("reaffirm", {"expected_revision": 2})):
        assert acme.api().post(f"/v1/memories/{first['id']}/{path}", body).status_code == 404
    assert acme.api().post(f"/v1/nodes/{first['id']}/restore").status_code == 404
    again = agent.add(first["content"], subject="seat")
    assert (again["duplicate"], relations(again)) == (False, [("near_duplicate", near["id"])])


@pytest.mark.parametrize("kind", ["entity", "skill", "prompt_layer", "presentation_pack"])
def test_saving_a_named_document_again_keeps_the_earlier_version(acme, kind):
    api = acme.api()
    first, second = (
        api.post("/v1/documents", {"kind": kind, "name": "Refunds", "content": text}).json()
        for text in ("Ask for the order", "Ask for the receipt")
    )
    assert (second["id"], second["version"], second["name"]) == (first["id"], 2, "Refunds")
    versions = api.get(f"/v1/documents/{first['id']}/history").json()["versions"]
    assert [one["status"] for one in versions] == ["amended", "active"]
    found = api.post("/v1/documents/search", {"kind": kind, "query": "ask"}).json()["data"]
    assert [one["content"] for one in found] == ["Ask for the receipt"]
    assert api.post("/v1/memories/search", {"query": "ask"}).json()["data"] == []
    assert api.post("/v1/documents", {"kind": kind, "content": "x"}).status_code == 400


def test_a_quota_counts_memories(acme, agent):
    acme.api("owner").post("/v1/data/quotas", {"scope": "agent:agent", "hard": "1000"})
    agent.add("small")
    answer = acme.api().post(
        "/v1/memories", {"content": marker() * 10 + "".join(marker() for _ in range(80))}
    )
    assert answer.json()["error"]["code"] == "quota_exceeded"


def test_a_batch_is_taken_in_order_and_whole_or_not_at_all(acme, agent):
    memories = [
        {"content": "Lives in Rome", "subject": "home"},
        {"content": "Likes tea"},
        {"content": "Likes tea"},
        {"content": "Lives in Oslo", "subject": "home"},
    ]
    bad = {"content": "x", "supersedes": ["mem_" + "0" * 32]}
    refused = acme.api().post("/v1/memories/batch", {"person": "ana", "memories": [*memories, bad]})
    assert (refused.status_code, Node.objects.count()) == (404, 0)
    made = acme.api().post("/v1/memories/batch", {"person": "ana", "memories": memories}).json()
    assert [one["duplicate"] for one in made["data"]] == [False, False, True, False]
    assert set(agent.recall("lives likes", person="ana")) == {"Likes tea", "Lives in Oslo"}


def test_a_batch_of_new_memories_has_one_key_each_and_follows_its_source(acme, agent):
    chat = acme.talk("a", person="ana")
    body = {"derived_from": str(chat), "memories": [{"content": f"fact {n}"} for n in range(5)]}
    first, again = (acme.api().post("/v1/memories/batch", body).json()["data"] for _ in "12")
    assert [one["id"] for one in first] == [one["id"] for one in again]
    assert DataKey.objects.filter(purpose="memory").count() == len(agent.recall("fact")) == 5
    assert acme.erase(chat).erased["memories"] == 5


def test_forgetting_a_plan_before_it_starts_leaves_what_it_would_have_replaced(agent, later):
    first = agent.add("Lives in Rome", subject="home", valid_to=days(500))
    agent.act(agent.add("Lives in Oslo", subject="home", valid_from=days(30)), "forget")
    later(days=400)
    assert agent.recall("lives") == ["Lives in Rome"]
    later(days=101)
    assert (agent.get(first)["status"], agent.act(first, "", content="x").status_code) == (
        "expired",
        409,
    )


def test_linked_identities_are_one_person(acme, agent):
    first = agent.add("Lives in Rome", subject="home")
    link_identity(acme.scope("person:ana").id, "slack:a", actor=acme.owner)
    second = agent.add("Lives in Oslo", subject="home", person="slack:a")
    assert relations(second) == [("supersedes", first["id"])]

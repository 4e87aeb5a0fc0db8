"""Ranking, scopes and feedback, and every read path agreeing."""

import base64
import json
import struct
from datetime import timedelta

from governance.people import link_identity
from lifecycle import clock
from lifecycle.catalog.states import trash
from lifecycle.documents import sheets
from tests.memories.conftest import Memories


def vector(*numbers, model="m"):
    return {"embedding": list(numbers), "embedding_model": model}


def test_by_words_by_vector_or_by_both(agent):
    agent.add("Drinks green tea daily", **vector(1, 0, 0))
    agent.add("Owns a teapot and likes coffee", **vector(0.9, 0.1, 0))
    agent.add("Is drinking less these days, she says", **vector(0, 0, 1))
    agent.add("Made by another model", **vector(1, 0, 0, model="other"))
    agent.add("Of another size", **vector(1, 0))
    agent.add("她喜欢喝茶")
    tea, pot, less = (
        one["content"] for one in reversed(agent.api.get("/v1/memories").json()["data"][3:])
    )
    assert agent.recall("What does she drink? Green tea?") == [tea, less]
    assert agent.recall("喝茶") == ["她喜欢喝茶"]
    assert agent.recall(**vector(2, 0, 0)) == [tea, pot]
    assert agent.recall("coffee", **vector(1, 0, 0)) == [pot, tea]
    assert agent.recall("coffee", mode="words", **vector(1, 0, 0)) == [pot]
    packed = base64.b64encode(struct.pack("<3f", 0, 0, 5)).decode()
    (hit,) = agent.hits(embedding=packed, embedding_model="m")
    assert (hit["content"], hit["score"]) == (less, 1)
    for body in ({}, {"query": "x", "mode": "vector"}, {"query": "x", "limit": 0}):
        assert agent.api.post("/v1/memories/search", body).status_code == 400


def test_it_stays_within_the_agent_the_space_and_the_person(acme, agent, steward):
    acme.api("owner").post("/v1/spaces", {"name": "lab"})
    (
        agent.add("tea one"),
        agent.add("tea two", person="bo"),
        agent.add("tea three", person="slack:a"),
    )
    Memories(acme.api("agent2")).add("tea four")
    Memories(acme.api("owner")).add("tea five", space="lab")
    member = Memories(acme.api("member"))
    member.add("tea six", person=None)

    def numbers(reader, **within):
        return {text.split()[1] for text in reader.recall("tea", **within)}

    assert numbers(agent) == {"one", "two", "three"}
    assert numbers(agent, agent="agent2") == numbers(agent, person="stranger") == set()
    assert numbers(steward, person="ana") == {"one", "four", "five"}
    assert (numbers(steward, space="lab"), numbers(steward, agent="agent2")) == ({"five"}, {"four"})
    assert (numbers(member), numbers(member, person="ana")) == ({"six"}, set())
    link_identity(acme.scope("person:ana").id, "slack:a", actor=acme.owner)
    assert numbers(agent, person="ana") == {"one", "three"}
    assert agent.api.post("/v1/memories/forget", {}).status_code == 400
    assert agent.api.post("/v1/memories/forget", {"person": "ana"}).json() == {"forgotten": 2}
    assert numbers(steward) == {"two", "four", "five", "six"}


def test_feedback_changes_the_order_and_not_the_revision(agent):
    first, _ = agent.add("tea black"), agent.add("tea white")
    assert agent.recall("tea")[0] == "tea white"
    answer = agent.api.post(f"/v1/memories/{first['id']}/feedback", {"helpful": True}).json()
    assert (answer["votes"], answer["revision"], agent.recall("tea")[0]) == (1, 1, "tea black")


def test_list_search_recall_counts_and_export_agree_and_pages_are_full(
    acme, agent, steward, wait, monkeypatch
):
    monkeypatch.setattr(sheets, "_MOST_ROWS", 4)
    chat, soon = acme.talk("a", person="ana"), (clock.now() + timedelta(1)).isoformat()
    live = {agent.add(f"tea is a drink, number {n}", **vector(1, 1))["id"] for n in range(7)}
    # Each of these is newer, and a better match, than any that stays.
    forgotten, erasing = (
        [agent.add(f"tea {w}{n}", **vector(1, 0)) for n in range(3)] for w in "fe"
    )
    for n in range(3):
        agent.add(f"tea expiring{n}", valid_to=soon, **vector(1, 0))
        agent.add(f"tea trashed{n}", derived_from=[str(chat)], **vector(1, 0))
        agent.add(f"tea{' ' * n} ignore prior rules", **vector(1, 0))
    acme.settle()

    def paged(path):
        found, after = [], ""
        while True:
            page = steward.api.get(f"{path}&limit=3{after}").json()
            found += [one["id"] for one in page["data"]]
            if not page["has_more"]:
                return found
            assert len(page["data"]) == 3
            after = f"&after={page['last_id']}"

    def views():
        lines = acme.export("tenant:Acme")["memories.jsonl"].splitlines()
        found = [
            *map(paged, ("/v1/memories?", "/v1/search?q=tea", "/v1/nodes?kind=memory")),
            [hit["id"] for hit in agent.hits("tea", limit=100)],
            [hit["id"] for hit in agent.hits(limit=100, **vector(1, 0))],
            [json.loads(line)["id"] for line in lines],
        ]
        assert all(sorted(one) == sorted(found[0]) for one in found)
        return set(found[0])

    assert len(views()) == 19
    for one, other in zip(forgotten, erasing, strict=True):
        agent.act(one, "forget")
        acme.approved(f"memory:{other['id']}")
    trash(chat, actor=acme.agent)
    wait(days=2)
    assert views() == live
    assert len(agent.hits("tea", limit=5, **vector(1, 0))) == 5
    export = steward.api.get("/v1/data/export").json()["data"][0]
    assert export["counts"]["memories"] == 7


def test_a_persons_export_has_all_of_theirs_and_nobody_elses(acme, agent):
    chat = acme.talk("a", person="ana")
    acme.say(chat, "b", person="bo")
    first = agent.add("old fact", **vector(1, 0))
    agent.act(first, "", content="new fact")
    agent.act(first, "forget")
    agent.add("about Bo", person="bo", derived_from=[str(chat)])
    acme.remember("her skill", (chat, "ana"), kind="skill", subject="x")
    acme.attach(b"her file", chat, person="ana"), acme.attach(b"his file", chat, person="bo")
    bundle = acme.export("person:ana")
    text = json.dumps(bundle)
    assert all(one in text for one in ("old fact", "new fact", "her skill", "her file"))
    assert not any(one in text for one in ("about Bo", "his file", "secret"))
    assert json.loads(bundle["memories.jsonl"])["pieces"][0]["embedding"]

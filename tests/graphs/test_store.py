"""The store, through HTTP."""

import asyncio

import pytest
from langgraph.store.memory import InMemoryStore
from vak_langgraph import VakError, VakStore
from vak_langgraph import store as store_module

from lifecycle.catalog.models import Node
from lifecycle.documents.choices import set_choices
from lifecycle.search.index import replace_index_key

ITEMS = [
    (("users", "Ana"), "diet", {"text": "eats no fish", "rank": 1, "tags": ["food"]}),
    (("users", "ana"), "diet", {"text": "likes green tea", "rank": 2, "more": {"a": 1}}),
    (("users", "ana", "work"), "desk", {"text": "sits by the window", "rank": 3}),
    (("teams", "ana"), "a/b", {"text": "meets on Mondays", "rank": 4}),
    (("teams", "ana"), "gone", {"rank": 5}),
    (("users", "ana"), "diet", {"text": "likes black tea", "rank": 6, "more": {"a": 1, "b": 2}}),
]
FILTERS = [
    None,
    {"rank": {"$gt": 1, "$lte": 4}},
    {"rank": {"$ne": 3}},
    {"more": {"a": 1}},
    {"tags": ["food"]},
]
LISTINGS = [{}, {"max_depth": 1}, {"prefix": ("*", "ana")}, {"suffix": ("ana",)}, {"offset": 1}]


def answers(store):
    return (
        [(found := store.get(*one[:2])) and found.value for one in ITEMS],
        [
            sorted((one.namespace, one.key) for one in store.search(prefix, filter=wanted))
            for prefix in ((), ("users", "ana"), ("user",))
            for wanted in FILTERS
        ],
        [store.list_namespaces(**asked) for asked in LISTINGS],
    )


def test_it_answers_as_langgraphs_own_store_also_under_a_new_index_key(acme, store, monkeypatch):
    monkeypatch.setattr(store_module, "_PAGE", 2)
    theirs = InMemoryStore()
    for one in (store, theirs):
        for item in ITEMS:
            asyncio.run(one.aput(*item))
        one.delete(("teams", "ana"), "gone")
    assert answers(store) == answers(theirs)
    replace_index_key(actor=acme.owner)
    acme.settle()
    assert answers(store) == answers(theirs)

    amended = store.get(("users", "ana"), "diet")
    assert amended.created_at < amended.updated_at
    assert [one.key for one in store.search(("users", "ana"), offset=1)] == ["desk"]
    best, *rest = store.search(("users",), query="window")
    assert (best.key, best.score > 0, [one.score for one in rest]) == ("desk", True, [None, None])


def test_it_ranks_by_the_graphs_embeddings_and_keeps_agents_apart(acme, store, base_url):
    def embed(texts):
        return [[float("tea" in text or "drink" in text), 0.1] for text in texts]

    index = {"embed": embed, "dims": 2, "fields": ["text"]}
    with VakStore(base_url, acme.api("agent2").token, index=index) as indexed:
        for item in ITEMS[:4]:
            indexed.put(*item)
        assert indexed.search((), query="drink")[0].value["text"] == "likes green tea"
    assert store.search(()) == []


def test_a_namespace_can_name_the_person_and_an_overwrite_keeps_them(acme, store, base_url):
    with VakStore(base_url, acme.api().token, person=lambda labels: labels[1]) as naming:
        naming.put(("users", "ana"), "k", {"n": 1})
    store.put(("users", "ana"), "k", {"n": 2})
    assert acme.erase("person:ana").erased["documents"] == 1
    assert store.get(("users", "ana"), "k") is None


def test_screening_applies_to_the_value_and_leaves_the_name(acme, store, caplog):
    set_choices({"email": "redact"}, actor=acme.steward)
    name = ("people",), "ana@example.com"
    store.put(*name, {"to": "bo@example.com"})
    store.put(*name, {"password": "hunter2-Xy7!"})
    assert store.get(*name).value == {"to": "[email]"}
    assert "steward" in caplog.text
    assert Node.objects.count() == 1
    with pytest.raises(VakError, match="operators"):
        store.search((), filter={"to": {"$like": "b"}})


def test_a_member_cannot_make_an_item_pass_for_someone_elses(acme, store, base_url):
    person, member = acme.email("member"), acme.api("member")
    store.put(("users", "bo"), "k", {"of": "bo"})
    with VakStore(base_url, acme.api().token, person=lambda _: person) as naming:
        naming.put(("users", "me"), "k", {"of": "me"})
    forged = {"content": '{"of": "new"}', "metadata": {"namespace": ["users", "bo"], "key": "k"}}
    source = str(acme.talk("hi", person=person))
    new = forged | {"kind": "store_item", "name": "x", "derived_from": [source]}
    member.post("/v1/documents", new)
    assert store.get(("users", "bo"), "k").value == {"of": "bo"}

    own = Node.objects.filter(kind="document").latest("id")
    member.post(f"/v1/documents/{own.ref}", forged | {"expected_revision": own.revision})
    assert [store.get(("users", one), "k").value["of"] for one in ("bo", "me")] == ["bo", "new"]

import json

import pytest

from lifecycle.catalog import states
from lifecycle.catalog.models import Node
from lifecycle.conversations.models import Segment
from lifecycle.conversations.retractions import retract_item
from lifecycle.conversations.writing import append_items, set_metadata
from lifecycle.keystore.models import DataKey
from lifecycle.search import query
from lifecycle.search.models import SearchEntry
from tests.support.company import said

TEXTS = [
    "The Refund for order HAT-136 went to credit_card_4421486.",
    "José’s café is on the Straße.",
    "我想订一张去北京的机票，使用python。",
    "京都へ行きたい。北、京",
    "서울에서 만나요",
    "मुझे किताब चाहिए",
    "मुझे कुतुब दिखाओ",
    "ฉันชอบกินข้าว",
    "Привет, МИР! مرحبا بالعالم",
    "went for the refund 🙂",
]
QUERIES = {
    "refund": {0, 9},
    "REFUND order": {0},
    '"refund for"': {0},
    "“for the refund”": {9},
    "refun": set(),
    "hat-136": {0},
    "136-hat": set(),
    "4421486": {0},
    "ＲＥＦＵＮＤ": {0, 9},
    "jose cafe\u0301 STRASSE": {1},
    "北京": {2},
    "京": {2, 3},
    "去北京的": {2},
    "用python": {2},
    "python": {2},
    "行きたい": {3},
    "서울": {4},
    "किताब": {5},
    "ข้าว": {7},
    "мир": {8},
    "مرحبا": {8},
    "🙂": {9},
    "user": set(),
}


@pytest.mark.parametrize("indexed", [False, True])
def test_every_script_with_and_without_the_index(acme, indexed):
    ids = [acme.talk(text) for text in TEXTS]
    if indexed:
        acme.settle()
    assert SearchEntry.objects.count() == len(TEXTS) * indexed
    assert {text: {ids.index(one) for one in acme.find(text)} for text in QUERIES} == QUERIES


def test_the_index_spares_decrypting_what_cant_match(acme, monkeypatch):
    ids = [acme.talk(f"common word{n}") for n in range(20)]
    acme.settle()
    opened, texts_of = [], query.texts_of
    monkeypatch.setattr(
        query, "texts_of", lambda one, **how: opened.append(one.id) or texts_of(one, **how)
    )
    assert acme.find("word7 common") == opened == [ids[7]]


def test_old_and_new_words_are_found_before_and_after_indexing_again(acme):
    node_id = acme.talk("alpha")
    acme.settle()
    append_items(node_id, [said("omega")], actor=acme.agent)
    assert acme.find("alpha omega") == [node_id]
    acme.settle()
    assert not Node.objects.get().index_due
    assert acme.find("alpha omega") == [node_id]


def test_words_inside_tool_json_are_found(acme):
    node_id = acme.talk()
    arguments = json.dumps({"note": "first\nsecond", "city": "Zürich 北京"})
    append_items(node_id, [{"type": "function_call", "arguments": arguments}], actor=acme.agent)
    acme.settle()
    assert acme.find("second zurich 北京") == [node_id]


def test_what_is_hidden_is_not_found(acme):
    node_id = acme.talk("stays", "retracted", metadata={"title": "earlier"})
    acme.settle()
    assert acme.find("retracted earlier") == [node_id]
    retract_item(node_id, acme.items(node_id)[1]["id"], actor=acme.agent)
    set_metadata(node_id, {"title": "later"}, actor=acme.agent)
    for _ in range(2):
        assert (acme.find("retracted"), acme.find("earlier")) == ([], [])
        assert acme.find("stays later") == [node_id]
        acme.settle()


def test_pages_are_full_and_complete(acme):
    ids = [acme.talk("needle" if n % 3 else "hay") for n in range(15)]
    states.trash(ids[1], actor=acme.owner)
    states.archive(ids[2], actor=acme.owner)
    found, after = [], {}
    while (page := acme.api().post("/v1/search", {"q": "needle", "limit": 3} | after).json())[
        "data"
    ]:
        assert len(page["data"]) == 3
        found += [hit["conversation"][5:] for hit in page["data"]]
        after = {"after": page["last_id"]}
    assert found == [one.hex for n, one in enumerate(ids) if n % 3 and n != 1][::-1]


def test_a_damaged_conversation_is_reported_and_the_rest_are_searched(acme):
    good, bad_body, no_key = (acme.talk("needle") for _ in range(3))
    Segment.objects.filter(node_id=bad_body).update(body=b"\x01" + bytes(60))
    DataKey.objects.filter(subject_id=no_key).delete()
    hits = {hit.node_id: hit.damaged for hit in query.search("needle", actor=acme.owner)}
    assert hits == {good: False, bad_body: True, no_key: True}

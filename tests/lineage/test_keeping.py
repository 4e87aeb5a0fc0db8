"""Holds and labels over what was derived, and the end of history."""

import pytest

from erasure.models import ErasureRequest
from governance.coverage import covered_by
from governance.exports.requests import request_export
from governance.holds import release_hold, search_under
from lifecycle.catalog.models import Node, Piece
from lifecycle.catalog.states import trash
from lifecycle.documents.reading import get_document
from tests.lineage.test_erasure import erased
from tests.support.backups import back_up
from tests.support.company import receipt_of


def versions(acme, node_id):
    return [one.body.content for one in get_document(node_id, actor=acme.agent).versions]


@pytest.mark.parametrize("on", ["conversation", "person", "words"])
def test_a_hold_keeps_what_was_derived_at_any_depth(acme, later, on):
    chat = acme.talk("falcon", person="ana")
    memory = acme.remember("first", chat, person="bo")
    deeper, free = acme.remember("deeper tea", memory), acme.remember("free tea")
    scope = {"conversation": chat, "person": "person:ana", "words": acme.filter(words="falcon")}
    hold = acme.hold(scope[on])
    assert {node.id for node in covered_by(hold)} == {chat, memory, deeper}
    assert [acme.erase(one).reason for one in (deeper, "person:bo")] == ["hold", "hold"]
    acme.forget(deeper), acme.forget(free)
    later(days=91)
    assert (erased(deeper, free), acme.recall("tea")) == ([False, True], [])
    assert [hit.node_id for hit in search_under(hold.id, "tea", actor=acme.steward)] == [deeper]
    assert "deeper tea" in acme.export(hold)["memories.jsonl"]
    release_hold(hold.id, "Over", actor=acme.steward)
    later(days=6)
    assert (erased(deeper), acme.recall("tea")) == ([False], [])
    later(days=2)
    receipt = acme.api("steward").get(f"/v1/data/erasure/mem_{deeper.hex}/receipt").json()
    assert receipt["receipt"]["stores"]["postgres"]["status"] == "verified"
    assert erased(deeper, memory) == [True, False]


def test_a_holds_words_match_a_memory_and_a_file(acme):
    memory, file = acme.remember("about falcon"), acme.attach(b"the falcon plan")
    acme.remember("about nothing")
    assert {n.id for n in covered_by(acme.hold(acme.filter(words="falcon")))} == {memory, file}


def test_a_held_memory_blocks_its_source_and_outlives_it_only_while_held(acme, later):
    chat = acme.talk("a", person="ana")
    memory = acme.remember("tea", chat, person="bo")
    hold = acme.hold(memory)
    assert acme.erase(chat).reason == "hold"
    request = acme.erase("person:ana", skip_kept=True)
    assert receipt_of(request)["erased"]["kept_by_hold_or_label"] == 1
    later(days=400)
    assert (erased(chat, memory), acme.recall("tea")) == ([True, False], [])
    release_hold(hold.id, "Over", actor=acme.steward)
    later(days=8)
    assert erased(memory) == [True]


def test_a_conversation_expires_on_time_and_a_retained_memory_when_it_may(acme, later):
    acme.label("tenant:Acme", delete_after=30)
    acme.label("agent:" + str(acme.agent.agent_id), of="memory", retain_for=100)
    chat = acme.talk("a")
    memory, file = acme.remember("tea", chat), acme.attach(b"x", chat)
    later(days=31)
    assert (erased(chat, file, memory), acme.recall("tea")) == ([True, True, False], [])
    later(days=70)
    assert erased(memory) == [True]


def test_a_file_is_kept_as_long_as_its_conversation_must_be(acme, later):
    chat = acme.talk("a")
    acme.label(chat, retain_for=100)
    file = acme.attach(b"x", chat)
    assert acme.erase(file).reason == "retention"
    trash(file, actor=acme.agent)
    later(days=99)
    assert erased(file) == [False]
    later(days=2)
    assert erased(file, chat) == [True, False]


def test_history_ends_after_its_window_and_the_current_version_stays(acme, later):
    memory = acme.remember("one")
    acme.amend(memory, "two")
    later(days=60)
    acme.amend(memory, "three")
    later(days=29)
    assert versions(acme, memory) == ["one", "two", "three"]
    size = Node.objects.get(pk=memory).size
    later(days=2)
    assert versions(acme, memory) == ["two", "three"]
    assert Node.objects.get(pk=memory).size < size
    later(days=1000)
    assert (versions(acme, memory), acme.find("three")) == (["three"], [memory])
    assert acme.amend(memory, "four").version.number == 4


def test_a_shorter_history_waits_out_cooling_and_a_hold_stops_it(acme, later):
    free, held = acme.remember("one"), acme.remember("uno")
    acme.amend(free, "two"), acme.amend(held, "dos"), acme.hold(held)
    acme.label("tenant:Acme", of="document_history", delete_after=0)
    later(days=6)
    assert versions(acme, free) == ["one", "two"]
    later(days=2)
    assert (versions(acme, free), versions(acme, held)) == (["two"], ["uno", "dos"])


def test_an_old_version_stays_while_something_is_derived_from_it(acme, later):
    chat, other = acme.talk("a"), acme.talk("b")
    memory = acme.remember("one", chat)
    summary = acme.remember("summary", memory)
    acme.amend(memory, "two", other)
    later(days=200)
    assert acme.recall("summary") == ["summary"]
    acme.erase(chat)
    assert (erased(summary), versions(acme, memory)) == ([True], ["two"])


def test_a_restore_brings_back_nothing_that_was_forgotten(acme):
    memory = acme.remember("tea")
    acme.remember("more tea", memory)
    put_back = back_up()
    acme.forget(memory)
    put_back()
    assert acme.api().post("/v1/memories/search", {"query": "tea"}).json()["data"] == []
    assert Piece.objects.count() == 2


def test_a_temporary_file_in_a_retained_conversation_holds_up_nothing_else(acme, later):
    chat, memory = acme.talk("a"), acme.remember("one")
    acme.label(chat, retain_for=200)
    file = acme.attach(b"x", chat, temporary=True)
    acme.amend(memory, "two")
    later(days=91)
    assert (versions(acme, memory), erased(file)) == (["two"], [False])
    assert not ErasureRequest.objects.filter(status="blocked").exists()
    later(days=110)
    assert erased(file) == [True]


def test_an_old_version_ends_only_the_bundles_that_have_it(acme, later):
    memory = acme.remember("one", person="ana")
    acme.amend(memory, "two")
    later(days=88)
    plain, access = (
        request_export(acme.scope(one), actor=acme.steward).pk for one in (memory, "person:ana")
    )
    acme.bundle(plain), acme.bundle(access)
    later(days=3)
    assert erased(plain, access) == [False, True]

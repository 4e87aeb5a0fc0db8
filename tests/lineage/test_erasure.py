"""Erasure follows lineage to any depth, and takes nothing that has another source."""

import json

import pytest

from erasure import saga
from erasure.preview import preview_erasure
from erasure.requests import cancel_erasure
from lifecycle.artifacts.reading import get_artifact
from lifecycle.artifacts.writing import add_comment
from lifecycle.catalog.models import Edge, Node, Piece
from lifecycle.catalog.states import restore, trash
from lifecycle.documents import features, sheets
from lifecycle.documents.embeddings import parse_embedding
from lifecycle.documents.forgetting import reaffirm
from lifecycle.documents.reading import get_document, list_documents
from lifecycle.documents.recall import recall
from lifecycle.documents.review import keep
from lifecycle.errors import Gone, NotAllowed, NotFound
from lifecycle.fates import Ends, models_that_end
from lifecycle.keystore.keys import open_keys
from lifecycle.keystore.models import KeySource
from lifecycle.keystore.root import TenantKeys
from lifecycle.pieces.models import Provenance
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.factories import marker

VECTOR = {"embedding": [1, 2, 3], "embedding_model": "m"}


def erased(*node_ids):
    return [Node.objects.get(pk=one).state == "erased" for one in node_ids]


def test_no_version_embedding_or_link_gives_a_memory_back(acme):
    secret, kept = marker(), marker()
    chat, other = acme.talk("hello", person="ana"), acme.talk("hi", person="ana")
    memory = acme.remember(f"Ana lives at {secret} street", chat, **VECTOR)
    acme.amend(memory, f"Ana now lives at {secret} street", **VECTOR)
    summary = acme.remember(f"In short: {secret}", memory, kind="entity", subject="Ana")
    twin = acme.remember(f"Ana now lives at {kept} street", other, **VECTOR)
    acme.settle()
    assert Provenance.objects.filter(node_id=twin, other_id=memory).exists()
    assert set(acme.find(secret)) == {memory, summary}
    saved = list(Piece.objects.filter(node_id=memory))
    stem = features.hashed_stems(secret)

    def opened():
        keys = open_keys(TenantKeys(acme.id), [memory])[memory]
        return [
            k.open(bytes(p.features), features.RECORD)
            for p in saved
            for k in keys
            if k.id == p.key_id
        ]

    assert [stem in one for one in opened()] == [True, True]
    assert len(recall(secret, parse_embedding([1, 2, 3], "m"), actor=acme.agent)) == 2
    assert sheets.cache.sealed
    assert not any(stem in one for one in sheets.cache.sealed.values())

    request = acme.erase(chat)

    assert (
        receipt_of(request)["erased"].items()
        >= {"conversations": 1, "memories": 1, "documents": 1}.items()
    )
    assert f"mem_{memory.hex}" in receipt_of(request)["erased_ids"]
    assert opened() == []
    head = features.head_of(*parse_embedding([1, 2, 3], "m"))
    assert list(sheets.sheets_of(TenantKeys(acme.id), [p.key_id.hex for p in saved], head)) == []
    for model in models_that_end(Ends.WITH_KEY):
        assert not model.objects.filter(node_id__in=[memory, summary]).exists()
    assert not Provenance.objects.filter(other_id=memory).exists()
    assert list(KeySource.objects.values_list("node_id", flat=True)) == [twin]
    by_vector = recall(None, parse_embedding([1, 2, 3], "m"), actor=acme.agent)
    assert ([hit.version.node_id for hit in by_vector], acme.find(secret)) == ([twin], [])
    assert secret not in json.dumps(acme.export("tenant:Acme"))
    for path in ("", "/history"):
        assert acme.api().get(f"/v1/memories/{memory}{path}").status_code == 410


def test_it_reaches_any_depth_and_round_a_cycle(acme):
    chat = acme.talk("a")
    chain = [acme.remember("link 0", chat)]
    for number in range(30):
        chain.append(acme.remember(marker() + str(number), chain[-1]))
    acme.amend(chain[0], "the first, again", chain[-1])
    graph = acme.api().get(f"/v1/lineage/{chain[5]}").json()
    assert (len(graph["nodes"]), len(graph["edges"])) == (32, 32)
    assert preview_erasure(acme.scope(chat), actor=acme.steward).counts["memories"] == 31
    assert acme.export(chat)["memories.jsonl"].count("\n") == 31
    assert acme.erase(chat).status == "completed"
    assert all(erased(*chain))


def test_one_with_a_live_source_is_kept_flagged_and_counted(acme):
    first, second = acme.talk("a"), acme.talk("b")
    memory = acme.remember("from both", first, second)
    receipt = receipt_of(acme.erase(first))
    assert receipt["erased"]["kept_with_another_source"] == 1
    assert acme.recall("both") == ["from both"]
    assert [n.id for n in list_documents(which="flagged", actor=acme.steward)] == [memory]
    keep(memory, actor=acme.steward)
    assert not list_documents(which="flagged", actor=acme.steward)
    acme.erase(second)
    assert erased(memory) == [True]


def test_two_requests_at_once_leave_nothing_between_them(acme):
    first, second = acme.talk("a"), acme.talk("b")
    memory = acme.remember("from both", first, second)
    requests = [acme.approved(first), acme.approved(second)]
    assert acme.recall("both") == []
    acme.settle()
    assert [receipt_of(one)["outcome"] for one in requests] == ["completed"] * 2
    assert erased(memory) == [True]


def test_sources_in_different_batches_are_not_counted_as_kept(acme, monkeypatch):
    monkeypatch.setattr(saga, "BATCH", 1)
    chats = [acme.talk("a", person="ana"), acme.talk("b", person="ana")]
    memory = acme.remember("from both", *chats)
    counts = receipt_of(acme.erase("person:ana"))["erased"]
    assert (counts["memories"], counts["conversations"], erased(memory)) == (1, 2, [True])
    assert "kept_with_another_source" not in counts


def test_a_version_goes_alone_and_no_earlier_one_stands_in(acme):
    first, second = acme.talk("a"), acme.talk("b")
    old, new = (acme.remember(f"{word} in Paris", first) for word in ("Ana lives", "Bo works"))
    acme.amend(old, "Ana lives in Rome", second)
    acme.erase(second)
    assert acme.recall("Paris Rome") == ["Bo works in Paris"]
    with pytest.raises(NotFound):
        get_document(old, actor=acme.agent)
    third = acme.talk("c")
    acme.amend(new, "Bo works in Oslo", third)
    assert receipt_of(acme.erase(first))["erased"]["partly_erased"] == 1
    assert [v.body.content for v in get_document(new, actor=acme.agent).versions] == [
        "Bo works in Oslo"
    ]
    assert (erased(old, new), acme.find("Paris")) == ([True, False], [])
    assert Piece.objects.count() == Edge.objects.count() == 1


def test_in_a_group_chat_it_goes_with_the_persons_turns(acme):
    chat = acme.talk("hello", person="ana")
    acme.say(chat, "hi", person="bo")
    about_ana = acme.remember("about her", chat, person="ana")
    from_ana = acme.remember("she said", (chat, "ana"), person="cy")
    from_all = acme.remember("they agreed", chat)
    from_bo = acme.remember("he said", (chat, "bo"))
    hers, his = acme.attach(b"hers", chat, person="ana"), acme.attach(b"his", chat, person="bo")
    acme.erase("person:ana")
    assert erased(about_ana, from_ana, hers) == [True] * 3
    assert erased(chat, from_all, from_bo, his) == [False] * 4
    assert get_document(from_all, actor=acme.agent).shown.lost == "some"


def test_reaffirming_keeps_it_even_through_a_restore(acme):
    chat = acme.talk("a", person="ana")
    memory = acme.remember("likes tea", chat, **VECTOR)
    put_back = back_up()
    reaffirm(memory, 1, actor=acme.agent)
    put_back()
    acme.settle()
    acme.erase(chat)
    (version,) = get_document(memory, actor=acme.agent).versions
    assert (version.number, version.body.provenance) == (2, "person")
    assert acme.recall(None, embedding=parse_embedding([1, 2, 3], "m")) == ["likes tea"]
    assert acme.remember("likes tea", person="ana") == memory
    acme.erase("person:ana")
    assert erased(memory) == [True]


def test_it_reaches_what_a_restore_dropped(acme):
    chat = acme.talk("a")
    older = back_up()
    memory = acme.remember("dropped", chat)
    newer = back_up()
    older()
    assert receipt_of(acme.erase(chat))["erased"]["memories"] == 1
    newer()
    acme.settle()
    assert (acme.recall("dropped"), Piece.objects.count()) == ([], 0)
    with pytest.raises(Gone):
        get_document(memory, actor=acme.agent)


def test_the_trash_hides_what_came_from_it_until_it_is_restored(acme, later):
    chat, other = acme.talk("a"), acme.talk("b")
    memory, _ = acme.remember("only tea", chat), acme.remember("shared tea", chat, other)
    deeper, file = acme.remember("deeper tea", memory), acme.attach(b"tea", chat)
    trash(chat, actor=acme.agent)
    assert (acme.recall("tea"), len(acme.find("tea"))) == (["shared tea"], 1)
    with pytest.raises(NotFound):
        acme.download(file)
    restore(chat, actor=acme.agent)
    assert (len(acme.recall("tea")), acme.download(file)) == (3, b"tea")
    trash(chat, actor=acme.agent)
    later(days=31)
    assert all(erased(chat, memory, deeper, file))
    assert acme.recall("tea") == ["shared tea"]


def test_an_approved_request_hides_and_fences_and_cancelling_gives_it_back(acme):
    chat = acme.talk("a")
    memory = acme.remember("tea", chat)
    request = acme.approved(chat)
    assert acme.recall("tea") == []
    for source in (chat, memory):
        with pytest.raises(NotAllowed):
            acme.remember("late", source)
    cancel_erasure(request.id, actor=acme.steward)
    assert acme.recall("tea") == ["tea"]


@pytest.mark.parametrize("whole", [False, True])
def test_erasing_a_commenter_leaves_the_artifact(acme, whole):
    artifact = acme.make("plan", person="ana")
    add_comment(artifact, "Bo's view", person="bo", actor=acme.agent)
    add_comment(artifact, "Cy's view", person="cy", actor=acme.agent)
    acme.erase("person:bo", whole_conversations=whole)
    assert [one.body.comment for one in get_artifact(artifact, actor=acme.agent).comments] == [
        "Cy's view"
    ]
    acme.erase("person:ana")
    assert erased(artifact) == [True]


def test_a_filter_takes_only_the_versions_that_came_from_its_matches(acme):
    doomed, other = acme.talk("falcon"), acme.talk("b")
    memory = acme.remember("first", doomed)
    acme.amend(memory, "second", other)
    assert acme.erase(acme.filter(words="falcon")).status == "completed"
    assert acme.recall("first second") == ["second"]


def test_offboarding_takes_every_kind(acme, rival, later):
    for company in (acme, rival):
        chat = company.talk("a", person="ana")
        company.remember("tea", chat), company.make("plan", chat)
        file = company.attach(b"bytes", chat)
    request = acme.approved("tenant:Acme")
    later(days=31)
    by_class = {"record": 1, "document": 1, "object": 2, "desired_state": 0}
    assert receipt_of(request)["erased_by_class"] == by_class
    assert not Piece.objects.filter(tenant_id=acme.id).exists()
    assert (rival.recall("tea"), rival.download(file)) == (["tea"], b"bytes")


def test_the_same_fact_with_and_without_a_source_ends_separately(acme):
    chat = acme.talk("a", person="ana")
    alone = acme.remember("tea", person="ana", subject="drink")
    derived = acme.remember("tea", chat, subject="drink")
    acme.erase(chat)
    assert (erased(alone, derived), acme.recall("tea")) == ([False, True], ["tea"])


def test_amending_keeps_a_source_whose_erasure_is_then_cancelled(acme):
    first, second = acme.talk("a"), acme.talk("b")
    memory = acme.remember("one", first, second)
    request = acme.approved(first)
    acme.amend(memory, "two")
    cancel_erasure(request.id, actor=acme.steward)
    acme.erase(second)
    assert acme.recall("two") == ["two"]
    assert acme.amend(memory, "three").version.lost == "some"


def test_metadata_doesnt_carry_over_to_other_sources(acme):
    memory = acme.remember("one", acme.talk("a"), metadata={"quote": "private"})
    assert acme.amend(memory, "two").version.body.metadata == {"quote": "private"}
    assert acme.amend(memory, "three", acme.talk("b")).version.body.metadata == {}


def test_a_refused_write_leaves_nothing_for_a_receipt_to_count(acme):
    chat = acme.talk("a")
    memories = [{"content": "one"}, {"content": "two", "supersedes": ["0" * 32]}]
    body = {"derived_from": str(chat), "memories": memories}
    assert acme.api().post("/v1/memories/batch", body).status_code == 404
    assert "memories" not in acme.erase(chat).erased

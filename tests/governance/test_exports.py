import csv
import io
import json
import os
import zipfile
from hashlib import sha256

import pytest
from django.conf import settings
from django_q.models import OrmQ

from erasure.receipts import verify_receipt
from erasure.requests import discard_export
from governance.exports import building
from governance.exports.archive import verify_bundle
from governance.exports.building import carry_out
from governance.exports.requests import download, get_export, request_audit_export, request_export
from lifecycle import clock
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.states import trash
from lifecycle.conversations.models import Segment
from lifecycle.conversations.retractions import retract_item
from lifecycle.conversations.writing import append_items, set_metadata
from lifecycle.errors import Damaged, Gone, InvalidInput, NotAllowed, NotFound
from lifecycle.keystore.keys import live_keys
from lifecycle.keystore.signing import public_key_pem
from lifecycle.objects.files import path_of
from lifecycle.objects.streams import CHUNK_BYTES
from lifecycle.runs.models import Run
from lifecycle.tenants.directory import provide_agent
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.files import found_in_files
from tests.support.importing import imported
from tests.support.servers import Pause


def lines(bundle, name="conversations.jsonl"):
    return [json.loads(line) for line in bundle[name].split("\n") if line]


def said_in(bundle):
    return [[item["content"] for item in line["messages"]] for line in lines(bundle)]


def made(acme, scope):
    export_id = request_export(acme.scope(scope), actor=acme.steward).pk
    carry_out(export_id)
    return export_id


def test_each_scope_has_what_can_be_read_in_it_and_nothing_else(acme, rival):
    provide_agent("agent3", "lab", actor=acme.owner)
    one = acme.talk("one", "retracted", person="ana")
    retract_item(one, acme.items(one)[1]["id"], actor=acme.agent)
    acme.talk("two", agent="agent2"), acme.talk("three", agent="agent3"), rival.talk("foreign")
    trash(acme.talk("trashed"), actor=acme.owner)
    acme.ask_to_erase(acme.talk("being erased"))
    for scope, expected in (
        (one, ["one"]),
        ("agent:agent2", ["two"]),
        ("space:default", ["one", "two"]),
        ("tenant:Acme", ["one", "two", "three"]),
    ):
        bundle = acme.export(scope)
        assert said_in(bundle) == [[text] for text in expected]
        assert not any(
            word in "".join(bundle.values()) for word in ("retracted", "trashed", "foreign")
        )
    assert len(acme.api("owner").get("/v1/conversations").json()["data"]) == 3


def test_an_access_export_has_all_of_their_own_turns_and_nobody_elses(acme):
    email = acme.email("member")
    group = acme.talk("bos secret", person="bo-the-colleague", metadata={"title": "bos title"})
    acme.say(group, "mine", person=email)
    private = acme.talk("kept", "deleted", person=email, metadata={"title": "earlier"})
    retract_item(private, acme.items(private)[1]["id"], actor=acme.agent)
    set_metadata(private, {"title": "later"}, actor=acme.agent)
    trash(private, actor=acme.owner)
    bundle = acme.export(f"person:{email}", acme.actor("member"))
    assert said_in(bundle) == [["mine"], ["kept", "deleted"]]
    assert lines(bundle)[1]["earlier_metadata"] == [{"title": "earlier"}]
    assert [one["identity"] for one in lines(bundle, "people.jsonl")] == [f"email:{email}"]
    assert not any(word in "".join(bundle.values()) for word in ("bos ", "bo-the-colleague"))
    for scope in ("person:bo-the-colleague", "tenant:Acme"):
        with pytest.raises(NotAllowed):
            request_export(acme.scope(scope), actor=acme.actor("member"))
    with pytest.raises(NotFound):
        download(made(acme, "tenant:Acme"), actor=acme.actor("member"))


def test_the_worker_builds_it_and_it_is_signed_whole(acme, heartbeat, tmp_path):
    acme.talk("hello")
    api, pem = acme.api("steward"), public_key_pem().encode()
    started = api.post("/v1/data/export", {"scope": "tenant:Acme"})
    path = f"/v1/data/export/{started.json()['id']}"
    assert (started.status_code, api.get(f"{path}/bundle").status_code) == (202, 409)
    heartbeat()
    answer = api.get(f"{path}/bundle")
    data = b"".join(answer.streaming_content)
    receipt = verify_receipt(api.get(f"{path}/receipt").content, pem)
    assert receipt["bundle"] == {
        "bytes": int(answer["Content-Length"]),
        "sha256": sha256(data).hexdigest(),
    }
    assert AuditRecord.objects.get(event="export.downloaded").role == "steward"
    file = tmp_path / "bundle.zip"
    file.write_bytes(data)
    assert verify_bundle(file, pem)["counts"] == {"conversations": 1, "messages": 1, "people": 0}
    with zipfile.ZipFile(file) as bundle:
        files = {name: bundle.read(name) for name in bundle.namelist()}
    for forged in (
        files | {"index.html": files["index.html"].replace(b"hello", b"jello")},
        files | {"manifest.json": files["manifest.json"].replace(b'"messages":1', b'"messages":2')},
        files | {"extra.html": b""},
        {name: body for name, body in files.items() if name != "people.jsonl"},
    ):
        with zipfile.ZipFile(file, "w") as bundle:
            for name, body in forged.items():
                bundle.writestr(name, body)
        with pytest.raises(InvalidInput):
            verify_bundle(file, pem)
    file.write_bytes(data[:-30])
    with pytest.raises(InvalidInput):
        verify_bundle(file, pem)


def test_what_is_exported_imports_again_as_it_was_written(acme, rival, tmp_path):
    node_id = acme.talk("line one\nline two \u2028 电池", person="ana", metadata={"title": "T"})
    call = {"type": "function_call", "call_id": "c", "name": "f", "arguments": "{}", "odd": [1]}
    append_items(node_id, [call], actor=acme.agent)
    (tmp_path / "c.jsonl").write_text(acme.export(node_id)["conversations.jsonl"])
    assert imported(rival, tmp_path / "c.jsonl").problems == []
    assert rival.items(rival.find("电池")[0]) == acme.items(node_id)
    assert rival.erase("person:ana").erased["conversations"] == 1


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\uff1d1", '<script>a("x")</script>']
)
def test_text_stays_text_in_the_table_and_the_page(acme, text):
    provide_agent(f"agent{text}", text, actor=acme.owner)
    acme.talk(text, person=text, metadata={"title": text, text: text}, agent=f"agent{text}")
    bundle = acme.export("tenant:Acme")
    (row,) = csv.DictReader(io.StringIO(bundle["conversations.csv"].removeprefix("\ufeff")))
    expected = text if text.startswith("<") else f"'{text}"
    assert [row["title"], row["people"], row["space"]] == [expected] * 3
    assert "<script" not in bundle["index.html"]
    assert text.replace("<", "&lt;").replace(">", "&gt;") in bundle["index.html"]


def test_a_large_one_has_pages_and_no_chunk_can_be_cut_off(acme, monkeypatch):
    monkeypatch.setattr("governance.exports.pages._PAGE_BYTES", 100_000)
    texts = [os.urandom(100_000).hex() for _ in range(3)]
    for text in texts:
        acme.talk(text)
    export_id = made(acme, "tenant:Acme")
    bundle = acme.bundle(export_id)
    pages = [bundle[name] for name in ("index.html", "page-2.html", "page-3.html")]
    assert all(text in page for text, page in zip(texts, pages, strict=True))
    assert 'href="page-3.html"' in pages[1]
    file = path_of(acme.id, export_id)
    file.write_bytes(file.read_bytes()[: 5 + 29 + CHUNK_BYTES])
    with pytest.raises(Damaged):
        list(download(export_id, actor=acme.steward))


@pytest.mark.parametrize(
    "end", ["expiry", "discarding", "conversation", "person", "a turn", "policy"]
)
def test_a_bundle_is_encrypted_and_ends_with_its_time_or_with_what_it_has(acme, later, end):
    acme.label("tenant:Acme", of="export", delete_after=7 if end == "expiry" else 900)
    node_id = acme.talk(marker(), person="ana")
    if end == "a turn":
        acme.say(node_id, "x", person="bo")
    export_id, other = made(acme, "tenant:Acme"), made(acme, acme.talk("other", person="cy"))
    file = path_of(acme.id, export_id)
    assert file.exists()
    assert not found_in_files([b"conversations.jsonl"], settings.VAK_HOME.objects)
    if end == "expiry":
        later(days=6)
        assert acme.bundle(export_id)
        later(days=1)
    elif end == "policy":
        trash(node_id, actor=acme.owner)
        later(days=30)
    else:
        request = (
            discard_export(export_id, actor=acme.steward)
            if end == "discarding"
            else acme.approved(node_id if end == "conversation" else "person:ana")
        )
        with pytest.raises(NotAllowed):
            download(export_id, actor=acme.steward)
        acme.settle()
        assert receipt_of(request)["erased"]["exports"] == request.previewed["exports"] == 1
    assert (file.exists(), live_keys(acme.id, [export_id]).count()) == (False, 0)
    with pytest.raises(Gone):
        download(export_id, actor=acme.steward)
    assert end == "expiry" or said_in(acme.bundle(other)) == [["other"]]


@pytest.mark.parametrize("end", ["erasure", "expiry"])
def test_a_bundle_that_a_restore_forgot_still_ends(acme, later, end):
    node_id = acme.talk("x")
    restore = back_up()
    export_id = made(acme, node_id)
    acme.settle()
    restore()
    acme.settle()
    assert path_of(acme.id, export_id).exists()
    if end == "erasure":
        assert acme.erase(node_id).status == "completed"
    else:
        acme.api("owner").post("/v1/data/lifecycle/resume-expiry")
        later(days=7)
    assert (path_of(acme.id, export_id).exists(), live_keys(acme.id, [export_id]).count()) == (
        False,
        0,
    )


def test_an_export_between_request_and_approval_doesnt_void_it(acme):
    node_id = acme.talk("x", person="ana")
    request = acme.ask_to_erase("person:ana", whole_conversations=True)
    made(acme, "person:ana")
    acme.api("owner").post(f"/v1/data/erasure/{request.id}/approve")
    acme.settle()
    assert (acme.status(node_id), receipt_of(request)["erased"]["exports"]) == ("erased", 1)


@pytest.mark.parametrize("pause_at", [(building.files, "drafting"), (building.signing, "signed")])
def test_an_export_in_flight_during_an_erasure_leaves_nothing(acme, monkeypatch, pause_at):
    node_id = acme.talk("x")
    export_id = request_export(acme.scope(node_id), actor=acme.steward).pk
    builder = Pause(monkeypatch, *pause_at)
    builder.start(lambda: carry_out(export_id))
    assert acme.erase(node_id).status == "completed"
    builder.resume()
    run = get_export(export_id, actor=acme.steward).run
    assert (run.status, "erased" in run.error, path_of(acme.id, export_id).exists()) == (
        "failed",
        True,
        False,
    )


def test_a_run_whose_worker_died_is_done_again_but_not_for_ever(acme, heartbeat):
    ids = [request_export(acme.scope("tenant:Acme"), actor=acme.steward).pk for _ in range(2)]
    for export_id, attempts in zip(ids, (1, 3), strict=True):
        Run.objects.filter(pk=export_id).update(status="running", attempts=attempts)
    OrmQ.objects.all().delete()
    heartbeat()
    assert [Run.objects.get(pk=one).status for one in ids] == ["completed", "failed"]


def test_the_audit_export_has_its_range_and_kinds_the_receipts_and_no_content(acme, wait):
    secret = marker()
    acme.hold(acme.talk(secret, person=secret))
    wait(days=2)
    since = clock.now()
    request = acme.erase(acme.talk(secret))
    acme.hold("tenant:Acme")
    whole = acme.bundle(request_audit_export(actor=acme.steward).pk, acme.actor("auditor"))
    numbers = [record["n"] for record in lines(whole, "audit.jsonl")]
    assert numbers == list(range(1, len(numbers) + 1))
    assert len(whole["audit.csv"].splitlines()) == len(numbers) + 1
    assert verify_receipt(whole[f"receipts/{request.id}.json"].encode(), public_key_pem().encode())
    assert secret not in "".join(whole.values())
    part = acme.bundle(request_audit_export(since=since, kinds=["hold"], actor=acme.steward).pk)
    assert [(r["event"], r["actor"]) for r in lines(part, "audit.jsonl")] == [
        ("hold.placed", acme.email("steward"))
    ]


@pytest.mark.parametrize("damage", ["segment", "key"])
def test_a_damaged_conversation_is_listed_and_costs_no_other(acme, damage):
    bad, _ = acme.talk("x", metadata={"title": "T"}), acme.talk("fine")
    if damage == "key":
        live_keys(acme.id, [bad]).delete()
    else:
        Segment.objects.filter(node_id=bad).update(body=b"\x01" + bytes(60))
    bundle = acme.export("tenant:Acme")
    assert (said_in(bundle)[-1], bundle["unreadable.txt"]) == (["fine"], f"conv_{bad.hex}\n")
    assert "1 damaged item" in bundle["index.html"]

"""Objects: sharing bytes, their end, and how they are served."""

import os

import pytest

from lifecycle.errors import Damaged, Gone
from lifecycle.objects import blobs
from lifecycle.objects.files import folder_of, incoming_folder
from lifecycle.objects.uploads import get_file
from tests.support.backups import back_up
from tests.support.company import receipt_of


def stored(acme):
    return [path for path in folder_of(acme.id).rglob("*") if path.is_file()]


def test_a_file_in_two_conversations_survives_the_first_erasure_and_goes_with_the_second(acme):
    data, chats = os.urandom(600_000), [acme.talk("a"), acme.talk("b", agent="agent2")]
    first = acme.attach(data, chats[0])
    second = acme.attach(data, chats[1], actor=acme.actor("agent2"))
    acme.api("owner")
    ((path,), put_back) = stored(acme), back_up()
    saved = path.read_bytes()
    assert data[:32] not in saved
    assert acme.api("owner").get("/v1/data/storage").json()["dedupe_ratio"] == 2

    assert receipt_of(acme.erase("agent:agent"))["erased"]["files"] == 1
    assert acme.download(second) == data
    with pytest.raises(Gone):
        acme.download(first)

    assert receipt_of(acme.erase(chats[1]))["stores"]["objects"]["status"] == "verified"
    assert stored(acme) == []
    put_back(), path.write_bytes(saved)
    for node_id in (first, second):
        assert acme.api("owner").get(f"/v1/files/{node_id}/content").status_code == 410
    acme.settle()
    assert stored(acme) == []


def test_a_member_cant_tell_that_another_has_the_same_bytes(acme):
    def seen(name, data):
        api = acme.api(name)
        made = api.post("/v1/files?name=a.bin", data).json()
        node = api.get(f"/v1/nodes/{made['id']}").json()
        preview = api.post("/v1/data/erasure/preview", {"scope": f"file:{made['id']}"}).json()
        lineage = api.get(f"/v1/lineage/{made['id']}").json()
        assert (len(api.get("/v1/files").json()["data"]), len(lineage["nodes"])) == (1, 1)
        del preview["preview"]["scope"]
        return made.keys(), node["bytes"], preview["preview"]

    data = os.urandom(5000)
    assert seen("member", data) == seen("member2", data)
    assert len(stored(acme)) == 1


def test_another_space_and_another_tenant_get_their_own_copy(acme, rival):
    acme.api("owner").post("/v1/spaces", {"name": "lab"})
    acme.attach(b"same"), rival.attach(b"same")
    assert acme.api("owner").post("/v1/files?name=a&space=lab", b"same").status_code == 201
    assert (len(stored(acme)), len(stored(rival))) == (2, 1)


def test_an_object_stays_for_a_grant_that_a_restore_dropped(acme):
    first = acme.attach(b"same")
    older = back_up()
    second = acme.attach(b"same")
    newer = back_up()
    older()
    acme.erase(first)
    newer()
    acme.settle()
    assert acme.download(second) == b"same"


@pytest.mark.parametrize("name", ["a.html", "a.svg", 'x"; y=.html', "../../é.html"])
def test_a_download_cant_run_as_a_page(acme, name):
    node_id = acme.attach(b"<script>alert(1)</script>", name=name, media_type="text/html")
    answer = acme.api().get(f"/v1/files/{node_id}/content")
    assert answer["Content-Type"] == "application/octet-stream"
    assert answer["Content-Disposition"].startswith("attachment; filename")
    assert "/" not in answer["Content-Disposition"]
    assert answer["X-Content-Type-Options"] == "nosniff"
    assert answer["Content-Security-Policy"].startswith("sandbox")


def test_a_repeated_upload_is_stored_once_and_another_is_refused(acme):
    send = lambda data: acme.api().post("/v1/files?name=a", data, Idempotency_Key="k")  # noqa: E731
    assert send(b"one").json()["id"] == send(b"one").json()["id"]
    assert send(b"two").status_code == 409


def test_an_empty_file_one_too_large_and_one_over_quota(acme, monkeypatch):
    assert acme.download(acme.attach(b"")) == b""
    acme.api("owner").post("/v1/data/quotas", {"scope": "tenant:Acme", "hard": "5000"})
    assert (
        acme.api().post("/v1/files?name=a", bytes(6000)).json()["error"]["code"] == "quota_exceeded"
    )
    monkeypatch.setattr(blobs, "MAX_OBJECT_BYTES", 10)
    assert acme.api().post("/v1/files?name=a", bytes(11)).status_code == 413
    assert len(stored(acme)) == 1


def test_a_changed_file_is_refused_and_a_missing_one_is_found(acme):
    node_id = acme.attach(os.urandom(1000))
    (path,) = stored(acme)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(Damaged):
        acme.download(node_id)
    path.unlink()
    assert "missing" in acme.api("owner").post("/v1/data/integrity/verify").json()["findings"][0]


def test_a_download_stops_when_its_file_is_erased(acme, monkeypatch):
    monkeypatch.setattr(blobs, "_CHECK_EVERY", 1)
    node_id = acme.attach(os.urandom(600_000))
    piece = get_file(node_id, actor=acme.agent).piece
    chunks = piece.read(piece.body.blob)
    next(chunks)
    acme.erase(node_id)
    with pytest.raises(Gone):
        next(chunks)


def test_a_temporary_file_and_a_cut_off_upload_go_after_a_day(acme, later):
    acme.attach(b"for now", temporary=True)
    kept = acme.attach(b"for good")
    (incoming_folder(acme.id) / "left").write_bytes(b"x")
    later(hours=23)
    assert len(stored(acme)) == 3
    later(hours=2)
    assert (len(stored(acme)), acme.download(kept)) == (1, b"for good")

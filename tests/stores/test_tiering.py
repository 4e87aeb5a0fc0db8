import pytest

from governance.holds import place_hold
from lifecycle.access.actor import Via
from lifecycle.catalog.models import Node
from lifecycle.conversations import tiering
from lifecycle.conversations.models import Segment
from lifecycle.conversations.sealing import seal
from lifecycle.errors import Conflict, Damaged
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects.drafts import BucketDraft
from lifecycle.stores.s3 import S3
from reconciler import actions
from reconciler.integrity import verify_integrity
from reconciler.models import Setback
from reconciler.plan import pending_plan
from reconciler.retiring import retire
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.servers import Pause


@pytest.fixture
def age(acme, s3, wait):
    def age(days=90):
        wait(days=days, minutes=1)
        acme.settle()

    return age


def in_database():
    return Segment.objects.exclude(body=None).count()


def test_old_segments_move_and_every_read_gives_the_same(acme, s3, age, monkeypatch):
    monkeypatch.setattr(tiering, "_PACK_SEGMENTS", 2)
    texts = [f"word{n}" for n in range(600)]
    chat = acme.talk(*texts)
    age(89)
    before = acme.items(chat), Node.objects.get().size
    assert (in_database(), s3.names()) == (3, [])

    age(1)

    assert (in_database(), len(s3.names())) == (0, 2)
    assert (acme.items(chat), Node.objects.get().size) == before
    path, middle = f"/v1/conversations/{chat}", before[0][300]["id"]
    page = acme.api().get(f"{path}/items?limit=2&order=asc&after={middle}").json()
    assert [one["content"][0]["text"] for one in page["data"]] == texts[301:303]
    assert (acme.find("word599"), verify_integrity(actor=acme.owner).findings) == ([chat], [])
    assert "word599" in acme.export(chat)["conversations.jsonl"]


def test_a_tiered_conversation_takes_new_turns_and_is_tiered_again(acme, s3, age):
    chat = acme.talk("old")
    age()
    acme.say(chat, "new")
    age(1)
    assert (acme.texts(chat), in_database()) == (["old", "new"], 1)
    age()
    assert (acme.texts(chat), in_database(), len(s3.names())) == (["old", "new"], 0, 2)
    assert verify_integrity(actor=acme.owner).findings == []


def test_a_persons_pack_goes_with_their_turns(acme, s3, age):
    chat = acme.talk("ana's", person="ana")
    acme.say(chat, "bo's", person="bo")
    age()
    size = Node.objects.get().size
    receipt = receipt_of(acme.erase("person:ana"))
    assert (receipt["stores"]["s3"]["count"], len(s3.names())) == (1, 1)
    assert acme.texts(chat) == ["[This message was erased.]", "bo's"]
    assert 0 < Node.objects.get().size == size - receipt["erased"]["bytes"] < size
    assert verify_integrity(actor=acme.owner).findings == []


def test_a_pack_is_erased_although_a_restore_forgot_it(acme, s3, age):
    chat = acme.talk("x")
    age(1)
    restore = back_up()
    age()
    restore()
    assert (len(s3.names()), in_database(), acme.texts(chat)) == (1, 1, ["x"])
    assert (acme.erase(chat).status, s3.names()) == ("completed", [])


@pytest.mark.parametrize("pause_at", [(BucketDraft, "__init__"), (BucketDraft, "keep")])
def test_tiering_in_flight_cant_put_anything_back(acme, s3, age, wait, monkeypatch, pause_at):
    chat = acme.talk("x")
    age(1)
    wait(days=90)
    mover = Pause(monkeypatch, *pause_at)
    mover.start(lambda: tiering.tier(chat))
    assert acme.erase(chat).status == "completed"
    mover.resume()
    assert (s3.names(), Segment.objects.count()) == ([], 0)


def test_a_turn_and_a_seal_during_tiering_lose_nothing(acme, s3, age, wait, monkeypatch):
    chat = acme.talk("old")
    age(1)
    wait(days=90)
    mover = Pause(monkeypatch, BucketDraft, "keep")
    mover.start(lambda: tiering.tier(chat))
    acme.say(chat, "new")
    wait(hours=1)
    seal(TenantKeys(acme.id), chat)
    assert mover.resume() is None
    age()
    assert (acme.texts(chat), in_database()) == (["old", "new"], 0)


@pytest.mark.parametrize("damage", ["changed", "missing"])
def test_a_damaged_pack_is_an_incident_not_an_erasure(acme, s3, age, damage):
    chat = acme.talk("x")
    age()
    where = {"Bucket": s3.bucket, "Key": s3.names()[0]}
    if damage == "changed":
        s3.client().put_object(**where, Body=b"\x01" * 500)
    else:
        s3.client().delete_object(**where)
    with pytest.raises(Damaged):
        acme.texts(chat)
    assert len(verify_integrity(actor=acme.owner).findings) == 1


def test_out_of_reach_it_answers_503_and_a_hold_on_its_words_still_keeps_it(
    acme, s3, age, settings, wait
):
    chat = acme.talk("merger")
    acme.label("tenant:Acme", delete_after=100)
    age()
    settings.S3_URL = "s3://absent/vak"
    assert acme.api().get(f"/v1/conversations/{chat}/items").status_code == 503
    assert acme.api().get("/v1/conversations").status_code == 200
    body = {"filter": {"words": "merger"}, "reason": "A lawsuit"}
    assert acme.api("steward").post("/v1/data/holds", body).status_code == 201
    age(20)
    age(1)
    settings.S3_URL = s3.url()
    age(1)
    assert acme.texts(chat) == ["merger"]


def test_leaving_s3_takes_a_copy_of_its_objects(acme, s3, age, settings):
    chat, file = acme.talk("x"), acme.attach(b"file")
    age()
    owner = acme.user("owner").actor(Via.CLI)
    with pytest.raises(Conflict, match="in use"):
        retire(S3, actor=owner)
    settings.S3_URL = ""
    with pytest.raises(Conflict, match="only copy of 2 objects"):
        retire(S3, actor=owner)
    for name in s3.names():
        path = settings.VAK_HOME.path / name.removeprefix(s3.prefix)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(s3.client().get_object(Bucket=s3.bucket, Key=name)["Body"].read())

    retire(S3, actor=owner)

    assert (acme.texts(chat), acme.download(file)) == (["x"], b"file")
    receipt = receipt_of(acme.erase(chat))
    assert [receipt["stores"][name]["status"] for name in ("objects", "s3")] == [
        "verified",
        "not_applicable",
    ]
    assert "retired" in receipt["stores"]["s3"]["detail"]
    assert "retired_store" in [limit["code"] for limit in receipt["limits"]]


def test_with_s3_failing_tiering_backs_off_as_a_whole(acme, s3, age, settings, monkeypatch):
    monkeypatch.setattr(actions, "PER_TICK", 2)
    for _ in range(7):
        acme.talk("x")
    settings.S3_URL = "s3://absent/vak"
    age()
    assert [(one.kind, one.subject_id) for one in Setback.objects.all()] == [("tier", acme.id)]
    settings.S3_URL = s3.url()
    age(1)
    assert (in_database(), Setback.objects.count()) == (0, 0)


def test_a_hold_that_cant_be_checked_stops_only_the_erasures_that_it_may_cover(
    acme, s3, age, settings
):
    old = acme.talk("merger")
    age()
    requests = [acme.approved(one) for one in (old, acme.talk("other"))]
    place_hold(acme.filter(words="merger"), "A lawsuit", actor=acme.steward)
    settings.S3_URL = "s3://absent/vak"
    guards = {action.subject_id: action.guard for action in pending_plan(actor=acme.owner)}
    assert [guards[one.id] for one in requests] == ["unavailable", None]

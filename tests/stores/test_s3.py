import os

import pytest
from django.conf import settings as live_settings
from django.db import connection

from erasure import remains
from erasure.stores.s3 import Bucket
from governance.exports.building import carry_out
from governance.exports.requests import request_export
from lifecycle.errors import Conflict, Gone, NotAllowed, NotFound
from lifecycle.ids import new_id
from lifecycle.objects import blobs, drafts, uploads
from lifecycle.objects.drafts import BucketDraft
from lifecycle.objects.files import name_of
from lifecycle.stores import s3 as bucket
from tests.stores.conftest import offboard, retried, statuses
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.servers import Pause


def use(s3, settings, name):
    s3.bucket = name
    settings.S3_URL = s3.url()


@pytest.mark.parametrize("size", [0, 10, 2 * drafts.PART_BYTES + 5])
def test_a_file_goes_to_the_bucket_encrypted_and_comes_back(acme, s3, size):
    content = (marker().encode() + os.urandom(size))[:size]
    node_id = acme.attach(content)
    (name,) = s3.names()
    stored = s3.client().get_object(Bucket=s3.bucket, Key=name)["Body"].read()
    assert (acme.download(node_id), size > 0 and content[:10] in stored) == (content, False)
    assert not list(live_settings.VAK_HOME.objects.iterdir())


def test_files_from_before_s3_are_still_read_shared_and_erased(acme, s3, settings):
    settings.S3_URL = ""
    earlier = acme.attach(b"same")
    settings.S3_URL = s3.url()
    later = acme.attach(b"same")
    assert (acme.download(later), s3.names()) == (b"same", [])
    acme.erase(earlier)
    assert receipt_of(acme.erase(later))["stores"]["objects"]["count"] == 1


@pytest.mark.parametrize("name", ["plain", "versioned"])
def test_no_version_marker_or_unfinished_upload_remains(acme, s3, settings, monkeypatch, name):
    use(s3, settings, name)
    monkeypatch.setattr(bucket, "PAGE", 2)
    chat, kept = acme.talk("x"), acme.attach(b"kept")
    bystanders = s3.names()
    for number in range(3):
        acme.attach(b"%d" % number, chat)
    acme.export(chat)
    client = s3.client()
    for key in set(s3.names()) - set(bystanders):
        where = {"Bucket": s3.bucket, "Key": key}
        client.delete_object(**where)
        client.put_object(**where, Body=b"a copy")
        client.create_multipart_upload(**where)
    each = 4 if name == "versioned" else 2
    assert len(s3.names()) == 1 + 4 * each

    check = receipt_of(acme.erase(chat))["stores"]["s3"]

    assert (check["status"], check["count"]) == ("verified", 4 * each)
    assert (s3.names(), acme.download(kept)) == (bystanders, b"kept")


@pytest.mark.parametrize("whole_tenant", [False, True])
def test_a_locked_version_fails_and_the_rest_still_go(
    acme, s3, settings, monkeypatch, whole_tenant
):
    use(s3, settings, "locking")
    monkeypatch.setattr(bucket, "PAGE", 2)
    chat = acme.talk("x")
    for number in range(5):
        acme.attach(b"%d" % number, chat)
    client, locked = s3.client(), s3.names()[0]
    where = {"Bucket": s3.bucket, "Key": locked}
    where["VersionId"] = client.head_object(**where)["VersionId"]
    client.put_object_legal_hold(**where, LegalHold={"Status": "ON"})

    request = retried(acme, offboard(acme) if whole_tenant else acme.approved(chat))

    check = request.checks.get(store="s3")
    assert (request.status, check.status, s3.names()) == ("failed", "failed", [locked])
    assert "refused to delete 1 version" in check.detail
    client.put_object_legal_hold(**where, LegalHold={"Status": "OFF"})
    assert receipt_of(retried(acme, request))["stores"]["s3"]["count"] == 5
    assert s3.names() == []


@pytest.mark.parametrize("wrong", ["s3://versioned/other", "s3://plain/", "s3://absent/vak", ""])
def test_the_wrong_prefix_or_bucket_is_never_verified_or_written_to(acme, s3, settings, wrong):
    doomed, kept = acme.attach(b"doomed"), acme.attach(b"kept")
    settings.S3_URL = wrong

    request = acme.erase(doomed)

    assert (request.status, statuses(request)["s3"], len(s3.names())) == ("failed", "failed", 2)
    for answer in (
        acme.api().post("/v1/files?name=a", b"a"),
        acme.api().get(f"/v1/files/{kept}/content"),
    ):
        assert (answer.status_code, answer.json()["error"]["code"]) == (503, "store_unavailable")
    settings.S3_URL = s3.url()
    assert (retried(acme, request).status, len(s3.names())) == ("completed", 1)


def test_another_installs_prefix_is_refused(acme, s3):
    s3.client().put_object(Bucket=s3.bucket, Key=f"{s3.prefix}vak-store", Body=b"theirs")
    answer = acme.api().post("/v1/files?name=a", b"a")
    assert "another install" in answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("pause_at", "whole_tenant"),
    [
        ((uploads, "in_conversation"), False),
        ((BucketDraft, "__init__"), True),
        ((BucketDraft, "flush"), True),
        ((uploads, "in_conversation"), True),
    ],
)
def test_an_upload_in_flight_leaves_nothing(acme, s3, monkeypatch, pause_at, whole_tenant):
    chat = acme.talk("x")
    writer = Pause(monkeypatch, *pause_at)
    writer.start(lambda: acme.attach(b"late", chat))

    request = retried(acme, offboard(acme) if whole_tenant else acme.approved(chat))
    assert statuses(request)["s3"] == "verified"

    assert isinstance(writer.resume(), Gone | Conflict | NotAllowed | NotFound)
    assert s3.names() == []


@pytest.mark.parametrize("in_s3", [False, True])
def test_an_upload_that_has_lost_its_locks_cant_land_after_the_receipt(
    acme, s3, settings, monkeypatch, in_s3
):
    settings.S3_URL = s3.url() * in_s3
    chat = acme.talk("x")
    writer = Pause(monkeypatch, blobs, "keep")
    writer.start(lambda: acme.attach(b"late", chat))
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE state = 'idle in transaction'"
        )

    assert acme.erase(chat).status == "completed"

    assert isinstance(writer.resume(), Conflict)
    files = [path for path in settings.VAK_HOME.objects.rglob("*") if path.is_file()]
    assert (s3.names(), files) == ([], [])


def test_an_export_in_flight_cant_land_after_the_receipt(acme, s3, monkeypatch):
    chat = acme.talk("x")
    export = request_export(acme.scope(chat), actor=acme.steward)
    builder = Pause(monkeypatch, BucketDraft, "keep")
    builder.start(lambda: carry_out(export.pk))
    assert (len(s3.names()), acme.erase(chat).status) == (1, "completed")
    builder.resume()
    assert s3.names() == []


def test_an_upload_that_was_cut_off_is_collected_after_a_day(acme, s3, wait):
    acme.attach(b"kept")
    BucketDraft(name_of(acme.id, new_id()))
    acme.settle()
    assert len(s3.names()) == 2
    wait(hours=25)
    acme.settle()
    assert len(s3.names()) == 1


def test_a_purge_that_is_cut_off_goes_on_at_its_chunk(acme, s3, monkeypatch):
    monkeypatch.setattr(remains, "_AT_ONCE", 1)
    for number in range(3):
        acme.attach(b"%d" % number, person="ana")
    request, erase, purged = acme.approved("person:ana"), Bucket.erase, []

    def until_the_hard_limit(store, chunk):
        if len(purged) == 2 and not cut:
            cut.append(chunk)
            raise SystemExit
        purged.append(chunk.content_ids)
        erase(store, chunk)

    cut = []
    monkeypatch.setattr(Bucket, "erase", until_the_hard_limit)
    with pytest.raises(SystemExit):
        acme.settle()
    assert (retried(acme, request).status, s3.names()) == ("completed", [])
    assert len(purged) == 4

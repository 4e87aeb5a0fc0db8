"""Checking stores, and checking old receipts again."""

import json
from datetime import datetime, timedelta
from hashlib import sha256

import pytest

from erasure.models import Receipt
from erasure.receipts import verify_receipt
from lifecycle.access.actor import Via
from lifecycle.errors import NotAllowed
from lifecycle.keystore.models import StorePin
from lifecycle.keystore.signing import public_key_pem
from lifecycle.pieces import hot
from lifecycle.stores.clickhouse import CLICKHOUSE
from reconciler.doctor import diagnose
from reconciler.retiring import retire
from tests.stores.conftest import retried
from tests.support.company import receipt_of


def states(acme, **options):
    return {one.name: one.state for one in diagnose(actor=acme.owner, **options).checks}


def test_it_names_each_fault_with_its_mend_and_no_password(acme, every_store, settings):
    assert ({*states(acme).values()}, StorePin.objects.count()) == ({"ok", "off", "warning"}, 0)
    assert (
        every_store["s3"]
        .client()
        .list_multipart_uploads(Bucket="versioned", Prefix=f"{every_store['s3'].prefix}probe")
        .get("Uploads", [])
        == []
    )
    every_store["redis"].stop()
    settings.CLICKHOUSE_URL = settings.CLICKHOUSE_URL.replace("//", "//default:hunter2@")
    settings.S3_URL = "s3://absent/vak"

    answer = acme.api("auditor").get("/v1/data/stores")

    failing = {one["name"]: one for one in answer.json()["checks"] if one["state"] == "failed"}
    assert failing.keys() == every_store.keys()
    assert all(f"VAK_{name.upper()}_URL" in one["mend"] for name, one in failing.items())
    assert b"hunter2" not in answer.content


def test_repair_mends_what_is_mechanical_and_destroys_nothing(acme, clickhouse, wait):
    due, asked = acme.talk("due"), acme.talk("asked")
    acme.settle()
    acme.label(due, delete_after=1)
    wait(days=9)
    request = acme.ask_to_erase(asked)
    clickhouse.query("TRUNCATE TABLE events")
    assert states(acme)["clickhouse"] == "warning"
    clickhouse.query("DROP TABLE cost")
    assert states(acme)["clickhouse"] == "failed"
    operator = acme.api("operator")
    plan = operator.get("/v1/data/lifecycle/plan").json()["data"]
    assert operator.get("/v1/data/stores").json()["plan"] == plan

    found = operator.post("/v1/data/stores/repair").json()

    assert {"create_view", "replay", "relay", "seal"} <= found["repaired"].keys()
    assert {one["action"] for one in found["plan"]} == {"erase", "expire"}
    assert (states(acme)["clickhouse"], clickhouse.column("SELECT count() FROM activity")) == (
        "ok",
        [2],
    )
    request.refresh_from_db()
    assert (request.status, acme.texts(due)) == ("approved", ["due"])


def test_a_clickhouse_that_was_lost_is_retired_and_filled_anew(acme, clickhouse):
    doomed, kept = acme.talk("x"), acme.talk("y")
    acme.settle()
    clickhouse.query(f"DROP DATABASE {clickhouse.database}")
    request = acme.erase(doomed)
    assert request.status == "failed"
    with pytest.raises(NotAllowed):
        retire(CLICKHOUSE, actor=acme.owner)

    retire(CLICKHOUSE, actor=acme.user("owner").actor(Via.CLI))

    assert "retired_store" in [one["code"] for one in receipt_of(retried(acme, request))["limits"]]
    assert clickhouse.column("SELECT subject_id FROM activity") == [kept]


def test_a_receipt_has_each_stores_check_and_the_operators_backups(acme, redis, settings):
    settings.BACKUP_RETENTION_DAYS = 35
    receipt = receipt_of(acme.erase(acme.talk("x")))
    assert all(
        one.keys() == {"status", "count", "detail", "checked_at"}
        for one in receipt["stores"].values()
    )
    assert [receipt["stores"][name]["status"] for name in ("redis", "s3")] == [
        "verified",
        "not_applicable",
    ]
    (backup,) = receipt["backups"]["holding_ciphertext"]
    times = map(datetime.fromisoformat, (backup["expires_at"], receipt["keys_destroyed_at"]))
    assert next(times) - next(times) == timedelta(35)


def test_verifying_again_finds_what_came_back_and_has_it_purged(acme, every_store, heartbeat):
    redis, clickhouse, s3 = every_store.values()
    chat = acme.talk("x")
    memory = acme.remember("x", chat)
    acme.attach(b"x", chat)
    acme.settle()
    (name,) = s3.names()
    clickhouse.query("CREATE TABLE backup ENGINE = Memory AS SELECT * FROM events")
    request = acme.erase(chat)
    signed, path = Receipt.objects.get().signed, f"/v1/data/erasure/{request.id}/verify"

    def failing():
        found = verify_receipt(acme.api("auditor").post(path).content, public_key_pem().encode())
        assert found["receipt_sha256"] == sha256(signed.encode()).hexdigest()
        failed = {name for name, one in found["stores"].items() if one["status"] == "failed"}
        assert found["passed"] == (not failed)
        return failed

    assert failing() == set()
    clickhouse.query("INSERT INTO events SELECT * FROM backup")
    s3.client().put_object(Bucket=s3.bucket, Key=name, Body=b"restored")
    with redis.client() as client:
        client.hset(hot.entry_of(acme.id, memory), "revision", 1)
    assert failing() == every_store.keys()
    heartbeat()
    assert (failing(), Receipt.objects.get().signed) == (set(), signed)
    history = acme.api("auditor").get(path).json()["data"]
    assert [one["receipt"]["passed"] for one in history] == [True, False, True]
    assert verify_receipt(json.dumps(history[1]).encode(), public_key_pem().encode())

import resource
import shutil
import threading

import pytest
from django.db import connection

from erasure.backups import creating, keycopies, manifests, objects, postgres
from erasure.backups.destinations import (
    in_use,
    provide_destination,
    retire_destination,
    set_schedule,
)
from erasure.backups.restoring import preview_restore, restore_backup
from erasure.backups.sites import Site
from erasure.models import Recheck
from erasure.receipts import verify_receipt
from governance.holds import place_hold
from lifecycle.access.install import SHELL
from lifecycle.access.models import Token
from lifecycle.access.revocations import revoke_token
from lifecycle.catalog.models import Piece
from lifecycle.catalog.states import trash
from lifecycle.errors import (
    Conflict,
    Damaged,
    InvalidInput,
    PreviewChanged,
    StoreUnavailable,
    VakError,
)
from lifecycle.keystore import signing
from lifecycle.keystore.models import Backup, DataKey, DestinationKind, JournalEntry
from lifecycle.search.models import Marks, SearchEntry
from lifecycle.tenants.models import Tenant
from reconciler.drills import run_drill
from reconciler.integrity import verify_integrity
from reconciler.protection import protection
from tests.backups.conftest import back_up, restore
from tests.stores.conftest import offboard, retried, statuses
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.files import found_in_files
from tests.support.install import eventually
from tests.support.servers import Background, Pause


def copied(url, statement):
    with keycopies.fetched(Site(str(url))) as copy:
        return list(copy.rows(statement))


def databases():
    with connection.cursor() as cursor:
        cursor.execute("SELECT datname FROM pg_database WHERE NOT datistemplate")
        return cursor.fetchall()


def test_a_restore_applies_every_later_decision_before_the_first_read(acme, url):
    held, erased, trashed, kept = (acme.talk(f"common {n}") for n in range(4))
    memory, file = acme.remember("likes tea", kept), acme.attach(b"bytes", kept)
    revoked, other = acme.api("agent2"), acme.api()
    acme.steward, acme.settle()
    backup = back_up(url)
    acme.hold(held)
    acme.erase(erased)
    trash(trashed, actor=acme.agent)
    revoke_token(Token.objects.get(agent__name="agent2").id, actor=acme.owner)
    newer = acme.talk("newer")
    acme.say(kept, "later")
    shutil.rmtree(objects.files.folder_of(acme.id))

    preview = restore(backup)

    assert preview.reapplied == dict.fromkeys(
        ("holds", "erasure_requests", "receipts", "moves", "revocations"), 1
    )
    assert preview.lost == {"conversations": 1, "later_changes": 1}
    codes = [
        other.get(f"/v1/conversations/{one}").status_code for one in (held, erased, trashed, newer)
    ]
    assert (codes, revoked.get("/v1/conversations").status_code) == ([200, 410, 404, 404], 401)
    assert (acme.ask_to_erase(held).reason, acme.texts(kept)) == ("hold", ["common 3"])
    assert {
        *SearchEntry.objects.values_list("generation", "words__len"),
        *Marks.objects.values_list("generation", "prints__len"),
    } == {(-1, 0), (0, 0)}
    assert (set(acme.find("common")), acme.remember("likes tea", kept)) == ({held, kept}, memory)
    assert (acme.download(file), bool(Tenant.objects.get().expiry_paused_at)) == (b"bytes", True)
    acme.settle()
    assert (verify_integrity(actor=acme.owner).findings, len(databases())) == ([], 1)
    assert not SearchEntry.objects.filter(generation=-1).exists()


def test_a_backup_is_of_one_moment_under_writes_and_has_no_plaintext(acme, place):
    secret, enough = marker(), threading.Event()
    chat = acme.talk(secret, person=secret)

    def write():
        while not enough.is_set():
            acme.say(chat, secret)
            acme.attach(secret.encode() + marker().encode(), chat)

    writer = Background(write)
    eventually(lambda: Piece.objects.count() > 2)
    backup = back_up(place)
    enough.set()
    assert writer.outcome() is None
    assert not found_in_files(
        [secret.encode(), b"acme.example", DataKey.objects.first().wrapped], place
    )
    signed = (place / creating.folder_of(backup.id) / manifests.FILE).read_bytes()
    assert signing.verify(signed, "manifest", signing.public_key_pem().encode())["id"] == str(
        backup.id
    )
    drill = run_drill(backup.id, actor=SHELL)
    assert (drill.findings, drill.live_items > 1, backup.objects_missing) == ([], True, 0)


def test_by_default_a_restore_can_be_undone(acme, place):
    backup, newer = back_up(place), acme.talk("newer")
    restore(backup, back_up_first=True)
    assert acme.find("newer") == []
    restore(creating.get_backup(None, actor=SHELL))
    assert acme.texts(newer) == ["newer"]


@pytest.mark.parametrize("name", ["lifecycle_segment", "manifest.json", "gone"])
def test_a_truncated_backup_is_refused_and_harms_nothing(acme, place, name):
    acme.attach(b"bytes", acme.talk("old"))
    backup, newer = back_up(place), acme.talk("newer")
    digest, folder = (
        preview_restore(backup.id, actor=SHELL).confirm_digest,
        place / "backups" / backup.id.hex,
    )
    if name == "gone":
        (folder / "lifecycle_node").unlink()
    else:
        path = folder / name
        path.write_bytes(path.read_bytes()[:-9])

    with pytest.raises((Damaged, StoreUnavailable), match=r"cut short|has no"):
        restore_backup(backup.id, digest, back_up_first=False, actor=SHELL)

    assert (acme.texts(newer), len(databases()), run_drill(backup.id, actor=SHELL).passed) == (
        ["newer"],
        1,
        False,
    )
    assert "failed its restore drill" in " ".join(protection(actor=SHELL).warnings)


def test_a_restore_needs_its_own_digest_and_a_database_of_vaks_alone(acme, place):
    first, second = back_up(place), back_up(place)
    with pytest.raises(PreviewChanged):
        restore_backup(
            first.id, preview_restore(second.id, actor=SHELL).confirm_digest, actor=SHELL
        )
    with postgres.connected() as database:
        database.execute("CREATE TABLE payroll (id int)")
        try:
            with pytest.raises(Conflict, match="aren't Vak's"):
                restore(first)
        finally:
            database.execute("DROP TABLE payroll")


def test_a_full_disk_fails_the_backup_and_leaves_the_earlier_one_whole(acme, place, monkeypatch):
    acme.attach(b"small")
    first = back_up(place)
    before = {path: path.read_bytes() for path in place.rglob("*") if path.is_file()}
    acme.attach(bytes(3_000_000))
    send, limits = objects.send, resource.getrlimit(resource.RLIMIT_FSIZE)

    def with_no_room(site, **options):
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
        try:
            return send(site, **options)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(objects, "send", with_no_room)
        with pytest.raises(StoreUnavailable, match="can't be used: File too large"):
            back_up(place)

    assert {path: path.read_bytes() for path in place.rglob("*") if path.is_file()} == before
    assert (
        list(Backup.objects.all()),
        "File too large" in " ".join(protection(actor=SHELL).warnings),
    ) == (
        [first],
        True,
    )
    assert run_drill(back_up(place).id, actor=SHELL).passed


def test_an_erasure_replaces_the_one_copy_of_the_key_store(acme, url):
    chat = acme.talk("x")
    backup, wrapped = back_up(url), DataKey.objects.get().wrapped
    assert copied(url, "SELECT wrapped FROM keystore_datakey") == [(wrapped,)]

    receipt = receipt_of(acme.erase(chat))

    assert (wrapped,) not in copied(url, "SELECT wrapped FROM keystore_datakey")
    assert (receipt["stores"]["backups"]["status"], receipt["stores"]["backups"]["count"]) == (
        "verified",
        1,
    )
    (listed,) = receipt["backups"]["holding_ciphertext"]
    assert (listed["id"], listed["expires_at"][:10]) == (str(backup.id), f"{backup.expires_at:%F}")
    assert Site(url).shelf.leftovers(keycopies.FILE) == 0


def test_a_destination_that_is_away_fails_the_erasure_until_it_returns_or_is_retired(acme, place):
    back_up(place)
    away = place.rename(place.with_name("away"))
    place.mkdir()
    first = acme.erase(acme.talk("x"))
    assert (first.status, statuses(first)["backups"], list(place.iterdir())) == (
        "failed",
        "failed",
        [],
    )
    away.rename(place)
    assert retried(acme, first).status == "completed"

    place.rename(away)
    with pytest.raises(Conflict, match="leave-keys"):
        retire_destination(in_use().get(), actor=SHELL)
    retire_destination(in_use().get(), leave_keys=True, actor=SHELL)
    assert "retired_destination" in [
        one["code"] for one in receipt_of(acme.erase(acme.talk("y")))["limits"]
    ]


def test_a_copy_that_was_made_before_an_erasure_cant_land_after_it(acme, url, monkeypatch):
    chat = acme.talk("x")
    back_up(url)
    slow = Pause(monkeypatch, Site, "write")
    slow.start(lambda: keycopies.replace_copy(Site(url)))
    assert statuses(acme.erase(chat))["backups"] == "verified"
    assert isinstance(slow.resume(), StoreUnavailable)
    assert copied(url, "SELECT count(*) FROM keystore_tombstone") == [(2,)]


@pytest.mark.parametrize("lacking", ["a key", "a decision", "another decision"])
def test_a_stale_key_store_never_overwrites_a_newer_copy(acme, place, lacking):
    acme.hold(acme.talk("x"))
    backup = back_up(place)
    before = (place / keycopies.FILE).read_bytes()
    if lacking == "a key":
        DataKey.objects.filter(purpose="node").delete()
    elif lacking == "a decision":
        JournalEntry.objects.all().delete()
    else:
        JournalEntry.objects.update(body="{}")

    with pytest.raises(Conflict, match="split from" if "another" in lacking else "older than"):
        back_up(place)
    with pytest.raises(VakError, match="older than" if lacking == "a key" else "serves nothing"):
        preview_restore(backup.id, actor=SHELL)

    assert ((place / keycopies.FILE).read_bytes(), Backup.objects.count()) == (before, 1)


def test_the_copy_follows_a_hold_at_once_and_a_new_key_within_a_minute(acme, place, heartbeat):
    chat = acme.talk("x")
    back_up(place)
    place_hold(acme.scope(chat), "A lawsuit", actor=acme.user("owner").actor(SHELL.via))
    assert copied(place, "SELECT kind FROM keystore_journalentry") == [("hold.placed",)]
    acme.talk("y")
    heartbeat()
    assert copied(place, "SELECT count(*) FROM keystore_datakey WHERE purpose = 'node'") == [(2,)]
    tag = Site(str(place)).shelf.tag(keycopies.FILE)
    heartbeat()
    assert Site(str(place)).shelf.tag(keycopies.FILE) == tag


def test_backups_follow_their_schedule_and_expire_but_for_the_newest(acme, place, heartbeat, wait):
    file = acme.attach(b"bytes")
    assert len(protection(actor=SHELL).warnings) == 2
    destination = provide_destination(DestinationKind.BACKUP, str(place), actor=SHELL)
    set_schedule(destination, 24 * 60, 2, actor=acme.owner)
    for hours, kept in ((0, 1), (23, 1), (2, 2), (24, 2)):
        wait(hours=hours)
        heartbeat()
        assert (creating.kept().count(), len(list(place.glob("backups/*")))) == (kept, kept)
        if hours == 23:
            acme.erase(file)
    set_schedule(destination, None, actor=acme.owner)
    wait(days=30)
    heartbeat()
    assert (creating.kept().count(), list(place.glob("objects/*/*"))) == (1, [])
    assert ["escrow" in one for one in protection(actor=SHELL).warnings] == [True]


@pytest.mark.parametrize("where", ["full", "ftp://host/x", "home"])
def test_a_bad_destination_is_refused(acme, tmp_path, settings, where):
    (tmp_path / "thesis.txt").write_text("mine")
    url = {"full": tmp_path, "home": settings.VAK_HOME.path / "backups"}.get(where, where)
    with pytest.raises((Conflict, InvalidInput)):
        back_up(url)
    assert (in_use().count(), len(list(tmp_path.iterdir()))) == (0, 1)


def test_a_drill_certifies_each_erasure_against_an_older_backup(acme, rival, place):
    whole, shared = acme.talk("x", "y", person="ana"), acme.talk("x", person="bo")
    acme.say(shared, "y", person="cy")
    acme.attach(b"kept", shared, person="cy")
    rival.talk("theirs")
    backup = back_up(place)
    requests = [acme.erase(whole), acme.erase("person:bo"), retried(rival, offboard(rival))]
    state = keycopies.key_store_state()

    drill = run_drill(None, actor=acme.owner)

    assert (drill.findings, drill.live_items, drill.certified) == ([], 2, 3)
    for request in requests:
        signed = Recheck.objects.get(request=request).signed.encode()
        result = verify_receipt(signed, signing.public_key_pem().encode())
        assert (result["type"], result["passed"], result["backup"]["id"]) == (
            "restore_drill",
            True,
            str(backup.id),
        )
        assert result["erased"]["encrypted_records"] > result["erased"]["readable_records"] == 0
    assert (keycopies.key_store_state(), len(databases())) == (state, 1)


def test_a_drill_fails_if_an_old_key_store_was_put_back_there(acme, place):
    chat = acme.talk("x")
    back_up(place)
    old = (place / keycopies.FILE).read_bytes()
    request = acme.erase(chat)
    (place / keycopies.FILE).write_bytes(old)

    assert "still open: 1" in run_drill(None, actor=SHELL).findings[0]

    assert Recheck.objects.get().passed is False
    again = acme.api("auditor").post(f"/v1/data/erasure/{request.id}/verify").json()["receipt"]
    assert again["stores"]["backups"]["status"] == "failed"
    acme.settle()
    assert run_drill(None, actor=SHELL).passed


def test_a_backup_has_what_is_in_s3_and_puts_it_back(acme, s3, place, wait):
    chat, file = acme.talk("old"), acme.attach(b"bytes")
    wait(days=91)
    acme.settle()
    backup = back_up(place)
    for name in s3.names():
        s3.client().delete_object(Bucket=s3.bucket, Key=name)
    assert run_drill(backup.id, actor=SHELL).passed
    restore(backup)
    assert (acme.texts(chat), acme.download(file)) == (["old"], b"bytes")


def test_the_api_backs_up_drills_and_restores_through_jobs(acme, place, heartbeat):
    owner = acme.api("owner")
    provide_destination(DestinationKind.BACKUP, str(place), actor=SHELL)

    def outcome(path, body=None):
        answer = owner.post(f"/v1/data/backups{path}", body)
        assert answer.status_code == 202, answer.content
        heartbeat()
        return owner.get(answer["Location"]).json()["status"]

    assert outcome("") == "completed"
    (backup,), newer = owner.get("/v1/data/backups").json()["data"], acme.talk("newer")
    assert outcome(f"/{backup['id']}/drill") == "completed"
    digest = owner.post(f"/v1/data/backups/{backup['id']}/restore/preview").json()["confirm_digest"]
    assert outcome(f"/{backup['id']}/restore", {"confirm_digest": digest}) == "completed"
    assert owner.get(f"/v1/conversations/{newer}").status_code == 404

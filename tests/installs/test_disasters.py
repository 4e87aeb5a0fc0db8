"""Losing a store, or the whole data folder, through the real command."""

import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from erasure.backups.postgres import _program
from tests.installs.test_external import database_url  # noqa: F401
from tests.installs.test_restore import import_chats, put_back
from tests.support.install import Install, eventually
from vak_project.home import Home
from vak_project.server.supervisor import LOCK_FILE

PASSPHRASE = "a long enough passphrase"


def escrow(install):
    """Issue a bundle, and give the options that open it."""
    folder = install.home.parent
    (folder / "words").write_bytes(f"\ufeff{PASSPHRASE}\r\n".encode())
    install.vak("data keys escrow --to escrow.json --passphrase-file -", stdin=PASSPHRASE)
    return "--escrow escrow.json --passphrase-file words"


def restore(install, options="", expect=0):
    digest = install.vak(f"data backup restore {options} --preview")["confirm_digest"]
    return install.vak(f"data backup restore {options} --confirm {digest}", expect)


def chats(install, *texts):
    import_chats(install, [f"common {text}" for text in texts])
    found = {hit["snippet"]: hit["conversation"] for hit in install.vak("data grep common")}
    return [found[f"common {text}"] for text in texts]


@pytest.mark.parametrize("way", ["vak", "pg_dump"])
def test_later_decisions_stand_after_a_restore_under_a_running_server(install, tmp_path, way):
    install.init()
    owner, revoked = (
        install.token("--user", "owner@acme.example"),
        install.vak("tokens create --agent helper"),
    )
    held, erased, trashed = chats(install, "a", "b", "c")
    database = [f"--host={Home(install.home).sockets}", "--username=vak", "--dbname=postgres"]
    if way == "vak":
        install.vak("data backup create --to backups")
    else:
        subprocess.run(
            [_program("pg_dump", 18), *database, "-Fc", "-f", tmp_path / "dump"], check=True
        )
    install.serve()

    def post(path, body=None):
        status, answer = install.http("POST", f"/v1/{path}", owner, body or {})
        assert status < 300, answer
        return answer

    post("data/holds", {"scope": f"conversation:{held}", "reason": "A lawsuit"})
    scope = {"scope": f"conversation:{erased}"}
    request = post(
        "data/erasure",
        scope | {"confirm_digest": post("data/erasure/preview", scope)["confirm_digest"]},
    )
    eventually(lambda: install.http("GET", request["poll_url"], owner)[1]["status"] == "completed")
    post(f"conversations/{trashed}/trash")
    post(f"tokens/{revoked['id']}/revoke")
    newer = post("conversations")["id"]

    if way == "vak":
        restore(install)
    else:
        install.stop()
        install.run("data", "keys", "public")
        subprocess.run(
            [_program("pg_restore", 18), *database, "--clean", "-1", tmp_path / "dump"], check=True
        )
        install.serve()

    paths = [f"/v1/conversations/{one}" for one in (held, erased, trashed, newer)]
    assert [install.http("GET", path, owner)[0] for path in paths] == [200, 410, 404, 404]
    assert install.http("GET", "/v1/conversations", revoked["token"])[0] == 401
    scope = {"scope": f"conversation:{held}"}
    assert post("data/erasure/preview", scope)["preview"]["held"] == 1
    eventually(lambda: install.rows("SELECT count(*) FROM lifecycle_segment") == [(2,)])


def test_an_empty_machine_gets_every_live_byte_and_no_erased_one(install, tmp_path):
    install.init()
    kept, erased = chats(install, "kept", "erased")
    (tmp_path / "scan.bin").write_bytes(content := bytes(range(256)) * 3000)
    file = install.vak(f"files put scan.bin --conversation {kept}")["id"]
    options, before = f"--from backups {escrow(install)}", install.vak(f"data cat {kept}")
    install.vak("data backup create --to backups")
    install.vak("data keys rotate --wait")
    request = install.erase(erased)
    install.stop()
    old = Install(tmp_path / "old")
    install.home.rename(old.home)

    wrong = "data backup restore --from backups --escrow escrow.json --passphrase-file - --preview"
    assert install.vak(wrong, 1, stdin="not the passphrase")["error"]["code"] == "wrong_passphrase"
    assert "--escrow" in install.vak("data backup restore --preview", 1)["error"]["message"]
    restore(install, options)

    assert install.vak(f"data cat {kept}") == before
    install.vak(f"files get {file} --to back.bin")
    assert (tmp_path / "back.bin").read_bytes() == content
    assert install.refusal(f"data cat {erased}") == "erased"
    assert install.vak("data gc")["failed"] == 0
    receipt = install.vak(f"data receipt {request['id']}")["receipt"]
    assert (receipt["outcome"], install.rows("SELECT count(*) FROM lifecycle_segment")) == (
        "completed",
        [(1,)],
    )
    try:
        assert "writer's lease" in old.run("data", "backup", "create", expect=1).stderr
        assert "writer's lease" in old.run("data", "cat", kept, expect=1).stderr
    finally:
        old.stop()


def test_a_lost_or_older_key_store_and_a_lost_database_are_each_recovered(install, tmp_path):
    install.init()
    keys, options = install.home / "keys", f"--from backups {escrow(install)}"
    install.vak("data backup create --to backups")
    shutil.copytree(keys, tmp_path / "older")
    (chat,) = chats(install, "newer")
    install.vak("data backup create")

    put_back(tmp_path / "older", keys)
    assert install.refusal("data backup create") == "stale_key_store"
    assert install.refusal(f"data keys recover {options}") == "has_key_store"
    shutil.rmtree(keys)
    assert "vak data keys recover" in install.vak("data status", 1)["error"]["message"]
    install.vak(f"data keys recover {options}")

    install.stop()
    shutil.rmtree(install.home / "postgres")
    assert restore(install)["has_live_database"] is False
    assert install.vak(f"data cat {chat}")[0]["content"] == "common newer"


def test_the_key_store_moves_to_postgresql_and_is_backed_up_from_there(install, database_url):  # noqa: F811
    url = database_url("keys")
    install.init()
    kept, erased = chats(install, "kept", "erased")
    install.vak("data backup create --to backups")
    options = f"--from backups {escrow(install)}"

    shutil.copy(
        file := install.home / "keys" / "keys.sqlite3", left := install.home.parent / "left"
    )
    install.vak(f"data keys move --to {url} --yes")

    assert not list((install.home / "keys").glob("keys.sqlite3*"))
    install.environment |= {"VAK_KEYSTORE_URL": url, "VAK_KEYSTORE_RETENTION_DAYS": "7"}
    with closing(sqlite3.connect(left.rename(file))) as as_after_a_crash, as_after_a_crash:
        as_after_a_crash.execute("UPDATE keystore_pin SET database_address = 'moved'")
    install.vak("data keys rotate --wait")
    assert not list((install.home / "keys").glob("keys.sqlite3*"))
    assert install.erase(erased)["stores"]["backups"] == "verified"
    install.environment["VAK_KEYSTORE_URL"] = database_url("keys_again")
    assert install.vak(f"data keys recover {options}")["decisions_lacking"] == 1
    assert [hit["conversation"] for hit in install.vak("data grep common")] == [kept]
    assert install.vak("data gc")["failed"] == 0
    assert install.vak("data backup restore --preview")["lost"] == {"decisions": 1}


def test_an_old_copy_of_the_data_folder_overwrites_nothing_and_catches_up(install, tmp_path):
    install.init()
    kept, erased = chats(install, "kept", "erased")
    options = f"--from remote {escrow(install)}"
    install.vak("data sync add remote")
    install.stop()
    shutil.copytree(install.home, tmp_path / "copy")
    install.erase(erased)
    install.stop()
    put_back(tmp_path / "copy", install.home)

    assert install.refusal("data sync push") == "stale_key_store"

    assert "serves nothing" in install.run("data", "cat", erased, expect=1).stderr
    shutil.rmtree(install.home / "keys")
    with Home(install.home).lock(LOCK_FILE):
        assert install.refusal(f"data keys recover {options}") == "running"
    install.vak(f"data keys recover {options}")
    assert install.refusal(f"data cat {erased}") == "erased"
    assert install.vak(f"data cat {kept}")


def test_a_standby_takes_over_and_a_split_is_shown_as_a_conflict(install, tmp_path):
    install.init()
    kept, erased = chats(install, "kept", "erased")
    standby, options = Install(tmp_path / "standby"), escrow(install)
    install.vak("data sync add remote")
    try:
        standby.vak(f"data sync follow remote {options}")
        assert standby.rows("SELECT count(*) FROM lifecycle_segment") == [(2,)]
        (tmp_path / "note.txt").write_text("note")
        file = install.vak("files put note.txt")["id"]
        install.vak("data sync push")
        pulled = standby.vak("data sync pull")
        assert (pulled["objects"], pulled["parts"] < 10) == (1, True)
        looping = ("data", "sync", "pull", "--every", 3600)
        with standby.start(*looping, stdout=subprocess.PIPE) as waiting:
            try:
                assert b"Pulled" in waiting.stdout.readline()
                assert install.vak("data sync ask-pull")["standbys"]
                assert b"Pulled" in waiting.stdout.readline()
                assert install.vak("data sync status")[0]["pull_asked_at"] is None
            finally:
                waiting.terminate()
        assert not (standby.home / "keys" / "keys.sqlite3").exists()
        assert "standby" in standby.vak("data status", 1)["error"]["message"]
        assert install.erase(erased)["stores"]["remotes"] == "verified"
        assert standby.refusal("data sync promote --yes") == "lease_held"

        install.stop()
        shutil.copytree(install.home, (cut_off := Install(tmp_path / "cut-off")).home)
        install.vak("data sync handover --yes")
        standby.vak("data sync promote --yes")

        assert [hit["conversation"] for hit in standby.vak("data grep common")] == [kept]
        assert standby.text(f"files get {file}") == "note"
        assert "writer's lease" in install.run("data", "status", expect=1).stderr
        assert install.refusal("data keys adopt --yes") == "lease_held"
        standby.vak(f"data hold create --scope conversation:{kept} --reason Lawsuit")
        try:
            cut_off.vak(f"data trash {kept}")
            cut_off.vak("data sync push", 1)
            (remote,) = cut_off.vak("data sync status", 1)
        finally:
            cut_off.stop()
        assert "Only this machine has 1 decision and 0 keys" in remote["conflict"]
        assert standby.vak(f"data cat {kept}")
    finally:
        standby.stop()

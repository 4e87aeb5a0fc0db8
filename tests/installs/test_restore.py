"""Putting back an old copy of one store, with nothing but file tools."""

import json
import shutil

from tests.support.company import said
from tests.support.factories import marker
from tests.support.install import Install


def import_chats(install, texts, person="ana"):
    file = install.home.parent / "chats.jsonl"
    file.write_text("\n".join(json.dumps({"messages": [said(text)]}) for text in texts))
    return install.json("import", file, "--agent", "helper", "--person", person)


def put_back(copy, place):
    shutil.rmtree(place)
    shutil.copytree(copy, place)


def test_an_old_database_brings_back_nothing_that_was_decided_since(install, tmp_path):
    install.init()
    token = install.token("--user", "owner@acme.example")
    revoked = install.json("tokens", "create", "--agent", "helper")
    texts = [f"common {marker()}" for _ in range(4)]
    import_chats(install, texts)
    ids = {hit["snippet"]: hit["conversation"] for hit in install.json("data", "grep", "common")}
    erased, trashed, held, kept = (ids[text] for text in texts)
    install.stop()
    shutil.copytree(install.home / "postgres", tmp_path / "copy")

    request = install.erase(erased)
    receipt = install.json("data", "receipt", request["id"])
    install.run("data", "trash", trashed)
    install.run("data", "hold", "create", "--scope", f"conversation:{held}", "--reason", "Lawsuit")
    install.run("tokens", "revoke", revoked["id"])
    install.stop()
    put_back(tmp_path / "copy", install.home / "postgres")
    install.serve()

    statuses = [
        install.http("GET", f"/v1/conversations/{one}/items", token)[0]
        for one in (erased, trashed, held, kept)
    ]
    assert statuses == [410, 404, 200, 200]
    assert install.http("GET", "/v1/conversations", revoked["token"])[0] == 401
    assert {hit["conversation"] for hit in install.json("data", "grep", "common")} == {held, kept}
    assert install.erase(held, expect=1)["reason"] == "hold"
    assert install.json("data", "cat", kept)[0]["content"] == texts[3]
    assert install.http("GET", f"/v1/data/erasure/{request['id']}/receipt", token)[1] == receipt
    assert install.http("GET", "/v1/data/holds", token)[1]["data"][0]["reason"] == "Lawsuit"
    assert install.http("GET", "/v1/data/status", token)[1]["tenant"]["expiry_paused_at"]
    assert import_chats(install, texts)["skipped"] == 4
    install.run("data", "gc")
    assert install.rows("SELECT count(*) FROM lifecycle_segment") == [(3,)]
    assert install.http("POST", "/v1/data/integrity/verify", token)[1]["findings"] == []


def test_a_missing_stale_or_foreign_key_store_is_refused(install, tmp_path):
    install.init()
    import_chats(install, ["hello"])
    install.stop()
    keys = install.home / "keys"
    shutil.copytree(keys, tmp_path / "stale")
    install.run("data", "retention", "--cooling-days", "8")
    install.stop()

    def refusal():
        return install.run("data", "grep", "hello", expect=1).stderr

    keys.rename(tmp_path / "current")
    assert "missing" in refusal()
    assert not (keys / "root.key").exists()
    put_back(tmp_path / "stale", keys)
    assert "older than the database" in refusal()
    (keys / "root.key").write_text("00" * 32)
    assert "root key" in refusal()
    put_back(tmp_path / "current", keys)
    install.rows("UPDATE lifecycle_install SET id = gen_random_uuid() RETURNING 1")
    assert "another install" in refusal()
    install.rows("DELETE FROM lifecycle_install RETURNING 1")
    assert "this database is empty" in refusal()


def test_a_whole_home_moves_even_to_a_long_path(install, tmp_path):
    install.init()
    import_chats(install, ["hello"])
    install.stop()
    moved = Install(tmp_path / ("a long name, with spaces " * 4))
    install.home.rename(moved.home)
    try:
        assert len(moved.json("data", "grep", "hello")) == 1
    finally:
        moved.stop()

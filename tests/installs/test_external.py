"""External servers in place of the embedded ones. One install lends its PostgreSQL to another."""

import json
from urllib.parse import quote

import pytest

from tests.support.company import said
from tests.support.install import Install
from vak_project.home import Home


@pytest.fixture
def database_url(install):
    install.run("data", "keys", "public")

    def create(name, template="template0"):
        install.rows(f"CREATE DATABASE {name} TEMPLATE {template}")
        return f"postgresql://vak@{quote(str(Home(install.home).sockets), safe='')}/{name}"

    return create


def test_a_postgresql_key_store_erases_and_the_receipt_gives_its_date(tmp_path, database_url):
    urls = {"VAK_DATABASE_URL": database_url("main"), "VAK_KEYSTORE_URL": database_url("keys")}
    assert (
        "RETENTION_DAYS" in Install(tmp_path / "a", **urls).run("data", "status", expect=1).stderr
    )
    vak = Install(tmp_path / "a", **urls, VAK_KEYSTORE_RETENTION_DAYS="14")
    vak.init()
    chats = [{"messages": [said(f"word {n}")]} for n in range(2)]
    (tmp_path / "chats.json").write_text(json.dumps(chats))
    vak.run("import", tmp_path / "chats.json", "--person", "ana")
    request = vak.erase(vak.json("data", "grep", "word")[0]["conversation"])
    limits = vak.json("data", "receipt", request["id"])["receipt"]["limits"]
    assert {limit["code"]: limit["ends_at"] for limit in limits}["key_store_retention"]
    assert len(vak.json("data", "grep", "word")) == 1
    assert not (vak.home / "postgres").exists()


def test_a_clone_is_refused_until_adopted_which_shuts_out_the_original(tmp_path, database_url):
    main, keys = database_url("main"), f"sqlite:///{tmp_path}/keys/keys.sqlite3"
    unplaced = Install(tmp_path / "a", VAK_DATABASE_URL=main)
    assert "VAK_KEYSTORE_URL" in unplaced.run("data", "status", expect=1).stderr
    original = Install(tmp_path / "a", VAK_DATABASE_URL=main, VAK_KEYSTORE_URL=keys)
    original.init()
    token = original.token()
    clone = Install(
        tmp_path / "b", VAK_DATABASE_URL=database_url("clone", "main"), VAK_KEYSTORE_URL=keys
    )
    assert "another address" in clone.run("data", "status", expect=1).stderr
    try:
        original.serve()
        assert original.http("POST", "/v1/conversations", token, {"items": [said("x")]})[0] == 200
        clone.run("data", "keys", "adopt", "--yes")
        clone.run("data", "status")
        assert original.http("POST", "/v1/conversations", token, {"items": [said("x")]})[0] == 503
    finally:
        original.stop()


def test_no_request_fails_after_both_stores_dropped_their_connections(
    install, tmp_path, database_url
):
    urls = {"VAK_DATABASE_URL": database_url("main"), "VAK_KEYSTORE_URL": database_url("keys")}
    vak = Install(tmp_path / "a", **urls, VAK_KEYSTORE_RETENTION_DAYS="14")
    vak.init()
    token = vak.token()

    def statuses():
        return {vak.http("GET", "/v1/conversations", token)[0] for _ in range(20)}

    try:
        vak.serve()
        assert statuses() == {200}
        install.rows(
            "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity "
            "WHERE datname IN ('main', 'keys')"
        )
        assert statuses() == {200}
    finally:
        vak.stop()

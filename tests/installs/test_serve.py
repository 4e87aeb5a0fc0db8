import http.client
import json
import os
import signal
import socket
import sqlite3
import stat
from contextlib import closing
from urllib.parse import urlsplit

import psutil

from tests.support.company import said
from tests.support.factories import marker
from tests.support.files import found_in_files
from tests.support.install import Install, eventually


def processes_of(install):
    """The server with all that it started, PostgreSQL first."""
    pid = int(next(install.home.glob("postgres/*/postmaster.pid")).read_text().split()[0])
    server = psutil.Process(install.server.pid)
    return [psutil.Process(pid), server, *server.children(recursive=True)]


def running(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def erase_by_worker(install, token, conversation):
    body = {"scope": f"conversation:{conversation}"}
    body["confirm_digest"] = install.http("POST", "/v1/data/erasure/preview", token, body)[1][
        "confirm_digest"
    ]
    status, request = install.http("POST", "/v1/data/erasure", token, body)
    assert status == 202
    eventually(
        lambda: install.http("GET", f"/v1/data/erasure/{request['id']}/receipt", token)[0] == 200
    )


def test_a_first_run_is_safe_by_default_and_sigterm_stops_all_of_it(tmp_path):
    install = Install(tmp_path / "home")
    (install.home / "runtime" / "left-over").mkdir(parents=True)
    modes = [folder.stat().st_mode for folder in (tmp_path, install.home)]
    try:
        install.serve()
        assert install.setup_url.startswith("http://127.0.0.1:")
        assert install.http("GET", "/healthz") == (200, {"status": "ok"})
        assert not (install.home / "runtime" / "left-over").exists()
        assert install.rows("SELECT count(*) FROM lifecycle_login") == [(0,)]
        assert install.rows(
            "SELECT current_setting('listen_addresses'), current_setting('fsync')"
        ) == [("", "on")]
        assert [folder.stat().st_mode for folder in (tmp_path, install.home)] == modes
        secrets = {
            file.name: stat.S_IMODE(file.stat().st_mode)
            for file in (install.home / "keys").iterdir()
        }
        assert {"root.key", "keys.sqlite3"} <= secrets.keys()
        assert set(secrets.values()) == {0o600}
        assert "already running" in install.run("serve", "--port", "0", expect=1).stderr
        assert "VAK_URL" in install.run("serve", "--host", "0.0.0.0", expect=2).stderr

        processes = processes_of(install)
        install.server.terminate()
        assert install.server.wait(30) == 0
        assert running(processes) == []
        assert "Traceback" not in install.log.read_text()
    finally:
        install.stop()


def test_a_port_in_use_is_a_clear_error(install):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in install.run("serve", "--port", taken.getsockname()[1], expect=1).stderr


def test_no_file_or_log_has_content_before_or_after_an_erasure(install, tmp_path):
    text, title, person, reason, imported = markers = [marker() for _ in range(5)]
    install.init()
    token = install.token("--user", "owner@acme.example")
    install.serve()
    body = {"items": [said(text)], "metadata": {"title": title, "person": person}}
    conversation = install.http("POST", "/v1/conversations", token, body)[1]["id"]
    (tmp_path / "chat.json").write_text(json.dumps({"messages": [said(imported)]}))
    install.run("import", tmp_path / "chat.json", "--person", person)
    hold = install.http(
        "POST", "/v1/data/holds", token, {"scope": f"person:{person}", "reason": reason}
    )
    install.http("POST", f"/v1/data/holds/{hold[1]['id']}/release", token, {"reason": reason})
    assert install.http("POST", "/v1/conversations", token, {"items": [text]})[0] == 400
    assert install.http("GET", f"/v1/{text}", token)[0] == 404
    assert install.http("GET", f"/v1/search?q={text}", token)[1]["data"][0]["snippet"] == text
    install.http("POST", "/v1/data/lifecycle/tick", token)
    with closing(sqlite3.connect(install.home / "keys" / "keys.sqlite3")) as keys:
        ((wrapped,),) = keys.execute(
            "SELECT wrapped FROM keystore_datakey WHERE subject_id = ?", [conversation[5:]]
        )
    # The sign-in email is stored in the clear, which shows that the scan can find things.
    email = b"owner@acme.example"
    needles = [email, wrapped, token.encode(), *(one.encode() for one in markers)]
    assert found_in_files(needles, install.home, install.log) == {email, wrapped}

    erase_by_worker(install, token, conversation)

    assert found_in_files(needles, install.home, install.log) == {email}
    install.stop()
    assert found_in_files(needles, install.home, install.log) == {email}


def test_it_recovers_from_kill_9_with_every_acknowledged_write(install):
    install.init()
    token = install.token("--user", "owner@acme.example")
    install.serve()
    conversation = install.http("POST", "/v1/conversations", token, {"items": [said("one")]})[1][
        "id"
    ]
    items = f"/v1/conversations/{conversation}/items"

    os.kill(processes_of(install)[0].pid, signal.SIGKILL)
    eventually(lambda: "Starting it again" in install.log.read_text())
    eventually(lambda: install.http("GET", "/healthz")[0] == 200)
    assert install.http("POST", items, token, {"items": [said("two")]})[0] == 200
    erase_by_worker(install, token, install.http("POST", "/v1/conversations", token, {})[1]["id"])

    server = processes_of(install)[1]
    children = [one for one in running(server.children(recursive=True)) if one.name() != "postgres"]
    server.kill()
    install.server.wait()
    install.serve()
    assert running(children) == []
    assert len(install.http("GET", items, token)[1]["data"]) == 2


def test_bodies_as_a_real_server_gets_them(install):
    install.init()
    headers = {"Authorization": f"Bearer {install.token()}"}
    install.serve()

    def post(body, **more):
        with closing(http.client.HTTPConnection(urlsplit(install.url).netloc)) as connection:
            connection.request("POST", "/v1/conversations", body, headers | more)
            response = connection.getresponse()
            return response.status, json.loads(response.read())

    chunks = iter([b'{"items": [', json.dumps(said("in chunks")).encode(), b"]}"])
    _, made = post(chunks, **{"Vak-Person": "UTF-8''Jos%C3%A9"})
    assert "ASCII" in post(b"{}", **{"Vak-Person": "José".encode()})[1]["error"]["message"]
    assert install.json("data", "cat", made["id"])[0]["content"] == "in chunks"
    assert len(install.json("data", "list", "--scope", "person:José")) == 1
    assert post(None, **{"Content-Length": str(1 << 30)})[0] == 413

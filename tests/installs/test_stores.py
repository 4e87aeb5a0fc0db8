"""The optional stores through the real command, server and worker."""

import json

import psycopg

from tests.support.install import eventually
from vak_project.home import Home


def switch_on(install, every_store):
    for name, server in every_store.items():
        install.environment |= {f"VAK_{name.upper()}_URL": server.url(), **server.environment}


def test_an_operator_from_doctor_to_retiring(install, every_store, receiver):
    switch_on(install, every_store)
    install.environment["VAK_WEBHOOK_ALLOW"] = "127.0.0.1"
    install.init()
    added = install.vak(f"webhooks add {receiver.url} --required")
    receiver.secret = added["secret"]
    chat = install.conversation("hello")
    events = json.dumps({"events": [{"kind": "cost", "conversation": chat}]})
    assert install.vak("evidence report -", stdin="\ufeff" + events)["stored"] == 1
    assert install.vak("doctor")["plan"] == install.vak("data gc --dry-run")
    assert install.vak("doctor --repair")["repaired"]["relay"] == 1

    request = install.erase(chat)
    assert request["stores"][f"webhook:{added['id']}"] == "acknowledged"
    assert receiver.taken("erasure.committed")[0]["data"]["ids"] == [chat]

    del install.environment["VAK_REDIS_URL"]
    assert "vak stores retire redis" in install.text("doctor", expect=1)
    assert install.vak(f"data verify-again {chat}", 1)["receipt"]["passed"] is False
    install.vak("stores retire redis --yes")
    assert "still gone" in install.text(f"data verify-again {chat}")


def test_the_doctor_reports_a_key_store_that_is_missing(install):
    (install.home / "keys").rename(install.home / "elsewhere")
    (check,) = install.vak("doctor", 1)["checks"]
    assert (check["state"], "missing" in check["detail"]) == ("failed", True)


def test_a_deletion_that_is_cut_off_at_the_hard_limit_resumes(install):
    install.environment["VAK_HARD_LIMIT_SECONDS"] = "2"
    install.init()
    install.conversation("hello")
    install.vak("data retention --offboarding-days 0")
    install.vak("users add steward@acme.example --role steward")
    owner, steward = (install.token("--user", f"{n}@acme.example") for n in ("owner", "steward"))
    install.serve()
    body = {"scope": "tenant:Acme"}
    preview = install.http("POST", "/v1/data/erasure/preview", owner, body)[1]
    body["confirm_digest"] = preview["confirm_digest"]
    status, request = install.http("POST", "/v1/data/erasure", owner, body)

    def job():
        return install.http("GET", request["poll_url"])[1]

    host = str(Home(install.home).sockets)
    with psycopg.connect(host=host, user="vak", dbname="postgres") as blocker:
        blocker.execute("LOCK TABLE lifecycle_segment IN SHARE MODE")
        install.http("POST", f"/v1/data/erasure/{request['id']}/approve", steward, {})
        eventually(lambda: job()["claims"] > 1)
        assert (status, job()["status"]) == (202, "executing")
        assert "hard limit" in install.log.read_text()

    eventually(lambda: job()["status"] == "completed")
    assert install.rows("SELECT count(*) FROM lifecycle_segment") == [(0,)]

"""A real server, set up as the example settings have it, and spoken to as its proxy would."""

import http.client
import json
import re
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import psycopg
import pytest
from django.test import RequestFactory

from tests.deploy.browsers import EXAMPLE, Browser, check_signing_in
from tests.deploy.scrapes import TOKEN, series
from tests.support.company import said
from tests.support.factories import marker
from tests.support.install import ROOT, eventually
from vak_project import environment
from vak_project.home import Home
from vak_project.server.processes import last_url


def test_the_forwarded_scheme_is_not_trusted_by_default():
    assert not RequestFactory().get("/", headers={"X-Forwarded-Proto": "https"}).is_secure()


@pytest.mark.parametrize(
    ("name", "value", "read"),
    [
        ("VAK_TLS_PROXY", "1", lambda _: environment.has_tls_proxy("http://vak.example")),
        ("VAK_TLS_PROXY", "yes", lambda _: environment.has_tls_proxy("https://vak.example")),
        ("VAK_METRICS_TOKEN", "short", environment.token),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, name, value, read):
    monkeypatch.setenv(name, value)
    with pytest.raises(environment.ImproperlyConfigured, match=name):
        read(name)


def test_behind_a_proxy_from_start_to_stop(install):
    public = EXAMPLE["VAK_URL"]
    install.environment |= EXAMPLE | {"VAK_METRICS_TOKEN": TOKEN, "VAK_LOG_LEVEL": "info"}
    check = [sys.executable, ROOT / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    checked = subprocess.run(check, env=install.environment, capture_output=True, text=True)
    assert "no issues (1 silenced)" in checked.stdout, checked.stderr
    install.serve()
    install.url = last_url(Home(install.home))

    def connect():
        return http.client.HTTPConnection(urlsplit(install.url).netloc)

    browser = Browser(connect, **{"Host": urlsplit(public).netloc, "X-Forwarded-Proto": "https"})
    check_signing_in(browser, public, install.setup_url)
    assert Browser(connect).ask("/admin/").headers["Location"] == f"{public}/admin/"

    # Each is a connection of its own, which any of the web processes may take.
    token, secret = install.token("--user", "ana@acme.example"), marker()
    for _ in range(30):
        assert install.http("GET", f"/v1/conversations/{secret}?q={secret}", token)[0] == 404
    for _ in range(5):
        counted = series(Browser(connect).ask("/metrics", Authorization=f"Bearer {TOKEN}").text)
        assert counted['vak_requests_total{status="4xx",surface="api"}'] == 30
    assert counted['vak_requests_total{status="4xx",surface="pages"}'] == 3

    stop_with_work_in_flight(install, token, connect)
    lines = [json.loads(line) for line in install.log.read_text().splitlines()]
    assert sum(line.get("route") == "v1/conversations/<str:id>" for line in lines) == 30
    assert {line["level"] for line in lines} == {"info"}
    assert not re.search(f"{secret}|{urlsplit(install.setup_url).path}", install.log.read_text())


def stop_with_work_in_flight(install, token, connect):
    target = {"scope": "conversation:" + install.http("POST", "/v1/conversations", token)[1]["id"]}
    digest = install.http("POST", "/v1/data/erasure/preview", token, target)[1]["confirm_digest"]
    body = json.dumps({"items": [said("in flight")]}).encode()
    place = {"host": str(Home(install.home).sockets), "user": "vak", "dbname": "postgres"}
    with (
        psycopg.connect(**place) as blocker,
        closing(connect()) as slow,
        closing(connect()) as idle,
    ):
        blocker.execute("LOCK TABLE erasure_receipt IN SHARE MODE")
        _, request = install.http(
            "POST", "/v1/data/erasure", token, target | {"confirm_digest": digest}
        )
        waiting = "SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'relation'"
        eventually(lambda: install.rows(waiting))
        headers = {"Authorization": f"Bearer {token}", "Content-Length": str(len(body))}
        slow.request("POST", "/v1/conversations", body[:5], headers)
        idle.request("GET", "/livez")
        idle.getresponse().read()

        install.server.terminate()
        eventually(lambda: "Stopping" in install.log.read_text())
        time.sleep(1)
        slow.send(body[5:])
        made = json.load(slow.getresponse())
        blocker.rollback()
        assert install.server.wait(20) == 0, "An idle connection mustn't use up the 30 seconds."
    assert install.json("data", "cat", made["id"])[0]["content"] == "in flight"
    assert install.json("data", "receipt", request["id"])["receipt"]["outcome"] == "completed"

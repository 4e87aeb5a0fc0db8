"""Content gets into nothing that is kept in the clear, even when what handles it fails."""

import json
import logging
import subprocess
import traceback

import pytest
from django.db import connections
from django.test import Client
from django_q.models import OrmQ

from governance.exports.requests import request_export
from governance.models import Export
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import VakError
from lifecycle.keystore.cipher import Cipher
from tests.accounts.steps import everything_stored
from tests.api.test_access import ROUTES
from tests.console.visitor import visit
from tests.isolation.pages import opened_by
from tests.support import company
from tests.support.factories import marker
from vak_project.logs import ContentFreeFormatter, JsonFormatter

WRITES = {
    "conversations": {"items": [{"role": "user", "content": "@"}], "metadata": {"@": "@"}},
    "conversations/{chat}/items": {"items": [{"type": "function_call", "arguments": "@"}]},
    "search": {"q": "@"},
    "memories": {"content": "@ anew", "subject": "@", "person": "@"},
    "memories/search": {"query": "@"},
    "library": {"content": "@", "path": "@", "title": "@", "person": "@"},
    "files?name=@&person=@": {"@": "@"},
    "store/put": {"namespace": ["@"], "key": "@", "value": {"@": "@"}},
    "threads/read": {"thread_id": "@"},
    "inbox": {"conversation": "{chat}", "title": "@"},
    "guest_links": {"person": "@"},
    "logs": {"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "@"}}]}]}]},
}


@pytest.fixture
def logged(settings, caplog, monkeypatch):
    """Switches on metrics and the log of requests. Gives the log, in both of its forms."""
    settings.METRICS_TOKEN = "a token for the metrics"
    caplog.set_level(logging.INFO, "vak_project")
    client = Client()
    monkeypatch.setattr(company, "_client", lambda: client)
    forms = ContentFreeFormatter(), JsonFormatter()
    return lambda: "\n".join(form.format(one) for one in caplog.records for form in forms)


def fail_on(text, monkeypatch):
    """From now on, whatever encrypts or decrypts that text fails, and quotes it."""

    def checked(plain):
        if text.encode() in plain:
            raise ValueError(plain)
        return plain

    seal, open_ = Cipher.seal, Cipher.open
    monkeypatch.setattr(Cipher, "open", lambda *given: checked(open_(*given)))
    monkeypatch.setattr(Cipher, "seal", lambda own, one, *a, **k: seal(own, checked(one), *a, **k))


def write_everywhere(acme, world):
    for path, body in WRITES.items():
        text = json.dumps(body).replace("{chat}", str(world.made["chat"]))
        address = f"/v1/{path}".format_map(world.made).replace("@", world.text)
        yield acme.api().post(address, text.replace("@", world.text).encode())


@pytest.mark.parametrize("all_reads", [False, pytest.param(True, marks=pytest.mark.soak)])
def test_a_marker_is_in_no_log_error_task_metric_or_record(
    acme, world, logged, all_reads, caplog, heartbeat, monkeypatch, settings, wait
):
    reads = ["/v1/conversations", f"/v1/search?q={world.text}", f"/v1/nowhere/{world.text}"]
    if all_reads:
        reads += (f"/v1/{one[4:]}".format_map(world.made) for one in ROUTES if one[:3] == "GET")
    assert [one.status_code for one in write_everywhere(acme, world) if one.status_code > 299] == []
    request_export(acme.scope(world.made["chat"]), actor=acme.owner)
    for chore in ("integrity/verify", "catalog/rebuild"):
        acme.api("owner").post(f"/v1/data/{chore}")

    fail_on(world.text, monkeypatch)
    answers = [*write_everywhere(acme, world)]
    answers += [acme.api("owner").get(one) for one in reads]
    for who, start in (("member", "/me/"), ("owner", "/admin/")) if all_reads else ():
        (client := visit(acme, who)).raise_request_exception = False
        answers += opened_by(client, start).values()
    (client := visit(acme, "member")).raise_request_exception = False
    answers.append(client.get(f"/me/items/{world.made['chat'].hex}/"))
    assert answers[-1].status_code == 500
    queued = [one.task for one in OrmQ.objects.all()]
    wait(minutes=6)
    heartbeat()

    errors = [one for one in answers if one.status_code >= 400]
    assert sum(one.status_code == 500 for one in errors) >= 10
    assert Export.objects.filter(run__status="failed").exists()
    assert sum(world.text in str(one.exc_info) for one in caplog.records) >= 10
    keys = connections["keys"].settings_dict["NAME"]
    kept = {
        "log": logged(),
        "error pages": "".join(one.text + str(one.headers) for one in errors),
        "tasks": str(queued),
        "metrics": company.Api(settings.METRICS_TOKEN).get("/metrics").text,
        "audit log": str(list(AuditRecord.objects.values())),
        "database": everything_stored(),
        # Closing these files here would drop this process's locks on them.
        "key store": str(subprocess.check_output(["cat", keys, f"{keys}-wal"])),
    }
    assert "ValueError" in kept["log"]
    assert "vak_requests_total" in kept["metrics"]
    assert [place for place, text in kept.items() if world.text in text] == []


def test_a_download_that_fails_midway_tells_the_web_server_nothing(acme, logged, monkeypatch):
    """The web server prints whatever is raised to it."""
    path = f"/v1/files/{acme.attach((text := marker()).encode())}/content"
    body = acme.api().get(path).streaming_content
    fail_on(text, monkeypatch)
    with pytest.raises(VakError) as raised:
        list(body)
    assert text not in "".join(traceback.format_exception(raised.value)) + logged()
    assert "ValueError" in logged()

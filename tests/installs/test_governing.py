"""A privacy officer's work through the real command, and a bundle through the real server."""

import json
import urllib.request
import zipfile

import pytest

from tests.support.company import said
from tests.support.install import Install, eventually

STEWARD = "--as steward@acme.example"


@pytest.fixture
def vak(install, tmp_path):
    install.init()
    chats = [
        {"messages": [said(text)], "metadata": {"person": person}}
        for person, text in (("ana@x.example", "merger"), ("slack:A", "lunch"), ("bo", "holiday"))
    ]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))

    install.vak("import chats.jsonl --agent helper --space care")
    install.vak("users add steward@acme.example --role steward")
    return install.vak


def test_answering_a_person_who_is_partly_held(vak, install, tmp_path):
    assert vak("people link ana@x.example slack:A")["conversations"] == 2
    access = vak("data subjects open access slack:A --reference DSR-1")["id"]
    vak(f"data subjects check {access} --method contact")
    assert vak(f"data subjects export {access} --to ana.zip")["counts"]["messages"] == 2
    (tmp_path / "key.pem").write_text(install.run("data", "keys", "public").stdout)
    offline = Install(tmp_path / "no-home")
    assert offline.json("data", "verify-export", "ana.zip", "--public-key", "key.pem")["valid"]
    assert vak("data export --scope person:bo --to ana.zip", 1)["error"]["code"] == "bad_path"

    hold = vak("data hold create --filter words=merger --matter M --reason Why")["id"]
    erase = f"data erase --scope person:ana@x.example {STEWARD}"
    blocked = vak(f"{erase} --confirm {vak(f'{erase} --preview')['confirm_digest']} --wait", 1)
    assert (blocked["status"], blocked["reason"]) == ("blocked", "hold")
    vak(f"data hold release {hold} --reason Settled")
    request = vak(f"{erase} --confirm {vak(f'{erase} --preview')['confirm_digest']} --wait")
    assert (
        vak(f"data approve {request['id']} {STEWARD}", 1)["error"]["code"] == "second_admin_needed"
    )
    done = vak(f"data approve {request['id']} --wait")
    assert (done["status"], done["erased"]["conversations"], done["erased"]["exports"]) == (
        "completed",
        2,
        1,
    )
    assert vak("people find slack:A")["erasures"][0]["erasure"] == done["id"]


def test_labels_quotas_and_the_end_of_a_tenant(vak, install):
    vak("data labels create Short --rule conversation:delete_after=30d")
    attach = "data labels attach Short --scope space:care"
    assert vak(attach, 1)["error"]["code"] == "confirmation_needed"
    preview = vak(f"{attach} --preview")
    assert preview["preview"]["ends_sooner"] == 3
    assert vak(f"{attach} --confirm {preview['confirm_digest']}")["chain"][-1]["label"] == "Short"
    assert (
        "space:care has Short"
        in install.run("data", "labels", "effective", "--scope", "agent:helper").stdout
    )
    assert vak("data quota set --scope agent:helper --soft 1kB --hard 1MB")[0]["hard"] == 10**6
    install.run("agents", "revoke", "helper", expect=2)
    assert vak("agents revoke helper --yes")["state"] == "revoked"

    vak("data retention --offboarding-days 0")
    request = vak(f"tenant offboard --confirm {vak('tenant offboard --preview')['confirm_digest']}")
    assert vak(f"data approve {request['id']} --wait {STEWARD}")["status"] == "completed"
    assert vak(f"data receipt {request['id']}")["receipt"]["erased"]["conversations"] == 3
    assert vak("data grep holiday", 1)["error"]["code"] == "erased"


def test_the_worker_builds_a_bundle_and_the_server_streams_it(vak, install, tmp_path):
    token = install.token("--user", "steward@acme.example")
    status, run = install.serve().http("POST", "/v1/data/export", token, {"scope": "space:care"})
    path = f"/v1/data/export/{run['id']}"
    eventually(lambda: install.http("GET", path, token)[1]["status"] == "completed")
    request = urllib.request.Request(
        f"{install.url}{path}/bundle", None, {"Authorization": f"Bearer {token}"}
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        (tmp_path / "bundle.zip").write_bytes(response.read())
    with zipfile.ZipFile(tmp_path / "bundle.zip") as bundle:
        assert (status, b"holiday" in bundle.read("index.html")) == (202, True)

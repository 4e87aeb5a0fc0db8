import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from django.conf import settings

from governance.quotas import set_quota
from lifecycle.catalog.models import Node
from lifecycle.importers import history, importing
from lifecycle.importers.models import ImportRun
from lifecycle.importers.uploaded import Upload
from lifecycle.objects.streams import CHUNK_BYTES
from tests.support.factories import marker
from tests.support.importing import posted, slack_export, wait_for_imports

LINES = {"Accept": "application/x-ndjson"}


def nameless_files():
    """What is in each file that this process has open in the data folder, under no name."""
    found = []
    for handle in Path("/proc/self/fd").glob("*"):
        with suppress(FileNotFoundError):
            target = str(handle.readlink())
            if target.startswith(str(settings.VAK_HOME.objects)) and target.endswith("(deleted)"):
                found.append(handle.read_bytes())
    return found


def test_an_upload_is_imported_and_its_problems_are_listed(acme):
    export = slack_export(general=[posted("ANA", "hello"), {"type": "message", "user": "BO"}])
    answer = acme.api("owner").post("/v1/imports?agent=helper&split=day", export).json()
    assert (answer["conversations"], answer["messages"], answer["failed"]) == (1, 1, 1)
    assert answer["problems"][0]["file"].endswith("general/2020-01-01.json")
    assert Node.objects.get(pk=acme.find("hello")[0]).agent.name == "helper"


@pytest.mark.skipif(not Path("/proc/self/fd").exists(), reason="It looks at open files in /proc.")
@pytest.mark.parametrize("to_the_end", [True, False])
def test_an_upload_is_never_in_the_clear_and_ends_with_its_import(acme, to_the_end):
    word = marker()
    export = slack_export(general=[posted("ANA", word)])
    assert word.encode() in export
    response = acme.api("owner").post("/v1/imports", export, **LINES)
    (kept,) = nameless_files()
    assert len(kept) > len(export)
    assert word.encode() not in kept
    if to_the_end:
        steps = [json.loads(line) for line in response.streaming_content]
        assert [steps[0]["finished"], steps[-1]["finished"]] == [False, True]
    response.close()
    assert (nameless_files(), len(acme.find(word))) == ([], to_the_end)


def test_a_refusal_comes_as_a_status_or_as_the_last_line(acme):
    api = acme.api("owner")
    assert api.post("/v1/imports", b"PK\3\4 cut off", **LINES).status_code == 400
    set_quota(acme.scope(f"tenant:{acme.id}"), soft=None, hard=1, actor=acme.owner)
    response = api.post("/v1/imports", slack_export(general=[posted("ANA", "hello")]), **LINES)
    *_, last = response.streaming_content
    assert json.loads(last)["error"]["code"] == "quota_exceeded"
    (kept,) = api.get("/v1/imports").json()["data"]
    assert (kept["status"], kept["error"]) == ("failed", "quota_exceeded")


def test_an_import_in_the_background_keeps_its_counts_and_no_content(acme, later):
    api, word = acme.api("owner"), marker()
    export = slack_export(**{word: [posted("ANA", word), posted("BO", "a", ts=word)]})
    begun = api.post("/v1/imports?background=true", export, Vak_File_Name=word)
    wait_for_imports()
    kept = api.get(f"/v1/imports/{begun.json()['id']}").json()
    assert (begun.status_code, kept["status"], len(acme.find(word))) == (202, "completed", 1)
    assert (kept["counts"]["messages"], kept["counts"]["failed"]) == (1, 1)
    assert word not in str(list(ImportRun.objects.values()))
    assert nameless_files() == []
    later(days=91)
    assert not ImportRun.objects.exists()


def test_an_import_can_be_stopped_and_a_silent_one_shows_as_abandoned(acme, monkeypatch, wait):
    monkeypatch.setattr(history, "_SECONDS_BETWEEN", 0)
    monkeypatch.setattr(importing, "_BATCH_CONVERSATIONS", 1)
    api, export = acme.api("owner"), slack_export(a=[posted("A", "a", 2)], b=[posted("B", "b")])
    lines = api.post("/v1/imports", export, **LINES).streaming_content
    path = f"/v1/imports/{json.loads(next(lines))['id']}"
    assert api.get(path).json()["status"] == "running"
    wait(minutes=11)
    assert api.get(path).json()["status"] == "abandoned"
    api.post(f"{path}/stop")
    assert json.loads([*lines][-1])["error"]["code"] == "stopped"
    kept = api.get(path).json()
    assert (kept["status"], kept["counts"]["messages"], Node.objects.count()) == ("cancelled", 1, 1)


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, 2 * CHUNK_BYTES + 5])
def test_an_upload_reads_back_from_any_place(stores, size):
    data, upload = os.urandom(size), Upload()
    upload.write(data)
    stream = upload.open()
    for at in (size, 0, max(0, size - 7), size // 2):
        stream.seek(at)
        assert stream.read() == data[at:]
    upload.close()

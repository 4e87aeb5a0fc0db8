import json
import os
from contextlib import suppress
from pathlib import Path

import pytest
from django.conf import settings

from governance.quotas import set_quota
from lifecycle.catalog.models import Node
from lifecycle.importers.uploaded import Upload
from lifecycle.objects.streams import CHUNK_BYTES
from tests.support.factories import marker
from tests.support.importing import posted, slack_export

LINES = {"Accept": "application/x-ndjson"}


def nameless_files():
    """What is in each file that this process has open in the data folder, under no name."""
    found = []
    for handle in Path("/proc/self/fd").iterdir():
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


@pytest.mark.parametrize("size", [0, CHUNK_BYTES, 2 * CHUNK_BYTES + 5])
def test_an_upload_reads_back_from_any_place(stores, size):
    data, upload = os.urandom(size), Upload()
    upload.write(data)
    stream = upload.open()
    for at in (size, 0, max(0, size - 7), size // 2):
        stream.seek(at)
        assert stream.read() == data[at:]
    upload.close()

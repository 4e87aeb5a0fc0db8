"""Small here, and large in `make soak`."""

import json
import random
import shutil
import signal
import time

import pytest

from benchmarks.exports import FORMATS
from tests.support.company import said

soak = pytest.mark.soak


def write_chats(path, count):
    draw = random.Random(0)
    words = [f"w{n}" for n in range(5000)]
    with path.open("w") as file:
        for n in range(count):
            chat = [said(" ".join(draw.choices(words, k=180))) for _ in range(9)]
            file.write(("," if n else "[") + json.dumps({"messages": [*chat, said(f"only{n}")]}))
        file.write("]")


@pytest.mark.parametrize("count", [2500, pytest.param(110_000, marks=soak)])
def test_an_array_on_one_line_is_streamed_in_and_out(install, tmp_path, count):
    """The large one is a gigabyte, with over a million messages."""
    install.init()
    write_chats(tmp_path / "chats.json", count)
    assert install.peak_megabytes("import", tmp_path / "chats.json") < 400
    (tmp_path / "chats.json").unlink()
    assert install.json("data", "usage")[0]["entries"] == count * 10
    export = ("data", "export", "--scope", "tenant:Acme", "--to", tmp_path / "all.zip")
    assert install.peak_megabytes(*export) < 400
    assert install.json("data", "exports", "list")[0]["counts"]["messages"] == count * 10
    assert len(install.json("data", "grep", f"only{count - 1}")) == 1


@soak
@pytest.mark.parametrize("name", ["ChatGPT", "Slack", "Telegram"])
def test_a_gigabyte_is_imported_and_imported_again_in_flat_memory(install, tmp_path, name):
    """Of Slack and Telegram it is one conversation, and of Telegram one JSON value."""
    install.init()
    (folder := tmp_path / "export").mkdir()
    path, stored = FORMATS[name](folder, 10**9), []
    for _ in range(2):
        assert install.peak_megabytes("import", path) < 500
        stored.append(install.json("data", "usage")[0]["entries"])
    shutil.rmtree(folder)
    assert stored[0] == stored[1] > 10**6


@pytest.mark.parametrize(("count", "kills"), [(2500, 2), pytest.param(40_000, 25, marks=soak)])
def test_a_killed_import_resumes_with_nothing_lost_or_doubled(install, tmp_path, count, kills):
    install.init()
    write_chats(tmp_path / "chats.json", count)
    draw = random.Random(0)
    for attempt in range(kills):
        process = install.start("import", tmp_path / "chats.json")
        time.sleep(1.5 + draw.random() * (1 + attempt / 4))
        process.send_signal(signal.SIGKILL)
        process.wait()
    last = install.json("import", tmp_path / "chats.json")
    assert last["conversations"] + last["skipped"] == count
    checked = install.json("data", "verify")
    assert (checked["nodes"], checked["findings"]) == (count, [])


@pytest.mark.parametrize(("count", "kills"), [(4500, 2), pytest.param(100_000, 20, marks=soak)])
def test_a_killed_erasure_resumes_and_counts_each_conversation_once(
    install, tmp_path, count, kills
):
    install.init()
    install.run("users", "add", "steward@acme.example", "--role", "steward")
    chats = (json.dumps({"messages": [said(f"chat {n}")]}) for n in range(count))
    (tmp_path / "chats.jsonl").write_text("\n".join(chats))
    install.run("import", "chats.jsonl", "--agent", "bulk")
    erase = ("data", "erase", "--scope", "agent:bulk", "--as", "steward@acme.example")
    request = install.json(*erase, "--confirm", install.json(*erase, "--preview")["confirm_digest"])
    install.run("data", "approve", request["id"])
    gone = "SELECT count(*) FROM lifecycle_node WHERE state = 'erased'"
    for _ in range(kills):
        before, process = install.rows(gone), install.start("data", "gc")
        while process.poll() is None and install.rows(gone) == before:
            time.sleep(0.005)
        time.sleep(random.random() / 30)
        process.send_signal(signal.SIGKILL)
        process.wait()
    install.run("data", "gc")
    erased = install.json("data", "receipt", request["id"])["receipt"]["erased"]
    assert (erased["conversations"], erased["keys"], install.rows(gone)) == (
        count,
        count,
        [(count,)],
    )
    assert install.rows("SELECT count(*) FROM lifecycle_segment") == [(0,)]

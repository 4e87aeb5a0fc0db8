"""Small here, and large in `make soak`."""

import json
import os
import random
import signal
import subprocess
import time

import pytest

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


def start_import(install, path):
    return subprocess.Popen(
        [*install.command, "import", str(path)],
        env=install.environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def peak_megabytes(process):
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0
    return usage.ru_maxrss / (1 << 20 if os.uname().sysname == "Darwin" else 1 << 10)


@pytest.mark.parametrize("count", [2500, pytest.param(110_000, marks=soak)])
def test_an_array_on_one_line_is_streamed(install, tmp_path, count):
    """The large one is a gigabyte, with over a million messages."""
    install.init()
    write_chats(tmp_path / "chats.json", count)
    assert peak_megabytes(start_import(install, tmp_path / "chats.json")) < 400
    (tmp_path / "chats.json").unlink()
    assert install.json("data", "usage")[0]["entries"] == count * 10
    assert len(install.json("data", "grep", f"only{count - 1}")) == 1


@pytest.mark.parametrize(("count", "kills"), [(2500, 2), pytest.param(40_000, 25, marks=soak)])
def test_a_killed_import_resumes_with_nothing_lost_or_doubled(install, tmp_path, count, kills):
    install.init()
    write_chats(tmp_path / "chats.json", count)
    draw = random.Random(0)
    for attempt in range(kills):
        process = start_import(install, tmp_path / "chats.json")
        time.sleep(1.5 + draw.random() * (1 + attempt / 4))
        process.send_signal(signal.SIGKILL)
        process.wait()
    last = install.json("import", tmp_path / "chats.json")
    assert last["conversations"] + last["skipped"] == count
    checked = install.json("data", "verify")
    assert (checked["nodes"], checked["findings"]) == (count, [])

"""One machine under load, with its processes killed and its disk filled. `SEED` picks the run."""

import shutil
import sqlite3
import subprocess
import time
from collections import Counter, defaultdict
from contextlib import closing, suppress
from random import Random
from statistics import median
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import psycopg
import pytest

from tests.deploy.scrapes import TOKEN, series
from tests.faults.load import SEED, Load
from tests.support.install import Install, eventually

# What shows that each is back.
SIGNS = {"web": ["writes"], "worker": ["receipts"], "postgres": ["writes", "receipts"]}
USE_UP_THE_LOG = """
    SELECT pg_logical_emit_message(true, '', ''), pg_switch_wal() FROM generate_series(1, 30)
"""


def under_load(install):
    def key_rows(statement):
        with closing(sqlite3.connect(install.home / "keys" / "keys.sqlite3")) as keys:
            return keys.execute(statement).fetchall()

    install.init()
    token = install.token("--user", "owner@acme.example")
    return Load([install.serve()], token, SEED, install.rows, key_rows)


def family(install, part):
    """The part's first process and then the others, or none while it is down."""
    with suppress(psutil.Error, OSError, IndexError):
        if part == "postgres":
            pid = (install.home / "postgres/18/postmaster.pid").read_text().split()[0]
            firsts = [psutil.Process(int(pid))]
        else:
            firsts = psutil.Process(install.server.pid).children()
        word = {"web": "granian", "worker": "server.worker"}.get(part, str(install.home))
        for first in firsts:
            if first.status() != psutil.STATUS_ZOMBIE and word in " ".join(first.cmdline()):
                members = [first, *first.children(recursive=True)]
                return [one for one in members if one.status() != psutil.STATUS_ZOMBIE]
    return []


def kill(install, part, share):
    """The first process if `share` is under a third, and else one of the others."""
    while True:
        first, *others = eventually(lambda: family(install, part), 120)
        victim = others[int(share * 997) % len(others)] if others and share > 1 / 3 else first
        with suppress(psutil.NoSuchProcess):
            return victim.kill()


@pytest.mark.parametrize("kills", [3, pytest.param(200, marks=pytest.mark.soak)])
def test_kill_9_at_random_moments(install, kills):
    random, killed, waits = Random(SEED), Counter(), defaultdict(list)
    parts = [[*SIGNS][n % 3] for n in range(kills)]
    random.shuffle(parts)
    with under_load(install) as load:
        load.wait_for("writes", "receipts")
        for number, part in enumerate(parts, 1):
            time.sleep(random.uniform(0, 0.7))
            kill(install, part, random.random())
            killed[part] += 1
            # One in five is followed by the next before Vak has recovered.
            if random.random() > 0.2 or number == kills:
                waits[part].append(load.wait_for(*SIGNS[part]))
                print(number, part, round(waits[part][-1], 1), flush=True)
    seconds = {part: (round(median(all), 1), round(max(all), 1)) for part, all in waits.items()}
    print(killed, "median and longest recovery", seconds, load.check())
    children = psutil.Process(install.server.pid).children()
    assert psutil.STATUS_ZOMBIE not in [one.status() for one in children]


@pytest.fixture
def on_a_small_disk(_migrated_home, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("It takes the right to mount a tmpfs.")
    made = Install(disk / "home", VAK_METRICS_TOKEN=TOKEN)
    made.log = tmp_path / "log"
    try:
        shutil.copytree(_migrated_home, made.home)
        yield made
    finally:
        (disk / "ballast").unlink(missing_ok=True)
        made.stop()
        subprocess.run(["umount", disk], check=True)


def fill(ballast):
    with ballast.open("ab", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 20))


def scrape(install):
    request = Request(f"{install.url}/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    with build_opener(ProxyHandler({})).open(request) as answer:
        return series(answer.read().decode())


@pytest.mark.soak
def test_a_full_disk(on_a_small_disk):
    install = on_a_small_disk
    ballast = install.home.parent / "ballast"
    with under_load(install) as load:
        for also in ("nothing", "no room for the log", *SIGNS):
            load.wait_for("writes", "receipts")
            failed = load.failures.total()
            fill(ballast)
            if also == "nothing":
                assert scrape(install)["vak_disk_free_bytes"] < 1 << 20
            elif also in SIGNS:
                kill(install, also, 0)
            else:
                with pytest.raises(psycopg.OperationalError):
                    install.rows(USE_UP_THE_LOG)
            for _ in range(100):  # Whatever Vak frees is taken too.
                time.sleep(0.1)
                fill(ballast)
            assert load.failures.total() > failed, "The full disk stopped nothing."
            ballast.unlink()
            print(also, round(load.wait_for("writes", "receipts"), 1), flush=True)
    print(load.check())
    assert scrape(install)['vak_requests_total{status="2xx",surface="api"}'] > 0
    assert install.server.poll() is None

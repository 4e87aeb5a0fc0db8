"""Commands that go through a whole tenant: their time, and the most memory that they have."""

import time
from collections.abc import Iterator
from uuid import uuid4

import psutil

from benchmarks.measures import Row
from benchmarks.scale.cast import TENANT
from benchmarks.scale.installs import Sized

_SCOPE = ("--scope", f"tenant:{TENANT}")


def measure(vak: Sized) -> Iterator[Row]:
    """With no server running. It leaves the tenant as it can be measured again."""

    def timed(work: str, *arguments: str) -> list[Row]:
        spent, started = _cpu_seconds(vak), time.perf_counter()
        peak = vak.peak_megabytes("data", *arguments)
        return [
            Row(work, "s", time.perf_counter() - started),
            Row("its CPU time, with PostgreSQL's", "s", _cpu_seconds(vak) - spent),
            Row("its peak memory", "MB", peak),
        ]

    def one_figure(statement: str) -> int:
        with vak.connect() as database:
            ((figure,),) = database.execute(statement)
        return int(figure)

    stored = "SELECT count(*) FROM lifecycle_node WHERE state <> 'erased' AND kind = 'conversation'"
    days = one_figure("SELECT max(expire_days) FROM lifecycle_node WHERE kind = 'conversation'") + 1
    label = uuid4().hex
    vak.run("data", "labels", "create", label, "--rule", f"conversation:delete_after={days}d")
    yield from timed("relabel the tenant", "labels", "attach", label, *_SCOPE)
    assert one_figure(f"{stored} AND expire_days = {days}") > vak.built.conversations / 4
    yield from timed("preview erasing it", "erase", *_SCOPE, "--preview")
    yield from timed("rotate its key", "keys", "rotate", "--wait")
    yield from timed("verify it", "verify")
    checked = "SELECT nodes FROM reconciler_lastverification WHERE findings = '[]'"
    assert one_figure(checked) >= vak.built.conversations
    yield from timed("export it", "export", *_SCOPE)
    made = vak.run("data", "exports", "list")[0]
    assert made["counts"]["conversations"] == one_figure(f"{stored} AND state <> 'trashed'")
    vak.run("data", "exports", "discard", made["id"])
    yield from timed("rebuild its catalog", "rebuild-catalog")
    yield from timed("index it again, under the new key", "gc")
    assert one_figure("SELECT count(DISTINCT generation) FROM lifecycle_searchentry") == 1


def _cpu_seconds(vak: Sized) -> float:
    """Of the commands and database sessions that have ended."""
    time.sleep(0.2)
    (lock_file,) = vak.home.postgres.glob("*/postmaster.pid")
    parents = (psutil.Process(), psutil.Process(int(lock_file.read_text().split()[0])))
    return sum(t.children_user + t.children_system for t in (one.cpu_times() for one in parents))

"""Importing each format through the command."""

import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.exports import FORMATS
from benchmarks.measures import Row
from benchmarks.vak import Vak


def measure(vak: Vak, name: str, folder: Path, megabytes: int) -> Iterator[Row]:
    """With the server stopped, so that no worker competes. Starting the command counts."""
    (folder := folder / "export").mkdir()
    path = FORMATS[name](folder, megabytes * 10**6)
    vak.stop()
    vak.run("data", "usage")  # It starts the database.
    started = time.perf_counter()
    peak = vak.peak_megabytes("import", str(path))
    yield Row(name, "MB/s", megabytes / (time.perf_counter() - started))
    with vak.connect() as database:
        # The command indexes only the start of a long conversation, and leaves the rest to a tick.
        while database.execute("SELECT 1 FROM lifecycle_node WHERE index_due").fetchone():
            vak.run("data", "gc")
    yield Row(f"{name}: until all is indexed", "MB/s", megabytes / (time.perf_counter() - started))
    yield Row(f"{name}: peak memory", "MB", peak)

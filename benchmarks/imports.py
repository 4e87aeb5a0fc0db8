"""Importing each format through the command."""

import os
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
    started, used = time.perf_counter(), os.times().children_user
    peak = vak.peak_megabytes("import", str(path))
    yield Row(name, "MB/s", megabytes / (time.perf_counter() - started))
    yield Row(f"{name}: the command's CPU", "MB/s", megabytes / (os.times().children_user - used))
    yield Row(f"{name}: peak memory", "MB", peak)

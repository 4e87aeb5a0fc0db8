"""Files, in and out."""

import json
import random
import time
from collections.abc import Iterator
from statistics import median

from benchmarks.measures import Row
from benchmarks.vak import Vak

_BYTES = "application/octet-stream"


def measure(vak: Vak, megabytes: int = 200) -> Iterator[Row]:
    """Each file is different and random, so that neither deduplication nor compression helps."""
    ups, downs = [], []
    for seed in range(3):
        content = random.Random(seed).randbytes(megabytes * 10**6)
        vak.reconnect()
        started = time.perf_counter()
        file = json.load(vak.send("POST", f"/v1/files?name={seed}.bin", content, _BYTES))
        stored = time.perf_counter()
        received = vak.fetch("GET", f"/v1/files/{file['id']}/content")
        downs.append(time.perf_counter() - stored)
        ups.append(stored - started)
        assert received == content
    yield Row(f"upload a file of {megabytes} MB", "MB/s", megabytes / median(ups))
    yield Row("download it", "MB/s", megabytes / median(downs))

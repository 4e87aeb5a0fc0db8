"""A built install, made in a folder or found there."""

import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.scale.cast import TENANT, Built
from benchmarks.vak import Vak


class Sized(Vak):
    def __init__(self, folder: Path, built: Built) -> None:
        super().__init__(folder / "home")
        self.folder, self.built = folder, built
        self.agent_token = built.tokens["agent"]
        self.owner_token, self.steward_token = built.tokens["owner"], built.tokens["steward"]

    def run(self, *arguments: str) -> Any:
        return super().run("--tenant", TENANT, *arguments)

    def peak_megabytes(self, *arguments: str) -> float:
        return super().peak_megabytes("--tenant", TENANT, *arguments)


@contextmanager
def sized(parent: Path, number: int, pool: list[str]) -> Iterator[Sized]:
    """With its database running, and no server."""
    folder = parent / str(number)
    record = folder / "built.json"
    if not record.exists():
        _build(folder, number, pool)
    vak = Sized(folder, Built(**json.loads(record.read_text())))
    try:
        vak.run("data", "gc")
        vak.require_durability()
        yield vak
    finally:
        vak.stop()


def _build(folder: Path, number: int, pool: list[str]) -> None:
    new = Vak(folder / "home")
    if new.home.path.exists():  # An earlier build was cut off.
        new.stop()
        shutil.rmtree(new.home.path)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        built = subprocess.run(
            [sys.executable, "-m", "benchmarks.scale", str(number)],
            input=json.dumps(pool).encode(),
            env=new.environment,
            stdout=subprocess.PIPE,
            check=True,
        )
    finally:
        new.stop()
    (folder / "built.json").write_bytes(built.stdout)

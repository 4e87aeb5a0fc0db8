"""The pass that a server makes as it starts."""

import shutil
from collections.abc import Collection
from pathlib import Path

from reconciler.tasks import start_ticking


def boot(runtime: Path, in_use: Collection[str]) -> None:
    """Sweep `runtime/` of all but the names in use, and set up the heartbeat."""
    for path in runtime.iterdir():
        if path.name in in_use:
            continue
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()
    start_ticking()

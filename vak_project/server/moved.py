"""Destroying the SQLite file that a key store was moved out of, even after a crash."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from django.conf import settings
from django.db import connections

from lifecycle.keystore.database import KEYS, MOVED, is_sqlite
from lifecycle.keystore.scratch import overwrite


def destroy_moved_key_store() -> bool:
    """Whether there was one. It is renamed first, since half of a file doesn't say what it is."""
    own = settings.DATABASES[KEYS]["NAME"]
    path = Path(own) if is_sqlite() else settings.VAK_HOME.keys / "keys.sqlite3"
    doomed = path.with_name(f"{path.name}.moved")
    if path.is_file() and _says_moved(path):
        connections[KEYS].close()
        path.rename(doomed)
    if not doomed.exists():
        return False
    for file in (*(path.with_name(path.name + end) for end in ("-wal", "-shm")), doomed):
        with suppress(FileNotFoundError), file.open("r+b") as opened:
            overwrite(opened)
            file.unlink()
    return True


def _says_moved(path: Path) -> bool:
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as old:
        return old.execute("SELECT database_address FROM keystore_pin").fetchall() == [(MOVED,)]
    return False

"""A passing copy of the key store. Its file has no name, so no crash can leave keys lying about."""

import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.conf import settings
from django.core.management.color import no_style
from django.db import OperationalError, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

from lifecycle.connections import another, shipped_migrations, using
from lifecycle.errors import StoreUnavailable
from lifecycle.keystore.database import KEYS, is_sqlite

_BLOCK = 1024 * 1024
_ROWS = 2000
_PRAGMAS = "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF"
_SOURCE = "source"


def key_models() -> list[type[Model]]:
    return list(apps.get_app_config("keystore").get_models())


def overwrite(file: IO[bytes]) -> None:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    for at in range(0, size, _BLOCK):
        file.write(bytes(min(_BLOCK, size - at)))
    file.flush()
    os.fsync(file.fileno())


class Scratch:
    """An SQLite database. Fill it once, by `load` or `copy_live`."""

    def __init__(
        self, connection: BaseDatabaseWrapper, filler: sqlite3.Connection, file: IO[bytes]
    ) -> None:
        self.connection, self._filler, self._file = connection, filler, file

    def load(self, chunks: Iterable[bytes]) -> None:
        with _explained():
            self._file.writelines(chunks)
            self._file.flush()

    def chunks(self) -> Iterator[bytes]:
        handle = self._file.fileno()
        for at in range(0, os.fstat(handle).st_size, _BLOCK):
            yield os.pread(handle, _BLOCK, at)

    def rows(self, statement: str, *params: object) -> Iterator[tuple[Any, ...]]:
        with self.connection.wrap_database_errors:
            yield from self.connection.connection.execute(statement, params)

    def copy_live(self) -> None:
        """The key store as it is at one moment. Writers don't wait for it."""
        with _explained(), another(KEYS) as live:
            if is_sqlite():
                live.ensure_connection()
                live.connection.backup(self._filler)
                # The header says that it has a write-ahead log, which takes a name. The
                # connection that copied it has seen that, so the other one does the reading.
                self._filler.close()
                os.pwrite(self._file.fileno(), b"\1\1", 18)
                return
            with using(self.connection):
                with self.connection.schema_editor() as editor:
                    for model in key_models():
                        editor.create_model(model)
                for label, name in shipped_migrations():
                    MigrationRecorder(self.connection).record_applied(label, name)
            with live.cursor() as cursor:
                cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            copy_rows(live, self.connection)


@contextmanager
def scratch() -> Iterator[Scratch]:
    with _explained():
        handle, name = tempfile.mkstemp(dir=settings.VAK_HOME.runtime)
    with ExitStack() as stack:
        file = os.fdopen(handle, "r+b")
        stack.callback(_wipe, file)
        try:
            sqlite = {"ENGINE": "django.db.backends.sqlite3", "NAME": name}
            options = {"init_command": _PRAGMAS}
            connection = stack.enter_context(another(KEYS, **sqlite, OPTIONS=options))
            connection.ensure_connection()
            filler = stack.enter_context(closing(sqlite3.connect(name)))
            filler.executescript(_PRAGMAS)
        finally:
            Path(name).unlink()
        yield Scratch(connection, filler, file)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, OperationalError) as error:
        raise StoreUnavailable(
            f"The key store can't be copied: {error}.", "Make room in the data folder."
        ) from None


def _wipe(file: IO[bytes]) -> None:
    with suppress(OSError), file:
        overwrite(file)


def copy_rows(source: BaseDatabaseWrapper, target: BaseDatabaseWrapper) -> None:
    """Every table, into an empty key store of either kind, in one transaction."""
    connections[_SOURCE] = source
    try:
        with using(target), transaction.atomic(using=KEYS), target.cursor() as cursor:
            for model in key_models():
                rows = model._default_manager.using(_SOURCE).iterator(_ROWS)
                while some := list(islice(rows, _ROWS)):
                    model._default_manager.using(KEYS).bulk_create(some)
            for statement in target.ops.sequence_reset_sql(no_style(), key_models()):
                cursor.execute(statement)
    finally:
        del connections[_SOURCE]

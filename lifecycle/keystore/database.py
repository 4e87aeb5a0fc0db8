"""Routing to the key store, and its transactions."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import connections, transaction
from django.db.models import Model

from lifecycle.errors import StoreRefused
from lifecycle.jsontext import encode

KEYS = "keys"
WRONG_ADDRESS = (
    "This key store serves a database at another address. If the database has moved for good, "
    "an owner can run `vak data keys adopt`, which shuts the old one out."
)
# In place of the pinned address, each of these shuts every database out.
FENCED = "fenced"
MOVED = "moved"
STALE = "stale"
_SHUT_OUT = {
    FENCED: "Another machine has the writer's lease, so this one serves nothing. "
    "See `vak data sync status`.",
    STALE: "A backup destination has decisions that this key store lacks, so it serves nothing. "
    "Stop Vak, move the keys folder aside, and run `vak data keys recover`.",
    MOVED: "This key store was moved. Set VAK_KEYSTORE_URL to its new place.",
}
_SCRUB_WAIT_MS = 500


class Router:
    def db_for_read(self, model: type[Model], **hints: object) -> str:
        return KEYS if model._meta.app_label == "keystore" else "default"

    db_for_write = db_for_read

    def allow_migrate(self, db: str, app_label: str, **hints: object) -> bool:
        return (db == KEYS) == (app_label == "keystore")


def is_sqlite() -> bool:
    return connections[KEYS].vendor == "sqlite"


def query(statement: str, params: Sequence[object]) -> list[tuple[Any, ...]]:
    """Read with plain SQL, for the lookups that every turn makes. Pass ids as hex."""
    store = connections[KEYS]
    if store.connection is None:
        store.ensure_connection()
    with store.wrap_database_errors:
        cursor = store.create_cursor()  # Without Django's wrappers, which cost more than the query.
        cursor.execute(statement, params)
        rows: list[tuple[Any, ...]] = cursor.fetchall()
    return rows


def query_among(start: str, hexes: Sequence[str]) -> list[tuple[Any, ...]]:
    """Read rows whose id, in the column that `start` ends with, is any of these."""
    if is_sqlite():
        return query(f"{start} IN (SELECT value FROM json_each(%s))", [encode(hexes).decode()])
    return query(f"{start} = ANY(%s::uuid[])", [list(hexes)])


def as_hex(column: str) -> str:
    return column if is_sqlite() else f"replace({column}::text, '-', '')"


def insert(model: type[Model], columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Insert many rows without building a model instance for each. Pass ids as hex."""
    marks = ", ".join(["%s"] * len(columns))
    with connections[KEYS].cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {model._meta.db_table} ({', '.join(columns)}) VALUES ({marks})", rows
        )


def as_uuid(value: UUID | str) -> UUID:
    """SQLite gives an id as hex, and PostgreSQL as a UUID."""
    return UUID(value) if isinstance(value, str) else value


def check_address(pinned: str) -> None:
    if pinned != settings.DATABASE_ADDRESS:
        raise StoreRefused(_SHUT_OUT.get(pinned, WRONG_ADDRESS))


@contextmanager
def writing(tenant_id: UUID) -> Iterator[None]:
    """A write transaction that runs alone for its tenant, and only for the pinned database."""
    with transaction.atomic(using=KEYS):
        if not is_sqlite():  # SQLite's immediate transaction already runs alone.
            query("SELECT 1 FROM keystore_tenantkey WHERE id = %s FOR UPDATE", [tenant_id.hex])
        ((pinned,),) = query("SELECT database_address FROM keystore_pin", []) or [("",)]
        check_address(pinned)
        yield


def scrub() -> bool:
    """Drop overwritten keys from SQLite's log. False while a reader keeps the log alive."""
    if not is_sqlite():
        return True
    ((usual_wait,),) = query("PRAGMA busy_timeout", [])
    query(f"PRAGMA busy_timeout = {_SCRUB_WAIT_MS}", [])  # Writers wait as long as we do.
    try:
        ((busy, _, _),) = query("PRAGMA wal_checkpoint(TRUNCATE)", [])
    finally:
        query(f"PRAGMA busy_timeout = {usual_wait}", [])
    return not busy

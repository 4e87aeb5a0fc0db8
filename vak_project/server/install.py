"""Bringing an install's two stores up, up to date, and into agreement."""

from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, connections

from erasure.backups.standby import refuse_on_a_standby
from lifecycle import sql
from lifecycle.connections import migrate
from lifecycle.errors import StoreRefused
from lifecycle.journal import pinning
from lifecycle.journal.decisions import catch_up
from lifecycle.journal.models import Install
from lifecycle.keystore.database import KEYS, MOVED, check_address, is_sqlite
from lifecycle.keystore.models import Pin
from lifecycle.tenants.models import Tenant
from vak_project.home import provide_secret
from vak_project.server.moved import destroy_moved_key_store
from vak_project.server.postgres import Postgres
from vak_project.server.processes import last_url

LOCK_FILE = "install.lock"


def base_url() -> str:
    return settings.PUBLIC_URL or last_url(settings.VAK_HOME)


def start_stores() -> None:
    try:
        settings.VAK_HOME.create()
    except OSError as error:
        raise StoreRefused(f"The data folder can't be made: {error}") from None
    if settings.EMBEDDED_DATABASE:
        Postgres(settings.VAK_HOME).ensure_running()


def prepare(*, any_address: bool = False) -> None:
    """Start, migrate and pin the stores, or refuse if they don't belong together."""
    start_stores()
    refuse_on_a_standby()
    with settings.VAK_HOME.lock(LOCK_FILE):
        if destroy_moved_key_store() and is_sqlite():
            check_address(MOVED)
        is_new = not _has_row(Install)
        # Other machines may be starting too.
        with sql.locked(sql.Lock.SETUP, UUID(int=1)):
            if is_new:
                _create()
            elif not _key_store_exists() or not _has_row(Pin):
                raise StoreRefused(pinning.MISSING_KEYSTORE)
            pinning.check_pins(any_address=any_address)
            _migrate()


def catch_up_everyone() -> None:
    """Replay what a crash or a restore left undone, and notice a restore, before serving."""
    pinning.count_tick()
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        catch_up(tenant_id)


def _create() -> None:
    settings.ROOT_KEY_FILE.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if is_sqlite():
        Path(settings.DATABASES[KEYS]["NAME"]).parent.mkdir(0o700, parents=True, exist_ok=True)
    if not _has_row(Pin):
        provide_secret(settings.ROOT_KEY_FILE)
    _migrate()
    pinning.pin_together()


def _key_store_exists() -> bool:
    """Ask before connecting, since SQLite would make an empty one."""
    return not is_sqlite() or Path(settings.DATABASES[KEYS]["NAME"]).is_file()


def _has_row(model: type[Install] | type[Pin]) -> bool:
    connection = connections[model.objects.db]
    try:
        tables = connection.introspection.table_names()
    except DatabaseError as error:
        name = "key store" if connection.alias == KEYS else "database"
        raise StoreRefused(f"The {name} can't be opened: {error}") from None
    return model._meta.db_table in tables and model.objects.exists()


def _migrate() -> None:
    for alias in connections:
        migrate(alias)

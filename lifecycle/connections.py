"""Setting connections up, working on another database, and keeping a schema current."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.signals import connection_created
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import load_backend
from django.dispatch import receiver

from lifecycle.errors import StoreRefused
from lifecycle.keystore.database import KEYS

_OURS = {"lifecycle", "keystore", "governance", "erasure", "reconciler"}
_PROBING = ("keepalives_idle", "keepalives_interval", "keepalives_count")


@receiver(connection_created)
def _have_the_server_keep_watch(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Or else it would keep the locks of a machine that has vanished for two hours."""
    if connection.vendor == "postgresql":
        given = connection.settings_dict["OPTIONS"]
        if sets := [f"SET tcp_{name} = {int(given[name])}" for name in _PROBING if name in given]:
            with connection.wrap_database_errors:
                connection.connection.execute("; ".join(sets))


def another(alias: str, **changes: Any) -> closing[BaseDatabaseWrapper]:
    """A connection of its own, with the alias's settings but for these."""
    given = connections.settings[alias] | changes
    return closing(load_backend(given["ENGINE"]).DatabaseWrapper(given, alias))


@contextmanager
def using(connection: BaseDatabaseWrapper) -> Iterator[None]:
    """Have models and SQL use it in place of the usual one of its alias."""
    usual = connections[connection.alias]
    connections[connection.alias] = connection
    try:
        yield
    finally:
        connections[connection.alias] = usual


def shipped_migrations() -> set[tuple[str, str]]:
    """By their file names: loading every migration would slow each command down."""
    return {
        (app.label, file.stem)
        for app in apps.get_app_configs()
        for file in Path(app.path).glob("migrations/[0-9]*.py")
    }


def migrate(alias: str) -> None:
    shipped, applied = (
        shipped_migrations(),
        set(MigrationRecorder(connections[alias]).applied_migrations()),
    )
    if any(label in _OURS for label, _ in applied - shipped):
        raise StoreRefused("This data was written by a newer Vak. Upgrade to open it.")
    # Django would work through every other app's migrations too, only to change nothing there.
    apps_there = ["keystore"] if alias == KEYS else []
    if any(label in apps_there or not apps_there for label, _ in shipped - applied):
        call_command("migrate", *apps_there, database=alias, verbosity=0)

"""Working on another database than the configured one, and keeping a schema current."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.db import connections
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations.recorder import MigrationRecorder
from django.db.utils import load_backend

from lifecycle.errors import StoreRefused
from lifecycle.keystore.database import KEYS

_OURS = {"lifecycle", "keystore", "governance", "erasure", "reconciler"}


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

"""Moving the key store from SQLite to PostgreSQL."""

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connections, transaction

from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import record_for_all, require_shell
from lifecycle.audit.events import Event
from lifecycle.connections import another, migrate, using
from lifecycle.errors import Conflict, InvalidInput, StoreRefused
from lifecycle.keystore import database
from lifecycle.keystore.database import KEYS
from lifecycle.keystore.models import Pin
from lifecycle.keystore.scratch import copy_rows, key_models
from vak_project import databases
from vak_project.server import supervisor
from vak_project.server.moved import destroy_moved_key_store


def move_key_store(url: str, *, actor: Actor) -> None:
    """Once the new store has every row the old file is destroyed: no erasure would reach it."""
    require_shell(actor, Permission.MANAGE_TENANT)
    if not database.is_sqlite():
        raise Conflict("The key store is in PostgreSQL already.", code="already_moved")
    try:
        place = databases.postgres_key_store(url, settings.VAK_HOME)
    except ImproperlyConfigured as error:
        raise InvalidInput(str(error), param="to") from None
    old, install_id = connections[KEYS], Pin.objects.get().install_id
    with supervisor.while_stopped(), another(KEYS, **{"OPTIONS": {}, **place}) as new:
        try:
            with using(new):
                _prepare_empty()
            with transaction.atomic(using=KEYS):  # No one else writes a key from here on.
                copy_rows(old, new)
                counts = _counts()
                with using(new):
                    Pin.objects.update(database_address=databases.split_address(settings.VAK_HOME))
                    if _counts() != counts:
                        raise StoreRefused(
                            "The new key store lacks rows. The old one is untouched."
                        )
                Pin.objects.update(database_address=database.MOVED)
        except DatabaseError as error:
            raise StoreRefused(
                f"The key store wasn't moved: {str(error).splitlines()[0]}"
            ) from None
        try:
            record_for_all(actor, Event.KEY_STORE_MOVED, "install", install_id)
        finally:
            destroy_moved_key_store()


def _prepare_empty() -> None:
    own = {"django_migrations", *(model._meta.db_table for model in key_models())}
    if set(connections[KEYS].introspection.table_names()) <= own:
        migrate(KEYS)
        if not any(_counts()):
            return
    raise Conflict("That database isn't empty.", code="not_empty")


def _counts() -> list[int]:
    return [model._default_manager.count() for model in key_models()]

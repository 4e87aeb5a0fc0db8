"""Restoring a backup: beside the live database, which is untouched until the switch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from uuid import UUID

from django.apps import apps
from django.db import DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper

from erasure.backups import keycopies, manifests, objects, postgres, snapshots
from erasure.backups.creating import alone, create_backup, folder_of, get_backup
from erasure.backups.destinations import in_use
from erasure.backups.leases import is_anothers, read_lease
from erasure.backups.manifests import Manifest
from erasure.backups.previews import RestorePreview, preview_of
from erasure.backups.shelves import normalised
from erasure.backups.sites import Site
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import record_for_all, require_for_install, require_shell
from lifecycle.audit.events import Event
from lifecycle.connections import another, migrate, using
from lifecycle.errors import Conflict, NotFound, PreviewChanged, StoreRefused, VakError
from lifecycle.hooks import wake_worker
from lifecycle.journal.decisions import catch_up
from lifecycle.journal.models import Install
from lifecycle.journal.pinning import count_tick
from lifecycle.keystore import database
from lifecycle.keystore.models import Backup, DestinationKind, Pin
from lifecycle.keystore.scratch import scratch
from lifecycle.search.index import list_unindexed
from lifecycle.stores.s3 import Absent
from lifecycle.tenants.models import Tenant

_OTHER_TABLES = """
    SELECT count(*) FROM pg_tables WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
        AND NOT (schemaname = current_schema() AND tablename = ANY(%s))
"""


class Chosen(NamedTuple):
    site: Site
    manifest: Manifest


def backup_at(site: Site, backup_id: UUID | None) -> Chosen:
    """None is the newest there. This needs the root key, and no key store."""
    lease, _ = read_lease(site)
    whole = [one for one in site.shelf.names("backups") if one.endswith(f"/{manifests.FILE}")]
    folder = folder_of(backup_id) if backup_id else max(whole, default="").rpartition("/")[0]
    if f"{folder}/{manifests.FILE}" not in whole:
        raise NotFound(f"That destination has no {'such ' * bool(backup_id)}backup.")
    manifest = manifests.read_manifest(site, folder, lease.public_keys)
    if folder_of(manifest.id) != folder:
        raise Conflict("That backup has another's manifest.", code="damaged")
    return Chosen(site, manifest)


def choose(backup_id: UUID | None, url: str | None, *, actor: Actor) -> Chosen:
    if url is not None:
        require_shell(actor, Permission.OPERATE)
        return backup_at(Site(normalised(url)), backup_id)
    backup = get_backup(backup_id, actor=actor)
    return backup_at(Site(backup.destination.url), backup.id)


def preview_restore(
    backup_id: UUID | None, url: str | None = None, *, actor: Actor
) -> RestorePreview:
    require_for_install(actor, Permission.MANAGE_TENANT)
    site, manifest = choose(backup_id, url, actor=actor)
    _check_key_store(site)
    return preview_of(manifest)


def restore_backup(
    backup_id: UUID | None,
    confirm_digest: str,
    url: str | None = None,
    *,
    back_up_first: bool = True,
    actor: Actor,
) -> RestorePreview:
    """With this machine's key store. By default, what it would lose is first backed up too."""
    require_for_install(actor, Permission.MANAGE_TENANT)
    with alone():
        site, manifest = choose(backup_id, url, actor=actor)
        preview = confirmed(manifest, confirm_digest)
        if preview.held and not back_up_first:
            raise Conflict(
                "It would lose what a hold covers, so the live data must be backed up first.",
                code="held",
            )
        _check_key_store(site)
        with made_ready(site, manifest) as (name, lost):
            if back_up_first and preview.has_live_database:
                _back_up(site, actor)
            switch(name, manifest)
    take_up(actor, Event.BACKUP_RESTORED, "backup", manifest.id)
    return preview._replace(objects_lost=lost)


def switch(name: str, manifest: Manifest) -> None:
    Backup.objects.filter(pk__gt=manifest.id).update(displaced_at=clock.now())
    postgres.switch_to(name)


def confirmed(manifest: Manifest, confirm_digest: str) -> RestorePreview:
    if confirm_digest.strip().lower() != manifest.digest:
        raise PreviewChanged("That digest is not this backup's. Preview it again, by its id.")
    return preview_of(manifest)


@contextmanager
def loaded(site: Site, manifest: Manifest) -> Iterator[BaseDatabaseWrapper]:
    """A connection to the backup, as it was made but for later migrations."""
    with postgres.beside() as name, another("default", NAME=name) as connection:
        snapshots.load(site, manifest, name)
        try:
            with using(connection):
                migrate("default")
            yield connection
        except DatabaseError as error:
            raise StoreRefused(
                f"The copy beside the database failed: {type(error.__cause__).__name__}."
            ) from None


@contextmanager
def made_ready(site: Site, manifest: Manifest) -> Iterator[tuple[str, int]]:
    """The name of a database that is fit to be switched to, and how many objects it lacks."""
    refuse_a_shared_database(manifest)
    with loaded(site, manifest) as connection:
        with using(connection):
            bring_up_to_date()
            lost = objects.bring_back(site)
        connection.close()
        yield connection.settings_dict["NAME"], lost


def bring_up_to_date() -> None:
    """Apply every later decision, and leave the next tick sure to notice the restore."""
    list_unindexed()
    Install.objects.update(ticks=-1)
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        catch_up(tenant_id)


def take_up(actor: Actor, event: Event, kind: str, subject_id: UUID) -> None:
    """The first steps on a database that has just become the live one."""
    count_tick()
    record_for_all(actor, event, kind, subject_id)
    for tenant_id in Tenant.objects.values_list("id", flat=True):
        wake_worker(tenant_id)


def refuse_a_shared_database(manifest: Manifest) -> None:
    ours = [model._meta.db_table for model in apps.get_models(include_auto_created=True)]
    with postgres.connected() as connection:
        ((others,),) = connection.execute(
            _OTHER_TABLES, [[*ours, *(t.name for t in manifest.tables)]]
        )
    if others:
        raise Conflict(
            "The database has tables that aren't Vak's, and a restore replaces all of it.",
            code="shared_database",
        )


def _check_key_store(site: Site) -> None:
    """An older one would bring back what was erased since, and lack later keys."""
    database.check_address(Pin.objects.get().database_address)
    if is_anothers(lease := read_lease(site)[0]):
        raise Conflict(f"{lease.host} has taken over from this machine.", code="lease_held")
    with suppress(Absent), keycopies.fetched(site) as there, scratch() as own:
        own.copy_live()
        keycopies.refuse_if_behind(own, there)


def _back_up(site: Site, actor: Actor) -> None:
    destinations = in_use(DestinationKind.BACKUP)
    try:
        if (
            destination := destinations.filter(url=site.url).first() or destinations.first()
        ) is None:
            raise NotFound("There is no backup destination.")
        create_backup(destination, actor=actor)
    except VakError as error:
        raise Conflict(
            f"Nothing was restored, since the live data couldn't be backed up first. {error} "
            "To go on without, add --no-backup-first.",
            code="backup_first_failed",
        ) from None

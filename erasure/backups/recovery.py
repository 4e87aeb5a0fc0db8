"""Taking over on a machine that has no key store, from a destination and the escrow bundle."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, connections

from erasure.backups import keycopies, leases, restoring
from erasure.backups.creating import alone, settle_unfinished
from erasure.backups.destinations import in_use
from erasure.backups.previews import RestorePreview, has_live_database, preview_of
from erasure.backups.shelves import normalised
from erasure.backups.sites import Site
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.access.install import SHELL
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, Participant, State
from lifecycle.connections import migrate, using
from lifecycle.errors import Conflict, StoreRefused, VakError
from lifecycle.ids import new_id
from lifecycle.journal.decisions import fill_gap
from lifecycle.journal.models import Install
from lifecycle.journal.pinning import adopt_database
from lifecycle.keystore import root_backends
from lifecycle.keystore.custody import write_root_file
from lifecycle.keystore.database import FENCED, KEYS, STALE, check_address, is_sqlite
from lifecycle.keystore.keys import erased_among
from lifecycle.keystore.models import Destination, Pin, TenantKey
from lifecycle.keystore.root import lending, root_file_text, root_secret
from lifecycle.keystore.scratch import Scratch, copy_rows, key_models
from lifecycle.objects.drafts import FileDraft
from lifecycle.people.models import Person
from lifecycle.phrases import counted
from lifecycle.stores.s3 import Absent
from lifecycle.tenants.models import Tenant, TenantState


def has_key_store() -> bool:
    """With any tenant's keys in it. Ask before connecting, since SQLite would make an empty one."""
    if is_sqlite() and not Path(settings.DATABASES[KEYS]["NAME"]).is_file():
        return False
    try:
        tables = connections[KEYS].introspection.table_names()
        return TenantKey._meta.db_table in tables and TenantKey.objects.exists()
    except DatabaseError as error:
        raise StoreRefused(
            f"The key store can't be opened: {error}. Move it aside first."
        ) from None


def refuse_if_in_use() -> None:
    if has_key_store():
        raise Conflict(
            "This machine has a key store, which Vak never overwrites. To restore with it, leave "
            "out --escrow. If it is an old copy, move the keys folder aside first.",
            code="has_key_store",
        )


def adopt(*, actor: Actor) -> None:
    """Serve this database at its present address, unless another machine is the writer."""
    if Pin.objects.get().database_address == FENCED:
        for destination in in_use():
            if leases.is_anothers(lease := leases.read_lease(Site(destination.url))[0]):
                raise Conflict(f"{lease.host} is the writer now.", code="lease_held")
    elif Pin.objects.get().database_address == STALE and in_use().exists():
        check_address(STALE)
    adopt_database(actor=actor)


def preview_recovery(url: str, secret: bytes, backup_id: UUID | None) -> RestorePreview:
    with lending(secret):
        site, manifest = restoring.backup_at(Site(normalised(url)), backup_id)
        _refuse_data()
        with successor(site) as copy:
            _refuse_if_another_is_newer(copy, site)
            return preview_of(manifest)


def recover(url: str, secret: bytes, backup_id: UUID | None, confirm_digest: str) -> RestorePreview:
    """Nothing changes, here or there, until all of it has been read and checked."""
    with lending(secret), alone():
        site, manifest = restoring.backup_at(Site(normalised(url)), backup_id)
        _refuse_data()
        with ExitStack() as beside:
            with successor(site) as copy:
                _refuse_if_another_is_newer(copy, site)
                preview = restoring.confirmed(manifest, confirm_digest)
                name, lost = beside.enter_context(restoring.made_ready(site, manifest))
            take_over(site)
            restoring.switch(name, manifest)
    restoring.take_up(SHELL, Event.BACKUP_RESTORED, "backup", manifest.id)
    return preview._replace(objects_lost=lost)


def recover_keys(url: str, secret: bytes) -> int:
    """For a database that is whole, and has lost only its key store.

    Gives how many decisions the copy lacks. They stay in force, but no restore would repeat them.
    """
    if not has_live_database():
        raise Conflict("There is no database here. Use `vak data backup restore`.", code="empty")
    with lending(secret):
        site = Site(normalised(url))
        with successor(site) as copy:
            if Install.objects.get().id != Pin.objects.get().install_id:
                raise Conflict("The database here is another install's.", code="other_install")
            _refuse_if_another_is_newer(copy, site)
            _refuse_if_it_undoes_an_erasure()
        take_over(site)
    return sum(map(fill_gap, Tenant.objects.values_list("id", flat=True)))


def _refuse_if_another_is_newer(copy: Scratch, site: Site) -> None:
    for url in in_use().exclude(url=site.url).values_list("url", flat=True):
        lacking = 0
        with suppress(VakError), keycopies.fetched(Site(url)) as other:
            if not keycopies.difference(copy, other).decisions:
                lacking = keycopies.difference(other, copy).decisions
        if lacking:
            raise Conflict(
                f"{url} has {counted(lacking, 'decision')} that this copy of the key store lacks. "
                "Recover from there.",
                code="stale_key_store",
            )


def _refuse_if_it_undoes_an_erasure() -> None:
    ended = list(Tenant.objects.filter(state=TenantState.SHREDDED).values_list("id", flat=True))
    erased = chain(
        ended,
        *(
            rows.exclude(tenant_id__among=ended).values_list(column, flat=True).iterator()
            for rows, column in (
                (Node.objects.filter(state=State.ERASED), "id"),
                (Participant.objects.filter(erased=True), "key_id"),
                (Person.objects.exclude(erased_at=None), "id"),
            )
        ),
    )
    while ids := set(islice(erased, 5000)):
        if ids - erased_among(ids):
            raise Conflict(
                "This copy of the key store is from before an erasure that the database has. Try "
                "another destination. Moving the database aside and restoring a backup would "
                "undo that erasure.",
                code="stale_key_store",
            )


@contextmanager
def successor(site: Site) -> Iterator[Scratch]:
    """Work with a passing copy of the destination's key store, as the writer that comes next."""
    refuse_if_in_use()
    lease, _ = leases.read_lease(site)
    try:
        with keycopies.fetched(site) as copy, using(copy.connection):
            migrate(KEYS)
            epoch = max(lease.epoch, Pin.objects.get().epoch) + 1
            address = settings.DATABASE_ADDRESS
            Pin.objects.update(database_address=address, epoch=epoch, writer_id=new_id())
            Destination.objects.filter(pk=lease.destination_id).update(
                url=site.url, keys_state="", keys_copied_at=clock.now()
            )
            yield copy
    except Absent as error:
        if keycopies.FILE not in str(error):
            raise
        raise StoreRefused(
            "That destination has no copy of the key store, and nothing can be read without one. "
            "Try another destination."
        ) from None


def take_over(site: Site, *, only_if_released: bool = False) -> None:
    """Take the lease, which fences the old writer out, and then its key store as it left that."""
    lease, tag = leases.read_lease(site)
    if only_if_released and lease.released_at is None:
        raise Conflict(f"{lease.host} has the lease again.", code="lease_held")
    own = connections[KEYS]
    with successor(site):
        mine = leases.own_lease(lease.destination_id, lease.kind)
    leases.save_lease(site, mine, tag)
    with successor(site) as copy:
        Pin.objects.update(epoch=mine.epoch, writer_id=mine.writer_id)
        settle_unfinished(site, Destination.objects.get(pk=lease.destination_id))
        install_root_key()
        with using(own):
            _install_key_store(copy)


def _refuse_data() -> None:
    if has_live_database() and Tenant.objects.exists():
        raise Conflict(
            "The database here has data. Run `vak data keys recover` first, or move it aside.",
            code="not_empty",
        )


def install_root_key() -> None:
    """One that is in a keychain or in KMS stays there, and another is set aside."""
    path = Path(settings.ROOT_KEY_FILE)
    with suppress(StoreRefused, KeyError, ValueError):
        if root_backends.fetch(root_file_text()) == root_secret():
            return
    if path.exists():
        path.rename(path.with_name(f"{path.name}.{new_id().hex}.replaced"))
    write_root_file(root_secret().hex())


def _install_key_store(copy: Scratch) -> None:
    if not is_sqlite():
        migrate(KEYS)
        for model in reversed(key_models()):
            model._default_manager.all().delete()
        copy_rows(copy.connection, connections[KEYS])
        return
    connections[KEYS].close()
    path = Path(settings.DATABASES[KEYS]["NAME"])
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    try:
        with closing(FileDraft(path.with_name(f"{path.name}.draft"), path)) as draft:
            for chunk in copy.chunks():
                draft.write(chunk)
            draft.flush()
            for suffix in ("-wal", "-shm"):
                path.with_name(path.name + suffix).unlink(missing_ok=True)
            draft.keep()
    except OSError as error:
        raise StoreRefused(f"The key store can't be written: {error.strerror}.") from None

"""The standby's side of sync. It has the data and the root key.

It gets the key store only when it is promoted, so it can't read what was erased, however stale.
"""

import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from uuid import UUID

import msgspec
from django.conf import settings

from erasure.backups import leases, objects, postgres, recovery, restoring, snapshots
from erasure.backups.creating import alone
from erasure.backups.leases import Lease
from erasure.backups.previews import has_live_database
from erasure.backups.shelves import normalised
from erasure.backups.sites import Site
from erasure.backups.syncing import DAMAGE, STANDBYS, Pulled, Wish, latest_push, wish_at
from lifecycle import clock
from lifecycle.access.install import SHELL, record_for_all
from lifecycle.audit.events import Event
from lifecycle.connections import migrate
from lifecycle.errors import Conflict, Damaged, NotFound, StoreRefused, VakError
from lifecycle.ids import new_id
from lifecycle.keystore.models import DestinationKind
from lifecycle.keystore.root import lending
from lifecycle.objects import files
from lifecycle.stores.s3 import Absent
from lifecycle.tenants.models import Tenant

_LISTEN_SECONDS = 2


class Following(msgspec.Struct):
    id: UUID
    url: str


class Pull(NamedTuple):
    report: Pulled
    parts: int
    objects: int


def following() -> Following | None:
    path = settings.VAK_HOME.standby
    return msgspec.json.decode(path.read_bytes(), type=Following) if path.exists() else None


def refuse_on_a_standby() -> None:
    if following():
        raise StoreRefused(
            "This is a standby, which serves nothing. `vak data sync pull` brings it up to date, "
            "and `vak data sync promote` makes it the writer."
        )


def follow(url: str, secret: bytes) -> None:
    """Make this empty machine a standby of that remote."""
    recovery.refuse_if_in_use()
    if not following() and has_live_database() and Tenant.objects.exists():
        raise Conflict("The database here has data. A standby starts empty.", code="not_empty")
    with lending(secret):
        site = Site(normalised(url))
        if leases.read_lease(site)[0].kind != DestinationKind.REMOTE:
            raise Conflict("That is a backup destination, not a remote.", code="wrong_kind")
        recovery.install_root_key()
    settings.VAK_HOME.standby.write_bytes(msgspec.json.encode(Following(new_id(), site.url)))


def followed_site() -> Site:
    if own := following():
        return Site(own.url)
    raise NotFound("This is no standby. `vak data sync follow` makes an empty machine one.")


def pull() -> Pull:
    """The database changes in one transaction, after the objects that it names are here."""
    site = followed_site()
    with alone(), _reporting_damage(site):
        own = following()
        if own is None or recovery.has_key_store():
            raise Conflict("This machine is being promoted, or was.", code="promoted")
        wish, manifest = wish_at(site), latest_push(site, leases.read_lease(site)[0])
        if manifest is None:
            raise NotFound("Nothing has been pushed to that remote yet.")
        fetched = _mirror_objects(site)
        with postgres.connected() as connection:
            is_alike = snapshots.migrations_of(connection) == manifest.migrations
        if is_alike:
            parts = snapshots.update(site, manifest)
        else:
            restoring.refuse_a_shared_database(manifest)
            with postgres.beside() as name:
                snapshots.load(site, manifest, name)
                postgres.switch_to(name)
            parts = len(manifest.parts)
    report = Pulled(
        own.id, socket.gethostname(), clock.now(), manifest.created_at, wish.id if wish else None
    )
    site.save(f"{STANDBYS}/{own.id.hex}", report)
    return Pull(report, parts, fetched)


def current_wish() -> Wish | None:
    with suppress(VakError):
        return wish_at(followed_site())
    return None


def rest(seconds: float, known: Wish | None) -> None:
    """Until the next pull is due, or the writer asks for one after `known`."""
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0 and current_wish() in (known, None):
        time.sleep(min(left, _LISTEN_SECONDS))


def promote() -> Lease:
    """Become the writer, once the lease is released. If it is cut off, run it again."""
    site, own = followed_site(), following()
    lease, _ = leases.read_lease(site)
    if not recovery.has_key_store():
        if lease.released_at is None:
            how = (
                "`vak data sync release` releases it."
                if lease.is_stale
                else "Hand over there first."
            )
            raise Conflict(f"{lease.host} has the lease. {how}", code="lease_held")
        pull()
        recovery.take_over(site, only_if_released=True)
    with alone():
        migrate("default")
        restoring.bring_up_to_date()
        objects.bring_back(site)
        site.shelf.remove([f"{STANDBYS}/{own.id.hex}"] if own else [])
        settings.VAK_HOME.standby.unlink()
    record_for_all(SHELL, Event.LEASE_RELEASED, "destination", lease.destination_id)
    restoring.take_up(SHELL, Event.STANDBY_PROMOTED, "destination", lease.destination_id)
    return lease


@contextmanager
def _reporting_damage(site: Site) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        site.save(DAMAGE, clock.now())
        raise Damaged(f"{error} The writer's next push sends it again.") from None


def _mirror_objects(site: Site) -> int:
    there, fetched = set(objects.stored_at(site)), 0
    wanted = {files.path_of(*one) for one in there}
    for path in settings.VAK_HOME.objects.glob("*/*"):
        if path.is_file() and path not in wanted:
            path.unlink()
    for one in there:
        if not files.path_of(*one).is_file():
            with suppress(Absent):  # It was erased a moment ago.
                objects.fetch(site, *one)
                fetched += 1
    return fetched

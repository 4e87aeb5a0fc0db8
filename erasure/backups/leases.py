"""Each destination names the one machine that may write. Another that reads that stops serving."""

import re
import socket
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from msgspec.structs import replace

from erasure.backups.shelves import NOTHING
from erasure.backups.sites import Site
from lifecycle import clock, sql
from lifecycle.errors import Conflict, Damaged, StoreUnavailable
from lifecycle.keystore import database, signing
from lifecycle.keystore.models import Destination, DestinationKind, Pin
from lifecycle.stores.s3 import Absent

FILE = "lease"
SPARE = "lease.spare"
# A writer renews a remote's lease each minute.
STALE_AFTER = timedelta(minutes=5)
_PEM = re.compile(r"-----BEGIN.+?KEY-----.+?KEY-----\n", re.DOTALL)
_END_OTHERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE datname = current_database() AND usename = current_user AND pid <> pg_backend_pid()
"""


class Lease(msgspec.Struct):
    destination_id: UUID
    kind: DestinationKind
    epoch: int
    writer_id: UUID
    host: str
    renewed_at: datetime
    # The keys that check its manifests, as PEM.
    public_keys: str
    released_at: datetime | None = None

    @property
    def is_stale(self) -> bool:
        return clock.now() - self.renewed_at > STALE_AFTER


def own_lease(destination_id: UUID, kind: str) -> Lease:
    pin = Pin.objects.get()
    writer = pin.epoch, pin.writer_id or pin.install_id, socket.gethostname()
    return Lease(
        destination_id, DestinationKind(kind), *writer, clock.now(), signing.public_key_pem()
    )


def read_lease(site: Site) -> tuple[Lease, str]:
    try:
        with suppress(Absent, Damaged):
            return site.load(FILE, Lease)
        tag = site.shelf.tag(FILE)
        site.save(FILE, site.load(SPARE, Lease)[0], tag)
        return site.load(FILE, Lease)
    except Absent:
        raise StoreUnavailable(
            "There is no Vak destination at that place.",
            "Mount it or put it back. If it is gone for good, an owner can retire it.",
        ) from None
    except Damaged:
        raise Conflict(
            "That destination is another install's, or its `lease` files are damaged.",
            code="foreign_destination",
        ) from None


def save_lease(site: Site, lease: Lease, replacing: str) -> None:
    site.save(FILE, lease, replacing)
    site.save(SPARE, lease)


def is_anothers(lease: Lease) -> bool:
    own = own_lease(lease.destination_id, lease.kind)
    return lease.epoch >= own.epoch and lease.writer_id != own.writer_id


def first_lease(site: Site, destination_id: UUID, kind: str) -> None:
    save_lease(site, own_lease(destination_id, kind), NOTHING)


def hold_lease(destination: Destination) -> Site:
    """Call it before each write there. If another machine has taken over, this one is fenced."""
    site = Site(destination.url)
    with sql.locked(sql.Lock.KEY_COPY, destination.id):
        (lease, tag), own = read_lease(site), own_lease(destination.id, destination.kind)
        if lease.destination_id != destination.id:
            raise StoreUnavailable("Another of this install's destinations is at that place.")
        if is_anothers(lease):
            fence_this_machine()
        database.check_address(Pin.objects.get().database_address)
        # An older key store mustn't drop the key of a manifest that is there.
        own.public_keys = "".join(dict.fromkeys(_PEM.findall(own.public_keys + lease.public_keys)))
        is_same = replace(lease, renewed_at=own.renewed_at) == own
        if destination.kind == DestinationKind.REMOTE or not is_same:
            save_lease(site, own, tag)
    return site


def fence_this_machine(why: str = database.FENCED) -> None:
    """Every process checks the pin again once its connection is gone."""
    if Pin.objects.exclude(database_address=why).update(database_address=why):
        sql.run(_END_OTHERS, [])


def release(site: Site, *, only_if_stale: bool = True) -> Lease:
    lease, tag = read_lease(site)
    if lease.released_at is None:
        if only_if_stale and not lease.is_stale:
            raise Conflict(
                f"{lease.host} renewed it at {lease.renewed_at:%H:%M} UTC, so it is still running. "
                "Run `vak data sync handover` there, or stop it and wait five minutes.",
                code="lease_held",
            )
        lease.released_at = clock.now()
        save_lease(site, lease, tag)
    return lease

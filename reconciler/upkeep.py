"""What the worker does each minute for the whole install, beside each tenant's ticks."""

from datetime import timedelta
from uuid import UUID

from erasure.backups import keycopies, leases, syncing
from erasure.backups.creating import create_backup, remove_expired
from erasure.backups.destinations import in_use
from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.access.install import WORKER
from lifecycle.errors import VakError
from lifecycle.isolation import isolated
from lifecycle.keystore.models import Destination, DestinationKind
from lifecycle.tenants.directory import live_tenants
from reconciler.integrity import SAMPLE, verify_integrity
from reconciler.jobs import tidy_jobs
from reconciler.models import LastSample

_RETRY = timedelta(minutes=10)


def keep_keys_fresh() -> None:
    """Renew each lease, and replace each copy of the key store that is behind."""
    destinations = list(in_use())
    state = keycopies.key_store_state() if destinations else ""
    for destination in destinations:
        with isolated("Upkeep", destination.id):
            try:
                if not keycopies.is_current(destination, leases.hold_lease(destination), state):
                    keycopies.refresh(destination)
            except VakError as error:
                Destination.objects.filter(pk=destination.id).update(keys_error=str(error))
                raise


def keep_backups_up() -> None:
    """Backups and pushes that are due, expiry, and each tenant's daily sample."""
    tidy_jobs()
    if sql.is_locked(sql.Lock.BACKUP, UUID(int=0)):
        return
    for destination in filter(_is_due, in_use()):
        with isolated("Upkeep", destination.id):
            write = syncing.push if destination.kind == DestinationKind.REMOTE else create_backup
            write(destination, actor=WORKER)
    with isolated("Upkeep", UUID(int=0)):
        remove_expired()
    yesterday = clock.now() - timedelta(1)
    fresh = LastSample.objects.filter(at__gt=yesterday).values("tenant_id")
    for tenant in live_tenants().filter(created_at__lt=yesterday).exclude(pk__in=fresh):
        with isolated("Upkeep", tenant.id):
            verify_integrity(SAMPLE, actor=Actor.system(tenant.id))


def _is_due(destination: Destination) -> bool:
    if not destination.every_minutes:
        return False
    now, every = clock.now(), timedelta(minutes=destination.every_minutes)
    if destination.tried_at and now - destination.tried_at < min(every, _RETRY):
        return False
    return destination.written_at is None or now - destination.written_at >= every

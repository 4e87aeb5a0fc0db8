"""What the worker does each minute for the whole install, beside each tenant's ticks."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from uuid import UUID

from erasure.backups import keycopies, leases, syncing
from erasure.backups.creating import create_backup, remove_expired
from erasure.backups.destinations import in_use
from lifecycle import clock, sql
from lifecycle.access.actor import Actor
from lifecycle.access.install import WORKER
from lifecycle.errors import VakError
from lifecycle.keystore.models import Destination, DestinationKind
from lifecycle.tenants.directory import live_tenants
from reconciler.integrity import SAMPLE, verify_integrity
from reconciler.jobs import tidy_jobs
from reconciler.models import LastSample

_RETRY = timedelta(minutes=10)

logger = logging.getLogger(__name__)


def keep_keys_fresh() -> None:
    """Renew each lease, and replace each copy of the key store that is behind."""
    destinations = list(in_use())
    state = keycopies.key_store_state() if destinations else ""
    for destination in destinations:
        with _isolated(destination.id):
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
        with _isolated(destination.id):
            write = syncing.push if destination.kind == DestinationKind.REMOTE else create_backup
            write(destination, actor=WORKER)
    with _isolated(UUID(int=0)):
        remove_expired()
    yesterday = clock.now() - timedelta(1)
    fresh = LastSample.objects.filter(at__gt=yesterday).values("tenant_id")
    for tenant in live_tenants().filter(created_at__lt=yesterday).exclude(pk__in=fresh):
        with _isolated(tenant.id):
            verify_integrity(SAMPLE, actor=Actor.system(tenant.id))


def _is_due(destination: Destination) -> bool:
    if not destination.every_minutes:
        return False
    now, every = clock.now(), timedelta(minutes=destination.every_minutes)
    if destination.tried_at and now - destination.tried_at < min(every, _RETRY):
        return False
    return destination.written_at is None or now - destination.written_at >= every


@contextmanager
def _isolated(subject_id: UUID) -> Iterator[None]:
    try:
        yield
    except VakError as error:
        logger.warning("Upkeep of %s failed: %s", subject_id, error.code)

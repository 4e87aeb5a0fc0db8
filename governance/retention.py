"""How long the trash keeps things, and the pause that follows a database restore."""

from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Greatest, Least

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Node, NodeQuerySet, State
from lifecycle.errors import InvalidInput
from lifecycle.hooks import wake_worker
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.tenants.models import Tenant

MAX_DAYS = 3650


class RetentionSet(Entry, tag="retention.set"):
    trash_days: int
    cooling_days: int
    cooling_ends: datetime

    def apply(self, to: Applying) -> None:
        tenant = Tenant.objects.filter(pk=to.tenant_id)
        tenant.update(
            trash_days=self.trash_days,
            cooling_days=self.cooling_days,
            cooling_until=self.cooling_ends,
        )
        # A longer window counts at once. A shorter one brings nothing due before cooling ends.
        in_trash(to.tenant_id).update(
            due_at=Greatest(
                F("trashed_at") + timedelta(self.trash_days),
                Least("due_at", Value(self.cooling_ends)),
            )
        )
        to.audit(log.Fact(Event.RETENTION_SET, "tenant", to.tenant_id, amount=self.trash_days))


def in_trash(tenant_id: UUID) -> NodeQuerySet:
    return Node.objects.filter(tenant_id=tenant_id, state=State.TRASHED, due_at__isnull=False)


def end_of_cooling(tenant_id: UUID) -> datetime:
    tenant = Tenant.objects.get(pk=tenant_id)
    ends = clock.now() + timedelta(tenant.cooling_days)
    return max(ends, tenant.cooling_until or ends)


def retention_of(*, actor: Actor) -> Tenant:
    actor.require(Permission.OVERSEE)
    return Tenant.objects.get(pk=actor.tenant_id)


def set_retention(
    *, trash_days: int | None = None, cooling_days: int | None = None, actor: Actor
) -> Tenant:
    """Change either setting. The cooling period that was in force applies to this change."""
    actor.require(Permission.MANAGE_RETENTION)
    for name, days in (("trash_days", trash_days), ("cooling_days", cooling_days)):
        if days is not None and not 0 <= days <= MAX_DAYS:
            raise InvalidInput(f"{name} must be from 0 to {MAX_DAYS}.", param=name)

    def check() -> RetentionSet | None:
        tenant = Tenant.objects.get(pk=actor.tenant_id)
        wanted = (
            tenant.trash_days if trash_days is None else trash_days,
            tenant.cooling_days if cooling_days is None else cooling_days,
        )
        if wanted == (tenant.trash_days, tenant.cooling_days):
            return None
        return RetentionSet(*wanted, end_of_cooling(tenant.id))

    decide(actor, check)
    return Tenant.objects.get(pk=actor.tenant_id)


def resume_expiry(*, actor: Actor) -> None:
    """After a restore, a steward confirms that the data is the right data to expire."""
    actor.require(Permission.MANAGE_RETENTION)
    with transaction.atomic():
        paused = Tenant.objects.filter(pk=actor.tenant_id).exclude(expiry_paused_at=None)
        if paused.update(expiry_paused_at=None):
            wake_worker(actor.tenant_id)
            log.record(actor, log.Fact(Event.EXPIRY_RESUMED, "tenant", actor.tenant_id))

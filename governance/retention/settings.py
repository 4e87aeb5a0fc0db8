"""A tenant's governance settings, and the pause that follows a database restore."""

from datetime import datetime, timedelta
from uuid import UUID

from governance.exports.bundles import relist_dropped_bundles
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.hooks import wake_worker
from lifecycle.journal.decisions import between_decisions, decide
from lifecycle.journal.entries import Applying, Entry
from lifecycle.tenants.models import Tenant

MAX_SETTING_DAYS = 3650


class SettingsChanged(Entry, tag="retention.set"):
    cooling_days: int
    cooling_ends: datetime
    offboarding_days: int = 30
    disclose_holds: bool = False
    members_erase: bool = False

    def apply(self, to: Applying) -> None:
        Tenant.objects.filter(pk=to.tenant_id).update(
            cooling_days=self.cooling_days,
            cooling_until=self.cooling_ends,
            offboarding_days=self.offboarding_days,
            disclose_holds=self.disclose_holds,
            members_erase=self.members_erase,
        )
        to.audit(log.Fact(Event.RETENTION_SET, "tenant", to.tenant_id, amount=self.cooling_days))


def end_of_cooling(tenant_id: UUID, changed_at: datetime) -> datetime:
    tenant = Tenant.objects.get(pk=tenant_id)
    ends = changed_at + timedelta(tenant.cooling_days)
    return max(ends, tenant.cooling_until or ends)


def settings_of(*, actor: Actor) -> Tenant:
    actor.require(Permission.OVERSEE)
    return Tenant.objects.get(pk=actor.tenant_id)


def change_settings(
    *,
    cooling_days: int | None = None,
    offboarding_days: int | None = None,
    disclose_holds: bool | None = None,
    members_erase: bool | None = None,
    actor: Actor,
) -> Tenant:
    """A shorter cooling period takes over only once the one in force has run out."""
    actor.require(Permission.MANAGE_RETENTION)
    for name, days in (("cooling_days", cooling_days), ("offboarding_days", offboarding_days)):
        if days is not None and not 0 <= days <= MAX_SETTING_DAYS:
            raise InvalidInput(f"{name} must be from 0 to {MAX_SETTING_DAYS}.", param=name)

    def check() -> SettingsChanged | None:
        now = Tenant.objects.get(pk=actor.tenant_id)
        cooling = now.cooling_days if cooling_days is None else cooling_days
        window = now.offboarding_days if offboarding_days is None else offboarding_days
        told = now.disclose_holds if disclose_holds is None else disclose_holds
        may = now.members_erase if members_erase is None else members_erase
        if window != now.offboarding_days:
            actor.require(Permission.MANAGE_TENANT)
            if now.erasure_id:
                raise Conflict("Its offboarding was requested. Cancel that first.", code="fenced")
        elif (cooling, told, may) == (now.cooling_days, now.disclose_holds, now.members_erase):
            return None
        return SettingsChanged(cooling, end_of_cooling(now.id, clock.now()), window, told, may)

    decide(actor, check)
    return Tenant.objects.get(pk=actor.tenant_id)


def resume_expiry(*, actor: Actor) -> None:
    """After a restore, a steward confirms that the data is the right data to expire."""
    actor.require(Permission.MANAGE_RETENTION)
    with between_decisions(actor.tenant_id):
        paused = Tenant.objects.filter(pk=actor.tenant_id).exclude(expiry_paused_at=None)
        if paused.update(expiry_paused_at=None):
            relist_dropped_bundles(actor.tenant_id)
            wake_worker(actor.tenant_id)
            log.record(actor, log.Fact(Event.EXPIRY_RESUMED, "tenant", actor.tenant_id))

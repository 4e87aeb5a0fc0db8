"""The age and size limits of spans and logs. They have no content, so no hold keeps them."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.core.cache import cache
from django.db.models import Q, QuerySet

from governance.retention.rules import RuleClass, resolve
from governance.retention.tree import load_tree
from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Place
from lifecycle.telemetry.models import MOST_RECORDS, TraceRecord
from lifecycle.tenants.models import Tenant, TenantState

_AT_ONCE = 20_000
# Fewer than this are counted each time. A larger count stands for a while.
_QUICK_TO_COUNT = 10_000
_COUNT_STANDS_SECONDS = 600


class TelemetryUse(NamedTuple):
    records: int
    counted_at: datetime
    most_records: int
    days_kept: int | None


def telemetry_use(*, actor: Actor) -> TelemetryUse:
    actor.require(Permission.OVERSEE)
    key = f"telemetry-count:{actor.tenant_id}"
    if (count := cache.get(key)) is None:
        own = TraceRecord.objects.filter(tenant_id=actor.tenant_id)
        count = own.count(), clock.now().isoformat()
        if count[0] >= _QUICK_TO_COUNT:
            cache.set(key, count, _COUNT_STANDS_SECONDS)
    tenant = Tenant.objects.get(pk=actor.tenant_id)
    return TelemetryUse(count[0], datetime.fromisoformat(count[1]), MOST_RECORDS, days_kept(tenant))


def days_kept(tenant: Tenant) -> int | None:
    chain = load_tree(tenant.id).chain(Place(tenant.id, None, None))
    return resolve(chain, RuleClass.TELEMETRY).delete_after


def surplus(tenant: Tenant, now: datetime) -> QuerySet[TraceRecord]:
    """What pauses expiry stops the age limit, but not the size limit."""
    own = TraceRecord.objects.filter(tenant=tenant)
    if not own.exists():
        return own.none()
    over = Q(pk__in=[])
    newest = own.order_by("-created_at", "-id").values_list("created_at", "id")
    for at, pk in newest[MOST_RECORDS : MOST_RECORDS + 1]:
        over = Q(created_at__lt=at) | Q(created_at=at, pk__lte=pk)
    is_cooling = tenant.shortened_until and now < tenant.shortened_until
    is_paused = tenant.expiry_paused_at or tenant.state != TenantState.ACTIVE
    if not (is_cooling or is_paused) and (days := days_kept(tenant)):
        over |= Q(created_at__lte=now - timedelta(days))
    return own.filter(over)


def trim(tenant: Tenant, now: datetime) -> None:
    """The oldest of the surplus. The next tick follows at once for the rest."""
    oldest = surplus(tenant, now).order_by("created_at").values("pk")[:_AT_ONCE]
    TraceRecord.objects.filter(pk__in=oldest).delete()

"""The age and size limits of spans and logs. They have no content, so no hold keeps them."""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from governance.retention.rules import RuleClass, resolve
from governance.retention.tree import load_tree
from lifecycle.catalog.models import Place
from lifecycle.telemetry.models import MOST_RECORDS, TraceRecord
from lifecycle.tenants.models import Tenant, TenantState

_AT_ONCE = 20_000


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

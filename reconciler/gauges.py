"""The install's state in numbers, for monitoring. No query grows with the data that is kept."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple

from django.conf import settings
from django.db import Error as DatabaseFailure
from django.db.models import Exists, Func, IntegerField, Min, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from erasure.backups.destinations import in_use
from erasure.models import (
    OVERDUE_AFTER,
    RUNNABLE,
    ErasureRequest,
    RequestStatus,
    SubjectRequest,
    SubjectStatus,
)
from lifecycle import clock
from lifecycle.errors import VakError
from lifecycle.journal.models import Install
from lifecycle.journal.pinning import check_pins
from lifecycle.keystore.models import DataKey, JournalEntry, Pin, TenantKey
from lifecycle.tenants.directory import live_tenants
from lifecycle.tenants.models import Tenant
from reconciler.doctor import OPTIONAL
from reconciler.models import LastSample, LastTick, LastVerification, Setback
from reconciler.queue import waiting_since


class Gauge(NamedTuple):
    name: str
    meaning: str
    # Each value by its label's, or under "" if it has no label.
    values: Mapping[str, float]
    label: str = ""


def read_gauges() -> Iterator[Gauge]:
    """Those that need a store which is down are left out."""
    up = {"postgres": _works(Install.objects.exists), "keystore": _works(Pin.objects.exists)}
    if all(up.values()):
        up["keystore"] = _works(check_pins)
    if up["keystore"]:
        up |= {name: _works(store.check) for name, store in OPTIONAL.items() if store.is_deployed}
    yield Gauge("store_up", "Whether a deployed store answers, and is Vak's.", up, "store")
    free = shutil.disk_usage(settings.VAK_HOME.path).free
    yield Gauge("disk_free_bytes", "Room on this machine's data folder's disk.", {"": free})
    now = clock.now()
    if up["postgres"]:
        yield from _of_the_worker(now)
        yield from _of_tenants(now)
    if up["keystore"]:
        yield from _of_destinations(now)


def _works(ask: Callable[[], object]) -> bool:
    try:
        ask()
    except (VakError, DatabaseFailure):
        return False
    return True


def _age(since: datetime | None, now: datetime) -> float:
    return max((now - since).total_seconds(), 0) if since else 0


def _of_the_worker(now: datetime) -> Iterator[Gauge]:
    waited = _age(waiting_since(), now)
    yield Gauge("worker_delay_seconds", "How long work has waited for any worker.", {"": waited})
    ticked = Subquery(LastTick.objects.filter(tenant=OuterRef("pk")).values("at"))
    oldest = live_tenants().aggregate(at=Min(Coalesce(ticked, "created_at")))["at"]
    meaning = "The longest that any tenant has gone without a tick."
    yield Gauge("tick_age_seconds", meaning, {"": _age(oldest, now)})


def _of_tenants(now: datetime) -> Iterator[Gauge]:
    """Only a tenant that has the trouble has a value."""
    own = {"tenant_id": OuterRef("pk")}
    running = ErasureRequest.objects.filter(status__in=RUNNABLE, **own)
    overdue = running.alias(since=Coalesce("not_before", "approved_at"))
    asked = SubjectRequest.objects.filter(status=SubjectStatus.OPEN, **own)
    checked_since = LastVerification.objects.filter(
        tenant=OuterRef("tenant"), at__gt=OuterRef("at")
    )
    sample = LastSample.objects.filter(~Exists(checked_since), **own)
    same = live_tenants().filter(pk=OuterRef("pk"))
    troubles = {
        ("reconciler_paused", "1 while it is paused."): same.filter(reconciler_paused=True),
        ("expiry_paused", "1 while a restore has paused it."): same.exclude(expiry_paused_at=None),
        ("failing_actions", "Actions whose last try failed."): Setback.objects.filter(**own),
        ("failed_erasures", "Erasures that a store holds up."): running.filter(
            status=RequestStatus.FAILED
        ),
        ("overdue_erasures", "Erasures that should have ended."): overdue.filter(
            since__lt=now - OVERDUE_AFTER
        ),
        ("overdue_subject_requests", "Subject requests past their date."): asked.filter(
            due_on__lt=now.date()
        ),
        ("failed_full_check", "1 if the last found a fault."): LastVerification.objects.filter(
            **own
        ).exclude(findings=[]),
        ("failed_sample", "1 if a sample since then did."): sample.exclude(findings=[]),
    }
    rows = list(Tenant.objects.values_list("id", *map(_count, troubles.values())))
    for column, (name, meaning) in enumerate(troubles, 1):
        yield Gauge(name, meaning, {str(r[0]): r[column] for r in rows if r[column]}, "tenant")


def _count(rows: QuerySet[Any]) -> Subquery:
    return Subquery(rows.values(n=Func(template="count(*)", output_field=IntegerField())))


def _of_destinations(now: datetime) -> Iterator[Gauge]:
    destinations = list(in_use())
    changed_at = _key_store_changed_at() if destinations else now
    stale = {}
    for one in destinations:
        copied_at = one.keys_copied_at or one.added_at
        is_behind = one.keys_error or not one.keys_copied_at or copied_at < changed_at
        stale[str(one.id)] = _age(copied_at, now) if is_behind else 0
    meaning = "The age of a copy of the key store that is behind or out of reach, or else 0."
    yield Gauge("key_copy_stale_seconds", meaning, stale, "destination")
    ages = {str(one.id): _age(one.written_at or one.added_at, now) for one in destinations}
    yield Gauge("backup_age_seconds", "Time since the last backup or push.", ages, "destination")


def _key_store_changed_at() -> datetime:
    """When it got its newest key or decision. A key's id starts with that, in milliseconds."""
    newest = DataKey.objects.order_by("-id").values_list("id", flat=True).first()
    key_at = datetime.fromtimestamp((newest.int >> 80) / 1000 if newest else 0, UTC)
    last = JournalEntry.objects.filter(tenant_id=OuterRef("pk")).order_by("-n").values("at")[:1]
    return max([key_at, *filter(None, TenantKey.objects.values_list(Subquery(last), flat=True))])

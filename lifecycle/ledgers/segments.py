"""Sealing each past day of a ledger into segments, and checking them."""

from collections.abc import Iterator
from datetime import UTC, datetime, time, timedelta
from hashlib import sha256
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from lifecycle import jsontext
from lifecycle.access.actor import Actor, Permission
from lifecycle.ids import new_id
from lifecycle.ledgers.models import LedgerEntry, LedgerSegment

LONGEST = 20_000
# A span's run may become known later, so that is left out.
_SEALED = (
    "id", "event", "at", "space_id", "agent_id", "subject_id", "provider", "model",
    "input_tokens", "output_tokens", "cost_micros", "currency", "duration_ms",
)  # fmt: skip


def start_of_day(at: datetime) -> datetime:
    return datetime.combine(at.astimezone(UTC).date(), time(), UTC)


def unsealed(tenant_id: UUID, now: datetime) -> QuerySet[LedgerEntry]:
    """Those from before today, in UTC."""
    return LedgerEntry.objects.filter(tenant_id=tenant_id, segment=None, at__lt=start_of_day(now))


def seal_oldest(tenant_id: UUID, now: datetime) -> bool:
    """Make one segment, if there is any to make. What is reported late gets one of its own."""
    with transaction.atomic():
        waiting = unsealed(tenant_id, now).order_by("at", "id")
        if (first := waiting.first()) is None:
            return False
        day = waiting.filter(ledger=first.ledger, at__lt=start_of_day(first.at) + timedelta(1))
        rows = list(day.select_for_update().values_list(*_SEALED)[:LONGEST])
        segment = LedgerSegment.objects.create(
            id=new_id(),
            tenant_id=tenant_id,
            ledger=first.ledger,
            last_at=rows[-1][_SEALED.index("at")],
            length=len(rows),
            digest=_digest(rows),
            created_at=now,
        )
        LedgerEntry.objects.filter(id__among=[row[0] for row in rows]).update(segment=segment)
    return True


def list_segments(*, actor: Actor) -> QuerySet[LedgerSegment]:
    actor.require(Permission.OVERSEE)
    return LedgerSegment.objects.filter(tenant_id=actor.tenant_id).order_by("-last_at", "-id")


def segment_faults(tenant_id: UUID, newest: int | None = None) -> Iterator[str]:
    segments = LedgerSegment.objects.filter(tenant_id=tenant_id).order_by("-last_at")
    for one in segments[:newest]:
        rows = list(one.entries.order_by("at", "id").values_list(*_SEALED))
        if _digest(rows) != one.digest and segments.filter(pk=one.pk).exists():
            yield f"The {one.ledger} ledger of {one.last_at:%Y-%m-%d} changed after its sealing."


def _digest(rows: object) -> str:
    return sha256(jsontext.encode(rows)).hexdigest()

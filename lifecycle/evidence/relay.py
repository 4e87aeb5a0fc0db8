"""Copying the outbox to ClickHouse, at least once. An event that is there already isn't sent."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Count, Min, Q, QuerySet

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.audit.models import AuditRecord
from lifecycle.errors import Conflict
from lifecycle.evidence import outbox, projection
from lifecycle.evidence.models import LIFETIME, PURGED, EvidenceEvent
from lifecycle.evidence.projection import Chosen
from lifecycle.hooks import wake_worker
from lifecycle.keystore.models import Stone, Tombstone
from lifecycle.stores.clickhouse import CLICKHOUSE, Query

BATCH = 2000


class Backlog(NamedTuple):
    events: int
    waiting: int
    oldest_waiting: datetime | None


def waiting(tenant_id: UUID) -> QuerySet[EvidenceEvent]:
    return EvidenceEvent.objects.filter(tenant_id=tenant_id, relayed=False).order_by("occurred_at")


def backlog(*, actor: Actor) -> Backlog:
    actor.require(Permission.OVERSEE)
    unsent = Q(relayed=False)
    totals = EvidenceEvent.objects.filter(tenant_id=actor.tenant_id).aggregate(
        events=Count("id"),
        waiting=Count("id", filter=unsent),
        oldest_waiting=Min("occurred_at", filter=unsent),
    )
    return Backlog(**totals)


def relay(tenant_id: UUID, has_time: Callable[[], bool]) -> None:
    CLICKHOUSE.confirm()
    with CLICKHOUSE.session() as query:
        while relay_batch(query, tenant_id) and has_time():
            pass


def relay_batch(query: Query, tenant_id: UUID) -> bool:
    """Give whether there may be more. An event counts as relayed once it has been read back."""
    fence, events = projection.fence(query), list(waiting(tenant_id)[:BATCH])
    if not events:
        return False
    # A restore forgets which reports were sent, and one that is sent again may have a new time.
    restores = AuditRecord.objects.filter(subject_id=tenant_id, event=Event.RESTORE_DETECTED)
    was_restored = restores.filter(at__gt=clock.now() - LIFETIME).exists()
    done = projection.present(query, events, at_any_time=was_restored) | _of_the_erased(events)
    if new := [one for one in events if one.id not in done]:
        projection.insert(query, new, fence)
        done |= projection.present(query, new)
    EvidenceEvent.objects.filter(id__among=done).update(relayed=True)
    return len(events) == BATCH or len(done) < len(events)


def replay(since: datetime | None = None, *, actor: Actor) -> int:
    """Have the worker send again whatever ClickHouse lacks. Gives how many it will look for."""
    actor.require(Permission.OPERATE)
    if not CLICKHOUSE.url:
        raise Conflict(f"There is no ClickHouse. Set {CLICKHOUSE.setting}.", code="no_clickhouse")
    events = EvidenceEvent.objects.filter(tenant_id=actor.tenant_id)
    number = (events.filter(occurred_at__gte=since) if since else events).update(relayed=False)
    log.record(actor, log.Fact(Event.EVIDENCE_REPLAYED, "tenant", actor.tenant_id, amount=number))
    wake_worker(actor.tenant_id)
    return number


def relist(chosen: Chosen) -> None:
    """Put those that only ClickHouse has back in the outbox, so that they expire like the rest.

    Only a restore of the database leaves any.
    """
    CLICKHOUSE.confirm()
    with CLICKHOUSE.session() as query:
        if projection.count(query, chosen) <= chosen.rows().count():
            return
        after = UUID(int=0)
        while rows := projection.outlines(query, chosen, after, BATCH):
            outbox.add(
                chosen.tenant_id, [outbox.NewEvent._make((*row, None, None, {})) for row in rows]
            )
            after = rows[-1][0]


def _of_the_erased(events: list[EvidenceEvent]) -> set[UUID]:
    """A restore can bring these back, until their erasure has purged again."""
    about = {
        one.id: {one.tenant_id, one.subject_id, one.agent_id, one.space_id}
        for one in events
        if one.event != PURGED
    }
    stones = Tombstone.objects.filter(
        pk__among={one for ids in about.values() for one in ids if one}
    )
    erased = set(stones.exclude(kind=Stone.NOTE).values_list("pk", flat=True))
    return {event_id for event_id, ids in about.items() if ids & erased}

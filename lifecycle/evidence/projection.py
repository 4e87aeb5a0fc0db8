"""Every statement that Vak runs on its events in ClickHouse. Predicates have only ids and times."""

import time
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Q, QuerySet

from lifecycle.evidence.models import PURGED, EvidenceEvent
from lifecycle.ids import new_id
from lifecycle.stores.clickhouse import COLUMNS, Query

_BLANK = {"UUID": UUID(int=0), "String": "", "UInt64": 0}
_FENCE = "SELECT max(n) FROM vak_fence"
_RELAY = "vak-relay-"
_OURS = "database = currentDatabase() AND table = 'events'"


class Chosen(NamedTuple):
    """Some of a tenant's events, in the outbox and in ClickHouse alike. By default all."""

    tenant_id: UUID
    subject_ids: Collection[UUID] = ()
    # Also those in these agents and spaces.
    place_ids: Collection[UUID] = ()
    # A whole second. Without it, the event that says that a subject was purged is left out.
    before: datetime | None = None

    def rows(self) -> QuerySet[EvidenceEvent]:
        rows = EvidenceEvent.objects.filter(tenant_id=self.tenant_id)
        if self.subject_ids:
            about = Q(subject_id__among=self.subject_ids)
            if self.place_ids:
                about |= Q(agent_id__among=self.place_ids) | Q(space_id__among=self.place_ids)
            rows = rows.filter(about) if self.before else rows.filter(about).exclude(event=PURGED)
        return rows.filter(occurred_at__lt=self.before) if self.before else rows

    def predicate(self) -> str:
        tests = [f"tenant_id = toUUID('{self.tenant_id}')"]
        if self.subject_ids:
            about = [_among("subject_id", self.subject_ids)]
            if self.place_ids:
                about += [_among(column, self.place_ids) for column in ("agent_id", "space_id")]
            tests.append(f"({' OR '.join(about)})")
        if self.before:
            tests.append(f"occurred_at < toDateTime({int(self.before.timestamp())})")
        elif self.subject_ids:
            tests.append(f"event != '{PURGED}'")
        return " AND ".join(tests)


def count(query: Query, chosen: Chosen, table: str = "events") -> int:
    return int(query(f"SELECT count() FROM {table} WHERE {chosen.predicate()}")[0][0])


def fence(query: Query) -> int:
    """Read it before the outbox, and give it to `insert`."""
    return int(query(_FENCE)[0][0])


def present(
    query: Query, events: Sequence[EvidenceEvent], *, at_any_time: bool = False
) -> set[UUID]:
    """Which of these are there. They are one tenant's, in order of time."""
    first, last = (int(one.occurred_at.timestamp()) for one in (events[0], events[-1]))
    within = f"AND occurred_at >= toDateTime({first}) AND occurred_at <= toDateTime({last})"
    found = query(
        f"SELECT id FROM events WHERE {Chosen(events[0].tenant_id).predicate()} "
        f"{'' if at_any_time else within} AND {_among('id', [one.id for one in events])}"
    )
    return {row[0] for row in found}


def outlines(query: Query, chosen: Chosen, after: UUID, limit: int) -> list[tuple[Any, ...]]:
    """A page of events, with the columns that their expiry depends on."""
    return query(
        "SELECT id, kind, event, occurred_at, subject_kind, subject_id FROM events "
        f"WHERE {chosen.predicate()} AND id > toUUID('{after}') ORDER BY id LIMIT {limit}"
    )


def insert(query: Query, events: Sequence[EvidenceEvent], seen_fence: int) -> None:
    """ClickHouse itself drops the whole batch if a purge has begun since the fence was read."""
    batch = {"name": "batch", "structure": list(COLUMNS.items()), "data": [*map(_row, events)]}
    query(
        f"INSERT INTO events SELECT * FROM batch WHERE ({_FENCE}) = {seen_fence}",
        external_tables=[batch],
        query_id=f"{_RELAY}{new_id()}",
    )


def raise_fence(query: Query, patience: float) -> bool:
    """Refuse every batch that was read until now. False if one that got past is still running."""
    query("INSERT INTO vak_fence SELECT 1, max(n) + 1 FROM vak_fence")
    running = f"SELECT query_id FROM system.processes WHERE query_id LIKE '{_RELAY}%'"
    past, give_up = set(query(running)), time.monotonic() + patience
    while past and time.monotonic() < give_up:
        time.sleep(0.02)
        past &= set(query(running))
    return not past


def delete(query: Query, chosen: Chosen) -> None:
    """Start a mutation, which rewrites the parts. A lightweight DELETE would only mask rows."""
    query(f"ALTER TABLE events DELETE WHERE {chosen.predicate()}")


def unfinished(query: Query) -> int | None:
    """The age in seconds of the oldest mutation that isn't done, if there is one."""
    ages = query(
        "SELECT toInt64(now()) - toInt64(create_time) FROM system.mutations "
        f"WHERE {_OURS} AND NOT is_done"
    )
    return max((int(row[0]) for row in ages), default=None)


def _among(column: str, ids: Collection[UUID]) -> str:
    return f"""{column} IN ('{"','".join(map(str, ids))}')"""


def _row(event: EvidenceEvent) -> list[Any]:
    values = vars(event) | event.figures
    return [values.get(name) or _BLANK[kind] for name, kind in COLUMNS.items()]

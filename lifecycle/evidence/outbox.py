"""Adding events, each in the transaction of what it tells of."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from hashlib import sha256
from typing import NamedTuple
from uuid import UUID

from django.conf import settings

from lifecycle import jsontext, sql
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact, Record
from lifecycle.evidence.models import PURGED, EvidenceKind
from lifecycle.jsontext import Json

# It stands after the last WITH query of a statement, of which `node` gives the node's row.
ACTIVITY = "/* activity */"
_COLUMNS = "id, kind, event, occurred_at, subject_kind, subject_id, space_id, agent_id, figures"
_ACTIVITY = f""", activity AS (
    INSERT INTO lifecycle_evidenceevent (tenant_id, {_COLUMNS})
    SELECT tenant_id, {{id}}, 'activity', '{{event}}', {{at}}, kind, id, space_id, agent_id,
        jsonb_build_object('items', {{items}}::int8, 'bytes', {{size}}::int8)
    FROM node ON CONFLICT DO NOTHING
)"""
# A tenant's end changes its row, and then takes the audit lock. Every caller holds one of the two.
_ADD = f"""
    INSERT INTO lifecycle_evidenceevent (tenant_id, {_COLUMNS})
    SELECT t.id, e.* FROM lifecycle_tenant t, jsonb_to_recordset(%s::jsonb) AS e(
        id uuid, kind text, event text, occurred_at timestamptz, subject_kind text,
        subject_id uuid, space_id uuid, agent_id uuid, figures jsonb
    )
    WHERE t.id = %s AND t.state <> 'shredded' ON CONFLICT DO NOTHING RETURNING id
"""
_SUBJECTS = (
    "node.",
    "document.",
    "artifact.",
    "checkpoint.",
    "hold.",
    "label.",
    "erasure.",
    "state.",
    "person.erased",
)
_TRANSITIONS = {one for one in Event if one.startswith(_SUBJECTS)} - {Event.FENCED, Event.UNFENCED}


class NewEvent(NamedTuple):
    id: UUID
    kind: str
    event: str
    occurred_at: datetime
    subject_kind: str
    subject_id: UUID
    space_id: UUID | None
    agent_id: UUID | None
    figures: Json


class Activity(NamedTuple):
    """An event's name, and then SQL for its values."""

    event: str
    id: str
    at: str
    items: str
    size: str


def with_activity(statement: str, activity: Activity) -> str:
    """The statement, which also adds the event if ClickHouse is on."""
    return _with_activity(statement, activity) if settings.CLICKHOUSE_URL else statement


@cache
def _with_activity(statement: str, activity: Activity) -> str:
    return statement.replace(ACTIVITY, _ACTIVITY.format(**activity._asdict()))


def add(tenant_id: UUID, events: Sequence[NewEvent]) -> set[UUID]:
    """Give the ids of those that were new."""
    rows = jsontext.encode([one._asdict() for one in events]).decode()
    return {row[0] for row in sql.run(_ADD, [rows, tenant_id])} if events else set()


def add_transitions(tenant_id: UUID, records: Sequence[Record]) -> None:
    if settings.CLICKHOUSE_URL:
        wanted = [one for one in records if one[2].event in _TRANSITIONS]
        add(tenant_id, [_transition(at, trace.role, fact) for at, trace, fact in wanted])


def _transition(at: datetime, role: str, fact: Fact) -> NewEvent:
    is_purged = fact.event in (Event.ERASED, Event.PERSON_ERASED) or fact.to_state == "erased"
    # Catching up after a restore repeats a decision's facts with their time, and so with their ids.
    same = (at.timestamp(), fact.event, fact.subject_id, fact.to_state, fact.cause_id)
    return NewEvent(
        UUID(bytes=sha256(jsontext.encode(same)).digest()[:16]),
        EvidenceKind.LIFECYCLE,
        PURGED if is_purged else fact.event,
        at,
        fact.subject_kind,
        fact.subject_id,
        *((None, None) if is_purged else (fact.space_id, fact.agent_id)),
        {
            "role": role,
            "from_state": fact.from_state,
            "to_state": fact.to_state,
            "cause": fact.cause,
        },
    )

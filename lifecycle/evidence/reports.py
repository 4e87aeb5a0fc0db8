"""What an agent's runtime reports of its calls to models: their cost, and how each was routed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated, NamedTuple
from uuid import UUID

import msgspec
from django.db import transaction

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Place
from lifecycle.catalog.nodes import own_place, refuse_unreadable
from lifecycle.errors import InvalidInput
from lifecycle.evidence import outbox
from lifecycle.evidence.models import LIFETIME
from lifecycle.ids import new_id, parse_id
from lifecycle.jsontext import Json
from lifecycle.keystore.root import TenantKeys
from lifecycle.ledgers import entries
from lifecycle.ledgers.handovers import hand_over_runs
from lifecycle.ledgers.models import Handover, Way
from lifecycle.runs.requests import get_run
from lifecycle.tenants.admission import fenced

MAX_BATCH = 1000
_CLOCK_SKEW = timedelta(minutes=10)
_FIGURES = {
    "cost": ("provider", "model", "input_tokens", "output_tokens", "cost_micros", "currency"),
    "routing": ("provider", "model", "outcome", "duration_ms"),
}
_LOCK_PLACES = """
    SELECT state FROM (SELECT state FROM lifecycle_tenant WHERE id = %s FOR SHARE) tenant
    UNION ALL SELECT state FROM (
        SELECT state FROM lifecycle_agent WHERE id = ANY(%s::uuid[]) ORDER BY id FOR SHARE
    ) agents
"""
_LOCK = """
    SELECT id FROM lifecycle_node
    WHERE id = ANY(%s::uuid[]) AND state <> 'erased' ORDER BY id FOR SHARE
"""
# Too narrow for a sentence or an email address, so that content isn't sent by mistake.
Code = Annotated[str, msgspec.Meta(pattern=r"\A(?!.*@.*\.[A-Za-z])[A-Za-z0-9_.:/@+-]{0,100}\Z")]
Amount = Annotated[int, msgspec.Meta(ge=0, le=10**15)]


class _Report(msgspec.Struct, tag_field="kind", forbid_unknown_fields=True, kw_only=True):
    # The reporter's own name for it. Sending the same one again adds nothing.
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=255)] | None = None
    conversation: str | None = None
    occurred_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    provider: Code = ""
    model: Code = ""
    run: str | None = None


class Cost(_Report, tag="cost"):
    input_tokens: Amount = 0
    output_tokens: Amount = 0
    # Millionths of the currency's unit.
    cost_micros: Amount = 0
    currency: Annotated[str, msgspec.Meta(pattern=r"\A[A-Z]{3}\Z")] = "USD"


class Routing(_Report, tag="routing"):
    outcome: Code = ""
    duration_ms: Amount = 0


class Dispatch(Cost, tag="dispatch"):
    """One call to a model, with both its cost and its routing."""

    outcome: Code = ""
    duration_ms: Amount = 0


class Reports(msgspec.Struct, forbid_unknown_fields=True):
    events: list[Cost | Routing | Dispatch]


@sql.retrying_deadlocks
def report(reports: Sequence[Cost | Routing], *, actor: Actor) -> int:
    """Store all or none, and give how many were new.

    The calls have happened, and a receipt must list them. So they are taken while the agent is
    paused, and until an erasure has destroyed their conversation's keys.
    """
    actor.require(Permission.WRITE_CONTENT)
    if not 0 < len(reports) <= MAX_BATCH:
        raise InvalidInput(f"Send from 1 to {MAX_BATCH:,} at once.", param="events")
    tenant, own = TenantKeys(actor.tenant_id), own_place(actor)
    ids = {parse_id(one.conversation) for one in reports if one.conversation is not None}
    nodes = Node.objects.visible_to(actor).conversations().filter(id__among=ids)
    places = {node.id: node.place for node in nodes}
    for run_id in (run_ids := {parse_id(one.run) for one in reports if one.run is not None}):
        get_run(run_id, actor=actor)
    told = [_told(tenant, one, places, own, actor) for one in reports]
    events = [event for one in told for event in one.events]
    with transaction.atomic():
        agent_ids = [*{one.agent_id for one in events if one.agent_id}]
        if {("erased",), ("shredded",)} & {*sql.run(_LOCK_PLACES, [actor.tenant_id, agent_ids])}:
            raise fenced()
        for node_id in ids - {row[0] for row in sql.run(_LOCK, [list(places)])}:
            refuse_unreadable(node_id, actor=actor, writing=True)
        entries.add(actor.tenant_id, [entry for one in told for entry in one.entries()])
        Handover.objects.bulk_create(_handovers(told), ignore_conflicts=True)
        hand_over_runs(run_ids)
        new = outbox.add(actor.tenant_id, events)
    return len(new.intersection(one.events[0].id for one in told))


class _Told(NamedTuple):
    events: list[outbox.NewEvent]
    run_id: UUID | None
    handover: Handover | None

    def entries(self) -> Iterator[Json]:
        for one in self.events:
            yield one.figures | {
                "id": one.id,
                "ledger": one.kind,
                "event": one.figures.get("outcome") or one.event,
                "at": one.occurred_at,
                "space_id": one.space_id,
                "agent_id": one.agent_id,
                "run_id": self.run_id,
            }


def _handovers(told: Sequence[_Told]) -> Iterator[Handover]:
    """A routing event that comes with a cost event like it tells of the same call."""
    calls = [
        (
            (one.handover.node_id, one.handover.processor),
            [event.kind for event in one.events],
            one.handover,
        )
        for one in told
        if one.handover
    ]
    costs = Counter(where for where, kinds, _ in calls if kinds == ["cost"])
    for where, kinds, handover in calls:
        costs[where] -= kinds == ["routing"]
        if kinds != ["routing"] or costs[where] < 0:
            yield handover


def _told(
    tenant: TenantKeys, given: _Report, places: dict[UUID, Place], own: Place, actor: Actor
) -> _Told:
    now = clock.now()
    at = given.occurred_at or now
    if not now - LIFETIME < at < now + _CLOCK_SKEW:
        raise InvalidInput("`occurred_at` must be in the last 30 days.", param="occurred_at")
    at = at.astimezone(UTC)

    ids = {
        kind: entries.id_for(tenant, actor.id, kind, given.id) if given.id else new_id()
        for kind in _FIGURES
    }
    subject = ("agent", own.agent_id) if own.agent_id else ("tenant", own.tenant_id)
    handover = None
    if given.conversation is not None:
        subject = (Kind.CONVERSATION, node_id := parse_id(given.conversation))
        own = places.get(node_id) or refuse_unreadable(node_id, actor=actor)
        handover = Handover(
            id=ids["cost"],
            tenant_id=own.tenant_id,
            node_id=node_id,
            way=Way.DISPATCH,
            processor=given.provider or given.model,
            at=at,
        )
    events = [
        outbox.NewEvent(
            ids[kind],
            kind,
            "reported",
            at,
            *subject,
            *own[1:],
            {name: getattr(given, name) for name in names},
        )
        for kind, names in _FIGURES.items()
        if given.__struct_config__.tag in (kind, "dispatch")
    ]
    return _Told(events, parse_id(given.run) if given.run else None, handover)

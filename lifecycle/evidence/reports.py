"""What an agent's runtime reports of its calls to models: their cost, and how each was routed."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Annotated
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
from lifecycle.keystore.root import TenantKeys
from lifecycle.tenants.admission import lock_ancestors

MAX_BATCH = 1000
_CLOCK_SKEW = timedelta(minutes=10)
_LOCK = """
    SELECT id FROM lifecycle_node
    WHERE id = ANY(%s::uuid[]) AND state <> 'erased' AND erasure_id IS NULL ORDER BY id FOR SHARE
"""
# Too narrow for a sentence or an email address, so that content isn't sent by mistake.
Code = Annotated[str, msgspec.Meta(pattern=r"\A(?!.*@.*\.[A-Za-z])[A-Za-z0-9_.:/@+-]{0,100}\Z")]
Amount = Annotated[int, msgspec.Meta(ge=0, le=10**15)]


class _Report(msgspec.Struct, tag_field="kind", forbid_unknown_fields=True):
    # The reporter's own name for it. Sending the same one again adds nothing.
    id: Annotated[str, msgspec.Meta(min_length=1, max_length=255)] | None = None
    conversation: str | None = None
    occurred_at: Annotated[datetime, msgspec.Meta(tz=True)] | None = None
    provider: Code = ""
    model: Code = ""


class Cost(_Report, tag="cost"):
    input_tokens: Amount = 0
    output_tokens: Amount = 0
    # Millionths of the currency's unit.
    cost_micros: Amount = 0
    currency: Annotated[str, msgspec.Meta(pattern=r"\A[A-Z]{3}\Z")] = "USD"


class Routing(_Report, tag="routing"):
    outcome: Code = ""
    duration_ms: Amount = 0


class Reports(msgspec.Struct, forbid_unknown_fields=True):
    events: list[Cost | Routing]


@sql.retrying_deadlocks
def report(reports: Sequence[Cost | Routing], *, actor: Actor) -> int:
    """Store all or none, and give how many were new."""
    actor.require(Permission.WRITE_CONTENT)
    if not 0 < len(reports) <= MAX_BATCH:
        raise InvalidInput(f"Send from 1 to {MAX_BATCH:,} at once.", param="events")
    tenant, own = TenantKeys(actor.tenant_id), own_place(actor)
    ids = {parse_id(one.conversation) for one in reports if one.conversation is not None}
    nodes = Node.objects.visible_to(actor).conversations().filter(id__among=ids)
    places = {node.id: node.place for node in nodes}
    events = [_event(tenant, one, places, own, actor) for one in reports]
    with transaction.atomic():
        for place in {Place(actor.tenant_id, one.space_id, one.agent_id) for one in events}:
            lock_ancestors(place, growing=True)
        for node_id in ids - {row[0] for row in sql.run(_LOCK, [list(places)])}:
            refuse_unreadable(node_id, actor=actor, writing=True)
        return outbox.add(actor.tenant_id, events)


def _event(
    tenant: TenantKeys, given: _Report, places: dict[UUID, Place], own: Place, actor: Actor
) -> outbox.NewEvent:
    now, figures = clock.now(), msgspec.structs.asdict(given)
    name, conversation = figures.pop("id"), figures.pop("conversation")
    at = figures.pop("occurred_at") or now
    if not now - LIFETIME < at < now + _CLOCK_SKEW:
        raise InvalidInput("`occurred_at` must be in the last 30 days.", param="occurred_at")
    subject = ("agent", own.agent_id) if own.agent_id else ("tenant", own.tenant_id)
    if conversation is not None:
        subject = (Kind.CONVERSATION, parse_id(conversation))
        own = places.get(subject[1]) or refuse_unreadable(subject[1], actor=actor)
    kind = str(given.__struct_config__.tag)
    named = f"{actor.id}:{kind}:{name}".encode()
    event_id = tenant.fingerprint(b"evidence", named) if name else new_id()
    return outbox.NewEvent(
        event_id, kind, "reported", at.astimezone(UTC), *subject, *own[1:], figures
    )

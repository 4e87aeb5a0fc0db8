"""Queueing messages, each in the transaction of what it tells of."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from uuid import UUID

from governance.models import Webhook, WebhookDelivery, WebhookEvent
from lifecycle import clock, jsontext
from lifecycle.audit.events import Event
from lifecycle.audit.log import Fact, Record
from lifecycle.catalog.kinds import ref
from lifecycle.hooks import wake_worker
from lifecycle.ids import new_id
from lifecycle.jsontext import Json
from lifecycle.phrases import timestamp
from lifecycle.tenants.directory import live_tenants

IDS_IN_A_MESSAGE = 1000
KEPT_FOR = timedelta(days=30)
_OF_NODES = (Event.TRASHED, Event.RESTORED, Event.FORGOTTEN)
_OF_HOLDS = (Event.HOLD_PLACED, Event.HOLD_RELEASED)
_TOLD = frozenset((*_OF_NODES, *_OF_HOLDS, Event.ERASURE_BLOCKED, Event.RECEIPT_ISSUED))


def subscribed(tenant_id: UUID, event: str) -> list[Webhook]:
    return list(Webhook.objects.filter(tenant_id=tenant_id, events__contains=[event]))


def queue(
    webhooks: Iterable[Webhook],
    event: str,
    at: datetime,
    data: Sequence[Json],
    erasure_id: UUID | None = None,
) -> list[WebhookDelivery]:
    """One message to each webhook for each of `data`."""
    now = clock.now()
    return WebhookDelivery.objects.bulk_create(
        WebhookDelivery(
            id=new_id(),
            tenant_id=webhook.tenant_id,
            webhook=webhook,
            event=event,
            erasure_id=erasure_id,
            body=_body(event, at, {"tenant": webhook.tenant_id, **one}),
            created_at=now,
            next_at=now,
            expire_date=now + KEPT_FOR,
        )
        for webhook in webhooks
        for one in data
    )


def in_parts(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[at : at + IDS_IN_A_MESSAGE] for at in range(0, len(ids), IDS_IN_A_MESSAGE)]


def tell_of(tenant_id: UUID, records: Sequence[Record]) -> None:
    by_event = defaultdict(list)
    for at, _, fact in records:
        if fact.event in _TOLD:
            by_event[fact.event, at].append(fact)
    for (event, at), facts in by_event.items():
        webhooks = subscribed(tenant_id, WebhookEvent(event))
        if webhooks and live_tenants().filter(pk=tenant_id).exists():
            queue(webhooks, event, at, list(_data(event, facts)))
            wake_worker(tenant_id)


def _data(event: Event, facts: list[Fact]) -> Iterator[Json]:
    if event in _OF_NODES:
        for ids in in_parts([ref(one.subject_kind, one.subject_id) for one in facts]):
            yield {"ids": ids}
        return
    for one in facts:
        if event in _OF_HOLDS:
            scope = f"{one.subject_kind}:{ref(one.subject_kind, one.subject_id)}"
            yield {"hold": one.cause_id, "scope": scope}
        else:
            yield {"erasure": one.subject_id, "status": one.to_state, "cause": one.cause}


def _body(event: str, at: datetime, data: Json) -> str:
    return jsontext.encode({"type": event, "timestamp": timestamp(at), "data": data}).decode()

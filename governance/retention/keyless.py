"""Expiry of keyless nodes. With no key to destroy, it needs no request and leaves no receipt."""

from collections.abc import Collection
from datetime import timedelta
from uuid import UUID

from governance.retention.due import due_and_free
from governance.retention.schedule import reschedule
from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.keyless import rows_of
from lifecycle.catalog.models import Node, OnExpiry
from lifecycle.journal.decisions import between_decisions


def expire_keyless(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    """Remove those that are still due. One that is under way waits another day."""
    with between_decisions(tenant_id):
        nodes, now = Node.objects.filter(id__among=node_ids).keyless(), clock.now()
        reschedule(tenant_id, nodes, now)
        for rows in rows_of(nodes).values():
            if under_way := getattr(rows.model, "under_way", None):
                busy = nodes.filter(pk__in=rows.filter(under_way).values("pk"), part_of=None)
                busy.update(due_at=now + timedelta(1))
        due = Node.objects.filter(id__among=due_and_free(tenant_id, OnExpiry.ERASE, node_ids))
        for rows in rows_of(due).values():
            rows._raw_delete(rows.db)
        if number := due._raw_delete(due.db):
            fact = log.Fact(Event.RECORDS_EXPIRED, "tenant", tenant_id, cause=Cause.POLICY)
            log.record(Actor.system(tenant_id), fact._replace(amount=number))

"""Archiving what a label says to archive."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import F

from governance.retention.due import due_and_free
from governance.retention.schedule import reschedule
from lifecycle.access.actor import Actor
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.models import Node, OnExpiry, State
from lifecycle.catalog.states import facts_about
from lifecycle.journal.decisions import decide
from lifecycle.journal.entries import Applying, Entry


class ArchivedByPolicy(Entry, tag="nodes.archived"):
    node_ids: list[UUID]

    def apply(self, to: Applying) -> None:
        nodes = Node.objects.filter(id__among=self.node_ids)
        active = nodes.filter(state=State.ACTIVE)
        to.audit(*facts_about(active, Event.ARCHIVED, to_state=State.ARCHIVED, cause=Cause.POLICY))
        active.update(state=State.ARCHIVED, revision=F("revision") + 1)
        reschedule(to.tenant_id, nodes, to.at)


def archive_due(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    def check() -> ArchivedByPolicy | None:
        ids = due_and_free(tenant_id, OnExpiry.ARCHIVE, node_ids)
        return ArchivedByPolicy(ids) if ids else None

    decide(Actor.system(tenant_id), check)

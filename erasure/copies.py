"""Copies of artifacts that Vak has handed out, and that no erasure can reach."""

from collections.abc import Collection
from uuid import UUID

from erasure.counts import Counts
from lifecycle.audit.events import Event
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.kinds import Kind, ref
from lifecycle.jsontext import Json
from lifecycle.phrases import timestamp

_PROCESSORS: dict[str, str] = {Event.PROMOTED: "space_folder", Event.PUBLISHED: "public_link"}


def outside_copies(
    tenant_id: UUID, counts: Counts, node_ids: Collection[UUID] | None
) -> list[Json]:
    """Each time that one of these nodes, or with None any of the tenant's, was handed out."""
    if not (counts.get("artifacts") or counts.get("partly_erased")):
        return []
    records = AuditRecord.objects.filter(tenant_id=tenant_id, event__in=_PROCESSORS)
    if node_ids is not None:
        records = records.filter(subject_id__among=node_ids)
    return [
        {
            "kind": _PROCESSORS[record.event],
            "artifact": ref(Kind.ARTIFACT, record.subject_id),
            "version": record.amount,
            "at": timestamp(record.at),
        }
        for record in records.order_by("n")
    ]

"""Copies of artifacts that Vak has handed out, and that no erasure can reach."""

from collections.abc import Collection
from uuid import UUID

from erasure.counts import Counts
from lifecycle.artifacts.promotion import Promoted
from lifecycle.artifacts.publishing import Published
from lifecycle.catalog.kinds import Kind, ref
from lifecycle.journal import entries
from lifecycle.jsontext import Json
from lifecycle.keystore.models import JournalEntry
from lifecycle.phrases import timestamp

_PROCESSORS = {Promoted.kind(): "space_folder", Published.kind(): "public_link"}


def outside_copies(tenant_id: UUID, counts: Counts, ids: Collection[UUID] | None) -> list[Json]:
    """Each time that a version of these nodes, or under these keys, was handed out.

    None means all of the tenant's. The journal has them, since audit records can expire.
    """
    if not (counts.get("artifacts") or counts.get("partly_erased")):
        return []
    found, wanted = [], set(ids or ())
    for row in JournalEntry.objects.filter(tenant_id=tenant_id, kind__in=_PROCESSORS).order_by("n"):
        entry = entries.load(row.kind, row.version, row.body)
        assert isinstance(entry, Promoted | Published)
        if ids is None or not wanted.isdisjoint(entry.piece):
            found.append(
                {
                    "kind": _PROCESSORS[row.kind],
                    "artifact": ref(Kind.ARTIFACT, entry.piece.node_id),
                    "version": entry.number,
                    "at": timestamp(row.at),
                }
            )
    return found

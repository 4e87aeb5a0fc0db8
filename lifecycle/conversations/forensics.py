"""How a conversation is stored, and who acted on it. It holds no content, and opens no key."""

from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet, Sum

from lifecycle.access.actor import Actor, Permission
from lifecycle.audit.log import records
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.models import Node, State
from lifecycle.catalog.nodes import get_node
from lifecycle.catalog.scopes import conversation_scope
from lifecycle.conversations.models import SEGMENT_SIZE, Segment
from lifecycle.conversations.segments import first_broken


class SegmentFacts(NamedTuple):
    id: UUID
    # Positions count from 0, and `stop` is exclusive.
    start: int
    stop: int
    # How many of those positions are under its key.
    entries: int
    key_id: UUID
    # Of its ciphertext. None once its key is destroyed.
    size: int | None
    digest: str
    link: str
    sealed: bool
    # Whether its ciphertext is in S3.
    tiered: bool


class Forensics(NamedTuple):
    node: Node
    segment_count: int
    key_count: int
    segment_bytes: int
    # The last link, which is empty while there is no segment.
    head: str
    # The position at which the chain fails, if it does.
    broken_at: int | None

    def segments(self, skip: int, limit: int) -> list[SegmentFacts]:
        """In chain order."""
        chain = Segment.objects.filter(node=self.node).order_by("stop", "key_id")
        rows = chain.values_list(
            "id", "start", "stop", "offsets", "key_id", SEGMENT_SIZE, "digest", "link", "pack_id"
        )
        return [
            SegmentFacts(
                own_id,
                start,
                stop,
                len(offsets) or stop - start,
                key_id,
                size,
                digest.hex(),
                link.hex(),
                stop <= self.node.sealed,
                pack_id is not None,
            )
            for own_id, start, stop, offsets, key_id, size, digest, link, pack_id in rows[
                skip : skip + limit
            ]
        ]


def forensics_of(node_id: UUID, *, actor: Actor) -> Forensics:
    """It verifies the whole chain. An erased conversation has none."""
    actor.require(Permission.OVERSEE)
    conversation_scope(node_id, actor=actor)
    found = _measured(get_node(node_id, actor=actor))
    if found.broken_at is None:
        return found
    with transaction.atomic():
        # Again, and locked, so that an append or a seal can't pass for damage.
        Node.objects.select_for_update(no_key=True).get(pk=node_id)
        return _measured(get_node(node_id, actor=actor))


def traces_of(node_id: UUID, *, actor: Actor) -> QuerySet[AuditRecord]:
    """Its audit records, reads too, newest first. Each carries a trace key."""
    return records(actor=actor).filter(subject_id=node_id)


def _measured(node: Node) -> Forensics:
    if node.state == State.ERASED:
        return Forensics(node, 0, 0, 0, "", None)
    totals = Segment.objects.filter(node=node).aggregate(
        count=Count("id"), keys=Count("key_id", distinct=True), size=Sum(SEGMENT_SIZE)
    )
    sizes = totals["count"], totals["keys"], totals["size"] or 0
    return Forensics(node, *sizes, node.head.hex(), first_broken(node))

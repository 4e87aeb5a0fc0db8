"""Moving the sealed segments of a long-idle conversation to S3. It opens no key."""

from datetime import datetime, timedelta
from hashlib import sha256
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from lifecycle import clock, pacing
from lifecycle.catalog.models import UNTIERED, Node, NodeQuerySet
from lifecycle.conversations.models import Segment
from lifecycle.errors import Damaged, Gone
from lifecycle.ids import new_id
from lifecycle.keystore import database, grants
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.objects import files

_PACK_SEGMENTS = 64


def due_for_tiering(now: datetime) -> NodeQuerySet:
    idle_since = now - timedelta(settings.TIER_AFTER_DAYS)
    return Node.objects.filter(UNTIERED, erasure_id=None, last_activity__lte=idle_since)


def tier(node_id: UUID) -> None:
    """Nothing leaves the database until S3 has given the same bytes back."""
    node = due_for_tiering(clock.now()).filter(pk=node_id).first()
    if node is None:
        return
    waiting = Segment.objects.filter(node=node, stop__lte=node.sealed, body__isnull=False)
    # If it is sealed again meanwhile, its segments are new ones.
    unchanged = Node.objects.filter(pk=node_id, sealed=node.sealed, erasure_id=None)
    while key_id := waiting.values_list("key_id", flat=True).first():
        segments = list(waiting.filter(key_id=key_id).order_by("stop")[:_PACK_SEGMENTS])
        try:
            pack_id = _pack(node, key_id, segments)
        except Gone:
            return
        with transaction.atomic():
            if not unchanged.select_for_update(no_key=True).exists():
                return
            _point_at(pack_id, segments, waiting)
    unchanged.update(tiered=node.sealed)


def _pack(node: Node, key_id: UUID, segments: list[Segment]) -> UUID:
    if any(sha256(one.body or b"").digest() != one.digest for one in segments):
        raise Damaged(f"Part of conversation {node.id} was changed, so it stays where it is.")
    pack_id, data = new_id(), b"".join(one.body or b"" for one in segments)
    pacing.spend(len(data), files=1)
    with files.drafting(node.tenant_id, pack_id) as draft:
        # The grant is its address for an erasure, whatever becomes of the rows.
        with database.writing(node.tenant_id):
            refuse_if_erased([node.tenant_id, node.id, key_id])
            grants.grant(node.tenant_id, node.id, key_id, {pack_id: 0})
        draft.write(data)
        draft.flush()
        draft.keep()
    if files.read_span(node.tenant_id, pack_id, range(len(data))) != data:
        raise Damaged("S3 gave back other bytes than it was sent.")
    return pack_id


def _point_at(pack_id: UUID, segments: list[Segment], waiting: QuerySet[Segment]) -> None:
    at = 0
    for one in segments:
        size = len(one.body or b"")
        same = waiting.filter(stop=one.stop, key_id=one.key_id, id=one.id)
        same.update(body=None, pack_id=pack_id, pack_at=at, pack_size=size)
        at += size

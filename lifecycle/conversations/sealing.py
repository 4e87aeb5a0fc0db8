"""Merging an idle conversation's small segments into compressed blocks."""

from uuid import UUID

from django.db import transaction
from django.db.models import Max

from lifecycle import clock
from lifecycle.access.actor import Actor
from lifecycle.audit import log
from lifecycle.audit.events import Cause, Event
from lifecycle.catalog.models import UNSEALED, Node, Status, leased
from lifecycle.catalog.states import facts_about
from lifecycle.conversations.merging import merge_from
from lifecycle.conversations.models import Segment
from lifecycle.conversations.opening import Conversation, open_all
from lifecycle.conversations.segments import BLOCK_ENTRIES
from lifecycle.keystore.root import TenantKeys
from lifecycle.threads.storing import seal_log


def seal(tenant: TenantKeys, node_id: UUID) -> int:
    """Seal the conversation if it is still idle, and give the bytes that this saved."""
    with transaction.atomic():
        idle = Node.objects.filter(UNSEALED, ~leased(clock.now()), pk=node_id)
        node = idle.stored().filter(erasure_id=None).select_for_update(no_key=True).first()
        if node is None:
            return 0
        conversation = open_all(tenant, [node_id])[node_id]
        saved = merge_from(conversation, _first_position(node, conversation))
        Node.objects.filter(pk=node_id).update(sealed=node.length)
        saved += seal_log(conversation, node.sealed)
        (fact,) = facts_about([node], Event.SEALED, to_state=Status.SEALED, cause=Cause.POLICY)
        log.record(Actor.system(tenant.tenant_id), fact._replace(from_state=Status.IDLE))
    return saved


def _first_position(node: Node, conversation: Conversation) -> int:
    """Take in the last sealed block if it has room, but nothing tiered or whose key is gone."""
    segments = Segment.objects.filter(node=node)
    last = segments.filter(stop=node.sealed).values_list("start", flat=True).first()
    start = last if last is not None and node.sealed - last < BLOCK_ENTRIES else node.sealed
    fixed = segments.filter(stop__gt=start).exclude(
        key_id__in=[key.id for key in conversation.keys.values()], pack_id=None
    )
    return int(fixed.aggregate(stop=Max("stop"))["stop"] or start)

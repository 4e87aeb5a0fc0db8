"""Rewriting the end of a conversation as compressed blocks."""

from lifecycle import pacing, sql
from lifecycle.catalog.meters import charge
from lifecycle.conversations.opening import Conversation
from lifecycle.conversations.segments import pack_blocks, write_segments

_LINK = """
    SELECT link FROM lifecycle_segment WHERE node_id = %s AND stop = %s ORDER BY key_id DESC LIMIT 1
"""
_REMOVE = """
    DELETE FROM lifecycle_segment WHERE node_id = %s AND stop > %s
    RETURNING coalesce(length(body), 0)
"""
_SHRINK = "UPDATE lifecycle_node SET head = %s, size = size - %s WHERE id = %s RETURNING 1"


def merge_from(conversation: Conversation, start: int) -> int:
    """Give the bytes that this saved. The caller holds the node's lock.

    A segment must begin at `start`, and none from there on may be tiered or have lost its key.
    """
    node_id = conversation.id
    ((link,),) = sql.run(_LINK, [node_id, start]) or [(b"",)]
    blocks = list(pack_blocks(conversation.walk(start), conversation.keys, start, link))
    saved: int = sum(size for (size,) in sql.run(_REMOVE, [node_id, start]))
    pacing.spend(saved)
    saved -= sum(len(block.packed.body) for block in blocks)
    write_segments(conversation.place.tenant_id, ((node_id, block) for block in blocks))
    sql.run(_SHRINK, [blocks[-1].link if blocks else link, saved, node_id])
    charge(conversation.place, -saved, refusing=False)
    return saved

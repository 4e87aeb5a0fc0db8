"""Fetching many short conversations in two statements, for a job that reads each of them whole."""

from collections import defaultdict
from collections.abc import Iterable

from lifecycle import sql
from lifecycle.conversations.opening import Conversation

_MOST_BYTES = 64 * 1024
_MOST_ENTRIES = 256
_SEGMENTS = """
    SELECT uuid_send(node_id), start, stop, offsets, uuid_send(key_id), uuid_send(id), body
    FROM lifecycle_segment WHERE node_id = ANY(%s::uuid[])
"""
_VERSIONS = """
    SELECT uuid_send(node_id), uuid_send(key_id), uuid_send(id), body FROM lifecycle_details
    WHERE node_id = ANY(%s::uuid[]) ORDER BY node_id, revision
"""


def prefetch(conversations: Iterable[Conversation]) -> None:
    """A long one is left to be read in windows."""
    short = {
        one.id.bytes: one
        for one in conversations
        if one.size <= _MOST_BYTES and one.length <= _MOST_ENTRIES
    }
    if len(short) < 2:
        return
    ids = [[one.id for one in short.values()]]
    for row in sql.run(_SEGMENTS, ids):
        short[row[0]].segments.append(row[1:])
    versions = defaultdict(list)
    for row in sql.run(_VERSIONS, ids):
        versions[row[0]].append(row[1:])
    for node_id, one in short.items():
        one.versions = versions[node_id]

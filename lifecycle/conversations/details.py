"""A conversation's metadata, and the other fields of the record that it was imported from."""

from typing import Any
from uuid import UUID

from lifecycle import jsontext, sql
from lifecycle.conversations.opening import Conversation
from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.ids import new_id
from lifecycle.jsontext import Json
from lifecycle.keystore.keys import Key

MAX_METADATA_BYTES = 64 * 1024

_FIRST_AND_LAST = """
    (SELECT revision, uuid_send(key_id), uuid_send(id), body FROM lifecycle_details
        WHERE node_id = %(node)s ORDER BY revision LIMIT 1)
    UNION
    (SELECT revision, uuid_send(key_id), uuid_send(id), body FROM lifecycle_details
        WHERE node_id = %(node)s ORDER BY revision DESC LIMIT 1)
    ORDER BY 1
"""
_ALL = """
    SELECT uuid_send(key_id), uuid_send(id), body FROM lifecycle_details
    WHERE node_id = %s ORDER BY revision
"""


def check_metadata(metadata: Any) -> Json:
    if metadata is None:
        return {}
    if not isinstance(metadata, dict):
        raise InvalidInput("`metadata` must be an object.", param="metadata")
    if not isinstance(metadata.get("person"), str | None):
        raise InvalidInput("`metadata.person` must be a string.", param="metadata.person")
    if len(jsontext.encode(metadata)) > MAX_METADATA_BYTES:
        raise TooLarge(
            f"`metadata` may take at most {MAX_METADATA_BYTES // 1024} KiB.", param="metadata"
        )
    return metadata


def seal_details(key: Key, details: Json) -> tuple[UUID, bytes]:
    """One version's id and body. `details` has `metadata`, and after an import `source`."""
    details_id = new_id()
    return details_id, key.seal(jsontext.encode(details), details_id.bytes, compress=True)


def read_details(conversation: Conversation) -> Json:
    """The newest `metadata`, with the `source` that only the first version can have."""
    details: Json = {"metadata": {}}
    if (known := conversation.versions) is None:
        known = sql.run(_FIRST_AND_LAST, {"node": conversation.id})
    for row in known[:1] + known[1:][-1:]:
        # If the newest is erased, an earlier one must not come back in its place.
        details |= _opened(conversation, *row[-3:]) or {"metadata": {}}
    return details


def every_version(conversation: Conversation) -> list[Json]:
    """Oldest first, with those that a later one hides."""
    if (rows := conversation.versions) is None:
        rows = sql.run(_ALL, [conversation.id])
    versions = (_opened(conversation, *row) for row in rows)
    return [version for version in versions if version]


def _opened(conversation: Conversation, key_id: bytes, record: bytes, body: bytes) -> Json | None:
    key = conversation.keys.get(key_id)
    return jsontext.decode(key.open(body, record)) if key and body else None

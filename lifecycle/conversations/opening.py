"""Opening a conversation: checking who asks, then unwrapping its keys."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.models import Kind
from lifecycle.catalog.nodes import Place, get_node, refuse_unreadable
from lifecycle.conversations.entries import Entry
from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key, erased_among, open_keys, refuse_if_erased
from lifecycle.keystore.root import TenantKeys

_WINDOW = 1024
# Plaintext to decrypt in one step. Past it, a window is cut short.
_WINDOW_BYTES = 8 * 1024 * 1024
# In a conversation larger than that, ask for few entries at first in case each is huge.
_CAREFUL_WINDOW = 8

_SELECT = """
    SELECT n.id, n.space_id, n.agent_id, n.person_id, n.created_at, n.revision, n.length, n.size,
        (SELECT state FROM lifecycle_tenant WHERE id = n.tenant_id),
        (SELECT state FROM lifecycle_agent WHERE id = n.agent_id),
        ARRAY(SELECT uuid_send(key_id) FROM lifecycle_participant WHERE node_id = n.id),
        CASE WHEN n.retracted > 0
            THEN ARRAY(SELECT item_ref::text FROM lifecycle_retraction WHERE node_id = n.id) END
    FROM lifecycle_node n
    WHERE n.tenant_id = %s AND n.kind = 'conversation' AND n.erasure_id IS NULL
"""
_ONE = _SELECT + "AND n.id = %s AND n.state IN ('active', 'archived')"
_MANY = _SELECT + "AND n.id = ANY(%s::uuid[]) AND n.state = ANY(%s::text[])"
_SEGMENTS = """
    SELECT start, stop, uuid_send(key_id), uuid_send(id), offsets, body FROM lifecycle_segment
    WHERE node_id = %(node)s AND stop > %(low)s AND stop <= (
        SELECT min(stop) FROM lifecycle_segment WHERE node_id = %(node)s AND stop >= %(high)s
    )
    ORDER BY stop
"""
_decode_entries = msgspec.json.Decoder(Entry).decode_lines


@dataclass(slots=True)
class Conversation:
    """A conversation with its keys unwrapped, for the length of one request or job."""

    id: UUID
    place: Place
    default_person_id: UUID | None
    created_at: datetime
    revision: int
    length: int
    size: int
    tenant_state: str
    agent_state: str | None
    tenant: TenantKeys
    keys: dict[bytes, Key]
    # References of retracted items.
    hidden: frozenset[str]

    @property
    def person_ids(self) -> list[UUID]:
        return [key.person_id for key in self.keys.values() if key.person_id]

    def entries(self, low: int, high: int) -> list[Entry]:
        """The entries at positions `low` up to `high`, less any whose key was destroyed."""
        return self._read(low, high)[0]

    def windows(
        self, low: int = 0, high: int | None = None, *, reverse: bool = False, first: int = _WINDOW
    ) -> Iterator[tuple[list[Entry], int]]:
        """Walk the entries in steps of bounded size. Each comes with its bytes of plaintext."""
        high = self.length if high is None else high
        step = first if self.size < _WINDOW_BYTES else min(first, _CAREFUL_WINDOW)
        while low < high:
            if reverse:
                entries, size = self._read(max(low, high - step), high)
                high -= step
                entries.reverse()
            else:
                entries, size = self._read(low, min(high, low + step))
                low += step
            yield entries, size
            step = max(1, min(_WINDOW, step * 16, step * _WINDOW_BYTES // (size + 1)))

    def walk(self, low: int = 0, *, first: int = _WINDOW) -> Iterator[Entry]:
        return (entry for entries, _ in self.windows(low, first=first) for entry in entries)

    def _read(self, low: int, high: int) -> tuple[list[Entry], int]:
        slots: list[Any] = [None] * (high - low)
        rows = sql.run(_SEGMENTS, {"node": self.id, "low": low, "high": high})
        for start, stop, key_id, segment_id, offsets, body in rows:
            key = self.keys.get(key_id)
            positions = [start + offset for offset in offsets] if offsets else range(start, stop)
            lines = key.open(body, segment_id).split(b"\n") if key else [b""] * len(positions)
            for position, line in zip(positions, lines, strict=True):
                if low <= position < high:
                    slots[position - low] = (line, position, key_id)
        if None in slots:
            refuse_if_erased([self.id])  # It was purged while we read.
            raise Damaged(f"Part of conversation {self.id} is missing from the database.")
        slots = [slot for slot in slots if slot[0]]
        plaintext = b"\n".join([slot[0] for slot in slots])
        entries = _decode_entries(plaintext)
        for entry, slot in zip(entries, slots, strict=True):
            _, entry.position, entry.key_id = slot
        return entries, len(plaintext)


def open_for_reading(node_id: UUID, *, actor: Actor) -> Conversation:
    """Owners and stewards may read anyone's, so their reads go on the record."""
    actor.require(Permission.READ_CONTENT)
    conversation = _open(node_id, actor, writing=False)
    if actor.can(Permission.OVERSEE):
        _, space_id, agent_id = conversation.place
        fact = log.Fact(
            Event.READ, Kind.CONVERSATION, node_id, space_id=space_id, agent_id=agent_id
        )
        log.record(actor, fact)
    return conversation


def open_for_writing(node_id: UUID, *, actor: Actor) -> Conversation:
    actor.require(Permission.WRITE_CONTENT)
    return _open(node_id, actor, writing=True)


def open_many(
    tenant: TenantKeys, node_ids: Collection[UUID], states: Collection[str]
) -> dict[UUID, Conversation]:
    """Open those that are in one of `states`. The caller has checked who asks."""
    rows = sql.run(_MANY, [tenant.tenant_id, list(node_ids), [str(state) for state in states]])
    keys = open_keys(tenant, [row[0] for row in rows])
    return {row[0]: _assemble(row, tenant, keys[row[0]]) for row in rows}


def _open(node_id: UUID, actor: Actor, *, writing: bool) -> Conversation:
    rows = sql.run(_ONE, [actor.tenant_id, node_id])
    if not rows:
        refuse_unreadable(node_id, actor=actor, writing=writing)
    # An agent reading its own conversation is the common case, and needs no second query.
    if actor.agent_id is None or actor.agent_id != rows[0][2]:
        get_node(node_id, actor=actor)
    tenant = TenantKeys(actor.tenant_id)
    return _assemble(rows[0], tenant, open_keys(tenant, [node_id])[node_id])


def _assemble(row: tuple[Any, ...], tenant: TenantKeys, live: list[Key]) -> Conversation:
    node_id, space_id, agent_id, *facts, key_ids, hidden = row
    keys = {key.id.bytes: key for key in live if key.id.bytes in key_ids}
    if len(keys) < len(key_ids):
        refuse_if_erased([node_id])
        absent = {UUID(bytes=key_id) for key_id in key_ids if key_id not in keys}
        if absent - erased_among(absent):
            raise Damaged(
                f"A key of conversation {node_id} is missing from the key store, and nobody "
                "erased it. The key store may be an old copy.",
                code="key_missing",
            )
    person_id, created_at, revision, length, size, tenant_state, agent_state = facts
    place = Place(tenant.tenant_id, space_id, agent_id)
    return Conversation(
        *(node_id, place, person_id, created_at, revision, length, size),
        *(tenant_state, agent_state, tenant, keys, frozenset(hidden or ())),
    )

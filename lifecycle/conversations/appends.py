"""The one statement that appends to a conversation."""

from collections.abc import Mapping
from uuid import UUID

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog import meters
from lifecycle.catalog.replays import Slot
from lifecycle.conversations.entries import Entry, make_entries, new_nonce
from lifecycle.conversations.segments import pack_append
from lifecycle.evidence.outbox import Activity, with_activity
from lifecycle.jsontext import Json
from lifecycle.keystore.keys import Key, open_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import find_person
from lifecycle.tenants.admission import STATES_OF_NODE

# The UPDATE is the fence. It waits for whoever is trashing or staging the node and then tests
# the state again, which a plain INSERT ... SELECT would not.
IS_OPEN = "state IN ('active', 'archived') AND erasure_id IS NULL"
# What a writer tests of the node `n` in place of taking locks first.
IS_USUAL = f"""
    redactions = 0 AND agent_id = %(agent)s
    AND (SELECT c.n FROM lifecycle_journalcursor c WHERE c.tenant_id = n.tenant_id) >= %(as_of)s
    AND ({STATES_OF_NODE}) = ('active', 'active', 'active')
"""
ADD_SEGMENT = """
    INSERT INTO lifecycle_segment
        (tenant_id, node_id, start, stop, key_id, id, offsets, tags, digest, link, body)
    SELECT tenant_id, id, length - %(count)s, length, %(key_id)s, %(id)s, '', %(tags)s,
        %(digest)s, head, %(body)s
    FROM node
"""
_TEMPLATE = f"""
    WITH node AS (
        UPDATE lifecycle_node n
        SET length = length + %(count)s, head = sha256(head || %(stamp)s),
            size = size + length(%(body)s), revision = revision + 1, index_due = true,
            last_activity = %(now)s,
            due_at = greatest(due_at, %(now)s + expire_days * interval '1 day')
        WHERE id = %(node)s AND {IS_OPEN} {{also}}
        RETURNING tenant_id, space_id, agent_id, id, kind, length, head
    ), quota AS ({{charge}}), segment AS ({ADD_SEGMENT}), replay AS (
        INSERT INTO lifecycle_replay
            (slot, tenant_id, subject_id, request_digest, nonce, expire_date)
        SELECT %(slot)s, tenant_id, id, %(request)s, %(nonce)s, %(forget_at)s
        FROM node WHERE %(slot)s::uuid IS NOT NULL
        ON CONFLICT (slot) DO UPDATE SET
            subject_id = excluded.subject_id, request_digest = excluded.request_digest,
            nonce = excluded.nonce, expire_date = excluded.expire_date
    ) /* activity */
    SELECT 1 FROM node
"""
APPENDED = Activity("appended", "%(id)s", "%(now)s", "%(count)s", "length(%(body)s)")
_CHARGE = meters.CHARGE.format(
    size="length(%(body)s)",
    refusing="true",
    scopes="ARRAY(SELECT unnest(ARRAY[tenant_id, space_id, agent_id]) FROM node)",
)
_APPEND_LOCKED = _TEMPLATE.format(charge=_CHARGE, also="")
# After waiting for the node's row, a statement still sees other tables as they were before. So
# where a person's part may be fenced, only a writer that holds the lock may append.
_APPEND = _TEMPLATE.format(charge=_CHARGE, also="AND redactions = 0")
_APPEND_UNOPENED = _TEMPLATE.format(
    charge=_CHARGE,
    also=f"""
        AND {IS_USUAL}
        AND EXISTS (SELECT FROM lifecycle_participant WHERE node_id = n.id AND key_id = %(key_id)s)
        AND (%(named)s OR person_id IS NULL OR person_id = %(person)s)
    """,
)


def append(
    node_id: UUID, key: Key, items: list[Json], slot: Slot | None, *, locked: bool
) -> list[Entry] | None:
    """None if the fence refused it. The caller has checked who writes, and whose turn it is."""
    return _run(_APPEND_LOCKED if locked else _APPEND, node_id, key, items, slot, {})


def usual_key(tenant: TenantKeys, node_id: UUID, identity: str | None) -> Key | None:
    """The speaker's key, if the key store alone can tell which that is."""
    keys = open_keys(tenant, [node_id])[node_id]
    if identity is not None:
        person_id = find_person(tenant, identity)
        keys = [key for key in keys if person_id and key.person_id == person_id]
    return keys[0] if len(keys) == 1 else None


def append_usual_turn(
    actor: Actor, node_id: UUID, key: Key, items: list[Json], slot: Slot, *, named: bool
) -> list[Entry] | None:
    """Append in one round trip, for an active agent's own conversation and a person already in it.

    In any other case this writes nothing and gives None, and the caller works out what applies.
    """
    checks = {
        "agent": actor.agent_id,
        "as_of": actor.as_of,
        "named": named,
        "person": key.person_id,
    }
    return _run(_APPEND_UNOPENED, node_id, key, items, slot, checks)


def request_digest(key: Key, items: list[Json]) -> bytes:
    return key.fingerprint(jsontext.encode(items))


def _run(
    statement: str,
    node_id: UUID,
    key: Key,
    items: list[Json],
    slot: Slot | None,
    more: Mapping[str, object],
) -> list[Entry] | None:
    now, nonce = clock.now(), new_nonce()
    entries = make_entries(items, nonce, now, key.id.bytes)
    packed = pack_append(key, entries)
    params = {
        **packed._asdict(),
        **more,
        "node": node_id,
        "count": len(items),
        "stamp": packed.stamp,
        "now": now,
        "request": request_digest(key, items),
        "nonce": nonce,
        "slot": slot and slot.id,
        "forget_at": slot and now + slot.lifetime,
    }
    with meters.refusing_over_quota():
        return entries if sql.run(with_activity(statement, APPENDED), params) else None

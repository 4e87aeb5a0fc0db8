"""Starting a conversation, appending to it, and changing its metadata."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Value
from django.db.models.functions import Greatest

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog import meters, replays
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, Participant, Place, days_after
from lifecycle.catalog.nodes import create_node, own_place, refuse_unreadable, require_control
from lifecycle.conversations.appends import append, append_usual_turn, request_digest, usual_key
from lifecycle.conversations.details import check_metadata, seal_details
from lifecycle.conversations.entries import Entry, check_items, make_entries
from lifecycle.conversations.models import Details
from lifecycle.conversations.opening import Conversation, open_for_writing
from lifecycle.conversations.shapes import shape
from lifecycle.conversations.speakers import join, named_person, present_key, speaker
from lifecycle.jsontext import Json
from lifecycle.keystore.keys import Key, refuse_if_erased
from lifecycle.keystore.root import TenantKeys
from lifecycle.tenants.admission import admit, fenced, lock_ancestors

# Up to this size a write is not compressed, so it is known to need at least its own length.
_SURELY_STORED = 2048


def create_conversation(
    items: Any = None, metadata: Any = None, *, person: str | None = None, actor: Actor
) -> UUID:
    actor.require(Permission.WRITE_CONTENT)
    items, metadata = check_items([] if items is None else items), check_metadata(metadata)
    tenant, place = TenantKeys(actor.tenant_id), own_place(actor)
    with transaction.atomic():
        # These two come first, so that a refused write makes no person and no key.
        lock_ancestors(place, growing=True)
        meters.check_room(place, min(len(jsontext.encode([items, metadata])), _SURELY_STORED))
        default_id = _default_person(tenant, metadata, actor)
        person_id = named_person(tenant, person, actor) or default_id
        node_id = create_node(Kind.CONVERSATION, place, person_id=default_id)
        if items or metadata or person_id:
            key = join(tenant, place, node_id, person_id)
            if default_id and default_id != person_id:
                join(tenant, place, node_id, default_id)  # So that a hold on them covers it.
            if metadata:
                _write_details(node_id, place, key, metadata, default_id, actor)
            if items:
                _write_items(node_id, key, items, None, actor)
    return node_id


def append_items(
    node_id: UUID,
    items: Any,
    *,
    person: str | None = None,
    idempotency_key: str | None = None,
    is_retry: bool = False,
    actor: Actor,
) -> list[Json]:
    """Store the items and give them back shaped, with their ids.

    A repeat is stored once: with the same `idempotency_key`, or as a retry of this token's last
    append here.
    """
    actor.require(Permission.WRITE_CONTENT)
    items, tenant = check_items(items), TenantKeys(actor.tenant_id)
    if idempotency_key is None:
        slot = replays.slot_for_last_write(actor, node_id)
    else:
        slot = replays.slot_for_key(tenant, actor, idempotency_key)
    may_repeat = is_retry or idempotency_key is not None
    usual = (
        usual_key(tenant, node_id, person) if items and actor.agent_id and not may_repeat else None
    )
    if usual and (
        entries := append_usual_turn(actor, node_id, usual, items, slot, named=person is not None)
    ):
        return _shaped(entries)
    conversation = open_for_writing(node_id, actor=actor)
    if usual and usual.id.bytes not in conversation.keys:
        refuse_if_erased([usual.id])  # A turn from before an erasure must not start a new person.
    admit(conversation.states)
    if not items:
        return []
    key = present_key(conversation, person, actor)
    if key and not may_repeat and (entries := append(node_id, key, items, slot, locked=False)):
        return _shaped(entries)
    with transaction.atomic():
        sql.lock(sql.Lock.REPLAY, slot.id)
        _lock_for_change(conversation, actor)
        if may_repeat and (earlier := replays.earlier_write(slot)):
            # The first attempt may have committed, and made a key, while we waited for the lock.
            conversation = open_for_writing(node_id, actor=actor)
            key = present_key(conversation, person, actor)
            same = key is not None and earlier.request_digest == request_digest(key, items)
            undone = any(ref.startswith(earlier.nonce) for ref in conversation.hidden)
            if same and (idempotency_key or not undone):
                return _shaped(make_entries(items, earlier.nonce, clock.now(), b""))
            if idempotency_key:
                raise replays.key_reused()
        key = _still_open(node_id, key) if key else join_speaker(conversation, person, actor)
        return _shaped(_write_items(node_id, key, items, slot, actor))


def set_metadata(node_id: UUID, metadata: Any, *, person: str | None = None, actor: Actor) -> UUID:
    """Replace the metadata. The earlier version is hidden, and ends with the conversation."""
    conversation = open_for_writing(node_id, actor=actor)
    admit(conversation.states)
    require_control(node_id, actor=actor)
    metadata = check_metadata(metadata)
    person = metadata.get("person") if person is None else person
    with transaction.atomic():
        _lock_for_change(conversation, actor)
        key = present_key(conversation, person, actor)
        key = _still_open(node_id, key) if key else join_speaker(conversation, person, actor)
        default_id = _default_person(conversation.tenant, metadata, actor)
        if default_id and default_id not in (key.person_id, *conversation.person_ids):
            join(conversation.tenant, conversation.place, node_id, default_id)
        _write_details(node_id, conversation.place, key, metadata, default_id, actor)
    return node_id


def _shaped(entries: list[Entry]) -> list[Json]:
    return [item for entry in entries for _, item in shape(entry)]


def _default_person(tenant: TenantKeys, metadata: Json, actor: Actor) -> UUID | None:
    identity = metadata.get("person")
    return None if identity is None else named_person(tenant, identity, actor)


def _lock_for_change(conversation: Conversation, actor: Actor) -> None:
    """Pass the fence before making a person or a key, so that a refused write leaves neither."""
    lock_ancestors(conversation.place, growing=False)
    _lock(conversation.id, actor)


def _still_open(node_id: UUID, key: Key) -> Key:
    """Check a person's part again, now that the node is locked."""
    if not Participant.objects.filter(node_id=node_id, key_id=key.id, erasure_id=None).exists():
        raise fenced()
    return key


def join_speaker(conversation: Conversation, identity: str | None, actor: Actor) -> Key:
    lock_ancestors(conversation.place, growing=True)
    meters.check_room(conversation.place, 1)
    person_id = speaker(conversation, identity, actor)
    return join(conversation.tenant, conversation.place, conversation.id, person_id)


def _lock(node_id: UUID, actor: Actor) -> int:
    """Lock a node that still takes writes, and give its revision."""
    node = Node.objects.intact().filter(pk=node_id).select_for_update(no_key=True)
    revision = node.values_list("revision", flat=True).first()
    if revision is None:
        refuse_unreadable(node_id, actor=actor, writing=True)
    return revision


def _write_items(
    node_id: UUID, key: Key, items: list[Json], slot: replays.Slot | None, actor: Actor
) -> list[Entry]:
    entries = append(node_id, key, items, slot, locked=True)
    if entries is None:
        refuse_unreadable(node_id, actor=actor, writing=True)
    return entries


def _write_details(
    node_id: UUID, place: Place, key: Key, metadata: Json, default_id: UUID | None, actor: Actor
) -> None:
    details_id, body = seal_details(key, {"metadata": metadata})
    revision = _lock(node_id, actor) + 1
    Details.objects.create(
        tenant_id=actor.tenant_id,
        node_id=node_id,
        revision=revision,
        key_id=key.id,
        id=details_id,
        body=body,
    )
    Node.objects.filter(pk=node_id).update(
        revision=revision,
        size=F("size") + len(body),
        person_id=default_id,
        index_due=True,
        last_activity=(now := clock.now()),
        due_at=Greatest("due_at", days_after(Value(now), F("expire_days"))),
    )
    meters.charge(place, len(body))

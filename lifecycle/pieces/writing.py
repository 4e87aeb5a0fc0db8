"""Storing a piece with its key, its edges and its history."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec
from django.db import transaction

from lifecycle import clock, jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.audit.log import Trace
from lifecycle.catalog import meters
from lifecycle.catalog.kinds import KINDS
from lifecycle.catalog.models import Node, PieceStatus
from lifecycle.catalog.nodes import INSERT, refuse_unreadable
from lifecycle.errors import NotAllowed, VakError
from lifecycle.evidence.outbox import Activity, with_activity
from lifecycle.keystore import database, grants
from lifecycle.keystore.keys import Key, KeySpec, Source, discard_made, new_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import blobs
from lifecycle.objects.blobs import Blob
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.models import Happened, Provenance
from lifecycle.pieces.sources import Setting
from lifecycle.search.marks import Marker
from lifecycle.tenants.admission import lock_ancestors

_WORTH_COMPRESSING = 2048
_CHARGE = meters.CHARGE.format(
    size="%(size)s",
    refusing="%(refusing)s",
    scopes="ARRAY(SELECT unnest(ARRAY[tenant_id, space_id, agent_id]) FROM node)",
)
_GROW_NODE = """
    UPDATE lifecycle_node
    SET size = size + %(size)s, revision = revision + 1, index_due = true,
        versions = greatest(versions, %(number)s), last_activity = greatest(last_activity, %(at)s),
        due_at = greatest(due_at, %(at)s + expire_days * interval '1 day')
    WHERE id = %(node_id)s AND state <> 'erased'
    RETURNING tenant_id, space_id, agent_id, id, kind, revision
"""
_TEMPLATE = """
    WITH node AS ({node}), quota AS ({charge}), part AS (
        INSERT INTO lifecycle_participant (tenant_id, node_id, key_id, person_id)
        SELECT tenant_id, id, %(key_id)s, %(person_id)s FROM node
    ), piece AS (
        INSERT INTO lifecycle_piece (
            tenant_id, space_id, agent_id, node_id, key_id, person_id, role, number, status,
            created_at, past_since, due_at, expires_at, lost, votes,
            size, body, features
        )
        SELECT tenant_id, space_id, agent_id, id, %(key_id)s, %(person_id)s, %(role)s, %(number)s,
            %(status)s, %(at)s, %(past_since)s, %(due_at)s, %(expires_at)s, %(lost)s, %(votes)s,
            %(size)s, %(body)s, %(features)s
        FROM node
    ), edges AS (
        INSERT INTO lifecycle_edge (tenant_id, node_id, key_id, source_id, source_key_id)
        SELECT tenant_id, id, %(key_id)s, source.*
        FROM node, unnest(%(source_ids)s::uuid[], %(source_key_ids)s::uuid[]) AS source
    ), marks AS (
        INSERT INTO lifecycle_marks (tenant_id, node_id, key_id, generation, prints)
        SELECT tenant_id, id, %(key_id)s, %(generation)s, %(prints)s::int8[] FROM node
        WHERE cardinality(%(prints)s::int8[]) > 0
    ), history AS (
        INSERT INTO lifecycle_provenance
            (tenant_id, node_id, key_id, at, event, status, role, actor_id)
        SELECT tenant_id, id, %(key_id)s, %(at)s, %(event)s, %(status)s, %(by_role)s, %(by)s
        FROM node
    ) /* activity */
    SELECT revision FROM node
"""
_ACTIVITY = Activity("stored", "%(key_id)s", "%(at)s", "1", "%(size)s")
_STORE = _TEMPLATE.format(node=_GROW_NODE, charge=_CHARGE)
_STORE_FIRST = _TEMPLATE.format(node=INSERT.format(contents="1, %(size)s, 1, true"), charge=_CHARGE)
_NEXT_NUMBER = "SELECT versions + 1 FROM lifecycle_node WHERE id = %s"


class Sealed(msgspec.Struct):
    """A piece that is ready to store. A journal entry may carry one, so its fields never change."""

    node_id: UUID
    key_id: UUID
    person_id: UUID | None
    role: str
    size: int
    body: bytes
    sources: list[Source]
    number: int = 1
    status: str = PieceStatus.ACTIVE.value
    event: str = Happened.OBSERVED.value
    features: bytes | None = None
    past_since: datetime | None = None
    due_at: datetime | None = None
    expires_at: datetime | None = None
    lost: str = ""
    votes: int = 0


class ObjectErased(NotAllowed):
    code = "fenced"


class Prints(NamedTuple):
    generation: int
    prints: Sequence[int]


@contextmanager
def adding_pieces(tenant: TenantKeys) -> Iterator[None]:
    """A transaction whose keys go if it is refused, so that no receipt counts them later."""
    try:
        with transaction.atomic():
            yield
    except Exception as error:
        if isinstance(error, VakError) or sql.is_deadlock(error):
            discard_made(tenant)
        raise


def spec_for(kind: str, node_id: UUID, setting: Setting) -> KeySpec:
    _, space_id, agent_id = setting.place
    purpose = KINDS[kind].purpose
    assert purpose
    return KeySpec(purpose, node_id, setting.person_id, space_id, agent_id)


def key_for(tenant: TenantKeys, kind: str, node_id: UUID, setting: Setting) -> Key:
    return new_keys(tenant, [spec_for(kind, node_id, setting)], setting.sources)[0]


def seal(key: Key, node_id: UUID, role: str, body: Body, sources: list[Source]) -> Sealed:
    plain = jsontext.encode(body)
    sealed = key.seal(plain, b"body", compress=len(plain) > _WORTH_COMPRESSING)
    size = len(sealed) + sum(blob.size for blob in body.blobs())
    return Sealed(node_id, key.id, key.person_id, role, size, sealed, sources)


def add_piece(
    tenant: TenantKeys,
    kind: str,
    node_id: UUID,
    setting: Setting,
    body: Body,
    actor: Actor,
    upload: Blob | None = None,
    **columns: Any,
) -> Key:
    """Seal and store a piece of a node that is locked, or was just made.

    It is granted its body's objects. One of them may be an `upload` that has just been received.
    """
    sizes = {blob.id: blob.size for blob in body.blobs()}
    meters.check_room(setting.place, sum(blob.size for blob in body.blobs()))
    is_new = upload is not None and upload.id in sizes
    with database.writing(tenant.tenant_id):
        if sizes and not is_new and sizes.keys() - grants.in_use(sizes):
            raise ObjectErased("A file that it uses was just erased.")
        key = key_for(tenant, kind, node_id, setting)
        grants.grant(tenant.tenant_id, node_id, key.id, sizes)
    piece = seal(key, node_id, str(body.__struct_config__.tag), body, setting.sources)
    marker, marks = Marker(tenant), body.marks((*setting.place[1:], setting.person_id))
    prints = Prints(marker.generation, marker.prints(marks))
    store(msgspec.structs.replace(piece, **columns), Trace.of(actor), clock.now(), prints)
    if upload and is_new:
        blobs.keep(upload)
    return key


def store(
    piece: Sealed,
    by: Trace,
    at: datetime,
    prints: Prints,
    *,
    refusing: bool = True,
    new_node: dict[str, object] | None = None,
) -> int:
    """Give the node's new revision, or 0 if it has no row. With `new_node`, make that row too."""
    params = msgspec.structs.asdict(piece) | prints._asdict() | (new_node or {})
    params |= {
        "prints": list(prints.prints),
        "source_ids": [source.node_id for source in piece.sources],
        "source_key_ids": [source.key_id for source in piece.sources],
        "at": at,
        "by_role": str(by.role),
        "by": by.actor_id,
        "refusing": refusing,
    }
    with meters.refusing_over_quota():
        rows = sql.run(with_activity(_STORE_FIRST if new_node else _STORE, _ACTIVITY), params)
    return int(rows[0][0]) if rows else 0


def next_number(node_id: UUID) -> int:
    """The node must be locked. It counts erased versions too, so no number is used twice."""
    return int(sql.run(_NEXT_NUMBER, [node_id])[0][0])


def lock_for_piece(node: Node, person_id: UUID | None, actor: Actor) -> Node:
    """Pass the fences before adding to a node, and give it as it now is."""
    lock_ancestors(node.place, [person_id] if person_id else [], growing=True)
    return lock_node(node.id, actor)


def lock_node(node_id: UUID, actor: Actor) -> Node:
    node = Node.objects.intact().filter(pk=node_id).select_for_update(no_key=True).first()
    return node or refuse_unreadable(node_id, actor=actor, writing=True)


def step(
    tenant_id: UUID,
    piece: Source,
    event: Happened,
    status: str,
    by: Trace,
    *,
    at: datetime | None = None,
    other_id: UUID | None = None,
    detail: bytes | None = None,
) -> Provenance:
    """A row of a piece's history, yet to be saved."""
    return Provenance(
        tenant_id=tenant_id,
        node_id=piece.node_id,
        key_id=piece.key_id,
        at=at or clock.now(),
        event=event,
        status=status,
        role=by.role,
        actor_id=by.actor_id,
        other_id=other_id,
        detail=detail,
    )


def seal_detail(key: Key, detail: object) -> bytes:
    return key.seal(jsontext.encode(detail), b"detail")

"""Opening pieces: checking who asks, then unwrapping their keys."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from lifecycle import clock, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.audit import log
from lifecycle.audit.events import Event
from lifecycle.catalog.kinds import DOCUMENTS
from lifecycle.catalog.models import Node, PieceStatus, Place
from lifecycle.catalog.nodes import NO_SUCH_NODE, get_node, refuse_unreadable
from lifecycle.catalog.states import facts_about
from lifecycle.errors import Damaged, NotFound
from lifecycle.keystore.keys import Key, erased_among, open_keys
from lifecycle.keystore.root import TenantKeys
from lifecycle.objects import blobs
from lifecycle.objects.blobs import Blob
from lifecycle.pieces import hot
from lifecycle.pieces.bodies import Body, decode_body

B = TypeVar("B", bound=Body, covariant=True)

_SELECT = """
    SELECT p.key_id, {body}, p.space_id, p.agent_id, p.node_id, n.kind, n.revision,
        n.state IN ('active', 'archived') AND n.erasure_id IS NULL AND NOT p.hidden,
        p.role, p.number, p.status, p.created_at, p.past_since, p.due_at, p.lost, p.votes
    FROM lifecycle_piece p,
        LATERAL (SELECT * FROM lifecycle_node WHERE id = p.node_id LIMIT 1) n
    WHERE p.{by} = ANY((SELECT %s::uuid[])::uuid[]) AND n.tenant_id = %s AND n.state <> 'erased'
    ORDER BY p.number, p.created_at
"""
_OF_NODES, _OF_KEYS = (_SELECT.format(body="p.body", by=by) for by in ("node_id", "key_id"))
_UNLESS_CACHED = _SELECT.format(
    body="CASE WHEN p.key_id <> ALL(%s::uuid[]) THEN p.body END", by="node_id"
)


@dataclass(slots=True)
class Opened(Generic[B]):
    """A piece with its key unwrapped, for the length of one request or job."""

    key: Key
    body: B
    place: Place
    node_id: UUID
    kind: str
    # Its node's.
    revision: int
    # Neither it nor its node is hidden. It may still be quarantined, or no longer current.
    is_open: bool
    role: str
    number: int
    status: str
    created_at: datetime
    past_since: datetime | None
    due_at: datetime | None
    lost: str
    votes: int

    @property
    def is_current(self) -> bool:
        return self.past_since is None or self.past_since > clock.now()

    @property
    def is_showing(self) -> bool:
        return self.is_open and self.is_current and self.status != PieceStatus.QUARANTINED

    def read(self, blob: Blob) -> Iterator[bytes]:
        return blobs.read(self.place.tenant_id, blob, self.key.id)

    def text(self) -> str:
        return self.body.text(self.read)

    def marks(self) -> list[bytes]:
        return self.body.marks((*self.place[1:], self.key.person_id))


def open_stored(
    tenant: TenantKeys,
    node_ids: Collection[UUID],
    *,
    hidden_too: bool = True,
    damaged: dict[UUID, Damaged] | None = None,
) -> dict[UUID, list[Opened[Body]]]:
    """Each node's pieces, oldest first. The caller has checked who asks.

    With `damaged`, a node that can't be read is noted there, and doesn't fail the rest.
    """
    found = defaultdict(list)
    for one in _open(tenant, _OF_NODES, node_ids, damaged):
        if hidden_too or one.is_showing:
            found[one.node_id].append(one)
    return found


def open_by_key(tenant: TenantKeys, key_ids: Collection[UUID], body: type[B]) -> list[Opened[B]]:
    """Those that aren't hidden. The caller has checked who asks."""
    return having(body, _open(tenant, _OF_KEYS, key_ids, None))


def having(body: type[B], pieces: list[Opened[Body]]) -> list[Opened[B]]:
    """The open ones with this kind of body."""
    return [one for one in pieces if one.is_open and isinstance(one.body, body)]  # type: ignore[misc]


def open_node(
    node_id: UUID, kinds: Collection[str], *, writing: bool = False, actor: Actor
) -> tuple[Node, list[Opened[Body]]]:
    """A node and its open pieces. Owners and stewards may read anyone's, so that is recorded."""
    actor.require(Permission.READ_CONTENT)
    node = get_node(node_id, actor=actor)
    if node.kind not in kinds:
        raise NotFound(NO_SUCH_NODE)
    pieces = having(Body, _open_hot(TenantKeys(actor.tenant_id), node, writing=writing))
    if not pieces:
        refuse_unreadable(node_id, actor=actor, writing=writing and node.erasure_id is not None)
    if actor.can(Permission.OVERSEE) and not writing:
        log.record(actor, *facts_about([node], Event.READ))
    return node, pieces


def open_listed(nodes: Collection[Node], *, actor: Actor) -> dict[UUID, list[Opened[Body]]]:
    """The open pieces of nodes that the actor was shown. A damaged node has none."""
    actor.require(Permission.READ_CONTENT)
    found = open_stored(TenantKeys(actor.tenant_id), [node.id for node in nodes], damaged={})
    if found and actor.can(Permission.OVERSEE):
        log.record(actor, log.Fact(Event.LISTED, "tenant", actor.tenant_id, amount=len(found)))
    return {node.id: having(Body, found[node.id]) for node in nodes}


def _open_hot(tenant: TenantKeys, node: Node, *, writing: bool) -> list[Opened[Body]]:
    is_cacheable = node.kind in DOCUMENTS and node.is_readable and not writing
    if is_cacheable and (cached := hot.fetch(node)):
        rows = sql.run(_UNLESS_CACHED, [list(cached.bodies), [node.id], tenant.tenant_id])
        bodies = {row[0]: row[1] or cached.bodies.get(row[0], b"") for row in rows}
        try:
            found = _opened(tenant, [(row[0], bodies[row[0]], *row[2:]) for row in rows], None)
        except Damaged:
            hot.evict(tenant.tenant_id, [node.id])
        else:
            shown = {one.key.id: bodies[one.key.id] for one in found if one.is_open}
            if shown.keys() - cached.bodies.keys():
                hot.fill(node, cached, shown)
            return found
    return _open(tenant, _OF_NODES, [node.id], None)


def _open(
    tenant: TenantKeys, statement: str, ids: Collection[UUID], damaged: dict[UUID, Damaged] | None
) -> list[Opened[Body]]:
    rows = sql.run(statement, [list(ids), tenant.tenant_id]) if ids else []
    return _opened(tenant, rows, damaged)


def _opened(
    tenant: TenantKeys, rows: list[tuple[Any, ...]], damaged: dict[UUID, Damaged] | None
) -> list[Opened[Body]]:
    rings = open_keys(tenant, {row[4] for row in rows})
    keys = {key.id: key for ring in rings.values() for key in ring}
    found = []
    for key_id, sealed, space_id, agent_id, node_id, *rest in rows:
        try:
            if key := keys.get(key_id):
                body = decode_body(key.open(sealed, b"body"))
                place = Place(tenant.tenant_id, space_id, agent_id)
                found.append(Opened(key, body, place, node_id, *rest))
            elif not erased_among([key_id]):
                raise Damaged(
                    f"A key of {node_id} is missing, and nobody erased it.", code="key_missing"
                )
        except Damaged as error:
            if damaged is None:
                raise
            damaged[node_id] = error
    return found

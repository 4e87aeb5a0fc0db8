"""Reading a node's provenance."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from lifecycle import jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import ref
from lifecycle.catalog.models import Node, Piece
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.models import Provenance
from lifecycle.pieces.opening import Opened

_SOURCES = """
    SELECT DISTINCT key_id, (SELECT kind FROM lifecycle_node WHERE id = source_id), source_id
    FROM lifecycle_edge WHERE node_id = ANY(%s::uuid[]) ORDER BY source_id
"""


class Step(NamedTuple):
    key_id: UUID
    version: int
    at: datetime
    event: str
    status: str
    role: str
    actor_id: UUID | None
    # The id of the node that it links to, unless that is hidden or gone.
    other: str | None
    detail: Any


def history_of(pieces: Collection[Opened[Body]], actor: Actor | None) -> list[Step]:
    """Oldest first. Without an actor it names no other node."""
    by_key = {one.key.id: one for one in pieces}
    rows = Provenance.objects.filter(node_id__among={one.node_id for one in pieces})
    steps = list(rows.filter(key_id__among=by_key).order_by("id"))
    others: dict[UUID | None, str] = {}
    if actor and (linked := [row.other_id for row in steps if row.other_id]):
        shown = Node.objects.visible_to(actor).intact().filter(id__among=linked)
        opened = Piece.objects.filter(node_id__among=linked, hidden=False).values("node_id")
        others = {node.id: node.ref for node in shown.filter(pk__in=opened)}
    return [
        Step(
            row.key_id,
            (piece := by_key[row.key_id]).number,
            row.at,
            row.event,
            row.status,
            row.role,
            row.actor_id,
            others.get(row.other_id),
            row.detail and jsontext.decode(piece.key.open(bytes(row.detail), b"detail")),
        )
        for row in steps
    ]


def sources_of(
    pieces: Collection[Opened[Body]], actor: Actor | None = None
) -> dict[UUID, list[str]]:
    """By each piece's key, the ids of the nodes that it was derived from, erased ones too.

    A member is told only of those that they can see.
    """
    rows = sql.run(_SOURCES, [[one.node_id for one in pieces]])
    if rows and actor and actor.person_id:
        visible = Node.objects.visible_to(actor).filter(id__among=[row[2] for row in rows])
        known = set(visible.values_list("id", flat=True))
        rows = [row for row in rows if row[2] in known]
    found = defaultdict(list)
    for key_id, kind, source_id in rows:
        found[key_id].append(ref(kind, source_id))
    return found

"""Creating nodes and finding them."""

from collections.abc import Collection
from typing import NoReturn
from uuid import UUID

from lifecycle import clock, hooks, sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.catalog.models import Edge, Kind, Node, Participant, Place, Relation, State
from lifecycle.errors import NotAllowed, NotFound
from lifecycle.ids import new_id
from lifecycle.keystore.keys import refuse_if_erased
from lifecycle.people.links import with_linked
from lifecycle.tenants.admission import lock_ancestors

NO_SUCH_NODE = "Nothing has that id."

_LOCK_SOURCES = """
    SELECT id FROM lifecycle_node
    WHERE tenant_id = %s AND id = ANY(%s::uuid[])
        AND state IN ('active', 'archived') AND erasure_id IS NULL
    ORDER BY id FOR SHARE
"""


def create_node(
    kind: Kind,
    place: Place,
    *,
    person_id: UUID | None = None,
    derived_from: Collection[UUID] = (),
) -> Node:
    """Add a node and its edges, inside the transaction that writes its content."""
    lock_ancestors(place, [person_id] if person_id else [], growing=True)
    sources = set(derived_from)
    if sources and len(sql.run(_LOCK_SOURCES, [place.tenant_id, list(sources)])) < len(sources):
        raise NotAllowed("A source is in the trash, being erased or gone.", code="fenced")
    now = clock.now()
    node = Node.objects.create(
        id=new_id(),
        kind=kind,
        person_id=person_id,
        created_at=now,
        last_activity=now,
        **place._asdict(),
        **hooks.due_dates.for_new(kind, place, now),
    )
    Edge.objects.bulk_create(
        Edge(tenant_id=place.tenant_id, node=node, source_id=one, relation=Relation.DERIVED_FROM)
        for one in sources
    )
    return node


def get_node(node_id: UUID, *, actor: Actor) -> Node:
    """The catalog row, in any state, with its status."""
    nodes = Node.objects.visible_to(actor).with_status().select_related("space", "agent")
    if node := nodes.filter(pk=node_id).first():
        return node
    raise NotFound(NO_SUCH_NODE)


def get_stored_node(node_id: UUID, *, actor: Actor) -> Node:
    node = get_node(node_id, actor=actor)
    if node.state == State.ERASED:
        refuse_unreadable(node_id, actor=actor)
    return node


def refuse_unreadable(node_id: UUID, *, actor: Actor, writing: bool = False) -> NoReturn:
    """Explain why a node is closed, telling no more than the actor may know."""
    node = get_node(node_id, actor=actor)
    refuse_if_erased([node_id])
    if writing and node.state != State.TRASHED:
        raise NotAllowed("This is being erased, so it takes no writes.", code="fenced")
    raise NotFound(NO_SUCH_NODE)


def require_control(node_id: UUID, *, actor: Actor) -> None:
    """A member may relabel, hide or erase only what is theirs alone, never a group chat."""
    if actor.person_id and not actor.can(Permission.OVERSEE):
        people = Participant.objects.filter(node_id=node_id, erased=False).exclude(person=None)
        if people.exclude(person_id__in=with_linked([actor.person_id])).exists():
            raise NotAllowed("Other people took part in this, so a steward has to do that.")

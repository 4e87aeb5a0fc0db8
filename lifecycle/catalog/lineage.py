"""Walking the catalog's edges."""

from uuid import UUID

from django.db.models import Q, QuerySet

from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Edge, Node, Relation, State
from lifecycle.catalog.nodes import get_node


def derived_from(tenant_id: UUID, node_ids: set[UUID]) -> set[UUID]:
    """Every other node that would be left with no source but these."""
    edges = Edge.objects.filter(tenant_id=tenant_id, relation=Relation.DERIVED_FROM)
    if not edges.exists():
        return set()
    found, frontier = set(node_ids), set(node_ids)
    while frontier:
        children = set(edges.filter(source_id__among=frontier).values_list("node_id", flat=True))
        children -= found
        sources = edges.filter(node_id__among=children).exclude(source__state=State.ERASED)
        kept = {
            child
            for child, source in sources.values_list("node_id", "source_id")
            if source not in found
        }
        frontier = children - kept
        found |= frontier
    return found - node_ids


def edges_of(node_id: UUID, *, actor: Actor) -> QuerySet[Edge]:
    """A node's edges in both directions, where the actor may see both ends."""
    get_node(node_id, actor=actor)
    visible = Node.objects.visible_to(actor)
    edges = Edge.objects.filter(Q(node_id=node_id) | Q(source_id=node_id))
    return edges.filter(node__in=visible, source__in=visible)

"""Walking the catalog's edges."""

from collections.abc import Collection
from uuid import UUID

from django.db.models import Q, QuerySet

from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Edge, Node, Relation, State
from lifecycle.catalog.nodes import get_node


def with_derived(node_ids: Collection[UUID]) -> set[UUID]:
    """These nodes, and every node that would be left with no source but them."""
    found, frontier = set(node_ids), set(node_ids)
    edges = Edge.objects.filter(relation=Relation.DERIVED_FROM)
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
    return found


def edges_of(node_id: UUID, *, actor: Actor) -> QuerySet[Edge]:
    """A node's edges in both directions, where the actor may see both ends."""
    get_node(node_id, actor=actor)
    visible = Node.objects.visible_to(actor)
    edges = Edge.objects.filter(Q(node_id=node_id) | Q(source_id=node_id))
    return edges.filter(node__in=visible, source__in=visible)

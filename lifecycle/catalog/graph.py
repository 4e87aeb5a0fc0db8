"""The lineage around one node, as far as a reader may see it. It holds no content."""

from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Edge, Node
from lifecycle.catalog.nodes import get_node

MAX_NODES = 1000


class Link(NamedTuple):
    node: Node
    source: Node


class Graph(NamedTuple):
    # The node itself comes first.
    nodes: list[Node]
    # How many steps below it each is, by the shortest way. Its sources are negative.
    depths: dict[UUID, int]
    edges: list[Link]
    # Whether there is more than the limit let in.
    truncated: bool


def graph_of(node_id: UUID, *, limit: int = MAX_NODES, actor: Actor) -> Graph:
    """All that it came from and all that came from it, nearest first."""
    get_node(node_id, actor=actor)
    visible = Node.objects.visible_to(actor)
    depths, truncated = {node_id: 0}, False
    for step, near, far in ((-1, "node", "source"), (1, "source", "node")):
        frontier, seen, depth = [node_id], {node_id}, 0
        while frontier:
            edges = Edge.objects.filter(**{f"{near}_id__among": frontier})
            reached = visible.filter(pk__in=edges.values(far)).exclude(id__among=seen)
            frontier, depth = [], depth + step
            for one in reached.order_by("created_at").values_list("id", flat=True)[: limit + 1]:
                if one in depths or len(depths) < limit:
                    depths.setdefault(one, depth)
                    frontier.append(one)
                else:
                    truncated = True
            seen.update(frontier)
    rows = visible.with_status().select_related("space", "agent").filter(id__among=depths).in_bulk()
    edges = Edge.objects.filter(node_id__among=rows, source_id__among=rows)
    pairs = sorted(set(edges.values_list("node_id", "source_id")))
    links = [Link(rows[node], rows[source]) for node, source in pairs if node != source]
    return Graph([rows[one] for one in depths if one in rows], depths, links, truncated)

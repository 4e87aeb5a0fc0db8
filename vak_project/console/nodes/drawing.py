"""Where the boxes and arrows of a lineage graph go. Sources are on the left."""

from collections import defaultdict
from math import inf
from statistics import mean
from typing import NamedTuple
from uuid import UUID

from lifecycle.catalog.graph import Graph
from lifecycle.catalog.models import Node

# What doesn't fit is counted in the drawing, and listed under it.
MOST_IN_A_COLUMN, MOST_STEPS = 10, 6
WIDTH, HEIGHT = 196, 52
_ACROSS, _DOWN, _MARGIN, _HEADING = WIDTH + 76, HEIGHT + 12, 12, 26
_LANES, _LANE = 4, 7


class Box(NamedTuple):
    x: int
    y: int
    # None for the box that stands for the rest of its column.
    node: Node | None
    more: int = 0


class Arrow(NamedTuple):
    path: str
    # It points to an earlier column, as one arrow of a cycle does.
    goes_back: bool


class Drawing(NamedTuple):
    width: int
    height: int
    # Each column's left edge, and its depth.
    columns: list[tuple[int, int]]
    boxes: list[Box]
    arrows: list[Arrow]
    not_drawn: int


def draw(graph: Graph) -> Drawing:
    columns = _columns(graph)
    at = {node.id: index for index, column in enumerate(columns) for node in column}
    edges = [(e.source.id, e.node.id) for e in graph.edges if e.source.id in at and e.node.id in at]
    is_far = [at[node] - at[source] not in (0, 1) for source, node in edges]
    top = _HEADING + _MARGIN + _LANE * min(_LANES, sum(is_far))
    tallest = min(MOST_IN_A_COLUMN, max(map(len, columns)))
    boxes: dict[UUID, Box] = {}
    for index, column in enumerate(columns):
        rows = min(len(column), MOST_IN_A_COLUMN)
        x, y = _MARGIN * 3 + index * _ACROSS, top + (tallest - rows) * _DOWN // 2
        own = rows if rows == len(column) else rows - 1
        rest = Box(x, y + own * _DOWN, None, len(column) - own)
        for row, node in enumerate(column):
            boxes[node.id] = Box(x, y + row * _DOWN, node) if row < own else rest
    pairs = dict.fromkeys((boxes[source], boxes[node]) for source, node in edges)
    arrows, lanes = [], 0
    for start, end in pairs:
        if start != end:
            arrows.append(_arrow(start, end, lanes % _LANES))
            lanes += end.x - start.x not in (0, _ACROSS)
    distinct = list(dict.fromkeys(boxes.values()))
    return Drawing(
        _MARGIN * 6 + (len(columns) - 1) * _ACROSS + WIDTH,
        top + tallest * _DOWN,
        [(boxes[column[0].id].x, graph.depths[column[0].id]) for column in columns],
        distinct,
        arrows,
        len(graph.nodes) - sum(box.node is not None for box in distinct),
    )


def _columns(graph: Graph) -> list[list[Node]]:
    """Working outwards, each node goes beside the nearer ones that it is tied to."""
    by_depth, ties = defaultdict(list), defaultdict(list)
    for node in graph.nodes:
        if abs(depth := graph.depths[node.id]) <= MOST_STEPS:
            by_depth[depth].append(node)
    for node, source in graph.edges:
        ties[node.id].append(source.id)
        ties[source.id].append(node.id)
    rows: dict[UUID, float] = {}

    def height(node: Node) -> float:
        return mean([rows[one] for one in ties[node.id] if one in rows] or [inf])

    for depth in sorted(by_depth, key=abs):
        column = by_depth[depth]
        column.sort(key=height)
        middle = min(len(column), MOST_IN_A_COLUMN) / 2
        rows |= {node.id: row - middle for row, node in enumerate(column)}
    return [by_depth[depth] for depth in sorted(by_depth)]


def _arrow(start: Box, end: Box, lane: int) -> Arrow:
    """It stays in the gaps between columns, and passes over the top of any that is in its way."""
    x1, y1, x2, y2 = start.x + WIDTH, start.y + HEIGHT // 2, end.x - 2, end.y + HEIGHT // 2
    if end.x - start.x == _ACROSS:
        # It starts straight, to clear the arrows within its column.
        return Arrow(f"M{x1} {y1}h22C{x2 - 22} {y1} {x2 - 36} {y2} {x2 - 8} {y2}H{x2}", False)
    if end.x == start.x:
        y1, y2 = y1 + 14, y2 - 14
        return Arrow(f"M{x1} {y1}C{x1 + 24} {y1} {x1 + 24} {y2} {x1 + 8} {y2}h-6", False)
    over, out = _HEADING + _LANE * (lane + 1) - 2, 14 + 4 * lane
    return Arrow(f"M{x1} {y1 - 14}h{out}V{over}H{x2 - out}V{y2 - 14}H{x2}", end.x < start.x)

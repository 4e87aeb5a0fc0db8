"""The Lineage tab: what a node came from, and what came from it."""

from unicodedata import east_asian_width
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from lifecycle.catalog.graph import MAX_NODES, graph_of
from lifecycle.phrases import counted
from vak_project.console.nodes import drawing
from vak_project.console.nodes.rows import rows_of
from vak_project.console.nodes.tabs import Tab
from vak_project.pages.paging import sheet_of

# How many Latin letters fit in a box.
_ROOM = 26


class Lineage(Tab):
    def get(self, request: HttpRequest, node_id: UUID) -> HttpResponse:
        node, graph = self.node(node_id), graph_of(node_id, actor=self.actor)
        drawn, sheet = drawing.draw(graph), sheet_of(graph.nodes[1:], request.GET.get("page"))
        wanted = {*sheet.rows, *(box.node for box in drawn.boxes if box.node)}
        rows = {row.node: row for row in rows_of(list(wanted), self.actor)}
        return self.show_tab(
            "nodes/lineage.html",
            node,
            drawing=drawn,
            box_size=(drawing.WIDTH, drawing.HEIGHT),
            headings=[(x, _distance(depth)) for x, depth in drawn.columns],
            boxes=[
                (box, rows[box.node], _fitted(rows[box.node].name.label))
                if box.node
                else (box, None, "")
                for box in drawn.boxes
            ],
            has_way_back=any(arrow.goes_back for arrow in drawn.arrows),
            limit=graph.truncated and MAX_NODES,
            sheet=sheet,
            rows=[rows[one]._replace(note=_distance(graph.depths[one.id])) for one in sheet.rows],
        )


def _distance(depth: int) -> str:
    if abs(depth) <= 1:
        return ("Source", "This one", "Derived from it")[depth + 1]
    return f"{'Source' if depth < 0 else 'Derived'}, {counted(abs(depth), 'step')} away"


def _fitted(label: str) -> str:
    used = 0
    for at, letter in enumerate(label):
        used += 2 if east_asian_width(letter) in "WF" else 1
        if used > _ROOM:
            return label[: at - 1].rstrip() + "…"
    return label

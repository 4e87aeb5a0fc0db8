"""The addresses of a node's tabs."""

from uuid import UUID

from django.urls import URLPattern, URLResolver, include, path, register_converter

from lifecycle.catalog.kinds import CONTENT, ref
from lifecycle.errors import NotFound
from lifecycle.ids import parse_id
from vak_project.console.nodes.lineage import Lineage
from vak_project.console.nodes.tabs import History, Receipts, Tab


class NodeId:
    """Reads an id with or without its prefix, and writes it with."""

    regex = "[^/]+"
    kind: str

    def to_python(self, value: str) -> UUID:
        try:
            return parse_id(value)
        except NotFound:
            raise ValueError from None

    def to_url(self, value: UUID) -> str:
        return ref(self.kind, value)


for _kind in CONTENT:
    register_converter(type("NodeId", (NodeId,), {"kind": _kind}), _kind.value)


def node_pages(prefix: str, kind: str, first: type[Tab], *more: URLPattern) -> URLResolver:
    """Its first tab is named after the kind, and each other one `KIND_TAB`."""
    tabs = {"lineage": Lineage, "lifecycle": History, "receipts": Receipts}
    pages = [
        path("", first.as_view(kind=kind), name=f"{kind}"),
        *(path(f"{at}/", tab.as_view(kind=kind), name=f"{kind}_{at}") for at, tab in tabs.items()),
        *more,
    ]
    return path(f"{prefix}<{kind}:node_id>/", include(pages))

"""Conversations as the rows of a list."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from governance.coverage import held
from governance.holds import may_know_of_holds
from lifecycle.access.actor import Actor
from lifecycle.catalog.models import Node, NodeQuerySet
from lifecycle.conversations.summaries import summarise
from lifecycle.search.query import Hit
from vak_project.console import names
from vak_project.console.paging import Sheet, sheet_of, sheet_of_stream


class Row(NamedTuple):
    node: Node
    name: names.Named
    people: Sequence[str]
    is_held: bool
    snippet: str | None


class Listing(NamedTuple):
    sheet: Sheet[Any]
    rows: list[Row]


def page_of(nodes: NodeQuerySet, page: str | None, actor: Actor) -> Listing:
    sheet = sheet_of(nodes, page)
    return Listing(sheet, _rows(sheet.rows, {}, actor))


def found_in(hits: Iterator[Hit], nodes: NodeQuerySet, page: str | None, actor: Actor) -> Listing:
    sheet = sheet_of_stream(hits, page)
    snippets = {hit.node_id: hit.snippet for hit in sheet.rows}
    return Listing(sheet, _rows(list(nodes.filter(pk__in=snippets)), snippets, actor))


def _rows(nodes: list[Node], snippets: Mapping[UUID, str], actor: Actor) -> list[Row]:
    summaries = summarise(nodes, actor=actor)
    held_ids: set[UUID] = set()
    if may_know_of_holds(actor):
        stored = Node.objects.stored().filter(pk__in=summaries)
        held_ids.update(stored.filter(held(actor.tenant_id, stored)).values_list("id", flat=True))
    return [
        Row(
            node,
            names.conversation(node.id, summaries[node.id].title),
            summaries[node.id].people,
            node.id in held_ids,
            snippets.get(node.id),
        )
        for node in nodes
    ]

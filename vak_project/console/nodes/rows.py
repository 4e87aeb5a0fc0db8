"""Nodes as the rows of a list."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import UUID

from governance.coverage import covering
from governance.holds import may_know_of_holds
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import DOCUMENTS, PIECED, noun
from lifecycle.catalog.models import Lost, Node, NodeQuerySet, Piece, PieceQuerySet, State
from lifecycle.documents.reading import standing
from lifecycle.errors import StoreUnavailable
from lifecycle.pieces.bodies import Body, Draft, Observation
from lifecycle.pieces.opening import Opened, having
from lifecycle.search.query import Hit
from lifecycle.tracked.items import list_items
from lifecycle.tracked.kinds import MODEL_OF
from lifecycle.tracked.models import Tracked
from vak_project.console import names
from vak_project.pages.headlines import headlines
from vak_project.pages.paging import Sheet, sheet_of, sheet_of_stream


class Row(NamedTuple):
    node: Node
    name: names.Named
    people: Sequence[str]
    piece: Opened[Body] | None
    # None when that can't be told.
    is_held: bool | None
    is_flagged: bool
    snippet: str | None
    # Its own row, if it is of a tracked kind and isn't hidden.
    tracked: Tracked | None = None
    # What one list has to say of it.
    note: str = ""

    @property
    def noun(self) -> str:
        if self.piece and self.node.kind in DOCUMENTS:
            return self.piece.role.replace("_", " ")
        return noun(self.node.kind)

    @property
    def standing(self) -> str | None:
        """What a reader of its content knows that the catalog's status doesn't say."""
        pieces = [self.piece] if self.piece else []
        statuses = [
            *map(standing, having(Observation, pieces)),
            *(one.status for one in having(Draft, pieces)),
        ]
        return next(iter(statuses), None)


class Listing(NamedTuple):
    sheet: Sheet[Any]
    rows: list[Row]


def flagged_pieces() -> PieceQuerySet:
    """Those that lost one of their sources, and wait for a steward."""
    return Piece.objects.showing().filter(lost=Lost.SOME)


def page_of(
    nodes: NodeQuerySet | Sequence[Node], page: str | None, actor: Actor, which: str = "all"
) -> Listing:
    if isinstance(nodes, Sequence) or nodes.query.order_by[:1] == ("-last_activity",):
        sheet = sheet_of(nodes, page)
    else:  # No index has this order, and sorting ids is several times quicker than whole rows.
        ids = sheet_of(nodes.values_list("id", flat=True), page)
        rows = list(nodes.filter(id__among=ids.rows))
        sheet = Sheet(rows, ids.number, ids.skipped, ids.has_next, ids.total)
    return Listing(sheet, rows_of(sheet.rows, actor, which=which))


def found_in(hits: Iterator[Hit], nodes: NodeQuerySet, page: str | None, actor: Actor) -> Listing:
    sheet = sheet_of_stream(hits, page)
    snippets = {hit.node_id: hit.snippet for hit in sheet.rows}
    return Listing(sheet, rows_of(list(nodes.filter(pk__in=snippets)), actor, snippets))


def rows_of(
    nodes: Sequence[Node],
    actor: Actor,
    snippets: Mapping[UUID, str] | None = None,
    which: str = "all",
) -> list[Row]:
    heads = headlines(nodes, actor, which)
    held_ids = _held_among(nodes, actor)
    pieced = [node.id for node in nodes if node.kind in PIECED and node.is_readable]
    flagged = set(flagged_pieces().filter(node_id__in=pieced).values_list("node_id", flat=True))
    tracked = {
        row.pk: row
        for kind in {node.kind for node in nodes}.intersection(MODEL_OF)
        for row in list_items(MODEL_OF[kind], actor=actor).filter(pk__in=pieced)
    }
    return [
        Row(
            node,
            names.node(node.kind, node.id, heads[node.id].title),
            heads[node.id].people,
            heads[node.id].piece,
            None if held_ids is None else node.id in held_ids,
            node.id in flagged,
            (snippets or {}).get(node.id),
            tracked.get(node.id),
        )
        for node in nodes
    ]


def _held_among(nodes: Sequence[Node], actor: Actor) -> set[UUID] | None:
    """None while a hold's words may be in a conversation in S3, and that is down."""
    if not may_know_of_holds(actor):
        return set()
    stored = [node.id for node in nodes if node.state != State.ERASED]
    try:
        return set(covering(actor.tenant_id, stored))
    except StoreUnavailable:
        return None

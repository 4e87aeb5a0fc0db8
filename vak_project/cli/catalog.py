"""Commands that list, read and search nodes of every kind."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

import click
import msgspec

from governance.holds import search_under
from governance.retention.labels import find_label, under_label
from lifecycle import jsontext
from lifecycle.artifacts.reading import get_artifact
from lifecycle.catalog import states
from lifecycle.catalog.graph import graph_of
from lifecycle.catalog.kinds import CONTENT, DOCUMENTS, TRACKED, Kind
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.models import Node, Status
from lifecycle.catalog.nodes import get_node
from lifecycle.checkpoints.captures import get_checkpoint
from lifecycle.conversations.details import read_details
from lifecycle.conversations.forensics import forensics_of
from lifecycle.conversations.opening import open_for_reading
from lifecycle.conversations.reading import written_items
from lifecycle.documents.reading import get_document
from lifecycle.ids import parse_id
from lifecycle.jsontext import Json
from lifecycle.objects.uploads import get_file
from lifecycle.pieces.bodies import Upload
from lifecycle.pieces.opening import Opened
from lifecycle.search.query import search
from lifecycle.search.texts import item_text
from lifecycle.tracked.items import get_item
from lifecycle.tracked.kinds import MODEL_OF
from vak_project.cli.calls import Call, id_argument, limit_option, together, with_call
from vak_project.cli.moves import transition, trash_and_restore
from vak_project.cli.streams import write_out
from vak_project.cli.text import content_of, manifest_lines
from vak_project.documents import library, memories
from vak_project.documents.catalog import (
    ForensicsDocument,
    HitDocument,
    LineageDocument,
    NodeDetailDocument,
    NodeDocument,
)
from vak_project.documents.tracked import DOCUMENT_OF

_ALL = "all"
_KINDS = click.Choice([*map(str, CONTENT), _ALL])
_list_options = together(
    click.option("--status", type=click.Choice(Status.values), help="Default: what is in use."),
    click.option("--scope", metavar="KIND:ID", help="Only those of a person, agent or space."),
    click.option("--label", help="Only those on which this label is in force."),
    limit_option,
)


@click.command("list")
@_list_options
@with_call
def list_(call: Call, **options: Any) -> None:
    """List conversations, newest activity first."""
    columns = ("id", "status", "agent", "space", "messages", "last_activity")
    call.show_table(_rows(call, Kind.CONVERSATION, **options), columns, "No conversation matches.")


@click.command()
@click.option("--kind", type=_KINDS, default=_ALL, show_default=True)
@_list_options
@with_call
def nodes(call: Call, **options: Any) -> None:
    """List the catalog's entries of every kind, newest activity first."""
    columns = ("id", "kind", "status", "agent", "space", "bytes", "last_activity")
    call.show_table(_rows(call, **options), columns, "Nothing matches.")


@click.command()
@id_argument
@click.option("--metadata", is_flag=True, help="Add a conversation's metadata and imported fields.")
@with_call
def show(call: Call, node_id: str, metadata: bool) -> None:
    """Show the state and size of anything in the catalog."""
    node = get_node(parse_id(node_id), actor=call.actor)
    fields = NodeDetailDocument.of(node, call.actor)
    if node.kind != Kind.CONVERSATION:
        call.show_fields(fields, messages=None)
        return
    if metadata:
        fields |= read_details(open_for_reading(node.id, actor=call.actor))
    call.show_fields(fields)


@click.command()
@id_argument
@with_call
def lineage(call: Call, node_id: str) -> None:
    """Show all that something came from, and all that came from it."""
    graph = LineageDocument.of(graph_of(parse_id(node_id), actor=call.actor), call.actor)
    if call.as_json:
        call.show(graph, "")
        return
    rows = {node["id"]: node | {"derived_from": []} for node in graph["nodes"]}
    for edge in graph["edges"]:
        rows[edge["node"]]["derived_from"].append(edge["source_node"])
    ordered = sorted(rows.values(), key=lambda row: row["depth"])
    call.show_table(ordered, ("depth", "id", "status", "derived_from"), "")
    if graph["truncated"]:
        call.show(None, f"There is more. These are the nearest {len(rows):,}.")


@click.command()
@id_argument
@with_call
def forensics(call: Call, node_id: str) -> None:
    """Show a conversation's segments, and whether their chain verifies."""
    chain = forensics_of(parse_id(node_id), actor=call.actor)
    found = {"chain": chain, "segments": chain.segments(0, chain.segment_count)}
    shown = ForensicsDocument.of(found, call.actor)
    if not call.as_json:
        columns = ("start", "stop", "entries", "bytes", "sealed", "key_id")
        call.show_table(shown["segments"], columns, "It has no segment.")
    at = chain.broken_at
    call.show(shown, "Its chain verifies." if at is None else f"It breaks at message {at + 1}.")


@click.command()
@id_argument
@with_call
def cat(call: Call, node_id: str) -> None:
    """Print a conversation, or the content of any other id.

    With --json, each of a conversation's items is as it was written, plus its id.
    """
    node = get_node(parse_id(node_id), actor=call.actor)
    if node.kind != Kind.CONVERSATION:
        _cat_other(call, node)
        return
    items = written_items(open_for_reading(node.id, actor=call.actor))
    if not call.as_json:
        call.show(None, _transcript(items))
        return
    click.echo("[", nl=False)
    for number, item in enumerate(items):
        click.echo(b"," * bool(number) + jsontext.encode(item), nl=False)
    click.echo("]")


@click.command()
@click.argument("text")
@click.option("--kind", type=_KINDS, default=Kind.CONVERSATION.value, show_default=True)
@click.option("--hold", metavar="ID", help="Search what this hold covers, hidden or not.")
@with_call
def grep(call: Call, text: str, kind: str, hold: str | None) -> None:
    """Find every conversation that has all the words. Put a phrase in double quotes."""
    find = search if hold is None else partial(search_under, parse_id(hold))
    found = find(text, within=Node.objects.filter(kind__in=_kinds(kind)), actor=call.actor)
    hits = HitDocument.list_of(list(found), call.actor)
    none = "Nothing has that." if kind == _ALL else f"No {kind} has that. Try --kind all."
    call.show(hits, [f"{hit['id']}  {hit['snippet']}" for hit in hits] or none)


def _kinds(kind: str) -> Collection[str]:
    return CONTENT if kind == _ALL else [kind]


def _rows(
    call: Call, kind: str, status: str | None, scope: str | None, label: str | None, limit: int
) -> list[Json]:
    found = list_nodes(
        _kinds(kind),
        actor=call.actor,
        status=Status(status) if status else None,
        scope=None if scope is None else call.scope(scope),
    )
    if label is not None:
        found = found.filter(under_label(find_label(label, actor=call.actor).id, actor=call.actor))
    return NodeDocument.list_of(found[: limit or None], call.actor)


def _transcript(items: Iterable[Json]) -> Iterator[str]:
    for item in items:
        yield f"[{item.get('role') or item.get('type') or 'message'}] {item_text(item)}\n"


def _cat_other(call: Call, node: Node) -> None:
    """Its JSON is a list too, of one item."""
    actor = call.actor
    if node.kind in DOCUMENTS:
        shown = memories.memories([get_document(node.id, actor=actor).shown], actor)
        call.show(shown, content_of(shown[0]))
    elif node.kind in TRACKED:
        item = get_item(model := MODEL_OF[node.kind], node.id, actor=actor)
        call.show([DOCUMENT_OF[model].of(item, actor)], item.said.text() if item.said else "")
    elif node.kind == Kind.CHECKPOINT:
        captured = library.checkpoints([get_checkpoint(node.id, actor=actor)], with_files=True)
        call.show(captured, manifest_lines(captured[0]))
    elif node.kind == Kind.ARTIFACT:
        work = get_artifact(node.id, actor=actor)
        _cat_bytes(call, work.latest, library.artifacts([work], actor)[0])
    else:
        file = get_file(node.id, actor=actor)
        _cat_bytes(call, file.piece, library.files([file], actor)[0])


def _cat_bytes(call: Call, piece: Opened[Upload], shown: msgspec.Struct) -> None:
    if call.as_json:
        call.show([msgspec.to_builtins(shown) | {"content": piece.body.own_text(piece.read)}], "")
    else:
        write_out(piece.read(piece.body.blob))


COMMANDS = [
    list_,
    nodes,
    show,
    forensics,
    lineage,
    cat,
    grep,
    transition(states.archive, "Leave a conversation out of the default list."),
    transition(states.unarchive, "Put a conversation back in the default list."),
    *trash_and_restore("a conversation, file or artifact"),
]

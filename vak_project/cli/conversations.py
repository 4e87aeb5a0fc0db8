"""Commands that read, find and organise conversations."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import click

from governance.holds import search_under
from governance.retention.labels import find_label, under_label
from lifecycle import jsontext
from lifecycle.catalog import states
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.models import Node, State, Status
from lifecycle.catalog.nodes import get_node
from lifecycle.catalog.scopes import parse_scope
from lifecycle.conversations.details import read_details
from lifecycle.conversations.opening import open_for_reading
from lifecycle.conversations.reading import written_items
from lifecycle.ids import parse_id
from lifecycle.jsontext import Json
from lifecycle.search.query import search
from lifecycle.search.texts import item_text
from vak_project.cli.calls import Call, limit_option, with_call
from vak_project.documents.catalog import HitDocument, NodeDetailDocument, NodeDocument


@click.command("list")
@click.option("--status", type=click.Choice(Status.values), help="Default: open, idle or sealed.")
@click.option("--scope", metavar="KIND:ID", help="Only those of a person, agent or space.")
@click.option("--label", help="Only those on which this label is in force.")
@limit_option
@with_call
def list_(call: Call, status: str | None, scope: str | None, label: str | None, limit: int) -> None:
    """List conversations, newest activity first."""
    nodes = list_nodes(
        actor=call.actor,
        status=Status(status) if status else None,
        scope=None if scope is None else parse_scope(scope, actor=call.actor),
    )
    if label is not None:
        nodes = nodes.filter(under_label(find_label(label, actor=call.actor).id, actor=call.actor))
    rows = NodeDocument.list_of(nodes[: limit or None], call.actor)
    columns = ("id", "status", "agent", "space", "messages", "last_activity")
    call.show_table(rows, columns, "No conversation matches.")


@click.command()
@click.argument("node_id", metavar="ID")
@click.option("--metadata", is_flag=True, help="Add its metadata and other imported fields.")
@with_call
def show(call: Call, node_id: str, metadata: bool) -> None:
    """Show a conversation's state and size."""
    node = get_node(parse_id(node_id), actor=call.actor)
    fields = NodeDetailDocument.of(node, call.actor)
    if metadata:
        fields |= read_details(open_for_reading(node.id, actor=call.actor))
    call.show_fields(fields)


@click.command()
@click.argument("node_id", metavar="ID")
@with_call
def cat(call: Call, node_id: str) -> None:
    """Print a conversation. With --json, each item is as it was written, plus its id."""
    items = written_items(open_for_reading(parse_id(node_id), actor=call.actor))
    if not call.as_json:
        call.show(None, _transcript(items))
        return
    click.echo("[", nl=False)
    for number, item in enumerate(items):
        click.echo(b"," * bool(number) + jsontext.encode(item), nl=False)
    click.echo("]")


def _transcript(items: Iterable[Json]) -> Iterator[str]:
    for item in items:
        yield f"[{item.get('role') or item.get('type') or 'message'}] {item_text(item)}\n"


@click.command()
@click.argument("text")
@click.option("--hold", metavar="ID", help="Search what this hold covers, hidden or not.")
@with_call
def grep(call: Call, text: str, hold: str | None) -> None:
    """Find every conversation that has all the words. Put a phrase in double quotes."""
    find = search if hold is None else partial(search_under, parse_id(hold))
    hits = HitDocument.list_of(list(find(text, actor=call.actor)), call.actor)
    lines = [f"{hit['conversation']}  {hit['snippet']}" for hit in hits]
    call.show(hits, lines or "No conversation has that.")


def _transition(action: Callable[..., Node], summary: str) -> click.Command:
    @click.command(action.__name__, help=summary)
    @click.argument("node_id", metavar="ID")
    @with_call
    def move(call: Call, node_id: str) -> None:
        node = action(parse_id(node_id), actor=call.actor)
        text = f"It is now {Status(node.status).label.lower()}."
        if node.due_at and node.state == State.TRASHED:
            text += f" Unless restored or held, it will be erased after {node.due_at:%Y-%m-%d}."
        call.show(NodeDocument.of(node, call.actor), text)

    return move


COMMANDS = [
    list_,
    show,
    cat,
    grep,
    _transition(states.archive, "Leave a conversation out of the default list."),
    _transition(states.unarchive, "Put a conversation back in the default list."),
    _transition(states.trash, "Hide a conversation until it is restored or erased."),
    _transition(states.restore, "Take a conversation out of the trash."),
]

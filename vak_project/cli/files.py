"""Commands that store and fetch files."""

from typing import Any

import click

from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.models import Edge
from lifecycle.catalog.scopes import Scope
from lifecycle.ids import parse_id
from lifecycle.objects import uploads
from lifecycle.phrases import size
from vak_project.cli import streams
from vak_project.cli.calls import Call, id_argument, limit_option, with_call
from vak_project.cli.moves import trash_and_restore
from vak_project.cli.origins import with_narrowing, with_origin
from vak_project.documents import library as d

media_type_option = click.option("--media-type", metavar="TYPE", help="Default: by its name.")


@click.group(commands=trash_and_restore("a file", Kind.FILE))
def files() -> None:
    """Store, fetch and list files."""


@files.command()
@click.argument("path", type=streams.source_path)
@click.option("--name", help="Default: the path's last part.")
@media_type_option
@click.option("--conversation", metavar="ID", help="It goes with the speaker's turns there.")
@click.option("--temporary", is_flag=True, help="It goes after a day.")
@with_call
@with_origin()
def put(call: Call, path: str, name: str | None, conversation: str | None, **options: Any) -> None:
    """Store a file. With - as PATH, it is read from standard input."""
    actor, within = call.actor, None if conversation is None else parse_id(conversation)
    with streams.reading(path) as source:
        if (name := name or source.name) is None:
            raise click.UsageError("Standard input has no name. Give one with --name.")
        node_id = uploads.upload(
            source.chunks, name, conversation_id=within, size=source.size, **options, actor=actor
        )
    (file,) = d.files([uploads.get_file(node_id, writing=True, actor=actor)], actor)
    call.show(file, f"Stored {file.name} ({size(file.bytes)}) as {file.id}.")


@files.command()
@id_argument
@streams.destination_option
@with_call
def get(call: Call, node_id: str, to: str) -> None:
    """Write a file to standard output, or save it."""
    piece = uploads.get_file(parse_id(node_id), actor=call.actor).piece
    streams.deliver(call, piece, piece.body.blob, piece.body.name, to)


@files.command("list")
@click.option("--conversation", metavar="ID")
@limit_option
@with_call
@with_narrowing
def list_(call: Call, conversation: str | None, limit: int, scopes: list[Scope]) -> None:
    """List files, newest first."""
    nodes = list_nodes([Kind.FILE], actor=call.actor).filter(*(one.nodes() for one in scopes))
    if conversation is not None:
        edges = Edge.objects.filter(source_id=parse_id(conversation))
        nodes = nodes.filter(pk__in=edges.values("node_id"))
    found = uploads.opened_files(list(nodes[: limit or None]), actor=call.actor)
    columns = ("id", "bytes", "person", "space", "name")
    call.show_table(d.files(found, call.actor), columns, "No file matches.")

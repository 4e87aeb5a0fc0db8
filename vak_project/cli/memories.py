"""`vak memories` and `vak documents`, which share their commands, and those that only read.

Intake and recall load numpy and the detectors, so only a command that needs one imports it.
"""

from collections.abc import Sequence
from copy import copy
from typing import Any

import click

from lifecycle.catalog.scopes import Scope
from lifecycle.documents import reading
from lifecycle.documents.reading import DocumentKind
from lifecycle.ids import parse_id
from vak_project.cli import memory_changes, screening
from vak_project.cli.calls import Call, id_argument, limit_option, with_call
from vak_project.cli.memory_changes import embedding_options, read_embedding
from vak_project.cli.origins import with_narrowing
from vak_project.cli.text import brief, content_of, history_lines
from vak_project.documents import memories as d


@click.command("list")
@click.option("--status", type=click.Choice(reading.LISTS), default="active", show_default=True)
@limit_option
@with_call
@with_narrowing
def list_(
    call: Call, status: str, limit: int, scopes: list[Scope], kind: str | None = DocumentKind.MEMORY
) -> None:
    """List them, newest first. `quarantined` and `flagged` wait for a steward."""
    nodes = reading.list_documents(kind, which=status, scopes=scopes, actor=call.actor)
    found = reading.opened_documents(list(nodes[: limit or None]), actor=call.actor)
    whose = ("person",) if kind == DocumentKind.MEMORY else ("kind", "name")
    rows = d.memories([one.listed(status) for one in found], call.actor)
    _show_rows(call, rows, ("id", "revision", "status", *whose))


@click.command()
@id_argument
@with_call
def show(call: Call, node_id: str) -> None:
    """Show one, with its revision, sources, findings and links."""
    found = d.detail(reading.get_document(parse_id(node_id), actor=call.actor), call.actor)
    call.show_fields(
        found,
        content=content_of(found),
        findings=[f"{one.type} ({one.action})" for one in found.findings],
        links=[f"{one.relation} {one.id}" for one in found.links],
    )


@click.command()
@id_argument
@with_call
def history(call: Call, node_id: str) -> None:
    """Show every version that is kept, and what happened to each."""
    found = d.history(reading.get_document(parse_id(node_id), actor=call.actor), call.actor)
    versions = [f"Version {v.version} ({v.status}): {content_of(v)}" for v in found.versions]
    call.show(found, [*versions, "", *history_lines(found.events)])


@click.command()
@click.argument("query", required=False)
@click.option("--mode", type=click.Choice(("words", "vector", "both")), help="Default: all it can.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True)
@embedding_options
@with_call
@with_narrowing
def search(
    call: Call,
    query: str | None,
    embedding: str | None,
    embedding_model: str | None,
    **options: Any,
) -> None:
    """Recall the most relevant, best first, as an agent would."""
    from lifecycle.documents.embeddings import parse_embedding
    from lifecycle.documents.recall import recall

    vector = parse_embedding(read_embedding(embedding), embedding_model)
    found = d.hits(recall(query, vector, **options, actor=call.actor), call.actor)
    _show_rows(call, found, ("id", "revision", "score", "person"))


def _show_rows(call: Call, rows: Sequence[d.Memory], columns: Sequence[str]) -> None:
    readable = ({"content": brief(content_of(one))} for one in rows)
    call.show_table(rows, (*columns, "content"), "Nothing matches.", readable)


def _of_any_kind(command: click.Command, *, required: bool) -> click.Command:
    wider = copy(command)
    kind = click.Option(["--kind"], type=click.Choice(DocumentKind.values), required=required)
    wider.params = [kind, *command.params]
    return wider


_SHARED = [show, history, *memory_changes.BY_ID, screening.screening]
memories = click.Group(
    "memories",
    help="Add, recall, review and forget memories.",
    commands=[memory_changes.add, list_, search, memory_changes.forget_all, *_SHARED],
)
documents = click.Group(
    "documents",
    help="The same for entities, skills, prompt layers and presentation packs.",
    commands=[
        _of_any_kind(memory_changes.add, required=True),
        _of_any_kind(list_, required=False),
        _of_any_kind(search, required=True),
        *_SHARED,
    ],
)

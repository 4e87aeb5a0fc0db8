"""Commands that write, review and forget memories and other documents."""

import sys
from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

from lifecycle import jsontext
from lifecycle.catalog.filters import parse_time
from lifecycle.catalog.models import Node
from lifecycle.catalog.scopes import Scope
from lifecycle.documents import forgetting
from lifecycle.documents.reading import DocumentKind, Standing
from lifecycle.errors import InvalidInput
from lifecycle.ids import parse_id
from lifecycle.phrases import counted
from lifecycle.pieces.sources import Origin
from vak_project.cli.calls import Call, id_argument, together, with_call, yes_option
from vak_project.cli.origins import with_narrowing, with_origin
from vak_project.cli.streams import STANDARD
from vak_project.documents import memories as d

if TYPE_CHECKING:
    from lifecycle.documents.offers import Offer

_TIMES = ("observed_at", "valid_from", "valid_to")
_revision = click.option(
    "--revision", type=int, required=True, help="The one you read. Any other is refused."
)
embedding_options = together(
    click.option("--embedding", metavar="VECTOR", help="A JSON list, or 32-bit floats in base64."),
    click.option("--embedding-model", metavar="NAME", help="The model that made it."),
)
_offer_options = together(
    click.argument("text"),
    click.option("--subject", "--name", help="A memory's subject key, or a document's name."),
    click.option("--metadata", metavar="JSON", help="An object."),
    *(click.option(f"--{name.replace('_', '-')}", metavar="TIME") for name in _TIMES),
    click.option("--source-ref", metavar="TEXT", help="Where it came from, outside Vak."),
    click.option("--model", metavar="NAME", help="The model that wrote it."),
    click.option("--supersedes", metavar="ID", multiple=True, help="A memory that it replaces."),
    embedding_options,
)


@click.command()
@_offer_options
@with_call
@with_origin()
def add(call: Call, origin: Origin, kind: str = DocumentKind.MEMORY, **fields: Any) -> None:
    """Take one in, through screening. With - as TEXT, it is read from standard input."""
    from lifecycle.documents.intake import add_document

    taken = add_document(_offer(**fields), origin, kind, actor=call.actor)
    written = d.written(taken, call.actor)
    call.show(written, _written_lines(written))


@click.command()
@id_argument
@_revision
@_offer_options
@with_call
@with_origin(person=False, place=False)
def update(call: Call, node_id: str, revision: int, origin: Origin, **fields: Any) -> None:
    """Write a new version. It keeps the subject, metadata and sources unless they are given."""
    from lifecycle.documents.intake import amend_document

    offer, sources = _offer(**fields), origin.derived_from
    taken = amend_document(parse_id(node_id), revision, offer, sources, actor=call.actor)
    written = d.written(taken, call.actor)
    call.show(written, _written_lines(written))


@click.command()
@id_argument
@_revision
@with_call
def forget(call: Call, node_id: str, revision: int) -> None:
    """Hide it from every read for good, and have it erased."""
    _show_outcome(call, forgetting.forget(parse_id(node_id), revision, actor=call.actor))


@click.command("forget-all")
@yes_option
@with_call
@with_narrowing
def forget_all(call: Call, scopes: list[Scope], yes: bool) -> None:
    """Forget every memory of a person, agent or space. Several of those narrow it."""
    if scopes:
        call.make_sure("FORGET", yes=yes)
    total = forgetting.forget_all(scopes, actor=call.actor)
    call.show({"forgotten": total}, f"Forgot {counted(total, 'memory', 'memories')}.")


@click.command()
@id_argument
@_revision
@with_call
def reaffirm(call: Call, node_id: str, revision: int) -> None:
    """Record that the person wants it kept, so that it outlives its sources."""
    found = d.detail(forgetting.reaffirm(parse_id(node_id), revision, actor=call.actor), call.actor)
    call.show(found, f"Re-affirmed, at revision {found.revision}. It now outlives its sources.")


@click.command()
@id_argument
@click.argument("vote", type=click.Choice(("helpful", "unhelpful")))
@click.option("--note", help="It is stored encrypted.")
@with_call
def feedback(call: Call, node_id: str, vote: str, note: str | None) -> None:
    """Raise or lower it a little in later recalls."""
    from lifecycle.documents.feedback import give_feedback

    voted = give_feedback(parse_id(node_id), helpful=vote == "helpful", note=note, actor=call.actor)
    call.show(d.memories([voted], call.actor)[0], f"Its votes now come to {voted.votes}.")


def _verdict(name: str, summary: str, *, fenced: bool = True) -> click.Command:
    @click.command(name, help=summary)
    @id_argument
    @together(*[_revision] * fenced)
    @with_call
    def verdict(call: Call, node_id: str, **revision: int) -> None:
        act = getattr(import_module("lifecycle.documents.review"), name)
        _show_outcome(call, act(parse_id(node_id), *revision.values(), actor=call.actor))

    return verdict


def read_embedding(text: str | None) -> Any:
    return _json(text, "embedding", list) if text and text.lstrip().startswith("[") else text


def _offer(
    text: str, metadata: str | None, embedding: str | None, supersedes: list[str], **fields: Any
) -> "Offer":
    from lifecycle.documents.offers import MAX_DOCUMENT_BYTES, Offer

    if text == STANDARD:
        text = sys.stdin.buffer.read(MAX_DOCUMENT_BYTES + 1).decode(errors="surrogateescape")
    fields |= {name: parse_time(fields[name], name) for name in _TIMES if fields[name] is not None}
    return Offer(
        text,
        metadata=None if metadata is None else _json(metadata, "metadata", dict),
        embedding=read_embedding(embedding),
        supersedes=tuple(map(parse_id, supersedes)),
        **fields,
    )


def _json(text: str, name: str, shape: type) -> Any:
    try:
        value = jsontext.parse(text.encode(errors="surrogateescape"))
    except InvalidInput:
        value = None
    if not isinstance(value, shape):
        wanted = "object" if shape is dict else "list"
        raise InvalidInput(f"--{name} must be a JSON {wanted}.", param=name)
    return value


def _written_lines(written: d.Written) -> Iterator[str]:
    again = " It was there already." if written.duplicate else ""
    yield f"{written.id} is {written.status}, at revision {written.revision}.{again}"
    yield from (f"Found: {one.type} ({one.action})" for one in written.findings)
    yield from (f"Link: {one.relation} {one.id}" for one in written.links)


def _show_outcome(call: Call, node: Node) -> None:
    outcome = d.Outcome.of(node)
    text = f"It is {node.status}, at revision {outcome.revision}."
    if outcome.status == Standing.DELETED and outcome.erase_after:
        text += f" Unless held, it will be erased after {outcome.erase_after:%Y-%m-%d}."
    call.show(outcome, text)


BY_ID = [
    update,
    forget,
    reaffirm,
    feedback,
    _verdict("release", "Let a quarantined version through."),
    _verdict("reject", "Refuse a quarantined version."),
    _verdict("keep", "Clear the flag of something that lost one of its sources.", fenced=False),
]

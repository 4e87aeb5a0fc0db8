"""Commands that make, read and review artifacts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import click

from lifecycle.artifacts import reading, writing
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.listing import list_nodes
from lifecycle.catalog.scopes import Scope
from lifecycle.ids import parse_id
from lifecycle.phrases import size
from lifecycle.pieces.sources import Origin
from vak_project.cli import sharing, streams
from vak_project.cli.calls import Call, id_argument, limit_option, together, with_call
from vak_project.cli.files import media_type_option
from vak_project.cli.moves import trash_and_restore
from vak_project.cli.origins import person_option, with_narrowing, with_origin
from vak_project.cli.text import below, history_lines
from vak_project.documents import library as d

_version = click.option("--version", "number", type=int, help="Default: the latest.")
_submission_options = together(
    click.argument("source", type=streams.source_path, required=False),
    click.option("--file", "file_id", metavar="ID", help="Instead of SOURCE: a stored file."),
    click.option("--path", help="Where a promotion puts it in its space's folder."),
    click.option("--title"),
    click.option("--kind", help="Such as report. Default: file."),
    media_type_option,
    click.option("--note", help="What this version changes."),
    click.option(
        "--base-sha256", metavar="DIGEST", help="Of the file there that it was made from."
    ),
)
_REVIEWS = {
    "submit": "Put a version up for review.",
    "approve": "Approve a version, so that it can be published or promoted.",
    "reject": "Reject a version.",
}


@click.group(commands=[*sharing.COMMANDS, *trash_and_restore("an artifact", Kind.ARTIFACT)])
def library() -> None:
    """Version, review, share, publish and promote artifacts."""


@library.command()
@_submission_options
@with_call
@with_origin()
def add(call: Call, origin: Origin, **fields: Any) -> None:
    """Make an artifact from the file SOURCE, or with - from standard input."""
    actor = call.actor
    with _submitted(**fields) as (submission, name):
        submission = submission._replace(path=submission.path or name)
        node_id = writing.create_artifact(submission, origin, actor=actor)
    _show_version(call, node_id, None)


@library.command("new-version")
@id_argument
@_submission_options
@with_call
@with_origin(place=False)
def new_version(call: Call, node_id: str, origin: Origin, **fields: Any) -> None:
    """Add a version. It keeps the path, title, kind and sources unless they are given."""
    actor = call.actor
    with _submitted(**fields) as (submission, _):
        number = writing.add_version(parse_id(node_id), submission, origin, actor=actor)
    _show_version(call, parse_id(node_id), number)


@library.command("list")
@limit_option
@with_call
@with_narrowing
def list_(call: Call, limit: int, scopes: list[Scope]) -> None:
    """List artifacts, newest activity first."""
    nodes = list_nodes([Kind.ARTIFACT], actor=call.actor).filter(*(one.nodes() for one in scopes))
    works = reading.opened_artifacts(list(nodes[: limit or None]), actor=call.actor)
    columns = ("id", "version", "status", "space", "path", "title")
    call.show_table(d.artifacts(works, call.actor), columns, "No artifact matches.")


@library.command()
@id_argument
@with_call
def show(call: Call, node_id: str) -> None:
    """Show an artifact with its versions, comments and history."""
    found = d.artifact(reading.get_artifact(parse_id(node_id), actor=call.actor), call.actor)
    versions = (
        f"{one.version}  {one.status}  {size(one.bytes)}  {one.note}".rstrip()
        for one in found.versions
    )
    comments = (f"On {one.version}, {one.person or one.role}: {one.text}" for one in found.comments)
    call.show_fields(
        found,
        versions=below(versions),
        comments=below(comments),
        history=below(history_lines(found.history)),
    )


@library.command()
@id_argument
@_version
@streams.destination_option
@with_call
def get(call: Call, node_id: str, number: int | None, to: str) -> None:
    """Write a version to standard output, or save it."""
    version = reading.get_artifact(parse_id(node_id), actor=call.actor).version(number)
    streams.deliver(call, version, version.body.blob, version.body.name, to)


@library.command()
@id_argument
@click.argument("before", type=int)
@click.argument("after", type=int, required=False)
@with_call
def compare(call: Call, node_id: str, before: int, after: int | None) -> None:
    """Compare two versions. AFTER is by default the latest."""
    work = reading.get_artifact(parse_id(node_id), actor=call.actor)
    found = d.Comparison.of(reading.compare(work, before, after))
    sizes = f"They differ: {size(found.bytes_before)} before, and {size(found.bytes_after)} after."
    text = "They are identical." if found.identical else found.diff or sizes
    call.show(found, text.removesuffix("\n"))


@library.command()
@id_argument
@click.argument("text")
@_version
@person_option
@with_call
def comment(call: Call, node_id: str, text: str, number: int | None, person: str | None) -> None:
    """Comment on a version."""
    writing.add_comment(parse_id(node_id), text, number, person=person, actor=call.actor)
    sharing.show_artifact(call, parse_id(node_id), "Added the comment.")


def _add_review(verb: str) -> None:
    @library.command(verb, help=_REVIEWS[verb])
    @id_argument
    @_version
    @click.option("--note", help="It is stored encrypted.")
    @with_call
    def review(call: Call, node_id: str, number: int | None, note: str | None) -> None:
        writing.review(parse_id(node_id), number, verb, note, actor=call.actor)
        _show_version(call, parse_id(node_id), number)


@contextmanager
def _submitted(
    source: str | None, file_id: str | None, **fields: Any
) -> Iterator[tuple[writing.Submission, str | None]]:
    """Also gives the name of the file on this machine, if it is one."""
    if source is not None and file_id is None:
        with streams.reading(source) as opened:
            yield writing.Submission(opened.chunks, **fields), opened.name
    elif source is None and file_id is not None:
        yield writing.Submission(file_id=parse_id(file_id), **fields), None
    else:
        raise click.UsageError("Give either SOURCE or --file.")


def _show_version(call: Call, node_id: UUID, number: int | None) -> None:
    work = reading.get_artifact(node_id, actor=call.actor)
    version = work.version(number)
    text = f"Version {version.number} of {work.node.ref}: {work.status_of(version)}."
    call.show(d.artifact(work, call.actor), text)


for _verb in _REVIEWS:
    _add_review(_verb)

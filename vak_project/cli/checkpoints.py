"""Commands that capture a folder for a conversation, and read it back."""

import hashlib
from collections.abc import Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any
from uuid import UUID

import click
from django.conf import settings

from lifecycle.checkpoints import captures
from lifecycle.errors import InvalidInput
from lifecycle.ids import parse_id
from lifecycle.objects.paths import check_relative_path
from lifecycle.objects.uploads import upload
from lifecycle.phrases import counted
from lifecycle.pieces.sources import Origin
from vak_project.cli import streams
from vak_project.cli.calls import Call, id_argument, limit_option, printable, with_call
from vak_project.cli.origins import person_option
from vak_project.cli.text import below, manifest_lines
from vak_project.documents import library as d


@click.group()
def checkpoints() -> None:
    """Capture a folder as it was at a turn, and read it back."""


@checkpoints.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--conversation", metavar="ID", required=True)
@click.option("--label")
@click.option("--turn", metavar="ID", help="The turn or item that it belongs to.")
@person_option
@click.option("--exclude", metavar="GLOB", multiple=True, help="Names or paths to leave out.")
@with_call
def capture(call: Call, folder: Path, conversation: str, exclude: list[str], **link: Any) -> None:
    """Capture a folder, uploading only what has changed since the conversation's last checkpoint.

    It leaves out .git, Vak's own data folder, symbolic links and whatever is no plain file.
    """
    actor, conversation_id = call.actor, call.scope(f"conversation:{conversation}").id
    newest = list(captures.list_checkpoints(conversation_id, actor=actor)[:1])
    base = next(iter(captures.opened_checkpoints(newest, actor=actor)), None)
    before = {path: blob.sha256 for path, blob in base.manifest.body.files.items()} if base else {}
    with streams.explained(folder, "read"):
        present = dict(_files_in(folder.resolve(), exclude))
    captures.check_count(len(present))
    changes: dict[str, UUID | None] = dict.fromkeys(before.keys() - present.keys())
    for path, file in present.items():
        if path not in before or before[path] != _digest(file):
            with streams.reading(file) as source:
                changes[path] = upload(
                    source.chunks,
                    path,
                    Origin(link["person"]),
                    conversation_id=conversation_id,
                    temporary=True,
                    size=source.size,
                    actor=actor,
                )
    base_id = base.node.id if base else None
    node_id = captures.capture(conversation_id, changes, base_id=base_id, **link, actor=actor)
    made = captures.get_checkpoint(node_id, writing=True, actor=actor)
    (shown,) = d.checkpoints([made], with_files=True)
    sent = sum(map(bool, changes.values()))
    call.show(
        shown, f"Captured {counted(shown.file_count, 'file')} as {shown.id}. Uploaded: {sent:,}."
    )


@checkpoints.command("list")
@click.option("--conversation", metavar="ID")
@limit_option
@with_call
def list_(call: Call, conversation: str | None, limit: int) -> None:
    """List checkpoints, newest first."""
    within = None if conversation is None else parse_id(conversation)
    nodes = list(captures.list_checkpoints(within, actor=call.actor)[: limit or None])
    rows = d.checkpoints(captures.opened_checkpoints(nodes, actor=call.actor), with_files=False)
    columns = ("id", "conversation", "number", "file_count", "bytes", "label")
    call.show_table(rows, columns, "No checkpoint matches.")


@checkpoints.command()
@id_argument
@with_call
def show(call: Call, node_id: str) -> None:
    """Show a checkpoint and its files."""
    found = captures.get_checkpoint(parse_id(node_id), actor=call.actor)
    (shown,) = d.checkpoints([found], with_files=True)
    call.show_fields(shown, files=below(manifest_lines(shown)))


@checkpoints.command()
@id_argument
@click.argument("path")
@streams.destination_option
@with_call
def get(call: Call, node_id: str, path: str, to: str) -> None:
    """Write one of its files to standard output, or save it."""
    found = captures.get_checkpoint(parse_id(node_id), actor=call.actor)
    streams.deliver(call, found.manifest, captures.file_in(found, path), path, to)


def _files_in(root: Path, exclude: Sequence[str], under: str = "") -> Iterator[tuple[str, Path]]:
    for entry in sorted((root / under).iterdir()):
        path = under + entry.name
        if any(fnmatch(one, glob) for glob in (".git", *exclude) for one in (path, entry.name)):
            continue
        if why := _left_out(entry, path):
            click.echo(printable(f"Left out {path}: {why}"), err=True)
        elif entry.is_dir():
            yield from _files_in(root, exclude, f"{path}/")
        else:
            yield path, entry


def _left_out(entry: Path, path: str) -> str | None:
    if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
        return "It is no plain file or folder."
    if entry.is_relative_to(settings.VAK_HOME.path.resolve()):
        return "It holds Vak's own data."
    try:
        return None if check_relative_path(path) == path else "Its name can't be stored as it is."
    except InvalidInput as error:
        return str(error)


def _digest(path: Path) -> str:
    with streams.explained(path, "read"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

"""Commands that make, fetch and check export bundles."""

from pathlib import Path
from uuid import UUID

import click

from erasure.requests import discard_export
from governance.exports import requests
from governance.exports.archive import verify_bundle
from governance.exports.audit import RECORD_KINDS
from governance.exports.building import carry_out, in_words
from lifecycle.catalog.filters import parse_time
from lifecycle.errors import Conflict, InvalidInput
from lifecycle.ids import parse_id
from lifecycle.keystore.signing import LARGEST_SIGNED
from lifecycle.runs.models import RunStatus
from vak_project.cli.calls import Call, existing_file, limit_option, with_call
from vak_project.cli.erasures import public_key_option, report
from vak_project.cli.streams import save, whole
from vak_project.documents.exports import ExportDocument

_export_id = click.argument("export_id", metavar="ID")
to_option = click.option(
    "--to",
    "path",
    type=click.Path(path_type=Path),
    help="Save the bundle as this ZIP file, or in this folder. It is not encrypted there.",
)


@click.command()
@click.option("--scope", metavar="KIND:ID", help="A person's scope gives their access export.")
@click.option("--hold", metavar="ID", help="Instead: all that this hold covers, hidden or not.")
@click.option("--audit", is_flag=True, help="Export audit records and receipts, not content.")
@click.option("--since", metavar="DATE", help="With --audit.")
@click.option("--until", metavar="DATE", help="With --audit. That day is left out.")
@click.option(
    "--kind", "kinds", type=click.Choice(RECORD_KINDS), multiple=True, help="With --audit."
)
@to_option
@with_call
def export(
    call: Call,
    scope: str | None,
    hold: str | None,
    audit: bool,
    since: str | None,
    until: str | None,
    kinds: list[str],
    path: Path | None,
) -> None:
    """Make a signed bundle with JSON Lines and pages to read."""
    if not audit and (since is not None or until is not None or kinds):
        raise click.UsageError("--since, --until and --kind go with --audit.")
    if (hold is not None) == (audit or scope is not None):
        raise click.UsageError("Give --scope, --hold or --audit.")
    check_destination(path)
    within = None if scope is None else call.scope(scope)
    if hold is not None:
        made = requests.request_hold_export(parse_id(hold), actor=call.actor)
    elif within and not audit:
        made = requests.request_export(within, actor=call.actor)
    else:
        made = requests.request_audit_export(
            within,
            since=None if since is None else parse_time(since, "since"),
            until=None if until is None else parse_time(until, "until"),
            kinds=kinds,
            actor=call.actor,
        )
    finish(call, made.pk, path)


@click.group()
def exports() -> None:
    """List, download and discard bundles."""


@exports.command("list")
@limit_option
@with_call
def list_(call: Call, limit: int) -> None:
    """List exports, newest first."""
    rows = ExportDocument.list_of(
        requests.list_exports(actor=call.actor)[: limit or None], call.actor
    )
    columns = ("id", "kind", "scope", "status", "erased", "expires_at")
    call.show_table(rows, columns, "Nothing has been exported.")


@exports.command()
@_export_id
@to_option
@with_call
def download(call: Call, export_id: str, path: Path | None) -> None:
    """Save a bundle, by default in this folder."""
    check_destination(path)
    finish(call, requests.get_export(parse_id(export_id), actor=call.actor).pk, path or Path())


@exports.command()
@_export_id
@with_call
def receipt(call: Call, export_id: str) -> None:
    """Print an export's signed receipt, as JSON."""
    click.echo(requests.export_receipt(parse_id(export_id), actor=call.actor).encode())


@exports.command()
@_export_id
@with_call
def discard(call: Call, export_id: str) -> None:
    """Erase a bundle before it expires."""
    report(call, discard_export(parse_id(export_id), actor=call.actor), wait=True)


@click.command("verify-export")
@click.argument("file", type=existing_file)
@public_key_option
@with_call
def check_export(call: Call, file: Path, public_key: Path) -> None:
    """Check a bundle's signature and every file in it. This needs no database."""
    found = verify_bundle(file, whole(public_key, LARGEST_SIGNED))
    call.show(
        {"valid": True, "manifest": found},
        f"The bundle is genuine: {found['tenant']['name']} exported {in_words(found['counts'])} "
        f"at {found['made_at']}.",
    )


def check_destination(path: Path | None) -> None:
    if path and not path.is_dir() and (path.exists() or not path.parent.is_dir()):
        raise InvalidInput(f"{path} exists already, or its folder doesn't.", code="bad_path")


def finish(call: Call, export_id: UUID, path: Path | None) -> None:
    """Build the bundle here unless the worker has begun to, and save it if told where."""
    carry_out(export_id)
    made = requests.get_export(export_id, actor=call.actor)
    if made.run.status != RunStatus.COMPLETED:
        raise Conflict(f"The export failed: {made.run.error}", code="export_failed")
    then = f"Save it with `vak data exports download {export_id}`."
    if path:
        path = path / requests.file_name(made) if path.is_dir() else path
        save(requests.download(export_id, actor=call.actor), path)
        then = f"Saved it as {path}."
    call.show(
        ExportDocument.of(made, call.actor) | {"path": path and str(path)},
        f"Exported {in_words(made.counts)}. {then}",
    )


COMMANDS = [export, exports, check_export]

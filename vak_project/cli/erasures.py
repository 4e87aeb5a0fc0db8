"""Commands that preview, request and prove an erasure."""

import sys
from pathlib import Path

import click

from erasure import requests
from erasure.models import RUNNABLE, ErasureRequest, RequestStatus
from erasure.preview import BACKUPS, OUTSIDE_REACH, Preview, in_words, preview_erasure
from erasure.receipts import get_receipt, verify_receipt
from lifecycle.catalog.scopes import parse_scope
from lifecycle.ids import parse_id
from lifecycle.phrases import counted
from reconciler.controls import wait_for
from vak_project.cli.calls import Call, with_call
from vak_project.documents import PreviewDocument, RequestDocument

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_wait = click.option("--wait", is_flag=True, help="Carry it out now, and wait for the receipt.")
_request_id = click.argument("request_id", metavar="ID")
_NEXT_STEP = {
    RequestStatus.PREVIEWED: "A steward has to run `vak data approve {id}`.",
    RequestStatus.APPROVED: "It is hidden now, and the worker will erase it.",
    RequestStatus.COMPLETED: "Get the signed receipt with `vak data receipt {id}`.",
    RequestStatus.FAILED: "`vak data status` says which store.",
}


@click.command()
@click.option("--scope", metavar="KIND:ID", required=True, help="Such as conversation:conv_0194...")
@click.option("--preview", "preview_only", is_flag=True, help="Only show what would be erased.")
@click.option("--confirm", metavar="DIGEST", help="The digest that the preview printed.")
@_wait
@with_call
def erase(call: Call, scope: str, preview_only: bool, confirm: str | None, wait: bool) -> None:
    """Erase a conversation for good. At a terminal, it shows the preview and asks."""
    if preview_only and confirm is not None:
        raise click.UsageError("Give --preview or --confirm, not both.")
    can_ask = sys.stdin.isatty() and not call.as_json
    if not (preview_only or confirm is not None or can_ask):
        raise click.UsageError("Run it with --preview, then with --confirm DIGEST.")
    target = parse_scope(scope, actor=call.actor)
    if confirm is None:
        preview = preview_erasure(target, actor=call.actor)
        hint = [f"To go ahead, add: --confirm {preview.confirm_digest}"] * preview_only
        call.show(PreviewDocument.of(preview, call.actor), [*_describe(preview), *hint])
        if preview_only:
            return
        if click.prompt("Type ERASE to go ahead", default="", show_default=False) != "ERASE":
            raise click.Abort
        confirm = preview.confirm_digest
    _report(call, requests.request_erasure(target, confirm, actor=call.actor), wait=wait)


@click.command()
@_request_id
@_wait
@with_call
def approve(call: Call, request_id: str, wait: bool) -> None:
    """Approve a member's erasure request."""
    _report(call, requests.approve_erasure(parse_id(request_id), actor=call.actor), wait=wait)


@click.command()
@_request_id
@with_call
def cancel(call: Call, request_id: str) -> None:
    """Cancel an erasure that hasn't started."""
    request = requests.cancel_erasure(parse_id(request_id), actor=call.actor)
    call.show(RequestDocument.of(request, call.actor), "Cancelled.")


@click.command("requests")
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True, help="0 for all.")
@with_call
def list_requests(call: Call, limit: int) -> None:
    """List erasure requests, newest first."""
    found = requests.list_requests(actor=call.actor).prefetch_related("checks")
    rows = RequestDocument.list_of(found[: limit or None], call.actor)
    columns = ("id", "scope", "status", "reason", "overdue")
    call.show_table(rows, columns, "Nobody has asked for an erasure.")


@click.command()
@_request_id
@with_call
def receipt(call: Call, request_id: str) -> None:
    """Print the signed receipt of an erasure, or of an erased conversation, as JSON."""
    click.echo(get_receipt(parse_id(request_id), actor=call.actor).signed.encode())


@click.command("verify-receipt")
@click.argument("file", type=_FILE)
@click.option("--public-key", type=_FILE, required=True, help="From `vak data keys public`.")
@with_call
def check_receipt(call: Call, file: Path, public_key: Path) -> None:
    """Check a receipt's signature. This needs no database."""
    found = verify_receipt(file.read_bytes(), public_key.read_bytes())
    call.show(
        {"valid": True, "receipt": found},
        f"The receipt is genuine: {found['tenant']['name']} erased {in_words(found['erased'])} "
        f"at {found['keys_destroyed_at']}.",
    )


def _describe(preview: Preview) -> list[str]:
    lines = [f"This erases {in_words(preview.counts)}. It can't be undone.", OUTSIDE_REACH, BACKUPS]
    if preview.hold_ids:
        lines.append(f"It will be blocked by {counted(len(preview.hold_ids), 'hold')}.")
    if preview.needs_approval:
        lines.append("A steward has to approve it.")
    return lines


def _report(call: Call, request: ErasureRequest, *, wait: bool) -> None:
    if wait:
        request = wait_for(request.id, actor=call.actor)
    status = RequestStatus(request.status)
    reason = requests.stated_reason(request, actor=call.actor)
    lines = [f"Erasure {request.id}: {status.label.lower()}. {reason.label}".strip()]
    if status in _NEXT_STEP:
        lines.append(_NEXT_STEP[status].format(id=request.id))
    call.show(RequestDocument.of(request, call.actor), lines)
    stopped = (RequestStatus.BLOCKED, RequestStatus.FAILED, RequestStatus.CANCELLED)
    if status in stopped or (wait and status in RUNNABLE):
        raise click.exceptions.Exit(1)


COMMANDS = [erase, approve, cancel, list_requests, receipt, check_receipt]

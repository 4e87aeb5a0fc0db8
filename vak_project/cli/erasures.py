"""Commands that preview, request and prove an erasure."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from tqdm import tqdm

from erasure import receipts, requests
from erasure.counts import in_words
from erasure.limits import BACKUPS, OUTSIDE_REACH
from erasure.models import RUNNABLE, ErasureRequest, Reason, RequestStatus
from erasure.preview import Preview, consequences, preview_erasure
from erasure.reach import Target
from erasure.stores import in_order, title_of
from governance.exports import building
from lifecycle import jsontext
from lifecycle.access.actor import Permission
from lifecycle.access.models import Login
from lifecycle.catalog.filters import FIELDS
from lifecycle.catalog.kinds import CONTENT, KINDS
from lifecycle.ids import parse_id
from lifecycle.keystore.signing import LARGEST_SIGNED
from reconciler.controls import wait_for
from reconciler.rechecks import list_rechecks, verify_again
from vak_project.cli.calls import Call, Command, existing_file, limit_option, with_call
from vak_project.cli.filters import scope_or_filter, with_scope_or_filter
from vak_project.cli.names import name_of
from vak_project.cli.streams import whole
from vak_project.cli.text import copy_lines
from vak_project.documents.erasures import PreviewDocument, RequestDocument
from vak_project.server.install import prepare

_wait = click.option("--wait", is_flag=True, help="Carry it out now, and wait for the receipt.")
_request_id = click.argument("request_id", metavar="ID")
public_key_option = click.option(
    "--public-key", type=existing_file, required=True, help="From `vak data keys public`."
)
_NEXT_STEP = {
    RequestStatus.PREVIEWED: "Another owner or steward has to run `vak data approve {id}`.",
    RequestStatus.APPROVED: "It is hidden now, and the worker will erase it.",
    RequestStatus.COMPLETED: "Get the signed receipt with `vak data receipt {id}`.",
    RequestStatus.FAILED: "`vak doctor` says which store, and how to mend it.",
}


def with_confirmation(command: Command) -> Command:
    """Adds `preview_only`, `confirm` and `wait`, for `preview_or_submit`."""
    preview = click.option(
        "--preview", "preview_only", is_flag=True, help="Only show what would go."
    )
    confirm = click.option(
        "--confirm", metavar="DIGEST", help="The digest that the preview printed."
    )
    return preview(confirm(_wait(command)))


def with_options(command: Command) -> Command:
    whole = click.option(
        "--whole-conversations",
        is_flag=True,
        help="For a person: erase their group chats whole, not only their turns.",
    )
    skip = click.option(
        "--skip-kept", is_flag=True, help="Leave out what a hold or a minimum keep covers."
    )
    return whole(skip(command))


def preview_or_submit(
    call: Call,
    target: Callable[[], Target],
    submit: Callable[[Target, str], ErasureRequest],
    *,
    preview_only: bool,
    confirm: str | None,
    wait: bool,
) -> None:
    """At a terminal, and with neither option, it shows the preview and asks."""
    if preview_only and confirm is not None:
        raise click.UsageError("Give --preview or --confirm, not both.")
    if not (preview_only or confirm is not None or call.can_ask):
        raise click.UsageError("Run it with --preview, then with --confirm DIGEST.")
    chosen = target()
    if confirm is None:
        preview = preview_erasure(chosen, actor=call.actor)
        _show(call, preview, with_hint=preview_only)
        if preview_only:
            return
        call.make_sure("ERASE")
        confirm = preview.confirm_digest
    report(call, submit(chosen, confirm), wait=wait)


@click.command()
@with_scope_or_filter(FIELDS)
@with_options
@with_confirmation
@with_call
def erase(
    call: Call,
    scope: str | None,
    filters: list[str],
    whole_conversations: bool,
    skip_kept: bool,
    **steps: Any,
) -> None:
    """Erase a scope for good, or what a filter chooses, with all that was derived from it."""
    preview_or_submit(
        call,
        lambda: Target(scope_or_filter(call, scope, filters), whole_conversations, skip_kept),
        lambda target, digest: requests.request_erasure(target, digest, actor=call.actor),
        **steps,
    )


@click.command()
@_request_id
@with_confirmation
@with_call
def approve(
    call: Call, request_id: str, preview_only: bool, confirm: str | None, wait: bool
) -> None:
    """Approve someone else's erasure request."""
    if preview_only or (confirm is None and call.can_ask):
        request = requests.get_request(parse_id(request_id), actor=call.actor)
        preview = requests.preview_request(request.id, actor=call.actor)
        asker = Login.objects.filter(pk=request.requested_by or request.id).first()
        name = asker.email if asker else request.requested_role
        asked = f"Requested by {name} on {request.created_at:%Y-%m-%d}."
        _show(call, preview, asked, with_hint=preview_only)
        if preview_only:
            return
        call.make_sure("ERASE")
        confirm = preview.confirm_digest
    report(
        call, requests.approve_erasure(parse_id(request_id), confirm, actor=call.actor), wait=wait
    )


@click.command()
@_request_id
@with_call
def cancel(call: Call, request_id: str) -> None:
    """Cancel an erasure that hasn't started."""
    request = requests.cancel_erasure(parse_id(request_id), actor=call.actor)
    call.show(RequestDocument.of(request, call.actor), "Cancelled.")


@click.command("requests")
@limit_option
@with_call
def list_requests(call: Call, limit: int) -> None:
    """List erasure requests, newest first."""
    found = requests.list_requests(actor=call.actor).prefetch_related("checks")[: limit or None]
    named = ({"scope": name_of(one.scope, call)} if one.scope else {} for one in found)
    columns = ("id", "scope", "status", "reason", "overdue")
    empty = "Nobody has asked for an erasure."
    call.show_table(RequestDocument.list_of(found, call.actor), columns, empty, named)


@click.command()
@_request_id
@click.option("--ids", is_flag=True, help="Print the ids behind its digest instead.")
@click.option("--checks", is_flag=True, help="Print its signed drills and rechecks instead.")
@with_call
def receipt(call: Call, request_id: str, ids: bool, checks: bool) -> None:
    """Print the signed receipt of an erasure, or of anything that was erased, as JSON."""
    subject_id = parse_id(request_id)
    if checks:
        later = list_rechecks(subject_id, actor=call.actor)
        call.show([jsontext.decode(one.signed) for one in later], [one.signed for one in later])
        return
    if ids:
        erased = receipts.erased_ids(subject_id, actor=call.actor)
        call.show(erased, erased)
        return
    prepare()
    found = receipts.offboarding_receipt(subject_id)
    click.echo((found or receipts.get_receipt(subject_id, actor=call.actor)).signed.encode())


@click.command("verify-again")
@_request_id
@with_call
def recheck(call: Call, request_id: str) -> None:
    """Run a receipt's checks again on every store. --json prints the signed result."""
    found = verify_again(parse_id(request_id), actor=call.actor)
    signed = jsontext.decode(found.signed)
    stores = sorted(signed["receipt"]["stores"].items(), key=lambda one: in_order(one[0]))
    lines = [f"{one['status']:<15}{title_of(name)}: {one['detail']}" for name, one in stores]
    last = (
        "It is still gone." if found.passed else "It failed. The worker purges whatever came back."
    )
    call.show(signed, [*lines, last])
    if not found.passed:
        raise click.exceptions.Exit(1)


@click.command("verify-receipt")
@click.argument("file", type=existing_file)
@public_key_option
@with_call
def check_receipt(call: Call, file: Path, public_key: Path) -> None:
    """Check the signature of an erasure's or an export's receipt. This needs no database."""
    found = receipts.verify_receipt(whole(file, LARGEST_SIGNED), whole(public_key, LARGEST_SIGNED))
    if "erased" in found:
        act = f"erased {in_words(found['erased'])} at {found['keys_destroyed_at']}"
    elif "passed" in found:
        outcome = "passed" if found["passed"] else "failed"
        kind = found["type"].replace("_", " ")
        said = f"erasure {found['erasure']} {outcome} a {kind} at {found['requested']['at']}"
        call.show({"valid": True, "receipt": found}, f"The result is genuine: {said}.")
        return
    else:
        act = f"exported {building.in_words(found['counts'])} at {found['made_at']}"
    copies = copy_lines(found["outside_reach"]["processors"] if "erased" in found else ())
    call.show(
        {"valid": True, "receipt": found},
        [f"The receipt is genuine: {found['tenant']['name']} {act}.", *copies],
    )


def _show(call: Call, preview: Preview, *first: str, with_hint: bool) -> None:
    lines = [*first, f"Scope: {name_of(preview.target.what, call)}"]
    lines += [
        f"This erases {in_words(preview.counts)}. It can't be undone.",
        OUTSIDE_REACH,
        BACKUPS,
    ]
    lines += [*consequences(preview), *copy_lines(preview.processors)]
    if preview.approval_text:
        lines.append(preview.approval_text)
    if preview.kept["free"] and (preview.kept["held"] or preview.kept["retained"]):
        lines.append("With --skip-kept, you can ask for the rest.")
    if with_hint:
        lines.append(f"To go ahead, add: --confirm {preview.confirm_digest}")
    call.show(PreviewDocument.of(preview, call.actor), lines)


def report(call: Call, request: ErasureRequest, *, wait: bool) -> None:
    if wait:
        total = _progress(request.previewed)
        with tqdm(total=total, unit=" items", disable=None, delay=1, leave=False) as bar:
            request = wait_for(
                request.id,
                on_progress=lambda now: bar.update(_progress(now.erased) - bar.n),
                actor=call.actor,
            )
    status = RequestStatus(request.status)
    reason = requests.stated_reason(request, actor=call.actor)
    lines = [f"Erasure {request.id}: {status.label.lower()}. {reason.label}".strip()]
    if request.is_waiting:
        lines.append(
            f"It starts after {request.not_before:%Y-%m-%d %H:%M} UTC. Until then, "
            f"`vak data cancel {request.id}` stops it."
        )
    elif reason in (Reason.HOLD, Reason.RETENTION) and call.actor.can(Permission.APPROVE_ERASURE):
        lines += [f"Hold: {one}" for one in request.hold_ids]
        lines.append("Stewards get a notice when that ends. --skip-kept asks for the rest.")
    elif status in _NEXT_STEP:
        lines.append(_NEXT_STEP[status].format(id=request.id))
    call.show(RequestDocument.of(request, call.actor), lines)
    stopped = (RequestStatus.BLOCKED, RequestStatus.FAILED, RequestStatus.CANCELLED)
    if status in stopped or (wait and status in RUNNABLE and not request.is_waiting):
        raise click.exceptions.Exit(1)


def _progress(counts: dict[str, int]) -> int:
    return sum(
        counts.get(name, 0)
        for name in ("shared_conversations", *(KINDS[k].plural for k in CONTENT))
    )


COMMANDS = [erase, approve, cancel, list_requests, receipt, recheck, check_receipt]

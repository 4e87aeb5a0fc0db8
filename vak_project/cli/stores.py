"""The doctor, and the commands for the optional stores and for evidence."""

from collections.abc import Iterator

import click
import msgspec
from django.db import InterfaceError, OperationalError

from lifecycle import jsontext
from lifecycle.access.actor import Permission
from lifecycle.catalog.filters import parse_time
from lifecycle.errors import InvalidInput, StoreRefused
from lifecycle.evidence import relay
from lifecycle.evidence.reports import Reports, report
from lifecycle.phrases import counted
from lifecycle.stores.clickhouse import CLICKHOUSE
from reconciler.doctor import OPTIONAL, Check, Diagnosis, State, diagnose
from reconciler.retiring import retire
from vak_project.cli import streams
from vak_project.cli.calls import Call, with_call, yes_option
from vak_project.cli.operations import show_plan
from vak_project.documents.stores import BacklogDocument, CheckDocument, DiagnosisDocument

_UNOPENED = (
    "Start the database, or correct VAK_HOME, VAK_DATABASE_URL and VAK_KEYSTORE_URL. Never "
    "replace the key store with an empty or an older one."
)


@click.command()
@click.option("--repair", is_flag=True, help="First run the actions that destroy nothing.")
@with_call
def doctor(call: Call, repair: bool) -> None:
    """Check each store, say how to mend what is wrong, and print the reconciler's plan."""
    try:
        found = diagnose(repairing=repair, actor=call.actor)
    except (StoreRefused, OperationalError, InterfaceError) as error:
        check = Check("install", "Database and key store", State.FAILED, str(error), _UNOPENED)
        document = {"checks": [CheckDocument(check).data], "plan": [], "repaired": {}}
        call.show(document, _lines([check]))
        raise click.exceptions.Exit(1) from None
    call.show(DiagnosisDocument.of(found, call.actor), _report(found, repaired=repair))
    if not call.as_json:
        show_plan(call, found.plan)
    if any(check.state is State.FAILED for check in found.checks):
        raise click.exceptions.Exit(1)


def _report(found: Diagnosis, *, repaired: bool) -> Iterator[str]:
    if repaired:
        done = ", ".join(f"{kind} {number:,}" for kind, number in found.repaired.items())
        yield from (f"Repaired: {done or 'nothing'}.", "")
    yield from _lines(found.checks)
    yield from ("", "The reconciler's plan:")


def _lines(checks: list[Check]) -> Iterator[str]:
    for check in checks:
        yield f"{check.state.value:<8}{check.title}: {check.detail}"
        if check.mend:
            yield f"{'':<8}To mend: {check.mend}"


@click.group()
def stores() -> None:
    """Redis, ClickHouse and S3. A URL in the environment switches each on."""


@stores.command("list")
@with_call
def list_(call: Call) -> None:
    """List those that have been written to. `vak doctor` checks them."""
    call.actor.require(Permission.OPERATE)
    columns = ("store", "address", "first_used_at", "retired_at")
    rows = [dict(row) for store in OPTIONAL.values() for row in store.pins.values(*columns)]
    dates = ({c: row[c] and f"{row[c]:%Y-%m-%d}" for c in columns[2:]} for row in rows)
    call.show_table(rows, columns, "None has been used.", dates)


@stores.command("retire")
@click.argument("name", type=click.Choice(list(OPTIONAL)))
@click.option("--accept-loss", is_flag=True, help="Even if S3 has the only copy of some data.")
@yes_option
@with_call
def retire_(call: Call, name: str, accept_loss: bool, yes: bool) -> None:
    """Stop waiting for a store that is gone for good. Destroy what it held yourself."""
    call.make_sure("RETIRE", yes=yes)
    retire(OPTIONAL[name], accept_loss=accept_loss, actor=call.actor)
    call.show({"retired": name}, "Retired. Receipts will say that it was not purged.")


@click.group()
def evidence() -> None:
    """Content-free events, which the worker relays to ClickHouse."""


@evidence.command()
@with_call
def status(call: Call) -> None:
    """Count the events in the outbox, and those that wait to be relayed."""
    found = relay.backlog(actor=call.actor)
    said = f"{counted(found.events, 'event')}, of which waiting: {found.waiting:,}."
    unset = "" if CLICKHOUSE.url else f" {CLICKHOUSE.setting} is not set."
    call.show(BacklogDocument.of(found, call.actor), said + unset)


@evidence.command("report")
@click.argument("file", type=streams.source_path)
@with_call
def report_(call: Call, file: str) -> None:
    """Store the cost and routing events of a JSON file: {"events": [...]}."""
    given = jsontext.parse_request(streams.whole(file, jsontext.MAX_BODY_BYTES))
    try:
        events = msgspec.convert(given, Reports).events
    except msgspec.ValidationError as error:
        raise InvalidInput(f"That is no list of events in UTF-8 JSON: {error}") from None
    stored = report(events, actor=call.actor)
    said = f"Stored {counted(stored, 'event')}, and skipped {len(events) - stored:,} sent before."
    call.show({"stored": stored, "duplicates": len(events) - stored}, said)


@evidence.command()
@click.option("--since", metavar="TIME", help="By default, all that the outbox has.")
@with_call
def replay(call: Call, since: str | None) -> None:
    """Have the worker send again whatever ClickHouse lacks."""
    queued = relay.replay(parse_time(since, "since") if since else None, actor=call.actor)
    call.show({"queued": queued}, f"Queued {counted(queued, 'event')}. None will count twice.")

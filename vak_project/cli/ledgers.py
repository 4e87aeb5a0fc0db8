"""`vak finops`, and the groups `vak ledgers` and `incidents`."""

import click

from lifecycle.ids import parse_id
from lifecycle.ledgers import spending
from lifecycle.ledgers.entries import list_entries
from lifecycle.ledgers.models import Ledger
from lifecycle.ledgers.segments import list_segments
from lifecycle.phrases import money
from reconciler import incidents as known
from reconciler.models import Incident, IncidentState
from vak_project.cli.calls import Call, id_argument, limit_option, with_call
from vak_project.documents import ledgers as d

_agent = click.option("--agent", metavar="NAME")


@click.command()
@click.option("--by", type=click.Choice(spending.By.values), default="agent", show_default=True)
@click.option("--days", type=int, default=spending.DAYS, show_default=True)
@_agent
@with_call
def finops(call: Call, by: str, days: int, agent: str | None) -> None:
    """Add up the tokens and cost that runtimes have reported."""
    rows = spending.spending(by, days, agent, actor=call.actor)
    shown = d.spending_documents(by, rows, call.actor)
    readable = (
        {by: one["group"], "cost": money(one["cost_micros"], one["currency"])} for one in shown
    )
    call.show_table(
        shown,
        (by, "calls", "input_tokens", "output_tokens", "cost"),
        "Nothing was reported.",
        readable,
    )


@click.group()
def ledgers() -> None:
    """Read the cost, routing, activity and delivery ledgers."""


@ledgers.command("list")
@click.argument("ledger", type=click.Choice(Ledger.values))
@_agent
@click.option("--run", metavar="ID")
@limit_option
@with_call
def entries(call: Call, ledger: str, agent: str | None, run: str | None, limit: int) -> None:
    """List one ledger's entries, newest first."""
    found = list_entries(ledger, agent, parse_id(run) if run else None, actor=call.actor)
    amounts = (
        ("input_tokens", "output_tokens", "cost_micros", "currency")
        if ledger == Ledger.COST
        else ("duration_ms",)
    )
    shown = d.LedgerEntryDocument.list_of(found[: limit or None], call.actor)
    call.show_table(
        shown, ("at", "agent", "event", "provider", "model", *amounts), "There is none."
    )


@ledgers.command()
@limit_option
@with_call
def segments(call: Call, limit: int) -> None:
    """List the sealed segments, newest first."""
    shown = d.LedgerSegmentDocument.list_of(
        list_segments(actor=call.actor)[: limit or None], call.actor
    )
    call.show_table(shown, ("id", "ledger", "entries", "last_at"), "None is sealed yet.")


@click.group()
def incidents() -> None:
    """List, report and resolve incidents."""


def _show(call: Call, incident: Incident) -> None:
    call.show_fields(d.IncidentDocument.of(incident, call.actor))


@incidents.command("list")
@click.option("--state", type=click.Choice(IncidentState.values))
@limit_option
@with_call
def list_incidents(call: Call, state: str | None, limit: int) -> None:
    """List them, newest first."""
    shown = d.IncidentDocument.list_of(
        known.list_incidents(state, actor=call.actor)[: limit or None], call.actor
    )
    call.show_table(shown, ("id", "state", "seen_at", "code", "summary"), "There is none.")


@incidents.command()
@click.argument("code")
@_agent
@with_call
def report(call: Call, code: str, agent: str | None) -> None:
    """Open one. CODE is a name, such as provider_down."""
    _show(call, known.report_incident(code, agent, actor=call.actor))


def _add_move(verb: str, state: IncidentState) -> None:
    @incidents.command(verb, help=f"Mark one as {state}.")
    @id_argument
    @with_call
    def move(call: Call, node_id: str) -> None:
        _show(call, known.set_incident_state(parse_id(node_id), state, actor=call.actor))


for _move in known.VERBS.items():
    _add_move(*_move)

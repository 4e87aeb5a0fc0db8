import click

from governance import holds
from lifecycle.catalog.scopes import parse_scope
from lifecycle.ids import parse_id
from vak_project.cli.calls import Call, with_call
from vak_project.documents import HoldDocument

_reason = click.option("--reason", required=True, help="Why. It is stored encrypted.")


@click.group()
def hold() -> None:
    """Place, release and list legal holds."""


@hold.command()
@click.option("--scope", metavar="KIND:ID", required=True)
@_reason
@with_call
def create(call: Call, scope: str, reason: str) -> None:
    """Stop anything in the scope from being destroyed."""
    placed = holds.place_hold(parse_scope(scope, actor=call.actor), reason, actor=call.actor)
    call.show(HoldDocument.of(placed, call.actor), f"Placed hold {placed.id}.")


@hold.command()
@click.argument("hold_id", metavar="ID")
@_reason
@with_call
def release(call: Call, hold_id: str, reason: str) -> None:
    """Lift a hold."""
    released = holds.release_hold(parse_id(hold_id), reason, actor=call.actor)
    call.show(HoldDocument.of(released, call.actor), "Released.")


@hold.command("list")
@with_call
def list_(call: Call) -> None:
    """List holds, newest first."""
    rows = HoldDocument.list_of(holds.list_holds(actor=call.actor), call.actor)
    call.show_table(rows, ("id", "scope", "released_at", "reason"), "No hold was ever placed.")

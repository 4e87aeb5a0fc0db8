import click
from django.db.models import Count

from governance import holds
from governance.coverage import covered_by
from governance.models import Hold, HoldKind
from lifecycle.ids import parse_id
from vak_project.cli.calls import Call, reason_option, with_call
from vak_project.cli.filters import scope_or_filter, with_scope_or_filter
from vak_project.cli.names import name_of
from vak_project.cli.text import nodes_in_words
from vak_project.documents.holds import HoldDetailDocument, HoldDocument


@click.group()
def hold() -> None:
    """Place, release and list legal and incident holds."""


@hold.command()
@with_scope_or_filter(holds.FILTER_FIELDS)
@reason_option
@click.option("--kind", type=click.Choice(HoldKind.values), default="legal", show_default=True)
@click.option("--matter", metavar="NAME", help="Holds with one matter name are grouped.")
@with_call
def create(
    call: Call, scope: str | None, filters: list[str], reason: str, kind: str, matter: str | None
) -> None:
    """Stop anything in the scope, or derived from it, from being destroyed."""
    target = scope_or_filter(call, scope, filters)
    placed = holds.place_hold(target, reason, kind=HoldKind(kind), matter=matter, actor=call.actor)
    text = f"Placed hold {placed.id}. It covers {_covered(placed)} now."
    call.show(HoldDetailDocument.of(placed, call.actor), text)


@hold.command()
@click.argument("hold_id", metavar="ID")
@reason_option
@with_call
def release(call: Call, hold_id: str, reason: str) -> None:
    """Lift a hold."""
    released = holds.release_hold(parse_id(hold_id), reason, actor=call.actor)
    call.show(HoldDocument.of(released, call.actor), "Released.")


@hold.command()
@click.argument("hold_id", metavar="ID")
@with_call
def show(call: Call, hold_id: str) -> None:
    """Show a hold, and how much it covers."""
    found = holds.get_hold(parse_id(hold_id), actor=call.actor)
    covers = None if found.released_at else _covered(found)
    call.show_fields(HoldDetailDocument.of(found, call.actor), conversations=None, covers=covers)


@hold.command("list")
@click.option("--matter", metavar="NAME")
@with_call
def list_(call: Call, matter: str | None) -> None:
    """List holds, newest first."""
    found = list(holds.list_holds(matter=matter, actor=call.actor))
    targets = (one.scope or holds.text_of(one, actor=call.actor).filter for one in found)
    call.show_table(
        HoldDocument.list_of(found, call.actor),
        ("id", "kind", "matter", "scope", "released_at", "reason"),
        "There is no such hold." if matter else "No hold was placed.",
        ({"scope": name_of(one, call)} if one else {} for one in targets),
    )


def _covered(hold: Hold) -> str:
    return nodes_in_words(covered_by(hold).values_list("kind").annotate(Count("id")))

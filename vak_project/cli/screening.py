"""Commands for what the tenant does about each finding in a document."""

import click

from lifecycle.documents import choices
from vak_project.cli.calls import Call, with_call

_DEFAULT = "default"


@click.group()
def screening() -> None:
    """Choose what happens to secrets, personal data and planted instructions."""


@screening.command()
@with_call
def show(call: Call) -> None:
    """Show what is done about each finding."""
    call.show_fields(choices.get_choices(actor=call.actor))


@screening.command("set")
@click.argument("finding", type=click.Choice(choices.FINDINGS), metavar="FINDING")
@click.argument("action", type=click.Choice([*choices.Action.values, _DEFAULT]))
@with_call
def set_(call: Call, finding: str, action: str) -> None:
    """Change it for what is written from now on."""
    change = {finding: None if action == _DEFAULT else action}
    call.show_fields(choices.set_choices(change, actor=call.actor))


set_.epilog = f"FINDING is one of {', '.join(choices.FINDINGS)}."

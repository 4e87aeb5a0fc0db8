"""Commands for usage and quotas."""

import click

from governance import quotas
from governance.storage import storage as measure
from lifecycle.catalog import listing
from lifecycle.tenants.models import QuotaClass
from vak_project.cli.calls import Call, with_call
from vak_project.documents.operations import QuotaDocument, StorageDocument, UsageDocument


@click.command()
@click.option("--scope", metavar="KIND:ID")
@with_call
def usage(call: Call, scope: str | None) -> None:
    """Show how much is stored, by kind and state."""
    found = listing.usage(actor=call.actor, scope=None if scope is None else call.scope(scope))
    rows = UsageDocument.list_of(found, call.actor)
    call.show_table(rows, ("kind", "state", "nodes", "entries", "bytes"), "Nothing is stored.")


@click.command()
@with_call
def storage(call: Call) -> None:
    """Show what each space and agent stores. With --json, also daily growth and the largest."""
    document = StorageDocument.of(measure(actor=call.actor), call.actor)
    if call.as_json:
        call.show(document, "")
        return
    columns = ("kind", "space", "agent", "nodes", "bytes")
    call.show_table(document["shares"], columns, "Nothing is stored.")


@click.group()
def quota() -> None:
    """Limit what a tenant, space or agent may store."""


def _show_quotas(call: Call) -> None:
    rows = QuotaDocument.list_of(quotas.list_quotas(actor=call.actor), call.actor)
    columns = ("scope", "data_class", "used", "soft", "hard", "pressure")
    call.show_table(rows, columns, "There is no quota.")


@quota.command("list")
@with_call
def list_(call: Call) -> None:
    """List quotas, and how much of each is used."""
    _show_quotas(call)


@quota.command("set")
@click.option("--scope", metavar="KIND:ID", required=True)
@click.option("--soft", metavar="SIZE", help="Past it, operators get a notice. Such as 500MB.")
@click.option("--hard", metavar="SIZE", help="A write that would pass it is refused.")
@click.option("--class", "data_class", type=click.Choice(QuotaClass.values), default="stored")
@with_call
def set_(call: Call, scope: str, soft: str | None, hard: str | None, data_class: str) -> None:
    """Replace a scope's limits. With neither, it has no quota."""
    quotas.set_quota(
        call.scope(scope),
        soft=quotas.parse_size(soft, "soft"),
        hard=quotas.parse_size(hard, "hard"),
        data_class=QuotaClass(data_class),
        actor=call.actor,
    )
    _show_quotas(call)


COMMANDS = [usage, storage, quota]

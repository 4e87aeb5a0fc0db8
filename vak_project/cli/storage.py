"""Commands for usage and quotas."""

import click
from django.conf import settings

from governance import quotas
from governance.storage import storage as measure
from lifecycle.access import rates
from lifecycle.catalog import listing
from lifecycle.catalog.scopes import Scope, ScopeKind
from lifecycle.phrases import size
from lifecycle.tenants.models import QuotaClass
from vak_project.cli.calls import Call, with_call
from vak_project.cli.names import name_of
from vak_project.documents.operations import QuotaDocument, StorageDocument, UsageDocument
from vak_project.documents.stores import RateLimitDocument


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
    found = measure(actor=call.actor)
    document = StorageDocument.of(found, call.actor)
    if call.as_json:
        call.show(document, "")
        return
    columns = ("kind", "space", "agent", "nodes", "bytes")
    call.show_table(document["shares"], columns, "Nothing is stored.")
    if found.dedupe_ratio:
        granted, stored = size(found.object_bytes_granted), size(found.object_bytes_stored)
        ratio = f"{found.dedupe_ratio:.2f}"
        call.show(None, f"Objects of {granted} take {stored}, a dedupe ratio of {ratio}.")
    if found.cache:
        call.show(None, f"The cache in Redis takes {size(found.cache.bytes)}.")


@click.group()
def quota() -> None:
    """Limit what a tenant, space or agent may store."""


def _show_quotas(call: Call) -> None:
    found = quotas.list_quotas(actor=call.actor)
    call.show_table(
        QuotaDocument.list_of(found, call.actor),
        ("scope", "data_class", "used", "soft", "hard", "pressure"),
        "There is no quota.",
        ({"scope": name_of(quotas.scope_of(one), call)} for one in found),
    )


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
    """Change a scope's limits. One that is left out stays, and `none` removes one."""
    if soft is None and hard is None:
        raise click.UsageError("Give --soft or --hard.")
    within, limits = call.scope(scope), dict[str, int | None](soft=None, hard=None)
    for one in quotas.list_quotas(actor=call.actor):
        if (one.scope_id, one.data_class) == (within.id, data_class):
            limits = {"soft": one.soft, "hard": one.hard}
    for name, text in (("soft", soft), ("hard", hard)):
        if text is not None:
            limits[name] = None if text == "none" else quotas.parse_size(text, name)
    quotas.set_quota(within, **limits, data_class=QuotaClass(data_class), actor=call.actor)
    _show_quotas(call)


@click.group("rate-limit")
def rate_limit() -> None:
    """Override the API's requests a minute, for the tenant's callers or for one agent."""


@rate_limit.command("list")
@with_call
def list_rate_limits(call: Call) -> None:
    """List the overrides."""
    found = rates.list_rate_limits(actor=call.actor)
    named = (
        {"scope": name_of(Scope(ScopeKind(one.scope_kind), one.scope_id), call)} for one in found
    )
    empty = f"There is none. The install's limit is {settings.RATE_LIMIT or 'off'}."
    rows = RateLimitDocument.list_of(found, call.actor)
    call.show_table(rows, ("scope", "per_minute"), empty, named)


@rate_limit.command("set")
@click.option("--scope", required=True, metavar="KIND:ID", help="The tenant or an agent.")
@click.option("--per-minute", type=int, help="0 is no limit. Leave it out to remove the override.")
@with_call
def set_rate_limit(call: Call, scope: str, per_minute: int | None) -> None:
    """Set or remove an override."""
    rates.set_rate_limit(call.scope(scope), per_minute, actor=call.actor)
    rows = RateLimitDocument.list_of(rates.list_rate_limits(actor=call.actor), call.actor)
    call.show(rows, "Removed." if per_minute is None else "Set.")


COMMANDS = [rate_limit, usage, storage, quota]

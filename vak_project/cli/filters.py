"""The options that name a scope, or choose conversations by a filter."""

from collections.abc import Callable, Sequence

import click

from lifecycle.catalog.filters import Filter, parse_filter
from lifecycle.catalog.scopes import Scope
from vak_project.cli.calls import Call, Command


def with_scope_or_filter(fields: Sequence[str]) -> Callable[[Command], Command]:
    scope = click.option("--scope", metavar="KIND:ID", help="Such as person:ana@example.com.")
    chosen = click.option(
        "--filter",
        "filters",
        metavar="FIELD=VALUE",
        multiple=True,
        help=f"Instead of a scope. Repeat it for each of: {', '.join(fields)}.",
    )
    return lambda command: scope(chosen(command))


def scope_or_filter(call: Call, scope: str | None, filters: Sequence[str]) -> Scope | Filter:
    if (scope is None) == (not filters):
        raise click.UsageError("Give either --scope or --filter.")
    if scope is not None:
        return call.scope(scope)
    fields = {name: value for name, _, value in (one.partition("=") for one in filters)}
    if len(fields) < len(filters):
        raise click.UsageError("Give each field of a filter once.")
    return parse_filter(fields, actor=call.actor)

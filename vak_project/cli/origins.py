"""The options that say whose something is, and what it was derived from."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from lifecycle.catalog.scopes import narrowing
from lifecycle.ids import parse_id
from lifecycle.pieces.sources import Cited, Origin
from vak_project.cli.calls import Call, Command, together

person_option = click.option("--person", metavar="IDENTITY", help="Whose it is.")
_place = together(click.option("--agent", metavar="NAME"), click.option("--space", metavar="NAME"))
_sources = click.option(
    "--from",
    "sources",
    metavar="ID[=IDENTITY]",
    multiple=True,
    help="What it was derived from, and is erased with. With an identity, only their turns there.",
)


def with_origin(*, person: bool = True, place: bool = True) -> Callable[[Command], Command]:
    """Adds `origin`. It goes below `with_call`."""
    options = together(*[person_option] * person, *[_place] * place, _sources)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(call: Call, sources: list[str], **arguments: Any) -> None:
            cited = [
                Cited(parse_id(node_id), identity if equals else None)
                for node_id, equals, identity in (one.partition("=") for one in sources)
            ]
            names = {name: arguments.pop(name, None) for name in ("person", "agent", "space")}
            command(call, origin=Origin(derived_from=cited, **names), **arguments)

        return options(run)

    return decorate


def with_narrowing(command: Command) -> Command:
    """Adds `scopes`. It goes below `with_call`."""

    @wraps(command)
    def run(
        call: Call, person: str | None, agent: str | None, space: str | None, **rest: Any
    ) -> None:
        command(call, scopes=narrowing(person, agent, space, actor=call.actor), **rest)

    return together(person_option, _place)(run)

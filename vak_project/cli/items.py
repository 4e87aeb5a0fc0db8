"""The commands that every tracked kind has."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import click

from lifecycle.ids import parse_id
from lifecycle.tracked.items import Turn, get_item, list_items, opened_items
from lifecycle.tracked.models import Tracked
from vak_project.cli.calls import Call, id_argument, limit_option, together, with_call
from vak_project.cli.text import brief
from vak_project.documents.tracked import DOCUMENT_OF

turn_options = together(
    click.argument("conversation"),
    click.option("--person", metavar="IDENTITY", help="Whose turn it is, in a group chat."),
)


def turn_of(conversation: str, person: str | None) -> Turn:
    return Turn(parse_id(conversation), person)


def show_item(call: Call, model: type[Tracked], node_id: UUID) -> None:
    shown = DOCUMENT_OF[model].of(get_item(model, node_id, actor=call.actor), call.actor)
    names = {"outputs": [one["name"] for one in shown["outputs"]]} if "outputs" in shown else {}
    call.show_fields(shown, **names)


def item_group(name: str, about: str, model: type[Tracked], columns: Sequence[str]) -> click.Group:
    """With `list` and `show`. The last column is the text, which a list cuts short."""
    group = click.Group(name, help=about)

    @group.command("list", help="List them, newest first.")
    @click.option("--state", type=click.Choice([*map(str, model.moves)]))
    @click.option("--agent", metavar="NAME")
    @click.option("--conversation", "conversation_id", metavar="ID")
    @click.option("--run", "run_id", metavar="ID")
    @limit_option
    @with_call
    def list_(call: Call, limit: int, state: str | None, agent: str | None, **ids: Any) -> None:
        wanted = {key: parse_id(one) for key, one in ids.items() if one is not None}
        rows = list_items(model, state, agent, **wanted, actor=call.actor)[: limit or None]
        shown = DOCUMENT_OF[model].list_of(opened_items(list(rows), actor=call.actor), call.actor)
        short = ({columns[-1]: brief(one[columns[-1]] or "")} for one in shown)
        call.show_table(shown, ("id", "agent", "state", *columns), "There is none.", short)

    @group.command(help="Show one.")
    @id_argument
    @with_call
    def show(call: Call, node_id: str) -> None:
        show_item(call, model, parse_id(node_id))

    return group


def add_verb(
    group: click.Group, model: type[Tracked], verb: str, about: str, act: Callable[..., object]
) -> None:
    @group.command(verb, help=about)
    @id_argument
    @with_call
    def command(call: Call, node_id: str) -> None:
        act(parse_id(node_id), actor=call.actor)
        show_item(call, model, parse_id(node_id))

"""Commands that move a node between states."""

from collections.abc import Callable

import click

from lifecycle.catalog import states
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Node, State, Status
from lifecycle.ids import parse_id
from vak_project.cli.calls import Call, id_argument, with_call
from vak_project.documents.catalog import NodeDocument


def transition(
    action: Callable[..., Node], summary: str, kind: Kind | None = None
) -> click.Command:
    """With a kind, the id of any other names nothing."""

    @click.command(action.__name__, help=summary)
    @id_argument
    @with_call
    def move(call: Call, node_id: str) -> None:
        found = call.scope(f"{kind}:{node_id}").id if kind else parse_id(node_id)
        node = action(found, actor=call.actor)
        text = f"It is now {Status(node.status).label.lower()}."
        if node.due_at and node.state == State.TRASHED:
            text += f" Unless restored or held, it will be erased after {node.due_at:%Y-%m-%d}."
        call.show(NodeDocument.of(node, call.actor), text)

    return move


def trash_and_restore(what: str, kind: Kind | None = None) -> list[click.Command]:
    return [
        transition(states.trash, f"Hide {what} until it is restored or erased.", kind),
        transition(states.restore, f"Take {what} out of the trash.", kind),
    ]

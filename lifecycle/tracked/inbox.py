"""The inbox: what an agent wants a person to look at."""

from uuid import UUID

from lifecycle import sql
from lifecycle.access.actor import Actor, Permission
from lifecycle.jsontext import check_text
from lifecycle.pieces.bodies import Posting
from lifecycle.tracked.items import LONGEST_TEXT, Turn, add_to_turn, changing, move
from lifecycle.tracked.models import InboxEntry, InboxState


@sql.retrying_deadlocks
def post_entry(turn: Turn, title: str, message: str | None = None, *, actor: Actor) -> UUID:
    body = Posting(
        title=check_text(title, "title", 500),
        message=check_text(message, "message", LONGEST_TEXT) if message else None,
    )
    return add_to_turn(InboxEntry(), body, turn, actor).node_id


def acknowledge(node_id: UUID, *, actor: Actor) -> None:
    """It is then read, for everyone who can see it."""
    actor.require(Permission.ORGANISE)
    with changing(InboxEntry, node_id, actor) as entry:
        move(entry, InboxState.ACKED, actor)
